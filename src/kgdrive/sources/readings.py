"""The checked table of readings: one row for each drive and day, with typed and decoded columns."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.formats.dates import DateOrder, DateReader
from kgdrive.formats.numbers import number_text, whole_numbers, without_missing
from kgdrive.formats.table import RawTable
from kgdrive.sources import cells as numbers
from kgdrive.sources.decoding import model_name, unpack

REQUIRED = ("date", "serial_number", "failure")
_SMART = re.compile(r"smart_(\d+)_(raw|packed|normalized)")
_NUMERIC = {b"text": b"number"}
_WHOLE = ("failure", "capacity_bytes", "cluster_id", "vault_id", "pod_id", "pod_slot_num")


def is_smart(column: str) -> bool:
    return _SMART.fullmatch(column) is not None


def is_standard(column: str) -> bool:
    """Whether Backblaze has such a column in some year, so that files may lack it."""
    return is_smart(column) or column in (*REQUIRED, *_WHOLE, "model", "datacenter", "is_legacy_format")


def readings_schema(columns: Iterable[str], numeric: Container[str] = ()) -> pa.Schema:
    """A column that is not Backblaze's stays text. `numeric` marks those whose text is meant as a number."""

    def arrow_type(name: str) -> pa.DataType:
        return pa.date32() if name == "date" else pa.int64() if name in _WHOLE or is_smart(name) else pa.string()

    names = dict.fromkeys([*REQUIRED, "model", *sorted(columns)])
    return pa.schema(pa.field(name, arrow_type(name), metadata=_NUMERIC if name in numeric else None) for name in names)


def read_readings(
    name: str, raw: RawTable, schema: pa.Schema, date_order: DateOrder | None
) -> Iterator[tuple[pa.Table, pa.Array, float]]:
    """Batches in `schema`, each with its rows' numbers in the file and its share of the file."""
    for column in REQUIRED:
        if column not in raw.columns:
            raise KgdriveError(f"{name}: the header has no {column} column. It needs {', '.join(REQUIRED)}.")
    wanted = [column for column in dict.fromkeys(map(_stored_as, schema.names)) if column in raw.columns]
    for column in wanted:
        if raw.columns.count(column) > 1:
            raise KgdriveError(f"{name}: the header has two columns named {column!r}. Remove one.")

    dates = DateReader(name, lambda: raw.distinct("date"), date_order)

    def convert(batch: tuple[dict[str, pa.Array], pa.Array, float]) -> tuple[pa.Table, pa.Array, float]:
        cells, rows, share = batch
        return _RawCells(cells, rows, raw).readings(schema, dates), rows, share

    yield from in_threads(convert, raw.tidy(wanted))


def merge_repeats(readings: pa.Table, compared: Sequence[str]) -> tuple[pa.Table, int]:
    """One day's rows to one for each drive, sorted: the later row wins, but a failure flag stays.

    Also gives the number of drives whose rows differed in the `compared` columns.
    """
    order = pc.sort_indices(readings["serial_number"])  # a stable sort
    blank = cache(lambda kind: pa.nulls(len(order), kind))  # most columns are empty, and can share their memory
    columns = [blank(cells.type) if cells.null_count == len(order) else cells.take(order) for cells in readings.columns]
    ordered = pa.table(columns, schema=readings.schema)
    serials = flat(ordered["serial_number"])
    is_last = np.append(pc.not_equal(serials[:-1], serials[1:]).to_numpy(zero_copy_only=False), True)
    if is_last.all():
        return ordered, 0
    versions = ordered.group_by(list(compared)).aggregate([])["serial_number"].value_counts().field("counts")
    starts = np.flatnonzero(np.append(True, is_last[:-1]))
    failed = np.maximum.reduceat(ordered["failure"].to_numpy(), starts)
    merged = ordered.filter(is_last).set_column(ordered.column_names.index("failure"), "failure", pa.array(failed))
    return merged, pc.greater(versions, 1).true_count


def _stored_as(column: str) -> str:
    return column.replace("_packed", "_raw") if is_smart(column) else column


def _serial_numbers(cells: pa.Array) -> pa.Array:
    if cells.null_count:
        raise CellError(
            pc.index(cells.is_null(), True).as_py(), "the serial number is empty. Correct or remove the row."
        )
    return cells.cast(pa.string())


@dataclass(frozen=True)
class _RawCells:
    cells: dict[str, pa.Array]
    rows: pa.Array
    raw: RawTable

    def readings(self, schema: pa.Schema, dates: DateReader) -> pa.Table:
        point = self.raw.decimal_point
        readers: dict[str, Callable[[pa.Array], pa.Array]] = {
            "date": dates.read,
            "serial_number": _serial_numbers,
            "failure": lambda cells: numbers.flags(cells, point),
            "capacity_bytes": lambda cells: numbers.capacities(cells, point),
            "model": lambda cells: map_distinct(without_missing(cells), model_name, pa.string()),
        }
        columns = {}
        for name in self.cells:
            if name in _WHOLE or is_smart(name):
                readers.setdefault(name, lambda cells: whole_numbers(cells, point))
            elif schema.field(name).metadata == _NUMERIC:
                readers.setdefault(name, lambda cells: number_text(without_missing(cells), point))
            columns[name] = self._read(name, readers.get(name, lambda cells: cells.cast(pa.string())))
        models = columns.get("model", pa.nulls(len(self.rows), pa.string()))
        for name, cells in self.cells.items():
            if (smart := _SMART.fullmatch(name)) and smart[2] == "raw":
                decoded, packed = unpack(int(smart[1]), columns[name], numbers.rounded(cells, columns[name]), models)
                columns |= {name: decoded, f"smart_{smart[1]}_packed": packed}
        return pa.table(
            [columns[f.name] if f.name in columns else pa.nulls(len(self.rows), f.type) for f in schema], schema=schema
        )

    def _read(self, name: str, read: Callable[[pa.Array], pa.Array]) -> pa.Array:
        with self.raw.located(name, self.cells[name], self.rows):
            return read(self.cells[name])
