"""The first stage of a build: reads and checks every new file before anything is stored.

The rows of tables are sorted by day into the checkpoint's spool on disk, and smartctl's outputs become rows in
memory. The result is one `NewRows` for each day, which `map_days.py` then maps.
"""

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.progress import progress_bar
from kgdrive.formats.dates import DateOrder
from kgdrive.formats.table import TableFile
from kgdrive.ingest.checkpoint import Checkpoint
from kgdrive.ingest.cluster import Cluster
from kgdrive.ingest.read_file import ORIGIN, FileSummary, read_file, read_on_worker
from kgdrive.ingest.smartctl import is_smartctl, read_smartctl
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.derived_columns import OPTIONAL_COLUMNS
from kgdrive.sources.discover import column_key
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.merging import stack_rows
from kgdrive.sources.readings import is_smart, is_standard
from kgdrive.sources.spool import DaySpool

log = logging.getLogger(__name__)

_BYTES_PER_TASK = 32 << 20  # small files share a task, or each would add a spool file to every day in it

Sources = Sequence[tuple[str, TableFile]]  # each file, after the digest of the file or zip that it came from


@dataclass(frozen=True)
class NewRows:
    """One day's new rows. Those from tables stay on disk until they are mapped, here or on a cluster's worker."""

    day: date
    schema: pa.Schema
    spool: DaySpool
    smartctl_rows: list[pa.Table]
    replaced: Collection[str]  # the serial numbers of the stored rows that `smartctl_rows` replace
    files: Sequence[TableFile]  # all files of the build, which the ORIGIN columns refer to

    def table(self) -> pa.Table:
        """Returns the rows, with the schema's columns first."""
        empty = pa.schema([*self.schema, *(pa.field(name, pa.int64()) for name in ORIGIN)]).empty_table()
        return stack_rows([empty, *self.spool.rows(self.day), *self.smartctl_rows])

    def locate(self, readings: pa.Table, row: int) -> str:
        """Returns the file and line that a row came from, for an error message."""
        file, number = (readings[column][row].as_py() for column in ORIGIN)
        return "A stored reading" if file is None else open_table(self.files[file]).locate(number)


def read_sources(
    sources: Sources, stored: StoredDays, date_order: DateOrder | None, checkpoint: Checkpoint, cluster: Cluster | None
) -> list[NewRows]:
    """Reads the files that the checkpoint does not have yet, and returns the new rows of all files by day."""
    files, schema = [file for _, file in sources], stored.mapping.schema
    outputs = {number: file for number, file in enumerate(files) if is_smartctl(file)}
    unread = range(checkpoint.progress.files_read, len(files))
    tables = {number: files[number] for number in unread if number not in outputs}
    folder = stored.workspace.unfinished.absolute()
    with progress_bar("Reading", sum(file.size for file in tables.values())) as advance:
        if cluster:
            read = partial(read_on_worker, stored.mapping, date_order, folder)
            with closing(cluster.map(read, _batches(tables))) as tasks:
                for summaries, pieces in tasks:
                    checkpoint.spool.adopt(pieces)
                    _record(summaries, sources, checkpoint)
                    advance(sum(files[summary.number].size for summary in summaries))
        else:
            for number, file in tables.items():
                summary = read_file(number, file, stored.mapping, date_order, checkpoint.spool, advance)
                _record([summary], sources, checkpoint)
    smartctl_rows, replaced = _read_smartctl(list(outputs.values()), stored) if outputs else ({}, {})
    if files and len(outputs) == len(files) and not smartctl_rows:
        raise KgdriveError("Nothing was added: no file holds an output of smartctl --json.")
    _check_columns(checkpoint.progress.columns_seen, stored)

    pieces, new_rows = checkpoint.spool.pieces(), []
    for day in sorted({*pieces, *smartctl_rows}):
        spool = DaySpool(folder, {day: pieces.get(day, [])})
        new_rows.append(NewRows(day, schema, spool, smartctl_rows.get(day, []), replaced.get(day, ()), files))
    return new_rows


def _batches(tables: dict[int, TableFile]) -> list[dict[int, TableFile]]:
    """Groups consecutive files into tasks of about `_BYTES_PER_TASK`."""
    batches: dict[int, dict[int, TableFile]] = {}
    offset = 0
    for number, file in tables.items():
        batches.setdefault(offset // _BYTES_PER_TASK, {})[number] = file
        offset += file.size
    return list(batches.values())


def _record(summaries: Sequence[FileSummary], sources: Sources, checkpoint: Checkpoint) -> None:
    """Records in the checkpoint that these files have been read."""
    progress = checkpoint.progress
    for summary in summaries:
        if summary.days:
            progress.days_of.setdefault(sources[summary.number][0], set()).update(summary.days)
        progress.columns_seen.update(summary.columns)
        progress.files_read = summary.number + 1
    checkpoint.save()


def _read_smartctl(
    files: list[TableFile], stored: StoredDays
) -> tuple[dict[date, list[pa.Table]], dict[date, set[str]]]:
    """Returns, by day, the rows from smartctl's outputs and the serial numbers of the stored rows that they replace."""
    readers = {day: partial(stored.readings, day) for day in stored.manifest.days}
    rows, replaced = read_smartctl(files, stored.mapping.schema, stored.mapping.stored.name, readers)
    return {day: [rows.filter(pc.equal(rows["date"], day))] for day in rows["date"].unique().to_pylist()}, replaced


def _check_columns(seen: set[str], stored: StoredDays) -> None:
    """Looks for misspelt column names, in the files and, on a workspace's first build, in the mapping."""
    unused = seen - stored.mapping.columns
    if misspelt := sorted(name for name in unused if re.match(r"smart\W?_?\d", name) and not is_smart(name)):
        log.warning("Not read: the column(s) %s. SMART columns are named like smart_5_raw.", ", ".join(misspelt[:5]))
    if stored.manifest.days:
        return
    for reference in stored.mapping.references:
        key = column_key(reference.column)
        if not is_standard(key) and key not in OPTIONAL_COLUMNS | seen:
            raise KgdriveError(f"{reference.place}: no file has a column {reference.column!r}. {suggest(key, seen)}")
