"""Maps side tables, and gives each triple the day of the row that stated it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.formats.dates import DateOrder, DateReader
from kgdrive.ingest.drive_mapping import has_joins
from kgdrive.mapping.engine import run_mapping
from kgdrive.mapping.read import read_source
from kgdrive.mapping.rules import MappingRules, Source, Template, Term, references_in
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.terms import Rows
from kgdrive.sources.discover import column_key
from kgdrive.workspace.vocabulary import KG

ALWAYS = date(1970, 1, 1)  # the `since` of an undated row: no reading is earlier

_PART = r"(\d\d?|[a-z]{3,9})"
_YEAR = r"(19|20)\d\d"
_DAYS = rf"{_YEAR}[-/. ]{_PART}[-/. ]\d\d?|{_PART}[-/. ]{_PART},?[-/. ]{_YEAR}|\d\d?/\d\d?/\d\d"
_DATE_LIKE = rf"(?i)^(({_DAYS})([t, ]|$)|{_YEAR}(-[01]\d|-?w\d\d|-?q\d)$)"  # a month or a week is then refused
_DATE_NAME = re.compile(r"(.*_)?(date|day|datetime|timestamp|since)")


@dataclass(frozen=True)
class _Dated:
    rows: Rows
    days: dict[date, pa.Array]  # each day's row numbers

    def on(self, day: date | None) -> Rows:
        return _some(self.rows, self.days.get(day) if day else None)


def map_side_tables(rules: MappingRules, folder: Path, date_order: DateOrder | None) -> Iterator[TripleTable]:
    dated: dict[Source, _Dated] = {}
    undated: dict[Source, Rows] = {}
    for source in rules.sources:
        rows, path = read_source(source, folder, rules, date_order, keep_all=True), folder / source.access
        if not len(rows):
            raise KgdriveError(f"{path} has no rows. To drop its context, use `kgdrive remove --context NAME`.")
        if column := _date_column(rules, source, rows.table, path):
            dated[source] = _by_day(rows, column, path, date_order)
        else:
            undated[source] = rows

    def run(day: date | None, whole: dict[Source, Rows]) -> Iterator[TripleTable]:
        sources = whole | {source: table.on(day) for source, table in dated.items()}
        for tables in run_mapping(rules, sources.__getitem__).values():
            yield from (replace(table, since=pa.repeat(day or ALWAYS, len(table))) for table in tables if len(table))

    yield from run(None, undated)
    if not has_joins(rules):
        undated = {source: _some(rows, None) for source, rows in undated.items()}
    for day in sorted({day for table in dated.values() for day in table.days}):
        yield from run(day, undated)


def _some(rows: Rows, picked: pa.Array | None) -> Rows:
    numbers = pa.array([], pa.int64()) if picked is None else picked
    return Rows(rows.table.take(numbers), lambda row: rows.locate(numbers[row].as_py()))


def _date_column(rules: MappingRules, source: Source, table: pa.Table, path: Path) -> str | None:
    """A date that went unnoticed would let later rows reach earlier readings, so unmapped columns count too."""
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
    like_dates = pc.match_substring_regex(cells.drop_null().cast(pa.string()), _DATE_LIKE)
    return like_dates.true_count > like_dates.false_count or _DATE_NAME.fullmatch(column_key(name)) is not None


def _by_day(rows: Rows, column: str, path: Path, date_order: DateOrder | None) -> _Dated:
    cells = flat(rows.table[column])
    reader = DateReader(str(path), lambda: cells.cast(pa.string()).drop_null().unique().to_pylist(), date_order)
    try:
        days = reader.read(cells)
    except CellError as error:
        raise KgdriveError(f"{rows.locate(error.row)}, column {column!r}: {error}") from None
    table = rows.table.set_column(rows.table.column_names.index(column), column, days).combine_chunks()
    order = pc.sort_indices(days).to_numpy().astype(np.int64)
    groups = np.split(order, np.flatnonzero(np.diff(days.cast(pa.int32()).to_numpy()[order])) + 1)
    return _Dated(Rows(table, rows.locate), {days[group[0]].as_py(): pa.array(group) for group in groups})
