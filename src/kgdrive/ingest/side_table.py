"""Maps the tables of `build-kg --context`, such as room climate or firmware versions, to triples.

Each triple gets the date of the row that it came from as its `since`, so that no earlier reading can see it.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.dates import DateOrder
from kgdrive.formats.table import loose_name
from kgdrive.ingest.context_dates import DATE_PREDICATE, date_column, row_dates
from kgdrive.ingest.mapping_steps import has_joins
from kgdrive.mapping.engine import run_mapping
from kgdrive.mapping.inputs import Inputs
from kgdrive.mapping.read import SourceReader, read_whole
from kgdrive.mapping.rules import MappingRules, Source, Statement
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.term_rules import Term, references_in
from kgdrive.mapping.terms import Rows
from kgdrive.workspace.context_leaks import ALWAYS

log = logging.getLogger(__name__)

_NO_ROWS = np.array([], np.int64)


def map_side_tables(rules: MappingRules, inputs: Inputs, was_dated: bool) -> Iterator[TripleTable]:
    """Runs the mapping once on the undated tables, and then once for each day of the dated ones.

    `was_dated` says that the tables update a context whose rows all have dates.
    """
    tables: dict[Source, Rows] = {}
    rows_by_day: dict[Source, dict[date, Ints]] = {}  # only for the tables that have dates
    for source in rules.sources:
        name = inputs.name_of(source)
        tables[source] = rows = read_whole(source, rules, inputs)
        if not len(rows):
            raise KgdriveError(f"{name} has no rows. To drop its context, use `kgdrive remove --context NAME`.")
        if column := date_column(rules, source, rows.table, name, was_dated):
            tables[source], rows_by_day[source] = _group_by_day(rows, column, name, inputs.date_order)

    def rows_on(day: date | None, source: Source) -> Rows:
        if source in rows_by_day:
            return _take(tables[source], rows_by_day[source].get(day, _NO_ROWS) if day else _NO_ROWS)
        # After the first run, an undated table is needed only if dated rows can join with it.
        return tables[source] if day is None or has_joins(rules) else _take(tables[source], _NO_ROWS)

    for day in (None, *sorted({day for days in rows_by_day.values() for day in days})):
        for triples in run_mapping(rules, partial(rows_on, day)).values():
            yield from (replace(table, since=pa.repeat(day or ALWAYS, len(table))) for table in triples if len(table))


def without_absent_columns(rules: MappingRules, inputs: Inputs) -> MappingRules:
    """Drops the statements whose values a table lacks, so that an update may hold only some of the columns."""
    subjects_only = replace(rules, maps={name: replace(rule, statements=()) for name, rule in rules.maps.items()})
    absent: dict[Source, set[str]] = {}
    for source in (source for source in rules.sources if source.format not in ("json", "xml")):  # they have no header
        columns = SourceReader.open(source, subjects_only, inputs, keep_all=True).columns
        used = {reference.column for reference in rules.references(source)}
        absent[source] = {name for name in used if loose_name(name) not in map(loose_name, columns)}
        if absent[source]:
            names = " or ".join(map(repr, sorted(absent[source])))
            log.warning("%s has no column %s. Stored values stay as they are.", inputs.name_of(source), names)

    def is_kept(line: Statement, sources: tuple[Source, ...]) -> bool:
        if not isinstance(line.object, Term) or line.predicate.value == DATE_PREDICATE:
            return True
        return not any(use.column in absent.get(each, ()) for use in references_in(line.object) for each in sources)

    maps = {
        name: replace(rule, statements=tuple(line for line in rule.statements if is_kept(line, rule.sources)))
        for name, rule in rules.maps.items()
    }
    return replace(rules, maps=maps)


def _take(rows: Rows, numbers: Ints) -> Rows:
    return Rows(rows.table.take(numbers), lambda row: rows.locate(int(numbers[row])))


def _group_by_day(rows: Rows, column: str, name: str, date_order: DateOrder | None) -> tuple[Rows, dict[date, Ints]]:
    """Returns the rows with `column` read as dates, and the numbers of each day's rows."""
    days = row_dates(rows, column, name, date_order)
    table = rows.table.set_column(rows.table.column_names.index(column), column, days).combine_chunks()
    # The columns that the reader added for this one, such as its types, no longer fit it.
    table = table.select([each for each in table.column_names if not each.startswith(column + "\0")])
    order = pc.sort_indices(days).to_numpy().astype(np.int64)
    groups = np.split(order, np.flatnonzero(np.diff(days.cast(pa.int32()).to_numpy()[order])) + 1)
    return Rows(table, rows.locate), {days[group[0]].as_py(): group for group in groups}
