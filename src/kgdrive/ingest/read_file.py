"""Reads one table of drive readings, checks it, and adds its rows to a spool that sorts them by day.

`read_sources.py` calls this for each file of a build, on this machine or on a cluster's worker.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.dates import DateOrder
from kgdrive.ingest.drive_mapping import DriveMapping, load_mapping, shipped_mappings
from kgdrive.ingest.grown_files import ALL_ROWS, FileHistory, InputFile
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import is_smart, read_readings
from kgdrive.sources.spool import DaySpool
from kgdrive.workspace.manifest import ContentEntry

log = logging.getLogger(__name__)

# These columns record where each row came from, for errors that only show when it is mapped, and whether it was added
# before. They cannot clash with a file's columns, whose names are in lower case by then.
FILE, ROW, REPEATED = LABELS = ("File", "Row", "Repeated")

Advance = Callable[[float], None]


@dataclass(frozen=True)
class ReadingJob:
    """What it takes to read the files of one build."""

    mapping: DriveMapping
    date_order: DateOrder | None
    history: FileHistory
    again: bool  # whether rows that were added before are read too


@dataclass
class FileSummary:
    number: int  # the file's position among the files of the build
    columns: Sequence[str]
    content: ContentEntry
    is_partial: bool  # whether its first rows were passed over, since they were added before
    days: set[date] = field(default_factory=set)
    without_serial: int = 0  # the number of rows that were set aside


def read_file(number: int, source: InputFile, job: ReadingJob, spool: DaySpool, advance: Advance) -> FileSummary:
    """Adds a file's readings to `spool`, and reports its progress in bytes to `advance`."""
    file = source.file
    raw = open_table(file)
    known_rows, content, is_rewritten = job.history.known_rows(source, raw)
    first_row = 0 if job.again or is_rewritten else known_rows
    summary = FileSummary(number, raw.columns, content, is_partial=first_row > 0)
    share_left, set_aside = 1.0, []
    batches = (
        () if first_row == ALL_ROWS else read_readings(file.name, raw, job.mapping.schema, job.date_order, first_row)
    )
    for readings, rows, without_serial, share in batches:
        check_smart_columns(file.name, raw.columns, job.mapping)
        set_aside += without_serial.to_pylist()
        if len(readings):
            spool.add(labelled(readings, pa.repeat(number, len(rows)), rows, known_rows))
            summary.days.update(readings["date"].unique().to_pylist())
        advance(file.size * min(share, share_left))
        share_left -= min(share, share_left)
    advance(file.size * share_left)
    if set_aside:
        summary.without_serial, place = len(set_aside), raw.locate(set_aside[0])
        log.warning("%s: set aside %d row(s) with no serial number, beginning here.", place, len(set_aside))
    return summary


def labelled(readings: pa.Table, files: pa.Array, rows: pa.Array, known_rows: int) -> pa.Table:
    """Returns readings for the spool: with their `LABELS`, and without the empty columns."""
    columns = zip(readings.column_names, readings.columns, strict=True)
    filled = {name: cells for name, cells in columns if cells.null_count < len(cells)}
    return pa.table(filled | {FILE: files, ROW: rows, REPEATED: pc.less(rows, known_rows)})


def check_smart_columns(name: str, columns: Sequence[str], mapping: DriveMapping) -> None:
    """Refuses a file with none of the mapping's SMART columns, and suggests a shipped mapping that would read it."""
    present, wanted = set(filter(is_smart, columns)), set(filter(is_smart, mapping.columns))
    if wanted and wanted.isdisjoint(present):
        fitting = [other for other in shipped_mappings() if not load_mapping(other).columns.isdisjoint(present)]
        advice = f"Use --mapping {fitting[0]} --remap." if fitting else "Name them like smart_5_raw."
        raise KgdriveError(f"{name} has none of the SMART columns of the mapping {mapping.stored.name}. {advice}")
