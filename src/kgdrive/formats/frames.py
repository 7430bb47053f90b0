"""Reads a table that is already in memory: a pandas or Polars DataFrame, or an Arrow table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.table import Batches, RawTable

_ROWS_AT_ONCE = 200_000


def open_frame(frame: Any, name: str) -> RawTable:
    """Opens the table that the user passed under `name`. Its columns keep their types, and a named index is one."""
    if not hasattr(frame, "__arrow_c_stream__"):
        raise KgdriveError(f"The table {name!r} is a {type(frame).__name__}. Pass a DataFrame or an Arrow table.")
    if hasattr(frame, "reset_index"):  # pandas
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        columns = [(str(label), cells) for label, cells in (frame.reset_index(levels) if levels else frame).items()]
    else:
        table = pa.table(frame)
        columns = list(zip(table.column_names, table.columns, strict=True))

    def converted(column: str) -> pa.Array | pa.ChunkedArray:
        """Converts one column, so that a column which the mapping does not use may hold anything."""
        cells = dict(columns)[column]
        try:
            return cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise KgdriveError(f"The table {name!r}, column {column!r}: {error}. Give the column one type.") from None

    def batches(wanted: Sequence[str]) -> Batches:
        table = pa.table({column: converted(column) for column in wanted})
        return ((batch, len(batch) / max(len(table), 1)) for batch in table.to_batches(_ROWS_AT_ONCE))

    names = [label for label, _ in columns]
    return RawTable(names, batches, lambda row: f"the table {name}, row {row + 1}", is_exact=True)
