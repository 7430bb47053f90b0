"""Replays `plan --days 30` on the two real histories, and prints the tables of docs/plan.md.

One model is trained on the first part of each history. It plans that history's later months, and all months of the
other history, as a starter model would. So no plan is made by a model that has seen the months that it is judged on.
"""

import shutil
from datetime import date, timedelta

import pandas as pd
from reference import HORIZON, SPLITS, arguments

import kgdrive
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.folder import Workspace

BUDGET = 20


def month_starts(name: str, days: list[date]) -> list[date]:
    """Returns the first days of the months on each side of the history's split. In 2013, a gap lies between the two."""
    _, until, since = SPLITS[name]
    spans = ((min(days), until + timedelta(1)), (since, max(days)))
    return [first + timedelta(n) for first, last in spans for n in range(0, (last - first).days - 29, HORIZON)]


def replay(workspace: Workspace, model: str, starts: list[date]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns a row for each drive model and month, and a row for each month's whole fleet."""
    failures = {serial: days[0] for serial, days in failure_days(workspace.manifest()).items()}
    models, fleets = [], []
    for start in starts:
        plan = kgdrive.plan(days=HORIZON, budget=BUDGET, date=start, model=model, workspace=workspace.root)
        listed = kgdrive.predict(today=start, model=model, workspace=workspace.root)
        failing = {serial for serial, day in failures.items() if 0 < (day - start).days <= HORIZON}
        actual = listed["serial_number"].isin(failing).groupby(listed["model"]).sum()
        models += [each.model_dump() | {"start": start, "actual": actual[each.model]} for each in plan.models]
        prevented = sum(drive.serial_number in failing for drive in plan.replacements)
        outcome = {"start": start, "actual": actual.sum(), "to prevent": plan.prevented, "prevented": prevented}
        fleets.append(plan.total.model_dump(include={"expected", "interval"}) | outcome)
    return pd.DataFrame(models), pd.DataFrame(fleets)


def share_held(months: pd.DataFrame) -> str:
    held = sum(low <= actual <= high for (low, high), actual in zip(months["interval"], months["actual"], strict=True))
    return f"{held} of {len(months)} ({held / len(months):.0%})"


def main() -> None:
    args = arguments(__doc__).parse_args()
    workspaces = {name: Workspace(args.work / name) for name in SPLITS}
    for name, (file, until, _) in SPLITS.items():
        workspace = workspaces[name]
        if not workspace.root.exists():
            kgdrive.build_kg(args.reference / "data/backblaze" / file, index=False, workspace=workspace.root)
        if not (workspace.models / f"of-{name}").exists():
            kgdrive.train_rgcn(until=until, name=f"of-{name}", workspace=workspace.root)
        shutil.copytree(workspace.models / f"of-{name}", args.work / f"models/of-{name}", dirs_exist_ok=True)

    rows = []
    for name, workspace in workspaces.items():
        shutil.copytree(args.work / "models", workspace.models, dirs_exist_ok=True)
        for origin in SPLITS:
            starts = month_starts(name, list(workspace.manifest().days))
            starts = [start for start in starts if origin != name or start >= SPLITS[name][2]]
            models, fleets = replay(workspace, f"of-{origin}", starts)
            print(f"{name}, with the model of {origin}:\n{fleets.to_string(index=False)}\n", flush=True)
            cells = [share_held(models), share_held(models[models["expected"] >= 1]), share_held(fleets)]
            cells.append(f"{(models['actual'] <= models['spares']).mean():.0%}")
            cells.append(f"{fleets['expected'].sum():.0f} / {fleets['actual'].sum()}")
            cells.append(f"{fleets['to prevent'].sum():.0f} / {fleets['prevented'].sum()}")
            rows.append(f"| {name} | {origin} | {' | '.join(cells)} |")
    print(
        "| History | Model of | Model-months in the interval | Those that expect 1 or more | Fleet-months "
        "| Spares sufficed | Failures, expected / actual | Prevented, expected / actual |",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main()
