"""Small operations on Arrow columns that the readers and the mapping engine share."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.errors import CellError


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array of plain values."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def keep_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    """`values`, with null wherever `mask` is false or null."""
    return pc.if_else(mask, values, pa.scalar(None, values.type))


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
