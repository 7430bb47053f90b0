"""Turns the rows of a drive file into readings, whose columns are checked, typed and decoded.

A reading is one drive's values on one day. `read_readings` converts a file, and `merging.py` then leaves one row for
each drive and day.
"""

import re
from collections.abc import Container, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.formats.dates import DateOrder, DateReader
from kgdrive.formats.numbers import number_text, whole_numbers, without_missing
from kgdrive.formats.table import RawTable
from kgdrive.sources.cells import capacities, failure_flags, was_rounded
from kgdrive.sources.decoding import model_name, unpack

REQUIRED = ("date", "serial_number", "failure")
_SMART = re.compile(r"smart_(\d+)_(raw|packed|normalized)")
_NUMERIC = {b"text": b"number"}
_INTEGERS = ("failure", "capacity_bytes", "cluster_id", "vault_id", "pod_id", "pod_slot_num")


def is_smart(column: str) -> bool:
    return _SMART.fullmatch(column) is not None


def is_standard(column: str) -> bool:
    """Tells whether Backblaze's files have this column in some year. It is no mistake if a file lacks such a column."""
    return is_smart(column) or column in (*REQUIRED, *_INTEGERS, "model", "datacenter", "is_legacy_format")


def readings_schema(columns: Iterable[str], numeric: Container[str] = ()) -> pa.Schema:
    """Returns the readings' schema. A user's own columns stay text, and `numeric` names those that hold numbers."""

    def arrow_type(name: str) -> pa.DataType:
        return pa.date32() if name == "date" else pa.int64() if name in _INTEGERS or is_smart(name) else pa.string()

    names = dict.fromkeys([*REQUIRED, "model", *sorted(columns)])
    return pa.schema(pa.field(name, arrow_type(name), metadata=_NUMERIC if name in numeric else None) for name in names)


def read_readings(
    name: str, raw: RawTable, schema: pa.Schema, date_order: DateOrder | None
) -> Iterator[tuple[pa.Table, pa.Array, float]]:
    """Yields batches of readings, each with its rows' numbers in the file and the fraction of the file it covers."""
    for column in REQUIRED:
        if column not in raw.columns:
            raise KgdriveError(f"{name}: the header has no {column} column. It needs {', '.join(REQUIRED)}.")
    fields = {_column_in_file(field.name): field for field in schema}
    wanted = [column for column in fields if column in raw.columns]
    for column in wanted:
        if raw.columns.count(column) > 1:
            raise KgdriveError(f"{name}: the header has two columns named {column!r}. Remove one.")

    dates = DateReader(name, lambda: raw.distinct("date"), date_order)

    def convert(batch: tuple[dict[str, pa.Array], pa.Array, float]) -> tuple[pa.Table, pa.Array, float]:
        cells, rows, share = batch
        columns = {}
        for column in wanted:
            with raw.located(column, cells[column], rows):
                columns[column] = _typed(fields[column], cells[column], dates, raw.decimal_point)
        models = columns.get("model", pa.nulls(len(rows), pa.string()))
        for column in wanted:
            if (smart := _SMART.fullmatch(column)) and smart[2] == "raw":
                rounded = was_rounded(cells[column], columns[column])
                decoded, packed = unpack(int(smart[1]), columns[column], rounded, models)
                columns |= {column: decoded, f"smart_{smart[1]}_packed": packed}
        arrays = [columns[f.name] if f.name in columns else pa.nulls(len(rows), f.type) for f in schema]
        return pa.table(arrays, schema=schema), rows, share

    yield from in_threads(convert, raw.tidy(wanted))


def _column_in_file(column: str) -> str:
    """Returns the name of the file's column that a column of the readings is made from."""
    return column.replace("_packed", "_raw") if is_smart(column) else column


def _typed(column: pa.Field, cells: pa.Array, dates: DateReader, decimal_point: bool) -> pa.Array:
    """Converts a file's cells to the column's type. Raises `CellError` for a cell that does not fit."""
    if column.name == "date":
        return dates.read(cells)
    if column.name == "serial_number" and cells.null_count:
        row = pc.index(cells.is_null(), True).as_py()
        raise CellError(row, "the serial number is empty. Correct or remove the row.")
    if column.name == "failure":
        return failure_flags(cells, decimal_point)
    if column.name == "capacity_bytes":
        return capacities(cells, decimal_point)
    if column.name == "model":
        return map_distinct(without_missing(cells), model_name, pa.string())
    if column.type == pa.int64():
        return whole_numbers(cells, decimal_point)
    if column.metadata == _NUMERIC and column.name != "serial_number":
        return number_text(without_missing(cells), decimal_point)
    return cells.cast(pa.string())
