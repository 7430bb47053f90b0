"""Reads many small CSV files with the same header as one table, since each table takes milliseconds to set up.

The result is that of reading them one by one. Wherever that is in doubt, and after any error, they are read one by one.
"""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice

import numpy as np
import pyarrow as pa

from kgdrive._common.columns import cells_of, stack_rows
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.opening import is_text
from kgdrive.formats.table import RawTable, TableFile, readable
from kgdrive.ingest.grown_files import InputFile
from kgdrive.ingest.read_file import Advance, FileSummary, ReadingJob, check_smart_columns, labelled, read_file
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import has_decimals, read_readings
from kgdrive.sources.spool import DaySpool
from kgdrive.workspace.manifest import ContentEntry

_SMALL_BYTES = 128 << 10
_MOST_FILES = 200  # in one table


@dataclass(frozen=True)
class _SmallFile:
    header: bytes
    lines: list[bytes]
    content: ContentEntry


class _JoinedTable(RawTable):
    def distinct(self, column: str) -> set[str]:
        """This is called to settle an ambiguous date, which only its own file may do."""
        raise KgdriveError("A date is ambiguous.")


def read_files(
    sources: dict[int, InputFile], job: ReadingJob, spool: DaySpool, advance: Advance
) -> Iterator[list[FileSummary]]:
    """Does what `read_file` does for numbered files. Yields the summaries whenever `spool` has those files' rows."""
    files = ((number, _as_small_file(source, job)) for number, source in sources.items())
    for _, alike in groupby(files, lambda pair: pair[1].header if pair[1] else pair[0]):
        while batch := dict(islice(alike, _MOST_FILES)):
            small = {number: file for number, file in batch.items() if file}
            if len(small) > 1 and (summaries := _read_together(small, job, spool)):
                advance(sum(sources[number].file.size for number in batch))
                yield summaries
            else:
                yield from ([read_file(number, sources[number], job, spool, advance)] for number in batch)


def _as_small_file(source: InputFile, job: ReadingJob) -> _SmallFile | None:
    """Returns the lines of a small text file of which nothing was added before, and None for any other file."""
    file = source.file
    if is_text(file) and file.size <= _SMALL_BYTES:
        with suppress(KgdriveError), readable(file), file.open() as stream:
            text = stream.read(_SMALL_BYTES + 1)
            lines = text.rstrip(b"\r\n").splitlines()
            if len(text) <= _SMALL_BYTES and len(lines) > 1 and (content := job.history.entry_if_new(source)):
                return _SmallFile(lines[0], lines[1:], content)
    return None


def _read_together(files: dict[int, _SmallFile], job: ReadingJob, spool: DaySpool) -> list[FileSummary]:
    """Adds the files' readings to `spool` if each line is one reading. Otherwise it adds none, and returns nothing."""
    lines = [line for file in files.values() for line in file.lines]
    text = b"\n".join([next(iter(files.values())).header, *lines, b""])
    try:
        raw = _JoinedTable(**vars(open_table(TableFile("joined.csv", len(text), partial(io.BytesIO, text)))))
        check_smart_columns("joined.csv", raw.columns, job.mapping)
        if has_decimals(job.mapping.schema, raw.columns):  # One file's numbers must not settle another's decimal mark.
            return []
        tables = [batch.readings for batch in read_readings("joined.csv", raw, job.mapping.schema, None)]
    except KgdriveError:
        return []
    if sum(map(len, tables)) != len(lines):
        return []
    sizes, readings = [len(file.lines) for file in files.values()], stack_rows(tables)
    numbers, rows = np.repeat(list(files), sizes), np.concatenate([np.arange(size) for size in sizes])
    spool.add(labelled(readings, pa.array(numbers), pa.array(rows), known_rows=0))
    summaries = {number: FileSummary(number, raw.columns, file.content, False) for number, file in files.items()}
    days = pa.table({"file": numbers, "date": readings["date"]}).group_by(["file", "date"]).aggregate([])
    for number, day in cells_of(days, "file", "date"):
        summaries[number].days.add(day)
    return list(summaries.values())
