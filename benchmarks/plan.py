"""Replays `plan --days 30` on the two real histories, and prints the table of docs/plan.md.

One model is trained on the first part of each history. It plans that history's later months, and the other history's
months, as a starter model would. So no plan is made by a model that has seen the months that it is judged on.

The first part of 2013 is never reported. --fit finds on it the drift that makes the actual failures most likely.
"""

import shutil
from datetime import date, timedelta
from pathlib import Path

import backblaze
import numpy as np
import pandas as pd
from reference import HORIZON, SPLITS, arguments

import kgdrive
from kgdrive.fleet.census import Census
from kgdrive.fleet.failure_counts import RECORD_DAYS, FailureDraws, TrackRecord, drive_hazards, track_records
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.workspace.folder import Workspace

BUDGET = 20
# The history, the history that the model learned from, and the first and last day of the months.
REPORTED = [
    ("2018", "2018", date(2018, 4, 1), date(2018, 6, 30)),
    ("2018", "2013", date(2018, 1, 1), date(2018, 6, 30)),
    ("2013", "2013", date(2013, 10, 15), date(2013, 12, 31)),
    ("2013", "2018", date(2013, 10, 15), date(2013, 12, 31)),
]
FITTED = ("2013", "2018", date(2013, 4, 10), date(2013, 8, 19))


def starts(first: date, last: date, step: int) -> list[date]:
    return [first + timedelta(days) for days in range(0, (last - first).days - HORIZON + 1, step)]


def first_failures(source: Path) -> pd.DataFrame:
    """Returns each failed drive's model, first day and day of failure, straight from the history's file."""
    rows = pd.read_parquet(source, columns=["date", "serial_number", "model", "failure"])
    failures = rows[rows["failure"] == 1].sort_values("date").drop_duplicates("serial_number")
    seen = rows[rows["serial_number"].isin(failures["serial_number"])].groupby("serial_number")["date"].min()
    failures = failures.set_index("serial_number").assign(seen=seen)
    return failures.assign(**{name: pd.to_datetime(failures[name]).dt.date for name in ("date", "seen")})


def failing(failures: pd.DataFrame, start: date) -> pd.DataFrame:
    """Returns the drives that were there on `start`, and failed in the month after it."""
    return failures[(failures["seen"] <= start) & failures["date"].between(start, start + timedelta(HORIZON), "right")]


def replay(workspace: Path, model: str, days: list[date], failures: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns a row for each drive model and month, and a row for each month's whole fleet."""
    models, fleets = [], []
    for start in days:
        plan = kgdrive.plan(days=HORIZON, budget=BUDGET, date=start, model=model, workspace=workspace)
        failed = failing(failures, start)
        models += [each.model_dump() | {"actual": (failed["model"] == each.model).sum()} for each in plan.models]
        prevented = sum(drive.serial_number in failed.index for drive in plan.replacements)
        outcome = {"actual": len(failed), "to prevent": plan.prevented, "prevented": prevented}
        fleets.append({"start": start} | plan.total.model_dump(include={"expected", "interval"}) | outcome)
    return pd.DataFrame(models), pd.DataFrame(fleets)


def fit(workspace: Workspace, model: str, days: list[date], failures: pd.DataFrame) -> None:
    drifts, manifest = np.arange(0.1, 0.85, 0.05), workspace.manifest()
    likelihoods = np.zeros(len(drifts))
    for start in days:
        scored = ScoredFleet.load(
            workspace, manifest, model, "cpu", RECORD_DAYS, census=Census(workspace, manifest, start)
        )
        ranked, records, failed = Ranker(scored).drives(start), track_records(scored), failing(failures, start)
        for name, rows in ranked.groupby("model").indices.items():
            if len(rows) < 100:  # So few drives say nothing about a drift, and only take time.
                continue
            hazards, actual = drive_hazards(ranked)[rows], (failed["model"] == name).sum()
            for place, drift in enumerate(drifts):
                counts = FailureDraws(HORIZON, drift)(hazards, records.get(name, TrackRecord()))[1]
                likelihoods[place] += np.log((np.sum(counts == actual) + 0.5) / len(counts))
    print(pd.DataFrame({"drift": drifts, "log likelihood": likelihoods}).to_string(index=False))


def share_held(months: pd.DataFrame) -> str:
    held = sum(low <= actual <= high for (low, high), actual in zip(months["interval"], months["actual"], strict=True))
    return f"{held} of {len(months)} ({held / len(months):.0%})"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--fit", action="store_true", help="fit the drift instead")
    args, failures = parser.parse_args(), {}
    for name, (until, _) in SPLITS.items():
        source, root = backblaze.history(args.backblaze, name), args.work / name
        failures[name] = first_failures(source)
        if not root.exists():
            kgdrive.build_kg(source, index=False, workspace=root)
        if not (root / f"models/of-{name}").exists():
            kgdrive.train_rgcn(until=until, name=f"of-{name}", workspace=root)
    for name, origin, *_ in (case for case in REPORTED if case[0] != case[1]):
        shutil.copytree(*(args.work / each / f"models/of-{origin}" for each in (origin, name)), dirs_exist_ok=True)
    if args.fit:
        name, origin, *span = FITTED
        return fit(Workspace(args.work / name), f"of-{origin}", starts(*span, 15), failures[name])

    rows = []
    for name, origin, *span in REPORTED:
        models, fleets = replay(args.work / name, f"of-{origin}", starts(*span, HORIZON), failures[name])
        print(f"{name}, with the model of {origin}:\n{fleets.to_string(index=False)}\n", flush=True)
        cells = [share_held(models), share_held(models[models["expected"] >= 1])]
        cells.append(f"{(models['actual'] <= models['spares']).mean():.0%}")
        cells.append(f"{fleets['expected'].sum():.0f} / {fleets['actual'].sum()}")
        cells.append(f"{fleets['to prevent'].sum():.0f} / {fleets['prevented'].sum()}")
        rows.append(f"| {name} | {origin} | {' | '.join(cells)} |")
    print(
        "| History | Model of | Model-months in the interval | Those that expect 1 or more | Spares sufficed "
        "| Failures, expected / actual | Prevented, expected / actual |",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main()
