"""Reads the sources that `inputs` opens, and hands their rows to the mapping engine.

It matches the mapping's column names to the source's. For each datatype that the mapping gives a column, it adds a copy
of the column with its numbers, dates or flags respelled. Every other use of the column sees the source's own text.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.dates import DateReader
from kgdrive.formats.numbers import decimal_marks, number_text, truth_text, without_missing
from kgdrive.formats.records import LIST_SUFFIX, RECORD_NUMBER
from kgdrive.formats.sql_table import unquoted
from kgdrive.formats.table import TYPE_SUFFIX, RawTable, loose_name
from kgdrive.mapping.engine import missing_column
from kgdrive.mapping.inputs import Inputs
from kgdrive.mapping.literals import INTEGERS, NUMERIC
from kgdrive.mapping.rules import XSD, MappingRules, Source
from kgdrive.mapping.term_rules import Reference
from kgdrive.mapping.terms import Rows, typed_column

log = logging.getLogger(__name__)

_DATES = {XSD + "date", XSD + "dateTime"}
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def read_whole(source: Source, mapping: MappingRules, inputs: Inputs) -> Rows:
    """Reads a source into memory, including the columns that the mapping does not use."""
    table = SourceReader.open(source, mapping, inputs, keep_all=True)
    pieces = list(table.numbered_pieces())
    if not pieces:
        return Rows(pa.table({name: pa.array([], pa.string()) for name in table.columns}), table.raw.locate)
    rows = pa.concat_arrays([numbers for _, numbers in pieces])
    records = pa.concat_arrays([piece.numbers for piece, _ in pieces])
    return Rows(pa.concat_tables(piece.table for piece, _ in pieces), partial(_locate, table.raw, rows), records)


@dataclass(frozen=True)
class SourceReader:
    """An open source of a mapping.

    Attributes:
        source: The source as the mapping declares it.
        raw: The source's rows as they were saved.
        columns: The name in the source of each column, by its name in the mapping.
        datatypes: The datatypes that the mapping gives each column that it uses.
        dates: A reader for each column, in case it holds dates.
        lists: The references of a JSON or XML source whose values a function takes all at once.
        iso_dates: Whether a column with a datatype of dates is respelled for all of its uses. Context needs that, so
            that a day has the same IRI however it is written.
    """

    source: Source
    raw: RawTable
    columns: dict[str, str]
    datatypes: dict[str, set[str]]
    dates: dict[str, DateReader]
    lists: set[str]
    iso_dates: bool
    _marks: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def open(cls, source: Source, mapping: MappingRules, inputs: Inputs, *, keep_all: bool = False) -> "SourceReader":
        """Opens a source and finds the mapping's columns in it. `keep_all` reads its other columns too, for context."""
        raw, label = inputs.open(source, mapping, keep_all), inputs.name_of(source)
        if not raw.columns:
            raise KgdriveError(f"{label} is empty. Its first line must name the columns.")
        uses = {reference.column: reference for reference in mapping.references(source)}
        names = [name for name in raw.columns if name != RECORD_NUMBER]
        find = _name_in_database if source.format == "sql" else _name_in_file
        columns = {name: find(use, names, label, source) for name, use in uses.items()}
        # Without a subject, each row gets a blank node. All columns are then needed to tell which rows are empty.
        by_row = not uses or any(not rule.subjects for rule in mapping.maps.values() if source in rule.sources)
        if keep_all or (by_row and not raw.is_exact):
            columns = {name.strip(): name for name in names if name.strip() and name not in columns.values()} | columns
        dates = {name: DateReader(label, partial(raw.distinct, columns[name]), inputs.date_order) for name in uses}
        lists = {use.column for use in mapping.references(source) if use.whole and RECORD_NUMBER in raw.columns}
        datatypes: dict[str, set[str]] = {name: set() for name in uses} | mapping.datatypes(source)
        return cls(source, raw, columns, datatypes, dates, lists, iso_dates=keep_all)

    def pieces(self) -> Iterator[Rows]:
        """Yields the rows a batch at a time."""
        return (piece for piece, _ in self.numbered_pieces())

    def numbered_pieces(self) -> Iterator[tuple[Rows, pa.Array]]:
        """Yields each batch with its rows' numbers in the file. Refuses a last row that holds totals."""
        extras = {name + TYPE_SUFFIX: self.columns[name] + TYPE_SUFFIX for name in self.datatypes if self.raw.has_types}
        extras |= {name + LIST_SUFFIX: self.columns[name] + LIST_SUFFIX for name in self.lists}
        wanted = [*dict.fromkeys([*self.columns.values(), *extras.values(), *({RECORD_NUMBER} & {*self.raw.columns})])]
        last: tuple[dict[str, pa.Array], int] | None = None
        for cells, rows, _ in self.raw.tidy(wanted or self.raw.columns[:1], trim=not self.raw.is_exact):
            if len(rows):
                last = (cells, rows[-1].as_py())
            columns: dict[str, pa.Array] = {}
            for name, saved in self.columns.items():
                columns |= self._read(name, cells[saved], rows)
            columns |= {name: cells[saved] for name, saved in extras.items()}
            table = pa.table(columns or {RECORD_NUMBER: rows})  # A table without columns would have no rows.
            yield Rows(table, partial(_locate, self.raw, rows), cells.get(RECORD_NUMBER, rows)), rows
        if last and not self.raw.is_exact and _ends_in_totals(list(last[0].values())):
            advice = f"Remove it or, if it is data, declare the `delimiter` at {self.source.place}."
            raise KgdriveError(f"{self.raw.locate(last[1])}: this looks like a row of totals. {advice}")

    def _read(self, name: str, cells: pa.Array, rows: pa.Array) -> dict[str, pa.Array]:
        """Applies the declared null values, and returns the column with a respelled copy for each of its datatypes."""
        with self.raw.located(name, cells, rows):
            if name in self.datatypes and not (pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type)):
                cells = cells.cast(pa.string())
            if not pa.types.is_string(cells.type):
                return {name: cells}
            if self.source.nulls:
                cells = keep_where(pc.invert(pc.is_in(cells, pa.array(self.source.nulls))), cells)
            copies = {each: self._respelled(name, cells, each) for each in sorted(self.datatypes.get(name, ()))}
            if self.iso_dates:
                cells = copies.get(XSD + "dateTime", copies.get(XSD + "date", cells))
            return {name: cells} | {typed_column(name, datatype): copy for datatype, copy in copies.items()}

    def _respelled(self, name: str, cells: pa.Array, datatype: str) -> pa.Array:
        if datatype == XSD + "boolean":
            return truth_text(cells)
        if datatype in NUMERIC:
            all_marks = partial(self._decimal_marks, self.columns[name]) if self.source.format == "csv" else set
            return number_text(cells, self.raw.decimal_point, datatype in INTEGERS, all_marks)
        if datatype in _DATES:
            return self.dates[name].iso_text(without_missing(cells), with_time=datatype == XSD + "dateTime")
        return cells

    def _decimal_marks(self, column: str) -> set[str]:
        """Reads the file again, once, for the decimal marks that a whole column surely uses."""
        if column not in self._marks:
            batches = (cells[column] for cells, _, _ in self.raw.tidy([column]))
            self._marks[column] = set().union(*map(decimal_marks, batches))
        return self._marks[column]


def _name_in_file(use: Reference, names: Sequence[str], label: str, source: Source) -> str:
    """Finds the column that a reference means. Unless a delimiter is declared, case and spacing may differ."""
    found = [name for name in names if name == use.column]
    if not found and not source.delimiter:
        found = [name for name in names if loose_name(name) == loose_name(use.column)]
    if len(found) > 1:
        raise KgdriveError(f"{label}: two columns are named {use.column!r}. Rename one.")
    if not found and source.delimiter and len(names) == 1 and use.column in names[0]:
        raise KgdriveError(f"{label} is not separated by {source.delimiter!r}. Correct `delimiter` at {source.place}.")
    if not found:
        raise missing_column(use, label, names)
    return found[0]


def _name_in_database(use: Reference, names: Sequence[str], label: str, source: Source) -> str:
    """Finds the column that a reference means. As in SQL, its case matters only if it is in double quotes."""
    if use.column in names:
        return use.column
    if (exact := unquoted(use.column)) and exact in names:
        return exact
    found = [name for name in names if name.lower() == use.column.lower()]
    if len(found) != 1 or source.exact_names:
        raise missing_column(use, label, names)
    log.warning("%s: %s has no column %r, so its column %r is read.", use.place, label, use.column, found[0])
    return found[0]


def _ends_in_totals(columns: Sequence[pa.Array]) -> bool:
    cells = [column[-1].as_py() for column in columns]
    return any(_TOTAL.fullmatch(cell or "") for cell in cells) and (None in cells or bool(_TOTAL.fullmatch(cells[0])))


def _locate(raw: RawTable, rows: pa.Array, row: int) -> str:
    return raw.locate(rows[row].as_py())
