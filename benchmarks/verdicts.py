"""Counts what `predict` lists, how many of those drives then failed, and how often their verdicts change.

usage: python benchmarks/verdicts.py WORKSPACE [--model NAME] [--since DATE] [--until DATE] [--baseline FILE]

Judges each day from --since, by default the day after the model's training, and reads nothing after --until. Prints
the table of docs/predict.md, then the same for some thresholds on the risk alone. FILE is what another release wrote
with `kgdrive predict --since DATE -o FILE.parquet`. The whole list, which also holds drives that missed a day, is
compared with it on every tenth day.
"""

import argparse
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

import kgdrive
from kgdrive._common.days import day_number
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import load_predictor
from kgdrive.workspace.folder import Workspace

KEY, ALARMS = ["serial_number", "date"], ["replace", "watch"]


def labelled_readings(workspace: Workspace, since: date, until: date, horizon: int) -> pd.DataFrame:
    """Returns the readings whose outcome is known, by drive and then by day, and whether each `fails` in time."""
    fleet = FleetHistory.load(workspace, workspace.manifest(), last=until)
    timeline, outcomes = fleet.timeline, Outcomes.of(fleet.timeline)
    rows = np.flatnonzero(scored_rows(timeline, outcomes, day_number(since), horizon))
    serials, days = fleet.names(fleet.serials, rows).to_pandas(), pd.to_datetime(timeline.day[rows], unit="D")
    return pd.DataFrame({"serial_number": serials, "date": days, "fails": outcomes.positive(horizon)[rows]})


def print_lists(judged: pd.DataFrame, horizon: int) -> None:
    verdict, fails, serial = judged["verdict"], judged["fails"], judged["serial_number"]
    lists = {name: verdict == name for name in (*ALARMS, "ok")} | {"replace or watch": verdict.isin(ALARMS)}
    lists["any error counter above 0"] = (judged.filter(regex=r"^smart\d+$") > 0).any(axis=1)
    lists |= {f"risk of {level:.0%} or more": judged["risk"] >= level for level in (0.3, 0.2, 0.1, 0.05, 0.02, 0.01)}
    failing = serial[fails].nunique()
    print(f"{judged['date'].min():%F} to {judged['date'].max():%F}, {failing} failing drives\n")
    print(f"| List | Listed, per 1,000 drives | Drives ever listed | Failed within {horizon} days | Listed in time |")
    print("|---|---|---|---|---|")
    for name, listed in lists.items():
        warned = serial[listed & fails].nunique()
        cells = [f"{1000 * listed.mean():.1f}", f"{serial[listed].nunique():,}", f"{fails[listed].mean():.2%}"]
        print(f"| {name} | {' | '.join(cells)} | {warned} ({warned / failing:.0%}) |")
    changes = ((verdict != verdict.shift()) & (serial == serial.shift())).groupby(serial).sum()
    print(f"\n{changes.sum():,} changes of verdict, at most {changes.max()} for one drive; ", end="")
    print(f"{(changes > 4).sum()} drives with more than 4.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--model", default="rgcn")
    parser.add_argument("--since", type=date.fromisoformat)
    parser.add_argument("--until", type=date.fromisoformat)
    parser.add_argument("--baseline", type=Path)
    args = parser.parse_args()
    workspace, options = Workspace(args.workspace), {"model": args.model, "device": "cpu", "workspace": args.workspace}
    card = load_predictor(workspace, args.model, "cpu")[0]
    since = args.since or card.data.last_day + timedelta(1)
    labels = labelled_readings(workspace, since, args.until or date.max, card.horizon)
    last = labels["date"].max().date()
    print_lists(labels.merge(kgdrive.predict(since=since, today=last, **options), on=KEY), card.horizon)
    if args.baseline:
        baseline = pd.read_parquet(args.baseline).astype({"date": labels["date"].dtype})
        print("The baseline:")
        print_lists(labels.merge(baseline, on=KEY), card.horizon)
        for day in pd.date_range(since, last, freq="10D"):
            now, then = kgdrive.predict(today=day, **options), baseline[baseline["date"] == day]
            now, then = (listed["verdict"].isin(ALARMS).sum() for listed in (now, then))
            print(f"{day:%F}: {now} to replace or watch, against {then} ({now / then:.2f} times)")


if __name__ == "__main__":
    main()
