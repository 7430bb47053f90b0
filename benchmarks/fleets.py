"""The fleets on which the commands are timed, and the code that writes their daily files."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import backblaze
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import small_fleet
from pyarrow import csv

# The SMART attributes in Backblaze's files of 2020, the year of the RGCN paper's quarter.
_ATTRIBUTES_OF_2020 = (
    *(1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 18, 22, 23, 24, 168, 170, 173, 174, 177, 179, 181, 182, 183),
    *(184, *range(187, 202), 218, 220, *range(222, 227), 231, 232, 233, 235, 240, 241, 242, 250, 251, 252, 254, 255),
)
_COLUMNS_OF_2020 = [
    *("date", "serial_number", "model", "capacity_bytes", "failure"),
    *(f"smart_{attribute}_{form}" for attribute in _ATTRIBUTES_OF_2020 for form in ("normalized", "raw")),
]
_SICK_DRIVES = 8


@dataclass(frozen=True)
class Fleet:
    """A fleet with a file for each day. One more day is kept back, for the steps that add a day.

    Attributes:
        title: Its heading in the tables.
        days: How many days it has.
        from_smartctl: Whether the files hold smartctl's outputs. Otherwise they are CSV.
        is_simulated: Whether it is that of `small_fleet`, which ends yesterday. Otherwise it is Backblaze's of 2018.
        last_day: The last of a real fleet's days.
        one_in: Only one in so many real drives is kept.
        copies: The real drives are repeated so often under new serial numbers, in the 131 columns of 2020.
        model_from: Another fleet whose trained model it uses, because it has too few days to train on.
    """

    title: str
    days: int
    from_smartctl: bool = False
    is_simulated: bool = False
    last_day: date = date(2018, 6, 29)
    one_in: int = 1
    copies: int = 1
    model_from: str | None = None


FLEETS = {
    "csv": Fleet("24 drives, CSV", small_fleet.DAYS, is_simulated=True),
    "smartctl": Fleet("24 drives, smartctl", small_fleet.DAYS, from_smartctl=True, is_simulated=True),
    "csv-half-year": Fleet("24 drives, CSV, half a year", 183, is_simulated=True),
    "smartctl-half-year": Fleet("24 drives, smartctl, half a year", 183, from_smartctl=True, is_simulated=True),
    "tenth": Fleet("A tenth of 2018", 180, one_in=10),
    "2018": Fleet("2018", 180),
    "month": Fleet("2018, its last 30 days", 30, model_from="2018"),
    "paper": Fleet("The paper's size", 92, last_day=date(2018, 4, 2), copies=5),
}


def prepare(name: str, work: Path, archives: Path) -> dict[str, Any]:
    """Writes a fleet's files under `work` unless they are there, and returns what the steps need to know of it.

    Returns:
        `name`: that of its folder, which tells the simulated fleets of different dates apart. `days`: the folder of
        its files. `next_file`: the file that was kept back. `smartctl`: a folder with a program of that name, which
        prints 24 of that file's rows. `last_day`, `week_start` and `month_start`: the first of its last 1, 7 and 30
        days. `serials`: the working drives with the most pending sectors on the last day.
    """
    fleet = FLEETS[name]
    last = date.today() - timedelta(1) if fleet.is_simulated else fleet.last_day
    folder = work / "fleets" / (f"{name}-to-{last}" if fleet.is_simulated else name)
    suffix, next_day = ".jsonl" if fleet.from_smartctl else ".csv", last + timedelta(1)
    if not (serials_file := folder / "serials.json").exists():  # It is written last.
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "days").mkdir(parents=True)
        first = last - timedelta(fleet.days - 1)
        for day, rows, write in _days(fleet, first, next_day, archives):
            write((folder if day == next_day else folder / "days") / f"{day}{suffix}", rows)
            if day == last:
                serials = _sickest(pa.Table.from_pylist(rows) if fleet.is_simulated else rows)
        next_rows = rows if fleet.is_simulated else rows[: small_fleet.BAYS].to_pylist()
        small_fleet.write_smartctl_stand_in(folder / "smartctl", next_rows)
        serials_file.write_text(json.dumps(serials))
    return {
        "name": folder.name,
        "days": folder / "days",
        "next_file": folder / f"{next_day}{suffix}",
        "smartctl": folder / "smartctl",
        "last_day": last,
        "week_start": last - timedelta(6),
        "month_start": last - timedelta(29),
        "serials": json.loads(serials_file.read_text()),
    }


def _days(fleet: Fleet, first: date, last: date, archives: Path) -> Iterator[tuple[date, Any, Callable[..., None]]]:
    """Yields each day with its rows, and the function that writes them to a file."""
    if fleet.is_simulated:
        write = small_fleet.write_smartctl if fleet.from_smartctl else small_fleet.write_csv
        yield from ((day, rows, write) for day, rows in small_fleet.daily_rows(last) if day >= first)
        return
    history = pq.read_table(backblaze.history(archives, "2018"), filters=[("date", ">=", first), ("date", "<=", last)])
    kept = history["serial_number"].unique().sort()[:: fleet.one_in]
    history = history.filter(pc.field("serial_number").isin(kept))
    for day in history["date"].unique().sort().to_pylist():
        yield day, _repeated(history.filter(pc.field("date") == day), fleet.copies), write_csv


def _repeated(rows: pa.Table, copies: int) -> pa.Table:
    if copies == 1:
        return rows
    columns = {name: rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in _COLUMNS_OF_2020}
    serials = (pc.binary_join_element_wise(rows["serial_number"], str(copy), "-") for copy in range(copies))
    return pa.concat_tables(pa.table(columns | {"serial_number": each}) for each in serials)


def write_csv(path: Path, rows: pa.Table) -> None:
    """Writes a table without quotation marks, as Backblaze does."""
    csv.write_csv(rows, path, csv.WriteOptions(quoting_style="none", quoting_header="none"))


def _sickest(rows: pa.Table) -> list[str]:
    working = rows.filter(pc.field("failure") == 0)
    ranked = working.sort_by([("smart_197_raw", "descending"), ("serial_number", "ascending")])
    return ranked["serial_number"][:_SICK_DRIVES].to_pylist()
