"""Reads an Excel workbook as one table of text: the rows of every visible sheet that has the header."""

import io
import logging
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.table import (
    HEADER_WITHIN_ROWS,
    Batches,
    RawTable,
    TableFile,
    check_archive,
    header_score,
    loose_name,
    readable,
    text_batch,
)

log = logging.getLogger(__name__)

SUFFIXES = (".xlsx", ".xlsm")
_ROWS_AT_ONCE = 20_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,12})["'][^<>]*(?<!/)>""")


def open_workbook(file: TableFile, wanted: Collection[str]) -> RawTable:
    _check_size(file)
    found = {}
    with _opened(file) as book:
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                top = _sheet(book, sheet.name).to_python(skip_empty_area=False, nrows=HEADER_WITHIN_ROWS)
                rows = [list(map(_text, row)) for row in top] or [[]]
                ranks = [(header_score(row, wanted), sum(map(bool, row))) for row in rows]
                score = max(ranks)[0]
                first = next(number for number, rank in enumerate(ranks) if rank >= (score, min(max(ranks)[1], 2)))
                found[sheet.name] = (score, first + 1, rows[first])
    best = max((score for score, _, _ in found.values()), default=0)
    headers = {name: (row, names) for name, (score, row, names) in found.items() if score == best}
    if others := [name for name, (_, _, names) in found.items() if name not in headers and any(names)]:
        log.warning("%s: passed over the sheet(s) %s, for want of the columns.", file.name, ", ".join(others))
    columns: list[str] = []
    for _, names in headers.values():
        known = set(map(loose_name, columns))
        columns += [name for name in names if loose_name(name) not in known]

    def records() -> Iterator[tuple[str, int, list[Any]]]:
        with _opened(file) as book:
            for name, (header_row, _) in headers.items():
                sheet = _sheet(book, name)
                if sheet.start is not None:
                    rows: Iterator[tuple[int, Any]] = enumerate(sheet.iter_rows(preserve_errors=True), 1)
                    _, header = next(islice(rows, header_row - 1, None))
                    margin = [""] * (len(headers[name][1]) - len(header))  # these rows lack empty first columns
                    yield from ((name, number, margin + cells) for number, cells in rows if cells != header)

    def batches(picked: Sequence[str]) -> Batches:
        places = {sheet: [_position(name, names) for name in picked] for sheet, (_, names) in headers.items()}
        rows = ([None if i is None else _text(cells[i]) for i in places[sheet]] for sheet, _, cells in records())
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            yield text_batch(some, picked), 0.0

    def locate(row: int) -> str:
        sheet, number, _ = next(islice(records(), row, None))
        return f"{file.name}, sheet {sheet!r}, row {number}"

    return RawTable(columns, batches, locate)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _position(name: str, names: list[str]) -> int | None:
    alike = (i for i, other in enumerate(names) if loose_name(other) == loose_name(name))
    return names.index(name) if name in names else next(alike, None)


@contextmanager
def _opened(file: TableFile) -> Iterator[CalamineWorkbook]:
    try:
        with readable(file), file.open() as stream:
            yield CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
    except CalamineError as error:
        raise KgdriveError(f"{file.name} cannot be read as a workbook ({error}). Save it again as .xlsx.") from error


def _check_size(file: TableFile) -> None:
    """calamine holds every cell up to the last filled row and column, so one stray value could fill the memory."""
    with readable(file), file.open() as stream:
        content = io.BytesIO(stream.read())
        if not zipfile.is_zipfile(content):
            raise KgdriveError(f"{file.name} is not a whole workbook, or has a password. Save it again as .xlsx.")
        with zipfile.ZipFile(content) as archive:
            check_archive(archive, file.name, file.size)
            for name in archive.namelist():
                width = height = 0
                with archive.open(name) as part:
                    carried = b""
                    while block := part.read(1 << 22):
                        if cells := _FILLED_CELL.findall(carried + block):
                            width = max(width, *map(_column_number, {column for column, _ in cells}))
                            height = max(height, *map(int, {row for _, row in cells}))
                        carried = block[-500:]
                if width * height > limits.SHEET_CELLS:
                    raise KgdriveError(
                        f"{file.name} has a sheet of {height:,} rows by {width:,} columns, and the limit is "
                        f"{limits.SHEET_CELLS:,} cells. Clear stray cells far from the table, or save it as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:9].upper())))


def _text(cell: object) -> str:
    """A cell as a clean CSV file would hold it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:  # Excel keeps 15 digits
        return str(int(cell))
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, CellError) else str(cell)
