"""Maps the tables of `build-kg --context`, such as room climate or firmware versions, to triples.

Each triple gets the date of the row that it came from as its `since`, so that no earlier reading can see it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints
from kgdrive._common.columns import flat, map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.formats.dates import DateOrder, DateReader, looks_like_date
from kgdrive.ingest.drive_mapping import has_joins
from kgdrive.mapping.engine import run_mapping
from kgdrive.mapping.read import read_whole_file
from kgdrive.mapping.rules import MappingRules, Source, Template, Term, references_in
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.terms import Rows
from kgdrive.sources.discover import column_key
from kgdrive.workspace.vocabulary import KG

ALWAYS = date(1970, 1, 1)  # This is the `since` of an undated row, because no reading is earlier.

_SAMPLED_CELLS = 10_000
_NO_ROWS = np.array([], np.int64)
_DATE_NAME = re.compile(r"(.*_)?(date|day|datetime|timestamp|since)")


def map_side_tables(rules: MappingRules, folder: Path, date_order: DateOrder | None) -> Iterator[TripleTable]:
    """Runs the mapping once on the undated tables, and then once for each day of the dated ones."""
    tables: dict[Source, Rows] = {}
    rows_by_day: dict[Source, dict[date, Ints]] = {}  # only for the tables that have dates
    for source in rules.sources:
        path = folder / source.access
        tables[source] = rows = read_whole_file(path, source, rules, date_order)
        if not len(rows):
            raise KgdriveError(f"{path} has no rows. To drop its context, use `kgdrive remove --context NAME`.")
        if column := _date_column(rules, source, rows.table, path):
            tables[source], rows_by_day[source] = _group_by_day(rows, column, path, date_order)

    def rows_on(day: date | None, source: Source) -> Rows:
        if source in rows_by_day:
            return _take(tables[source], rows_by_day[source].get(day, _NO_ROWS) if day else _NO_ROWS)
        # After the first run, an undated table is needed only if dated rows can join with it.
        return tables[source] if day is None or has_joins(rules) else _take(tables[source], _NO_ROWS)

    for day in (None, *sorted({day for days in rows_by_day.values() for day in days})):
        for triples in run_mapping(rules, partial(rows_on, day)).values():
            yield from (replace(table, since=pa.repeat(day or ALWAYS, len(table))) for table in triples if len(table))


def _take(rows: Rows, numbers: Ints) -> Rows:
    return Rows(rows.table.take(numbers), lambda row: rows.locate(int(numbers[row])))


def _date_column(rules: MappingRules, source: Source, table: pa.Table, path: Path) -> str | None:
    """Finds the column that dates the rows: the one mapped to kg:date, or named `date`, or that holds dates.

    Columns that the mapping does not use count too, since a missed date would leak later rows to earlier readings.
    """
    mapped = {
        reference.column
        for rule in rules.maps.values()
        for line in rule.statements
        if source in rule.sources and line.predicate.value == Template((KG + "date",)) and isinstance(line.object, Term)
        for reference in references_in(line.object.value)
    }
    named = {name for name in table.column_names if column_key(name) == "date"}
    found = mapped or named or {name for name in table.column_names if _holds_dates(name, flat(table[name]))}
    if len(found) > 1:
        raise KgdriveError(
            f"{path} has dates in the columns {' and '.join(map(repr, sorted(found)))}. "
            "Name the day on which a row became known `date`, and map no other to kg:date."
        )
    return next(iter(found & set(table.column_names)), None)


def _holds_dates(name: str, cells: pa.Array) -> bool:
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return True
    if pa.types.is_nested(cells.type) or cells.null_count == len(cells):
        return False
    filled = cells.drop_null().cast(pa.string())
    like_dates = map_distinct(filled[:: 1 + len(filled) // _SAMPLED_CELLS], looks_like_date, pa.bool_())
    return like_dates.true_count > like_dates.false_count or _DATE_NAME.fullmatch(column_key(name)) is not None


def _group_by_day(rows: Rows, column: str, path: Path, date_order: DateOrder | None) -> tuple[Rows, dict[date, Ints]]:
    """Returns the rows with `column` read as dates, and the numbers of each day's rows."""
    cells = flat(rows.table[column])
    reader = DateReader(str(path), lambda: cells.cast(pa.string()).drop_null().unique().to_pylist(), date_order)
    try:
        days = reader.read(cells)
    except CellError as error:
        raise KgdriveError(f"{rows.locate(error.row)}, column {column!r}: {error}") from None
    table = rows.table.set_column(rows.table.column_names.index(column), column, days).combine_chunks()
    order = pc.sort_indices(days).to_numpy().astype(np.int64)
    groups = np.split(order, np.flatnonzero(np.diff(days.cast(pa.int32()).to_numpy()[order])) + 1)
    return Rows(table, rows.locate), {days[group[0]].as_py(): group for group in groups}
