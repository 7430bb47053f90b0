"""Cuts the histories that the benchmarks use out of Backblaze's own archives, as `kgdrive fetch` downloads them.

usage: python benchmarks/backblaze.py FOLDER NAME

This prints the path of one history. Each is cut once, and is then kept in the folder beside the archives.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from kgdrive._common.files import replacing
from kgdrive.sources.fetch import _archive_names

FOLDER_HELP = "a folder with Backblaze's archives, from `kgdrive fetch PERIOD... -o FOLDER`"
_TEXT = ("serial_number", "model", "datacenter")
_MODELS_OF_2019 = ("ST4000DM000", "ST8000DM002", "ST8000NM0055", "HGST HMS5C4040BLE640", "TOSHIBA MQ01ABF050")


def raw(*attributes: int) -> tuple[str, ...]:
    return tuple(f"smart_{attribute}_raw" for attribute in attributes)


@dataclass(frozen=True)
class Extract:
    """A part of Backblaze's data.

    Attributes:
        file: The name under which it is kept.
        periods: The quarters or years whose archives hold it.
        columns: The columns to keep besides the date, serial number, model and failure. None keeps all.
        models: The drive models to keep. With none, all are kept.
        days: The first and the last day to keep.
        healthy_per_failed: If set, only so many drives that never fail are kept for each one that does.
        last_days: If set, only so many days at the end of each drive's history are kept.
    """

    file: str
    periods: Sequence[str]
    columns: Sequence[str] | None = None
    models: Sequence[str] = ()
    days: tuple[date, date] = (date.min, date.max)
    healthy_per_failed: int | None = None
    last_days: int | None = None


_LATER_COLUMNS = ("capacity_bytes", *raw(5, 9, 187, 193, 194, 197, 198))
EXTRACTS = {
    "2013": Extract("fleet_2013.parquet", ["2013"], ("capacity_bytes", *raw(1, 5, 9, 194, 197))),
    "2016": Extract(
        "st4000dm000_2016_sample.csv",
        ["2016Q1", "2016Q2"],
        models=["ST4000DM000"],
        days=(date(2016, 3, 26), date(2016, 4, 30)),
        healthy_per_failed=3,
    ),
    "2018": Extract(
        "st4000dm000_2018h1.parquet", ["2018Q1", "2018Q2"], raw(5, 9, 187, 188, 193, 194, 197, 198), ["ST4000DM000"]
    ),
    "2019": Extract("last_rows_2019.parquet", ["2019"], _LATER_COLUMNS, _MODELS_OF_2019, last_days=1),
    "2023": Extract(
        "failed_histories_2023.parquet",
        ["2023Q2", "2023Q3", "2023Q4", "2024Q1"],
        _LATER_COLUMNS,
        healthy_per_failed=0,
        last_days=30,
    ),
    "2024": Extract("failed_drives_2024q1.csv", ["2024Q1"], healthy_per_failed=0),
}


def history(folder: Path, name: str) -> Path:
    """Returns the file of one of the `EXTRACTS`. On first use it is cut from the archives in `folder`."""
    extract = EXTRACTS[name]
    if not (path := folder / extract.file).exists():
        archives = [folder / file for period in extract.periods for file in _archive_names(period)]
        if missing := [archive for archive in archives if not archive.exists()]:
            sys.exit(f"{missing[0]} is missing. Run `kgdrive fetch {' '.join(extract.periods)} -o {folder}`.")
        rows = _cut(archives, extract)
        with replacing(path) as file:
            (csv.write_csv if path.suffix == ".csv" else pq.write_table)(rows, file)
    return path


def _cut(archives: list[Path], extract: Extract) -> pa.Table:
    days = _daily_tables(archives, extract, extract.columns)
    if extract.healthy_per_failed is not None or extract.last_days:
        drives = _chosen_drives(archives, extract)
        days = (_rows_of(drives, day) for day in days)
    return pa.concat_tables(days, promote_options="default").combine_chunks()


def _chosen_drives(archives: list[Path], extract: Extract) -> pa.Table:
    """Returns the serial number of each drive to keep, and the first of its days to keep as days since 1970."""
    rows = pa.concat_tables(_daily_tables(archives, extract, columns=()))
    drives = rows.group_by("serial_number").aggregate([("date", "max"), ("failure", "max")]).sort_by("serial_number")
    if extract.healthy_per_failed is not None:
        failed, healthy = (drives.filter(pc.field("failure_max") == flag) for flag in (1, 0))
        count = min(extract.healthy_per_failed * len(failed), len(healthy))
        evenly_spaced = pa.array([number * len(healthy) // count for number in range(count)], pa.int64())
        drives = pa.concat_tables([failed, healthy.take(evenly_spaced)])
    last = drives["date_max"].cast(pa.int32())
    since = pc.subtract(last, extract.last_days - 1) if extract.last_days else pa.repeat(0, len(drives))
    return pa.table({"serial_number": drives["serial_number"], "since": since})


def _rows_of(drives: pa.Table, day: pa.Table) -> pa.Table:
    since = drives["since"].take(pc.index_in(day["serial_number"], drives["serial_number"]))
    return day.filter(pc.greater_equal(day["date"].cast(pa.int32()), since))


def _daily_tables(archives: list[Path], extract: Extract, columns: Sequence[str] | None) -> Iterator[pa.Table]:
    """Yields the extract's models on each of its days. The date is the file's name, as the cells' format varies."""
    for path in archives:
        with ZipFile(path) as archive:
            for member in sorted(archive.namelist()):
                if not (found := re.fullmatch(r"(\d{4}-\d\d-\d\d)\.csv", PurePosixPath(member).name)):
                    continue
                if not extract.days[0] <= (day := date.fromisoformat(found[1])) <= extract.days[1]:
                    continue
                wanted = [] if columns is None else ["date", "serial_number", "model", "failure", *columns]
                options = csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(_TEXT, pa.string()))
                rows = csv.read_csv(pa.BufferReader(archive.read(member)), convert_options=options)
                if extract.models:
                    rows = rows.filter(pc.field("model").isin(extract.models))
                # Some files were saved from a spreadsheet, which wrote large numbers as 4.00079E+12.
                numbers = {name: rows[name].cast(pa.int64()) for name in rows.column_names if _is_number(name)}
                dates = pa.repeat(pa.scalar(day, pa.date32()), len(rows))
                yield pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | numbers | {"date": dates})


def _is_number(column: str) -> bool:
    return column.startswith("smart_") or column in ("failure", "capacity_bytes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backblaze", type=Path, help=FOLDER_HELP)
    parser.add_argument("name", choices=EXTRACTS)
    args = parser.parse_args()
    print(history(args.backblaze, args.name))
