"""Reads one table of drive readings, checks it, and adds its rows to a spool that sorts them by day.

`read_sources.py` calls this for each file of a build, on this machine or on a cluster's worker.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.dates import DateOrder
from kgdrive.formats.table import TableFile
from kgdrive.ingest.drive_mapping import DriveMapping, load_mapping, shipped_mappings
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import is_smart, read_readings
from kgdrive.sources.spool import DaySpool

# These two columns record where each row came from, for errors that only show when it is mapped. They cannot clash
# with a file's columns, whose names are in lower case by then.
ORIGIN = ("File", "Row")

Advance = Callable[[float], None]


@dataclass(frozen=True)
class FileSummary:
    number: int  # the file's position among the files of the build
    columns: Sequence[str]
    days: set[date]


def read_file(
    number: int, file: TableFile, mapping: DriveMapping, date_order: DateOrder | None, spool: DaySpool, advance: Advance
) -> FileSummary:
    """Adds a file's readings to `spool`, and reports its progress in bytes to `advance`."""
    raw = open_table(file)
    days: set[date] = set()
    share_left = 1.0
    for readings, rows, share in read_readings(file.name, raw, mapping.schema, date_order):
        _check_smart_columns(file.name, raw.columns, mapping)
        if len(readings):
            columns = zip(readings.column_names, readings.columns, strict=True)
            filled = {name: cells for name, cells in columns if cells.null_count < len(cells)}
            origin = dict(zip(ORIGIN, (pa.repeat(number, len(rows)), rows), strict=True))
            spool.add(pa.table(filled | origin))
            days.update(readings["date"].unique().to_pylist())
        advance(file.size * min(share, share_left))
        share_left -= min(share, share_left)
    advance(file.size * share_left)
    return FileSummary(number, raw.columns, days)


def read_on_worker(
    mapping: DriveMapping, date_order: DateOrder | None, folder: Path, files: dict[int, TableFile]
) -> tuple[list[FileSummary], dict[date, list[str]]]:
    """Reads files into a spool of their own, and returns their summaries and the spool's pieces.

    The pieces have unique names, because Dask may run the same task twice.
    """
    spool = DaySpool(folder, prefix=f"{uuid.uuid4().hex}.")
    summaries = [read_file(number, file, mapping, date_order, spool, lambda _: None) for number, file in files.items()]
    return summaries, spool.pieces()


def _check_smart_columns(name: str, columns: Sequence[str], mapping: DriveMapping) -> None:
    """Refuses a file with none of the mapping's SMART columns, and suggests a shipped mapping that would read it."""
    present, wanted = set(filter(is_smart, columns)), set(filter(is_smart, mapping.columns))
    if wanted and wanted.isdisjoint(present):
        fitting = [other for other in shipped_mappings() if not load_mapping(other).columns.isdisjoint(present)]
        advice = f"Use --mapping {fitting[0]}, in a new workspace." if fitting else "Name them like smart_5_raw."
        raise KgdriveError(f"{name} has none of the SMART columns of the mapping {mapping.stored.name}. {advice}")
