"""Reads the files that a mapping names as its sources, and hands their rows to the mapping engine.

It matches the mapping's column names to the file's, and respells the numbers, dates and flags in the columns that the
mapping gives a datatype.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.dates import DateOrder, DateReader
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.numbers import number_text, truth_text, without_missing
from kgdrive.formats.opening import open_file
from kgdrive.formats.records import RECORD_NUMBER, open_records
from kgdrive.formats.table import RawTable, TableFile, loose_name
from kgdrive.mapping.engine import missing_column
from kgdrive.mapping.literals import INTEGERS, NUMERIC
from kgdrive.mapping.parse_sources import format_of
from kgdrive.mapping.rules import XSD, MappingRules, Reference, Source
from kgdrive.mapping.terms import Rows

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def read_whole_file(path: Path, source: Source, mapping: MappingRules, date_order: DateOrder | None) -> Rows:
    """Reads a source's file into memory, including the columns that the mapping does not use."""
    table = SourceFile.open(path, source, mapping, date_order, keep_all=True)
    pieces = list(table.numbered_pieces())
    if not pieces:
        return Rows(pa.table({name: pa.array([], pa.string()) for name in table.columns}), table.raw.locate)
    rows = pa.concat_arrays([numbers for _, numbers in pieces])
    records = pa.concat_arrays([piece.numbers for piece, _ in pieces])
    return Rows(pa.concat_tables(piece.table for piece, _ in pieces), partial(_locate, table.raw, rows), records)


@dataclass(frozen=True)
class SourceFile:
    """An open source of a mapping.

    Attributes:
        source: The source as the mapping declares it.
        raw: The file's rows as they were saved.
        columns: The name in the file of each column, by its name in the mapping.
        datatypes: The datatypes that the mapping gives each column that it uses.
        dates: A reader for each column, in case it holds dates.
    """

    source: Source
    raw: RawTable
    columns: dict[str, str]
    datatypes: dict[str, set[str]]
    dates: dict[str, DateReader]

    @classmethod
    def open(
        cls, path: Path, source: Source, mapping: MappingRules, date_order: DateOrder | None, *, keep_all: bool = False
    ) -> "SourceFile":
        """Opens the file and finds the mapping's columns in it. With `keep_all`, its other columns are read too."""
        if not path.is_file():
            raise KgdriveError(f"{source.place}: there is no file {path}. Source paths are relative to the mapping.")
        uses = {reference.column: reference for reference in mapping.references(source)}
        if (format_of(path.name) or source.format) == "json":
            raw = open_records(TableFile.at(path), uses, source.iterator)
        else:
            advice = f"Save it as CSV in UTF-8, or declare its `encoding` at {source.place}."
            raw = open_file(TableFile.at(path), uses, Dialect(source.delimiter, source.encoding, advice))
        names = [name for name in raw.columns if name != RECORD_NUMBER]
        if not raw.columns:
            raise KgdriveError(f"{path} is empty. Its first line must name the columns.")
        columns = {name: _name_in_file(use, names, path, source) for name, use in uses.items()}
        # Without a subject, each row gets a blank node. All columns are then needed to tell which rows are empty.
        if keep_all or not uses or any(not rule.subjects for rule in mapping.maps.values() if source in rule.sources):
            columns = {name.strip(): name for name in names if name.strip() and name not in columns.values()} | columns
        dates = {name: DateReader(str(path), partial(raw.distinct, columns[name]), date_order) for name in uses}
        return cls(source, raw, columns, {name: set() for name in uses} | mapping.datatypes(source), dates)

    def pieces(self) -> Iterator[Rows]:
        """Yields the rows a batch at a time."""
        return (piece for piece, _ in self.numbered_pieces())

    def numbered_pieces(self) -> Iterator[tuple[Rows, pa.Array]]:
        """Yields each batch with its rows' numbers in the file. Refuses a last row that holds totals."""
        wanted = list(dict.fromkeys([*self.columns.values(), *({RECORD_NUMBER} & set(self.raw.columns))]))
        last: tuple[dict[str, pa.Array], int] | None = None
        for cells, rows, _ in self.raw.tidy(wanted or self.raw.columns[:1], trim=not self.raw.is_exact):
            if len(rows):
                last = (cells, rows[-1].as_py())
            table = pa.table({name: self._read(name, cells[saved], rows) for name, saved in self.columns.items()})
            yield Rows(table, partial(_locate, self.raw, rows), cells.get(RECORD_NUMBER, rows)), rows
        if last and not self.raw.is_exact and _ends_in_totals(list(last[0].values())):
            advice = f"Remove it or, if it is data, declare the `delimiter` at {self.source.place}."
            raise KgdriveError(f"{self.raw.locate(last[1])}: this looks like a row of totals. {advice}")

    def _read(self, name: str, cells: pa.Array, rows: pa.Array) -> pa.Array:
        """Applies the declared null values, and respells the cells as the column's datatype requires."""
        with self.raw.located(name, cells, rows):
            if name in self.datatypes and not (pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type)):
                cells = cells.cast(pa.string())
            if not pa.types.is_string(cells.type):
                return cells
            if self.source.nulls:
                cells = keep_where(pc.invert(pc.is_in(cells, pa.array(self.source.nulls))), cells)
            datatypes = self.datatypes.get(name, set())
            if XSD + "boolean" in datatypes:
                return truth_text(cells)
            if datatypes & NUMERIC:
                return number_text(cells, self.raw.decimal_point, whole=datatypes <= INTEGERS)
            if datatypes & {XSD + "date", XSD + "dateTime"}:
                return self.dates[name].iso_text(without_missing(cells), with_time=XSD + "dateTime" in datatypes)
            return cells


def _name_in_file(use: Reference, names: Sequence[str], path: Path, source: Source) -> str:
    """Finds the column that a reference means. Unless a delimiter is declared, case and spacing may differ."""
    found = [name for name in names if name == use.column]
    if not found and not source.delimiter:
        found = [name for name in names if loose_name(name) == loose_name(use.column)]
    if len(found) > 1:
        raise KgdriveError(f"{path}: two columns are named {use.column!r}. Rename one.")
    if not found and source.delimiter and len(names) == 1 and use.column in names[0]:
        raise KgdriveError(f"{path} is not separated by {source.delimiter!r}. Correct `delimiter` at {source.place}.")
    if not found:
        raise missing_column(use, str(path), names)
    return found[0]


def _ends_in_totals(columns: Sequence[pa.Array]) -> bool:
    cells = [column[-1].as_py() for column in columns]
    return any(_TOTAL.fullmatch(cell or "") for cell in cells) and (None in cells or bool(_TOTAL.fullmatch(cells[0])))


def _locate(raw: RawTable, rows: pa.Array, row: int) -> str:
    return raw.locate(rows[row].as_py())
