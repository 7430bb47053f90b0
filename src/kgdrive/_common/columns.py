"""Small operations on Arrow columns that the readers and the mapping engine share."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import CellError

DIGITS = b"0123456789"


def whole(column: pa.ChunkedArray) -> pa.Array:
    """One array, copied only if it is in pieces."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array of plain values."""
    array = whole(column) if isinstance(column, pa.ChunkedArray) else column
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def text_bytes(text: pa.Array) -> memoryview:
    """A column's strings end to end, without a copy."""
    if not len(text):
        return memoryview(b"")
    _, offsets, data = text.buffers()
    bounds = memoryview(offsets).cast("B").cast("i")
    return memoryview(data)[bounds[text.offset] : bounds[text.offset + len(text)]]


def holds_only(text: pa.Array, characters: bytes) -> bool:
    """Whether a column's strings are made of these alone. Far quicker than a test of each string."""
    return not text_bytes(text).tobytes().translate(None, characters)


def keep_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    """`values`, with null wherever `mask` is false or null."""
    if isinstance(mask, pa.Array) and mask.true_count == len(values):
        return values
    return pc.if_else(mask, values, pa.scalar(None, values.type))


def without_empty(text: pa.Array) -> pa.Array:
    lengths = pc.binary_length(text)
    return keep_where(pc.greater(lengths, 0), text) if pc.min(lengths).as_py() == 0 else text


def map_distinct(values: pa.Array, convert: Callable[[Any], Any], result: pa.DataType) -> pa.Array:
    """Call `convert` once for each distinct value. Its `ValueError` becomes a `CellError` at the first such row."""
    encoded = values.dictionary_encode()
    converted = []
    for code, value in enumerate(encoded.dictionary.to_pylist()):
        try:
            converted.append(convert(value))
        except ValueError as error:
            raise CellError(pc.index(encoded.indices, code).as_py(), str(error)) from error
    return pa.array(converted, result).take(encoded.indices)
