"""Views of a file's content, with which a file can be compared with an earlier and shorter version of itself."""

import io
import zlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kgdrive._common.columns import flat, map_distinct
from kgdrive.formats.table import RawTable, TableFile

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # an odd number with well-mixed bits, as in Fibonacci hashing


def first_bytes(file: TableFile, size: int) -> TableFile:
    """Returns a file that holds only the first `size` bytes of this one's unpacked content."""
    return replace(file, unpacked=lambda: io.BufferedReader(_FirstBytes(file, size)))


class _FirstBytes(io.RawIOBase):
    def __init__(self, file: TableFile, size: int) -> None:
        self._stream, self._left = file.open(), size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(min(len(buffer), self._left))
        buffer[: len(block)] = block
        self._left -= len(block)
        return len(block)

    def close(self) -> None:
        if hasattr(self, "_stream"):  # It is missing if the file could not be opened.
            self._stream.close()
        super().close()


def row_hashes(table: RawTable) -> NDArray[np.uint64]:
    """Returns a hash of each row's cells and of the columns' names. Stored checksums rely on it not changing."""
    names = [name for name in table.columns if table.columns.count(name) == 1]
    parts = [np.empty(0, np.uint64)]
    for batch, _ in table.batches(names):
        hashes = np.full(len(batch), zlib.crc32(repr(names).encode()), np.uint64)
        for cells in batch.columns:
            with suppress(pa.ArrowException):  # Cells that cannot be text, such as lists, are never read.
                hashes ^= _cell_bits(flat(cells))
            hashes *= _MULTIPLIER
            hashes ^= hashes >> np.uint64(32)
        parts.append(hashes)
    return np.concatenate(parts)


def cell_hashes(cells: pa.Array, seed: int) -> NDArray[np.uint64]:
    """Returns a hash of each cell and the seed. Stored hashes rely on it not changing."""
    hashes = _cell_bits(cells) ^ np.uint64(seed)
    for _ in range(3):
        hashes = (hashes ^ (hashes >> np.uint64(32))) * _MULTIPLIER
    return hashes


def _cell_bits(cells: pa.Array) -> NDArray[np.uint64]:
    """Returns 64 bits for each cell. Integers count as floats, which pandas turns them into once one is missing."""
    if pa.types.is_date32(cells.type):
        cells = cells.cast(pa.int32())
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        cells = map_distinct(cells.cast(pa.string()), lambda text: zlib.crc32(text.encode()), pa.int64())
    bits: NDArray[np.uint64] = cells.cast(pa.float64(), safe=False).fill_null(np.nan).to_numpy().view(np.uint64)
    return bits
