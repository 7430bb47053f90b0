"""Sorts readings by day on disk, between reading the input files and mapping each day.

Input files may hold their days in any order, but a day is mapped all at once. The spool buffers rows and writes them
out as one Arrow file (a "piece") for each day in the buffer. Memory then holds one buffer or one day at a time,
however large the input is.
"""

import zlib
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BUFFER_BYTES = 24 << 20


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
        pieces: Mapping[date, Sequence[str]] | None = None,
        buffer_bytes: int = _BUFFER_BYTES,
        prefix: str = "",
    ) -> None:
        self._folder, self._prefix = folder, prefix
        self._buffer_bytes = buffer_bytes
        self._buffer: list[pa.Table] = []
        self._buffered = 0
        self._pieces = {day: list(names) for day, names in (pieces or {}).items()}

    def add(self, readings: pa.Table) -> None:
        if len(readings):
            self._buffer.append(readings)
            self._buffered += readings.nbytes
        if self._buffered >= self._buffer_bytes:
            self._flush()

    def pieces(self) -> dict[date, list[str]]:
        """Writes out the buffer, and returns the names of each day's files."""
        self._flush()
        return {day: list(names) for day, names in sorted(self._pieces.items())}

    def adopt(self, pieces: Mapping[date, Sequence[str]]) -> None:
        """Appends the rows of another spool in the same folder, given the result of its `pieces()`."""
        self._flush()
        for day, names in pieces.items():
            self._pieces.setdefault(day, []).extend(names)

    def is_whole(self) -> bool:
        """Checks each file against the checksum in its name. They are not synced, so a power cut can damage them."""
        paths = (self._folder / name for names in self._pieces.values() for name in names)
        return all(path.is_file() and path.name.endswith(_checksum_suffix(path.read_bytes())) for path in paths)

    def rows(self, day: date) -> list[pa.Table]:
        """Returns a day's rows, in the order in which they were added."""
        self._flush()
        return [pa.ipc.open_stream((self._folder / name).read_bytes()).read_all() for name in self._pieces.get(day, [])]

    def _flush(self) -> None:
        if not self._buffer:
            return
        rows = pa.concat_tables(self._buffer, promote_options="default").combine_chunks()
        self._buffer, self._buffered = [], 0
        order = pc.sort_indices(rows["date"]).to_numpy()  # a stable sort
        days = rows["date"].cast(pa.int32()).to_numpy()[order]
        for picked in np.split(order, np.flatnonzero(np.diff(days)) + 1):
            is_one_run = picked[-1] - picked[0] == len(picked) - 1  # as in a file of one day; it needs no copying
            piece = rows.slice(picked[0], len(picked)) if is_one_run else rows.take(picked)
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, piece.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
                writer.write_table(piece)
            day, content = piece["date"][0].as_py(), sink.getvalue()
            names = self._pieces.setdefault(day, [])
            names.append(f"{self._prefix}{day}.{len(names)}{_checksum_suffix(content)}")
            (self._folder / names[-1]).write_bytes(content)


def _checksum_suffix(content: bytes) -> str:
    return f".{zlib.crc32(content):08x}.arrows"
