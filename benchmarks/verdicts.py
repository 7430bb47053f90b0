"""Counts how many real drives failed after each verdict.

usage: python benchmarks/verdicts.py WORKSPACE [--model NAME] [--since DATE] [--until DATE]

Judges each day from --since, by default the day after the model's training, and reads nothing after --until. Prints
the table of docs/predict.md, then the same for some thresholds on the risk alone.
"""

import argparse
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from kgdrive._common.days import day_date, day_number
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.fleet.verdicts import OK, REPLACE, WATCH, judge
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import load_predictor
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.workspace.folder import Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--model", default="rgcn")
    parser.add_argument("--since", type=date.fromisoformat)
    parser.add_argument("--until", type=date.fromisoformat, default=date.max)
    args = parser.parse_args()
    workspace = Workspace(args.workspace)
    card, predictor = load_predictor(workspace, args.model, "cpu")
    disks = FleetHistory.load(workspace, workspace.manifest(), last=args.until).hard_disks()
    since, outcomes = args.since or card.data.last_day + timedelta(1), Outcomes.of(disks)
    rows = np.flatnonzero(scored_rows(disks, outcomes, day_number(since), card.horizon))
    risk, fails, drive = predictor.risk(disks, since)[rows], outcomes.positive(card.horizon)[rows], disks.entity[rows]
    verdict, failing = judge(disks, rows, risk, card.horizon).verdict, len(np.unique(drive[fails]))

    lists = {"replace": verdict == REPLACE, "watch": verdict == WATCH, "replace or watch": verdict <= WATCH}
    lists |= {"ok": verdict == OK, "any error counter above 0": disks.any_above_zero(ERROR_COUNTERS)[rows]}
    lists |= {f"risk of {level:.0%} or more": risk >= level for level in (0.3, 0.2, 0.1, 0.05, 0.02, 0.01)}
    print(f"{since} to {day_date(disks.day[rows].max())}, {failing} failing drives\n")
    print(f"| List | Listed, per 1,000 drives | Failed within {card.horizon} days | Failing drives listed in time |")
    print("|---|---|---|---|")
    for name, listed in lists.items():
        failed, warned = fails[listed].sum() / max(listed.sum(), 1), len(np.unique(drive[listed & fails])) / failing
        print(f"| {name} | {1000 * listed.mean():.1f} | {failed:.2%} | {warned:.0%} |")


if __name__ == "__main__":
    main()
