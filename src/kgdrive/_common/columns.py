"""Small operations on Arrow columns that several packages share."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import CellError

DIGITS = b"0123456789"


def arrow_reader(content: bytes) -> pa.BufferReader:
    """Returns a reader of a copy of `content` that Arrow owns.

    One of Arrow's threads may be the last to drop a buffer. If the buffer is Python's and the interpreter is exiting by
    then, the process aborts.
    """
    copy = pa.allocate_buffer(len(content))
    memoryview(copy).cast("B")[:] = content
    return pa.BufferReader(copy)


def single_chunk(column: pa.ChunkedArray) -> pa.Array:
    """Returns a column as one array, which is copied only if it has several chunks."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Returns a column as one array without dictionary encoding."""
    array = single_chunk(column) if isinstance(column, pa.ChunkedArray) else column
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def stack_rows(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenates tables whose columns may differ. A column that has different types in them becomes text."""
    if len(tables) == 1:
        return tables[0]
    types: dict[str, set[pa.DataType]] = {}
    for field in (field for table in tables for field in table.schema if field.type != pa.null()):
        types.setdefault(field.name, set()).add(field.type)
    if mixed := {name for name, found in types.items() if len(found) > 1}:
        tables = [
            table.cast(pa.schema(f.with_type(pa.string()) if f.name in mixed else f for f in table.schema))
            for table in tables
        ]
    return pa.concat_tables(tables, promote_options="default")


def cells_of(rows: pa.Table, *columns: str) -> list[tuple[Any, ...]]:
    """Returns each row's cells in these columns, with None for a column that the table lacks."""
    cells = (rows[name].to_pylist() if name in rows.column_names else [None] * len(rows) for name in columns)
    return list(zip(*cells, strict=True))


def text_bytes(text: pa.Array) -> memoryview:
    """Returns the bytes of all of a column's strings, one after another, without copying them."""
    if not len(text):
        return memoryview(b"")
    _, offsets, data = text.buffers()
    bounds = memoryview(offsets).cast("B").cast("i")
    return memoryview(data)[bounds[text.offset] : bounds[text.offset + len(text)]]


def holds_only(text: pa.Array, characters: bytes) -> bool:
    """Tells whether a column's strings hold only these characters. This is far quicker than testing each string."""
    return not text_bytes(text).tobytes().translate(None, characters)


def keep_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    """Returns `values`, with null wherever `mask` is false or null."""
    if isinstance(mask, pa.Array) and mask.true_count == len(values):
        return values
    return pc.if_else(mask, values, pa.scalar(None, values.type))


def without_empty(text: pa.Array) -> pa.Array:
    """Replaces empty strings with null."""
    lengths = pc.binary_length(text)
    return keep_where(pc.greater(lengths, 0), text) if pc.min(lengths).as_py() == 0 else text


def map_distinct(values: pa.Array, convert: Callable[[Any], Any], result: pa.DataType) -> pa.Array:
    """Converts a column by calling `convert` once for each distinct value.

    A `ValueError` from `convert` becomes a `CellError` at the first row that holds the value.
    """
    encoded = values.dictionary_encode()
    converted = []
    for code, value in enumerate(encoded.dictionary.to_pylist()):
        try:
            converted.append(convert(value))
        except ValueError as error:
            raise CellError(pc.index(encoded.indices, code).as_py(), str(error)) from error
    return pa.array(converted, result).take(encoded.indices)
