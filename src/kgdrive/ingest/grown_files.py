"""Recognises a file that begins with the whole content of one that was added before, such as a log that has grown.

Only its new rows count, so that corrections and removals stand. A text file's content is its bytes after unpacking.
A Parquet file or a workbook is written anew when it grows, so its content here is a hash of each of its rows.
"""

import hashlib
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import IO

from kgdrive._common import limits
from kgdrive.formats.content import first_bytes, row_hashes
from kgdrive.formats.opening import is_text
from kgdrive.formats.table import RawTable, TableFile, readable
from kgdrive.ingest.format_1_files import size_added_by_format_1
from kgdrive.sources.discover import short_digest
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.smartctl.imports.formats import format_of, head_of
from kgdrive.sources.smartctl.imports.smartd import drive_in_name
from kgdrive.workspace.manifest import ContentEntry, Format1Sources

ALL_ROWS = sys.maxsize

_HEAD_BYTES = 1 << 16

_Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class InputFile:
    """A file to read, which may be a member of a zip."""

    file: TableFile
    digest: str  # of the file on disk, or of the zip that holds it
    was_added: bool  # whether a file or zip with this digest was added before
    key: str  # the same for every version of the file at this path
    has_changed: bool  # whether the file or zip at this path had another digest when it was last read
    last_version: frozenset[ContentEntry]  # what the file or zip at this path held when it was last read


@dataclass(frozen=True)
class FileHistory:
    """What a workspace knows of the files that were added to it."""

    contents: frozenset[ContentEntry]
    format_1: Format1Sources | None

    def known_rows(self, source: InputFile, table: RawTable) -> tuple[int, ContentEntry, bool]:
        """Returns how many of a table's first rows were added before, and the entry by which to recognise it later.

        The third result says whether the file has been rewritten: it does not begin with its own last version. Then
        its known rows have to be read too, since they may take back that version's.
        """
        if source.last_version:
            rows, entry = FileHistory(source.last_version, None)._first_rows(replace(source, was_added=False), table)
            if rows:
                return rows, entry, False
        return *self._first_rows(source, table), bool(source.last_version)

    def entry_if_new(self, source: InputFile) -> ContentEntry | None:
        """Returns the entry by which to recognise a text file later, if it is sure that none of its rows is known."""
        if source.last_version or self.format_1:
            return None
        size, entry = self._known_text(source, None)
        return None if size else entry

    def _first_rows(self, source: InputFile, table: RawTable) -> tuple[int, ContentEntry]:
        file = source.file
        if not is_text(file):
            hashes = row_hashes(table)
            size, entry = self._known_size(source, partial(io.BytesIO, hashes.tobytes()), None)
            return ALL_ROWS if size == entry.size else size // hashes.itemsize, entry
        size, entry = self._known_text(source, table)
        if size in (0, entry.size):
            return size and ALL_ROWS, entry
        earlier = open_table(first_bytes(file, size))
        rows = sum(len(batch) for batch, _ in earlier.batches(["serial_number"]))
        with readable(file), first_bytes(file, size + 1).open() as stream:
            around_the_end = b""
            for block in _blocks(stream):
                around_the_end = (around_the_end + block)[-2:]
        was_unfinished = not re.search(rb"[\r\n]", around_the_end)
        return max(rows - was_unfinished, 0), entry

    def split_outputs(self, source: InputFile) -> tuple[TableFile | None, TableFile | None, ContentEntry]:
        """Splits a file of smartctl's outputs into those that were added before and the new ones. Either may be None.

        Also returns the entry by which to recognise the file later.
        """
        file = source.file
        # Only its name says which drive a log of smartd is of, so the drive counts as the start of its content.
        drive = drive_in_name(file.name).encode()
        size, entry = self._known_text(_with_prefix(source, drive) if drive else source, None)
        if size == entry.size > 0:
            return file, None, entry
        if not size or entry.size > limits.JSON_BYTES:  # The reader refuses a file that is too large.
            return None, file, entry
        with readable(file), file.open() as stream:
            content = stream.read(entry.size)
        size = max(size - len(drive), 0)
        if history_format := format_of(head_of(file), file.name):
            size = history_format.resume_at(content, size)
        elif not _is_json(content[(last_output := content.rfind(b"\n{", 0, size) + 1) : size]):
            # It was still being written.
            size = last_output
        new = b"\n" * content.count(b"\n", 0, size) + content[size:]  # The empty lines keep the line numbers true.
        known_part, new_part = (
            replace(file, unpacked=partial(io.BytesIO, part)) if part.strip() else None
            for part in (content[:size], new)
        )
        return known_part, new_part, entry

    def _known_text(self, source: InputFile, table: RawTable | None) -> tuple[int, ContentEntry]:
        file = source.file
        with readable(file):
            size, entry = self._known_size(source, file.open, None if file.is_gzipped else file.checksum)
            if not size and self.format_1:
                size = size_added_by_format_1(file, table, self.format_1)
        return min(size, entry.size), entry

    def _known_size(
        self, source: InputFile, opener: _Opener, known: tuple[int, str] | None
    ) -> tuple[int, ContentEntry]:
        """Returns the size of the longest earlier content that this one begins with, and this content's entry.

        `known` is this content's size and checksum, if those need not be computed.
        """
        with opener() as stream:
            head = stream.read(min(_HEAD_BYTES, known[0]) if known else _HEAD_BYTES)
        if known is None:
            with opener() as stream:
                size, digest = 0, hashlib.sha256()
                for block in _blocks(stream):
                    size += len(block)
                    digest.update(block)
            known = size, short_digest(digest)
        entry = ContentEntry(size=known[0], head=short_digest(hashlib.sha256(head)), checksum=known[1])
        if source.was_added or entry in self.contents:
            return entry.size, entry
        sizes = {size for size in self._by_head if size <= entry.size}
        heads = _checksums(io.BytesIO(head), sizes)
        found = (other for size in sizes for other in self._by_head[size].get(heads[size][0], ()))
        alike = [other for other in found if other.size <= entry.size]
        if not alike:
            return 0, entry
        with opener() as stream:
            checksums = _checksums(stream, {other.size for other in alike})
        return max((other.size for other in alike if other.checksum in checksums[other.size]), default=0), entry

    @cached_property
    def _by_head(self) -> dict[int, dict[str, list[ContentEntry]]]:
        """The earlier contents, by the size and the digest of their heads."""
        found: dict[int, dict[str, list[ContentEntry]]] = {}
        for entry in self.contents:
            found.setdefault(min(entry.size, _HEAD_BYTES), {}).setdefault(entry.head, []).append(entry)
        return found


def _with_prefix(source: InputFile, prefix: bytes) -> InputFile:
    with readable(source.file), source.file.open() as stream:
        content = prefix + stream.read(limits.JSON_BYTES + 1)
    return replace(source, file=replace(source.file, unpacked=partial(io.BytesIO, content), checksum=None))


def _checksums(stream: IO[bytes], sizes: set[int]) -> dict[int, tuple[str, str]]:
    """Returns, for each size, both kinds of checksum of that many bytes from the start of a stream."""
    found, digest, crc, position = {}, hashlib.sha256(), 0, 0
    for size in sorted(sizes):
        while block := stream.read(min(size - position, 1 << 20)):
            digest.update(block)
            crc, position = zlib.crc32(block, crc), position + len(block)
        found[size] = short_digest(digest), f"{crc:08x}"
    return found


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, 1 << 20), b"")


def _is_json(text: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return True
    return False
