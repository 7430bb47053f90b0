"""Sorts a stream of readings into days on disk, so that memory holds one buffer or one day, whatever the input."""

from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BUFFER_BYTES = 64 << 20


class DaySpool:
    def __init__(self, folder: Path, buffer_bytes: int = _BUFFER_BYTES) -> None:
        self._folder = folder
        self._buffer_bytes = buffer_bytes
        self._buffer: list[pa.Table] = []
        self._buffered = 0
        self._pieces: dict[date, list[Path]] = defaultdict(list)

    def add(self, readings: pa.Table) -> None:
        if len(readings):
            self._buffer.append(readings)
            self._buffered += readings.nbytes
        if self._buffered >= self._buffer_bytes:
            self._flush()

    def days(self) -> list[date]:
        self._flush()
        return sorted(self._pieces)

    def take(self, day: date) -> pa.Table:
        """A day's rows, in the order in which they were added."""
        tables = []
        for path in self._pieces.pop(day):
            tables.append(pa.ipc.open_stream(path.read_bytes()).read_all())
            path.unlink()
        return pa.concat_tables(tables)

    def _flush(self) -> None:
        if not self._buffer:
            return
        rows = pa.concat_tables(self._buffer).combine_chunks()
        self._buffer, self._buffered = [], 0
        order = pc.sort_indices(rows["date"]).to_numpy()  # a stable sort
        days = rows["date"].cast(pa.int32()).to_numpy()[order]
        for picked in np.split(order, np.flatnonzero(np.diff(days)) + 1):
            piece = rows.take(picked)
            day = piece["date"][0].as_py()
            path = self._folder / f"{day}.{len(self._pieces[day])}.arrows"
            options = pa.ipc.IpcWriteOptions(compression="lz4")
            with pa.ipc.new_stream(str(path), piece.schema, options=options) as writer:
                writer.write_table(piece)
            self._pieces[day].append(path)
