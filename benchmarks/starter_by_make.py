"""Measures the starter model by make, on drives later than its training, and writes the results into its card.

The drives that failed in 2023 and 2024 show how many `predict` lists in time. The last readings of 2019's healthy
drives show how many it lists in vain. The card also gets the makes and capacities of the training data.
"""

from pathlib import Path

import backblaze
import pandas as pd
import pyarrow.parquet as pq
from reference import HORIZON, SPLITS, arguments

import kgdrive
from kgdrive.forecast.predictors import STARTER, STARTER_FOLDER
from kgdrive.sources.catalog import make_of
from kgdrive.workspace.models import ListedByMake, ListedDrives, read_model, write_model


def judged(source: Path, work: Path) -> pd.DataFrame:
    """Returns the starter model's verdict on each reading of a hard disk, with the day on which the drive failed."""
    workspace = work / source.stem
    kgdrive.build_kg(source, index=False, workspace=workspace)
    rows = pd.read_parquet(source, columns=["date", "serial_number", "failure", "smart_5_raw"])
    rows["date"] = pd.to_datetime(rows["date"])
    failed_on = rows[rows["failure"] == 1].groupby("serial_number")["date"].min()
    readings = kgdrive.predict(model=STARTER, since=rows["date"].min().date(), device="cpu", workspace=workspace)
    readings.attrs = {}
    has_raw_values = readings["serial_number"].isin(rows.dropna(subset="smart_5_raw")["serial_number"])
    readings = readings[readings["risk"].notna() & has_raw_values]
    return readings.assign(failed_on=readings["serial_number"].map(failed_on))


def by_make(readings: pd.DataFrame, counts: pd.Series, days: pd.Series) -> ListedByMake:
    """Counts each make's drives, and those with an alarm on one of the readings that `counts` marks."""
    alarms = {"replace": readings["verdict"] == "replace", "listed": readings["verdict"].isin(["replace", "watch"])}
    keys = [readings["model"].map(make_of), readings["serial_number"]]
    drives = pd.DataFrame({name: marks & counts for name, marks in alarms.items()}).groupby(keys).any()
    totals = drives.assign(drives=1).groupby(level=0).sum().sort_values("drives", ascending=False)
    makes = {make: ListedDrives(**numbers) for make, numbers in totals.to_dict("index").items()}
    return ListedByMake(first_day=days.min().date(), last_day=days.max().date(), makes=makes)


def distinct(files: list[Path], column: str) -> set:
    """Returns a column's values in those of the files that have it."""
    tables = (pq.read_table(file, columns=[column]) for file in files if column in pq.read_schema(file).names)
    return {value for table in tables for value in table[column].unique().drop_null().to_pylist()}


def show(title: str, result: ListedByMake) -> None:
    print(f"{title}, {result.first_day} to {result.last_day}\n")
    print("| Make | Drives | `replace` | `replace` or `watch` |\n|---|---|---|---|")
    for make, each in (result.makes | {"All": result.total}).items():
        print(f"| {make} | {each.drives:,} | {each.replace / each.drives:.1%} | {each.listed / each.drives:.1%} |")
    print()


def measure(archives: Path, work: Path) -> None:
    card, files = read_model(STARTER_FOLDER)
    training = [backblaze.history(archives, name) for name in SPLITS]
    card.data.makes = sorted(set(map(make_of, distinct(training, "model"))))
    card.data.capacities = sorted({int(capacity) for capacity in distinct(training, "capacity_bytes") if capacity > 0})

    failed = judged(backblaze.history(archives, "2023"), work)
    days_ahead = (failed["failed_on"] - failed["date"]).dt.days
    card.later_failures = by_make(failed, days_ahead.between(1, HORIZON), failed["failed_on"])
    show(f"Failed drives that were listed 1 to {HORIZON} days before", card.later_failures)
    healthy = judged(backblaze.history(archives, "2019"), work).loc[lambda readings: readings["failed_on"].isna()]
    card.later_healthy = by_make(healthy, healthy["risk"].notna(), healthy["date"])
    show("Healthy drives that were listed at their last reading", card.later_healthy)
    write_model(STARTER_FOLDER, card, files)


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    measure(args.backblaze, args.work)
