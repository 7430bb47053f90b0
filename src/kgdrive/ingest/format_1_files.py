"""Recognises a file that has grown since a workspace of format 1 read it.

Format 1 kept each file's digest but not its size, so the digest is tried wherever the file could have ended.
"""

import hashlib
import io
import re
from contextlib import suppress
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common import limits
from kgdrive._common.errors import CellError
from kgdrive.formats.dates import DateReader
from kgdrive.formats.table import RawTable, TableFile
from kgdrive.sources.discover import short_digest
from kgdrive.workspace.manifest import Format1Sources

_GZIP_START = re.compile(b"\x1f\x8b\x08")
_LAST_CELL_BYTES = 24  # the longest last cell of an unfinished line that is recognised


def size_added_by_format_1(file: TableFile, table: RawTable | None, earlier: Format1Sources) -> int:
    """Returns how many of a text file's first bytes format 1 read. `table` is the opened file, unless it is JSON."""
    if table and _begins_after(table, earlier.last_day):
        return 0
    digests = set(earlier.digests)
    return max(_by_lines(file, digests), _by_gzip_members(file, digests))


def _begins_after(table: RawTable, day: date) -> bool:
    """Tells whether a table's first rows are all later than `day`. That spares a new day's file the slow search."""
    with suppress(CellError, pa.ArrowException):
        for cells, _, _ in table.tidy(["date"]) if "date" in table.columns else ():
            return bool(pc.all(pc.greater(DateReader("", list).read(cells["date"]), day)).as_py())
    return False


def _by_lines(file: TableFile, digests: set[str]) -> int:
    """Tries each place in the last cell of each line. A line that was cut off before that cell was refused."""
    known, position, digest = 0, 0, hashlib.sha256()
    with file.open() as stream:
        for line in iter(partial(stream.readline, limits.LINE_BYTES), b""):
            start = max(len(line) - _LAST_CELL_BYTES, 0, *map(line.rfind, (b",", b";", b"\t", b"|")))
            digest.update(line[:start])
            for end in range(start + 1, len(line) + 1):
                digest.update(line[end - 1 : end])
                if short_digest(digest) in digests:
                    known = position + end
            position += len(line)
    return known


def _by_gzip_members(file: TableFile, digests: set[str]) -> int:
    """Tries the start of each part of a gzip file that was appended to. Its digest was that of its packed bytes."""
    if not file.is_gzipped or file.size > limits.JSON_BYTES:
        return 0
    with file.open_stored() as stream:
        packed = stream.read()
    known, position, digest = 0, 0, hashlib.sha256()
    for start in _GZIP_START.finditer(packed):
        digest.update(packed[position : (position := start.start())])
        if short_digest(digest) in digests:
            known = position
    with TableFile(file.name, known, partial(io.BytesIO, packed[:known])).open() as stream:
        return sum(map(len, iter(partial(stream.read, 1 << 20), b"")))
