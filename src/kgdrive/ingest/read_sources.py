"""The first stage of a build: reads and checks every new file before anything is stored.

The rows of tables are sorted by day into the checkpoint's spool on disk, and smartctl's outputs become rows in
memory. The result is one `NewRows` for each large day or group of small ones, which `map_days.py` then maps.
"""

import logging
import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import pyarrow as pa

from kgdrive._common.columns import stack_rows
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.checkpoint import BuildProgress, Checkpoint
from kgdrive.ingest.cluster import Cluster
from kgdrive.ingest.grown_files import InputFile
from kgdrive.ingest.read_file import FILE, REPEATED, ROW, FileSummary, ReadingJob
from kgdrive.ingest.small_files import read_files
from kgdrive.ingest.smartctl import as_table, is_smartctl, read_smartctl
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.derived_columns import OPTIONAL_COLUMNS
from kgdrive.sources.discover import column_key
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import is_smart, is_standard
from kgdrive.sources.smartctl.reading import SmartctlReading
from kgdrive.sources.spool import DaySpool, Pieces

log = logging.getLogger(__name__)

_BYTES_PER_TASK = 32 << 20  # small files share a task, or each would add a spool file to every day in it


@dataclass(frozen=True)
class NewRows:
    """Some days' new rows. Those from tables stay on disk until they are mapped, here or on a cluster's worker."""

    days: list[date]
    schema: pa.Schema
    spool: DaySpool
    smartctl_rows: list[pa.Table]
    sources: Sequence[InputFile]  # all files of the build, which the column FILE refers to
    again: bool  # whether rows that were added before fill in what is missing, instead of being passed over

    def table(self) -> pa.Table:
        """Returns the rows, with the schema's columns first."""
        empty = pa.schema([*self.schema, (FILE, pa.int64()), (ROW, pa.int64()), (REPEATED, pa.bool_())]).empty_table()
        return stack_rows([empty, *self.spool.rows(self.days), *self.smartctl_rows])

    def locate(self, readings: pa.Table, row: int) -> str:
        """Returns the file and line that a row came from, for an error message."""
        file, number = (readings[column][row].as_py() for column in (FILE, ROW))
        return "A stored reading" if file is None else open_table(self.sources[file].file).locate(number)


def read_sources(
    sources: Sequence[InputFile], job: ReadingJob, stored: StoredDays, checkpoint: Checkpoint, cluster: Cluster | None
) -> list[NewRows]:
    """Reads the files that the checkpoint does not have yet, and returns the new rows of all files by day."""
    files = [source.file for source in sources]
    outputs = {number: source for number, source in enumerate(sources) if is_smartctl(source.file)}
    unread = range(checkpoint.progress.files_read, len(files))
    tables = {number: sources[number] for number in unread if number not in outputs}
    folder = stored.workspace.unfinished.absolute()
    with progress_bar("Reading", sum(source.file.size for source in tables.values())) as advance:
        if cluster:
            with closing(cluster.map(partial(_read_on_worker, job, folder), _batches(tables))) as tasks:
                for summaries, pieces in tasks:
                    checkpoint.spool.adopt(pieces)
                    _record(summaries, sources, checkpoint)
                    advance(sum(files[summary.number].size for summary in summaries))
        else:
            for summaries in read_files(tables, job, checkpoint.spool, advance):
                _record(summaries, sources, checkpoint)
    smartctl_rows = _read_smartctl(list(outputs.values()), job, stored, checkpoint.progress)
    if files and len(outputs) == len(files) and smartctl_rows is None and not checkpoint.progress.partly_known:
        raise KgdriveError("Nothing was added: no file holds an output of smartctl --json, or a history to import.")
    _check_columns(checkpoint.progress.columns_seen, stored)

    return _by_days(checkpoint.spool.pieces(), smartctl_rows or {}, sources, job, stored)


def _by_days(
    pieces: Pieces,
    outputs: dict[date, list[SmartctlReading]],
    sources: Sequence[InputFile],
    job: ReadingJob,
    stored: StoredDays,
) -> list[NewRows]:
    """Divides the spool's pieces and smartctl's readings among the groups of days that are mapped together."""
    manifest, folder = stored.manifest, stored.workspace.unfinished.absolute()
    sizes = Counter({day: len(readings) for day, readings in outputs.items()})
    for counts in pieces.values():
        sizes.update(counts)
    # If the files hold only days that have been removed, the user must want those back.
    again = job.again or (manifest.known_rows.keys() - manifest.days.keys()).issuperset(sizes)
    groups = stored.groups(sizes, added=sizes)
    first_of, pieces_of = {day: days[0] for days in groups for day in days}, defaultdict[date, Pieces](dict)
    for name, counts in pieces.items():
        for day in counts:
            pieces_of[first_of[day]][name] = counts
    new_rows = []
    for days in groups:
        readings = [reading for day in days for reading in outputs.get(day, [])]
        spool, tables = DaySpool(folder, pieces_of[days[0]]), [as_table(readings)] if readings else []
        new_rows.append(NewRows(days, stored.mapping.schema, spool, tables, sources, again))
    return new_rows


def _read_on_worker(job: ReadingJob, folder: Path, sources: dict[int, InputFile]) -> tuple[list[FileSummary], Pieces]:
    """Reads files into a spool of their own, and returns their summaries and the spool's pieces.

    The pieces have unique names, because Dask may run the same task twice.
    """
    spool = DaySpool(folder, prefix=f"{uuid.uuid4().hex}.")
    summaries = [summary for read in read_files(sources, job, spool, lambda _: None) for summary in read]
    return summaries, spool.pieces()


def _batches(tables: dict[int, InputFile]) -> list[dict[int, InputFile]]:
    """Groups consecutive files into tasks of about `_BYTES_PER_TASK`."""
    batches: dict[int, dict[int, InputFile]] = {}
    offset = 0
    for number, source in tables.items():
        batches.setdefault(offset // _BYTES_PER_TASK, {})[number] = source
        offset += source.file.size
    return list(batches.values())


def _record(summaries: Sequence[FileSummary], sources: Sequence[InputFile], checkpoint: Checkpoint) -> None:
    """Records in the checkpoint that these files have been read."""
    progress = checkpoint.progress
    for summary in summaries:
        digest = sources[summary.number].digest
        if summary.days:
            progress.days_of.setdefault(digest, set()).update(summary.days)
        if summary.is_partial:
            progress.partly_known.add(digest)
        progress.contents.add(summary.content)
        progress.tables_of.setdefault(digest, []).append(summary.content)
        progress.columns_seen.update(summary.columns)
        progress.rows_without_serial += summary.without_serial
        progress.files_read = summary.number + 1
    checkpoint.save()


def _read_smartctl(
    sources: list[InputFile], job: ReadingJob, stored: StoredDays, progress: BuildProgress
) -> dict[date, list[SmartctlReading]] | None:
    """Returns the readings from smartctl's outputs by day, or None if there is no output."""
    repeated, new = [], []
    for source in sources:
        known_part, new_part, content = job.history.split_outputs(source)
        progress.contents.add(content)
        if known_part and job.again:
            repeated.append(known_part)
        elif known_part:
            progress.partly_known.add(source.digest)
        if new_part:
            new.append(new_part)
    return read_smartctl(new, repeated, stored)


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
