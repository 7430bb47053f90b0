"""Turns the rows of a drive file into readings, whose columns are checked, typed and decoded.

A reading is one drive's values on one day. `read_readings` converts a file, and `merging.py` then leaves one row for
each drive and day.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where, map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.formats import workbook
from kgdrive.formats.dates import DateOrder, DateReader
from kgdrive.formats.numbers import number_text, whole_numbers, without_missing
from kgdrive.formats.table import RawTable
from kgdrive.formats.times import seconds_of
from kgdrive.sources.cells import capacities, failure_flags, was_rounded
from kgdrive.sources.decoding import model_name, unpack
from kgdrive.sources.merging import TIME, reading_keys

KEY_COLUMNS = ("date", "serial_number", "failure")  # Every reading has these. A file may leave out the last.
_TIME_COLUMNS = (TIME, "timestamp", "time")  # A file may give the time of day in one of these, or with its dates.
_LIKE_FAILURE = re.compile(r"((is|has|drive|disk)_?)?fail(ed|ures?)?_?(flag|status)?")
_SMART = re.compile(r"smart_(\d+)_(raw|packed|normalized)")
_NUMERIC = {b"text": b"number"}
_INTEGERS = ("failure", "capacity_bytes", "cluster_id", "vault_id", "pod_id", "pod_slot_num", TIME)
# The verdicts and the merging of rows read these columns, so they are stored even if the mapping leaves them out.
ALWAYS_STORED = (
    *(f"smart_{number}_{part}" for number in (5, 9, 22, 188, 194) for part in ("raw", "packed")),
    *(f"smart_{number}_raw" for number in (10, 184, 187, 197, 198, 199)),
    "smart_22_normalized", "drive_kind", "smart_passed", "any_status_failed", "self_test_passed", "failed_self_tests",
    "failing_attribute", "failing_attributes", "error_log_entries", "critical_warning", "media_errors",
    "available_spare", "spare_threshold", "percentage_used", "grown_defects", "pending_defects", "uncorrected_errors",
    "temperature_limit",
)  # fmt: skip


class ReadingsBatch(NamedTuple):
    readings: pa.Table
    rows: pa.Array  # each reading's row in the file, counted from 0
    without_serial: pa.Array  # the rows that were set aside, since they name no drive
    share: float  # the fraction of the file that the batch covers


@lru_cache(maxsize=4096)
def is_smart(column: str) -> bool:
    return _SMART.fullmatch(column) is not None


def is_standard(column: str) -> bool:
    """Tells whether Backblaze's files have this column in some year. It is no mistake if a file lacks such a column."""
    return is_smart(column) or column in (*KEY_COLUMNS, *_INTEGERS, "model", "datacenter", "is_legacy_format")


def readings_schema(columns: Iterable[str], numeric: Container[str] = ()) -> pa.Schema:
    """Returns the readings' schema. A user's own columns stay text, and `numeric` names those that hold numbers."""

    def arrow_type(name: str) -> pa.DataType:
        return pa.date32() if name == "date" else pa.int64() if name in _INTEGERS or is_smart(name) else pa.string()

    names = dict.fromkeys([*KEY_COLUMNS, "model", *sorted(columns)])
    return pa.schema(pa.field(name, arrow_type(name), metadata=_NUMERIC if name in numeric else None) for name in names)


def read_readings(
    name: str, raw: RawTable, schema: pa.Schema, date_order: DateOrder | None, first_row: int = 0
) -> Iterator[ReadingsBatch]:
    """Yields a file's readings from `first_row` on.

    They have the schema's columns, those of `ALWAYS_STORED` that the file has, and any times as `collected_at`.
    """
    unmapped = readings_schema(column for column in ALWAYS_STORED if column_in_file(column) in raw.columns)
    schema = pa.schema([*schema, *(field for field in unmapped if field.name not in schema.names)])
    fields = {column_in_file(field.name): field for field in schema if field.name != TIME}
    wanted = [column for column in fields if column in raw.columns]
    _check_header(name, raw.columns, wanted)
    time_columns = [column for column in _TIME_COLUMNS if raw.columns.count(column) == 1]
    dates = DateReader(name, lambda: raw.distinct("date"), date_order)

    def convert(batch: tuple[dict[str, pa.Array], pa.Array, float]) -> ReadingsBatch:
        cells, rows, share = batch
        is_wanted, has_serial = pc.greater_equal(rows, first_row), cells["serial_number"].is_valid()
        without_serial, is_kept = rows.filter(pc.and_not(is_wanted, has_serial)), pc.and_(is_wanted, has_serial)
        if is_kept.false_count:
            cells, rows = {key: values.filter(is_kept) for key, values in cells.items()}, rows.filter(is_kept)
        columns = {"failure": pa.repeat(0, len(rows))}
        for column in wanted:
            with raw.located(column, cells[column], rows):
                columns[column] = _typed(fields[column], cells[column], dates, raw.decimal_point)
        models = columns.get("model", pa.nulls(len(rows), pa.string()))
        for column in wanted:
            if (smart := _SMART.fullmatch(column)) and smart[2] == "raw":
                rounded = was_rounded(cells[column], columns[column])
                decoded, packed = unpack(int(smart[1]), columns[column], rounded, models)
                columns |= {column: decoded, f"smart_{smart[1]}_packed": packed}
        table = {f.name: columns[f.name] if f.name in columns else pa.nulls(len(rows), f.type) for f in schema}
        times = pc.coalesce(*(seconds_of(cells[each], columns["date"], dates) for each in (*time_columns, "date")))
        if times.null_count < len(times):
            if name.lower().endswith(workbook.SUFFIXES):  # A workbook stores midnight as a plain date.
                times = pc.coalesce(times, columns["date"].cast(pa.timestamp("s")).cast(pa.int64()))
            table[TIME] = times
        return ReadingsBatch(pa.table(table), rows, without_serial, share)

    yield from in_threads(convert, raw.tidy(list(dict.fromkeys([*wanted, *time_columns]))))


def has_decimals(schema: pa.Schema, columns: Container[str]) -> bool:
    """Tells whether a file with these columns has one that may hold numbers with a decimal mark."""
    return any(field.metadata == _NUMERIC and field.type == pa.string() and field.name in columns for field in schema)


def decode_by_model(rows: pa.Table) -> pa.Table:
    """Decodes the raw values of the rows that name no model, if another row of that drive and day names it."""
    if not 0 < rows["model"].null_count < len(rows):
        return rows
    keys, is_named = reading_keys(rows), flat(rows["model"]).is_valid()
    models = rows["model"].drop_null().take(pc.index_in(keys, keys.filter(is_named)))
    models = flat(keep_where(rows["model"].is_null(), models))
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for column in rows.column_names:
        if (smart := _SMART.fullmatch(column)) and smart[2] == "raw":
            # Marking every value as rounded leaves only the decoding that depends on the model. The rest is done.
            columns[column], packed = unpack(int(smart[1]), flat(rows[column]), pa.repeat(True, len(rows)), models)
            if (packed_column := f"smart_{smart[1]}_packed") in columns:
                columns[packed_column] = pc.coalesce(packed, flat(rows[packed_column]))
    return pa.table(columns)


def _check_header(name: str, columns: Sequence[str], wanted: Sequence[str]) -> None:
    if "date" not in columns:
        raise KgdriveError(f"{name}: the header has no date column. It needs date and serial_number.")
    if "failure" not in columns and (similar := next(filter(_LIKE_FAILURE.fullmatch, columns), None)):
        raise KgdriveError(f"{name}: the header has no failure column, but has {similar!r}. Rename that to failure.")
    for column in wanted:
        if columns.count(column) > 1:
            raise KgdriveError(f"{name}: the header has two columns named {column!r}. Remove one.")


def column_in_file(column: str) -> str:
    """Returns the name of the file's column that a column of the readings is made from."""
    return column.replace("_packed", "_raw") if is_smart(column) else column


def _typed(column: pa.Field, cells: pa.Array, dates: DateReader, decimal_point: bool) -> pa.Array:
    """Converts a file's cells to the column's type. Raises `CellError` for a cell that does not fit."""
    if column.name == "date":
        days = dates.read(cells)
        # Tomorrow is allowed, since it has begun already in the time zones to the east.
        if (row := pc.index(pc.greater(days, date.today() + timedelta(1)), True).as_py()) >= 0:
            raise CellError(row, f"{days[row]} is in the future. Correct the row, or this machine's clock.")
        return days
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
