"""Remakes the two tables of docs/papers.md.

usage: python benchmarks/papers.py BACKBLAZE [PART...] [--time-limit SECONDS] [--workspaces FOLDER]

BACKBLAZE holds Backblaze's archives. Each part prints its own rows of a table. If no part is named, all run.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import backblaze
import numpy as np

import kgdrive
from kgdrive.tabular.regressors import cross_validate

RGCN_TABLE = """| | Data | RGCN | H2O AutoML | Trivial baseline |
|---|---|---|---|---|
| The claim | 2020 Q3: 13,553,809 readings, 367 failed, 9 attributes | 100% accuracy, precision and recall \
| 99% for each | None given. Always "good" would be 99.997% accurate |"""
REGRESSION_TABLE = """| R² (MSE) | Data | Decision tree | Random forest | SVR, best kernel | Gradient boosting \
| Neural network | The mean |
|---|---|---|---|---|---|---|---|
| The claim | Kaggle's extract: 5,498 readings, 215 failures, 91 columns | 0.96 (71) | 0.99 (25) | -0.45 (2,889) \
| 0.59 (823) | 0.74 (23) | None given |"""
FORWARD = {"2018": ("2018-03-31", "2018-04-01"), "2013": ("2013-08-19", "2013-10-15")}
PARTS = ("paper-2016", "paper-2018", "forward-2018", "forward-2013", "regression-2024")


def paper(year: str, workspace: Path, time_limit: int) -> Iterator[list[str]]:
    models = "rgcn,automl" if year == "2016" else "rgcn"  # on millions of rows, H2O needs the paper's hours
    seeds = 5 if year == "2016" else 1
    result = kgdrive.compare(protocol="paper", models=models, seeds=seeds, time_limit=time_limit, workspace=workspace)

    def cell(name: str) -> str:
        if name not in result.models:
            return "Not run"
        test = result.models[name].test
        return (
            f"{test.accuracy:.3%} accuracy; finds {test.true_positives} of {sum(test.matrix[1])}, "
            f"with {test.false_positives} false alarms; AP {result.models[name].average_precision:.3f}"
        )

    data = f"{year}: {result.readings:,} readings, {result.failures} failed, {len(result.attributes)} attributes"
    yield ["Its protocol", data, cell("rgcn"), cell("automl"), f'Always "good": {cell("always_good")}']
    yield ["The same, weighted", "The same", cell("weighted_rgcn"), "", ""]


def forward(year: str, workspace: Path, time_limit: int) -> Iterator[list[str]]:
    until, since = FORWARD[year]
    result = kgdrive.compare(
        models="counters,automl,rgcn", until=until, since=since, time_limit=time_limit, workspace=workspace
    )

    def cell(name: str) -> str:
        if not (model := result.models.get(name)):
            return "Not run"
        low, high = model.interval
        return f"AP {model.average_precision:.3f} ({low:.3f} to {high:.3f}); catches {model.caught_at_1_percent:.0%}"

    data = f"{year}: {result.drive_days:,} drive-days scored, {result.failing_drives} failing drives"
    yield ["Forward in time", data, cell("rgcn"), cell("automl"), f"Sum of counters: {cell('counters')}"]


def regression(year: str, workspace: Path, time_limit: int) -> Iterator[list[str]]:
    """Yields the rows for `regress`'s two splits, and one that trains on the first two thirds of the drives to fail."""
    result = kgdrive.regress(workspace=workspace)
    data, failure_day = result.data, result.data.day + result.data.days_left
    cut = np.quantile(failure_day[data.days_left == 0], 2 / 3)
    known, later = failure_day <= cut, data.day > cut
    folds = [(np.flatnonzero(known), np.flatnonzero(later))]
    in_time = {name: cross_validate(name, data.values, data.days_left, folds, seed=0) for name in result.row}
    everything = (
        f"{year} Q1: {len(data.day):,} readings, {len(set(data.drive))} failures, {len(data.inputs)} attributes"
    )
    tested = f"The same: {later.sum():,} later readings, {len(set(data.drive[later]))} failures"
    for label, about, fits in (
        ("Its protocol", everything, result.row),
        ("Drives held out", "The same", result.drive),
        ("Forward in time", tested, in_time),
    ):
        svr = max((name for name in fits if name.startswith("svr")), key=lambda name: fits[name].r2)
        names = ("decision_tree", "random_forest", svr, "gradient_boosting", "neural_network", "mean")
        yield [label, about, *(f"{fits[name].r2:z.2f} ({fits[name].mse:,.0f})" for name in names)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backblaze", type=Path, help=backblaze.FOLDER_HELP)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--time-limit", type=int, default=180, help="for each H2O run (default: %(default)s)")
    parser.add_argument("--workspaces", type=Path, help="keep the workspaces here, named by year, for the next run")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    shown = None
    for part in args.parts or PARTS:
        kind, year = part.split("-")
        if (table := REGRESSION_TABLE if kind == "regression" else RGCN_TABLE) is not shown:
            print(f"\n{table}")
            shown = table
        with TemporaryDirectory() as scratch:
            workspace = Path(args.workspaces or scratch, year)
            kgdrive.build_kg(backblaze.history(args.backblaze, year), index=False, workspace=workspace)
            run = {"paper": paper, "forward": forward, "regression": regression}[kind]
            for row in run(year, workspace, args.time_limit):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
