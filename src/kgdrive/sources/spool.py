"""Sorts readings by day on disk, between reading the input files and mapping each day.

Input files may hold their days in any order, but a day is mapped all at once. The spool buffers rows and writes them
out as Arrow files ("pieces"), each with one large day or with neighbouring small ones. Memory then holds one buffer or
a few days at a time, however large the input is.
"""

import zlib
from collections.abc import Collection
from datetime import date
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BUFFER_BYTES = 24 << 20
_SMALL_DAY = 256  # Days with at most this many rows in the buffer share their month's piece.

Pieces = dict[str, dict[date, int]]  # for each piece, in the order of writing, the number of rows of each of its days


class DaySpool:
    """Collects readings in any order, and gives them back by day.

    Args:
        folder: Where the pieces are written.
        pieces: The result of `pieces()` of an earlier spool in the same folder, to continue with its rows.
        buffer_bytes: How much to hold in memory before writing.
        prefix: The start of each file's name, which keeps spools that share a folder apart.
    """

    def __init__(
        self,
        folder: Path,
        pieces: Pieces | None = None,
        buffer_bytes: int = _BUFFER_BYTES,
        prefix: str = "",
    ) -> None:
        self._folder, self._prefix = folder, prefix
        self._buffer_bytes = buffer_bytes
        self._buffer: list[pa.Table] = []
        self._buffered = 0
        self._pieces = dict(pieces or {})

    def add(self, readings: pa.Table) -> None:
        if len(readings):
            self._buffer.append(readings)
            self._buffered += readings.nbytes
        if self._buffered >= self._buffer_bytes:
            self._flush()

    def pieces(self) -> Pieces:
        """Writes out the buffer, and returns all pieces."""
        self._flush()
        return dict(self._pieces)

    def adopt(self, pieces: Pieces) -> None:
        """Appends the rows of another spool in the same folder, given the result of its `pieces()`."""
        self._flush()
        self._pieces |= pieces

    def is_whole(self) -> bool:
        """Checks each file against the checksum in its name. They are not synced, so a power cut can damage them."""
        paths = (self._folder / name for name in self._pieces)
        return all(path.is_file() and path.name.endswith(_checksum_suffix(path.read_bytes())) for path in paths)

    def rows(self, days: Collection[date]) -> list[pa.Table]:
        """Returns the rows of some days. Those of one day are in the order in which they were added."""
        tables = []
        for name, counts in self.pieces().items():
            if not counts.keys().isdisjoint(days):
                rows = pa.ipc.open_stream((self._folder / name).read_bytes()).read_all()
                is_whole = counts.keys() <= set(days)
                tables.append(rows if is_whole else rows.filter(pc.is_in(rows["date"], pa.array(days, pa.date32()))))
        return tables

    def _flush(self) -> None:
        if not self._buffer:
            return
        rows = pa.concat_tables(self._buffer, promote_options="default").combine_chunks()
        self._buffer, self._buffered = [], 0
        order, start = pc.sort_indices(rows["date"]).to_numpy(), 0  # a stable sort
        sizes = sorted((each["values"], each["counts"]) for each in rows["date"].value_counts().to_pylist())
        for _, group in groupby(sizes, lambda size: (size[0].year, size[0].month) if size[1] <= _SMALL_DAY else size):
            counts = dict(group)
            picked = order[start : (start := start + sum(counts.values()))]
            is_one_run = (np.diff(picked) == 1).all()  # as in a file of one day; it needs no copying
            piece = rows.slice(picked[0], len(picked)) if is_one_run else rows.take(picked)
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, piece.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
                writer.write_table(piece)
            content = sink.getvalue()
            name = f"{self._prefix}{len(self._pieces)}{_checksum_suffix(content)}"
            (self._folder / name).write_bytes(content)
            self._pieces[name] = counts


def _checksum_suffix(content: bytes) -> str:
    return f".{zlib.crc32(content):08x}.arrows"
