"""Reads an Excel workbook as one table of text, made of the rows of every visible sheet that has the header."""

import io
import logging
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from functools import lru_cache
from itertools import islice
from string import ascii_letters, digits
from typing import IO, Any
from xml.parsers import expat

import pyarrow as pa
import pyarrow.compute as pc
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
    text_batches,
)

log = logging.getLogger(__name__)

SUFFIXES = (".xlsx", ".xlsm")
# The size check drops these bytes before it reads a sheet's tags, since expat would refuse text that calamine accepts.
_IGNORED_BYTES = bytes([*range(9), 11, 12, *range(14, 32), ord("&"), *range(128, 256)])


def open_workbook(file: TableFile, wanted: Collection[str]) -> RawTable:
    """Opens the sheets whose headers name the most of the `wanted` columns, and warns of the other sheets."""
    with readable(file), file.open() as stream:
        content = stream.read()
        _check_size(file, content)
    with _opened(file, content) as book:
        sheets = book.sheets_metadata

    @lru_cache(maxsize=1)  # One sheet is held at a time.
    def load(name: str) -> CalamineSheet:
        with _opened(file, content) as book:  # Threads cannot share an open workbook.
            return book.get_sheet_by_name(name, load_merged_cells=False)

    visible = (s.name for s in sheets if s.visible == SheetVisibleEnum.Visible and s.typ == SheetTypeEnum.WorkSheet)
    found = {name: _find_header(load(name), wanted) for name in visible}
    best = max((score for score, _, _ in found.values()), default=0)
    headers = {name: (row, names) for name, (score, row, names) in found.items() if score == best}
    if others := [name for name, (_, _, names) in found.items() if name not in headers and any(names)]:
        log.warning("%s: passed over the sheet(s) %s, which lack the columns.", file.name, ", ".join(others))
    columns: list[str] = []
    for _, names in headers.values():
        known = set(map(loose_name, columns))
        columns += [name for name in names if loose_name(name) not in known]

    def records() -> Iterator[tuple[str, int, list[Any]]]:
        for name, (header_row, names) in headers.items():
            if load(name).start is not None:
                rows: Iterator[tuple[int, Any]] = enumerate(load(name).iter_rows(preserve_errors=True), 1)
                _, header = next(islice(rows, header_row, None))
                margin = [""] * (len(names) - len(header))  # iter_rows leaves out the empty columns on the left.
                yield from ((name, number, margin + cells) for number, cells in rows if cells != header)

    def batches(picked: Sequence[str]) -> Batches:
        places = {sheet: [_position(name, names) for name in picked] for sheet, (_, names) in headers.items()}
        rows = ([None if i is None else _text(cells[i]) for i in places[sheet]] for sheet, _, cells in records())
        return text_batches(rows, picked)

    def locate(row: int) -> str:
        sheet, number, _ = next(islice(records(), row, None))
        return f"{file.name}, sheet {sheet!r}, row {number}"

    return RawTable(columns, batches, locate)


def _find_header(sheet: CalamineSheet, wanted: Collection[str]) -> tuple[int, int, list[str]]:
    """Returns how many wanted columns a sheet's header names, the header's index among the rows, and its cells."""
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN_ROWS)] or [[]]
    # Of rows that score alike, the first with at least two cells wins. A single cell is more likely a title.
    ranks = [(header_score(row, wanted), min(sum(map(bool, row)), 2)) for row in rows]
    index = ranks.index(max(ranks))
    return ranks[index][0], index, rows[index]


def _position(name: str, names: list[str]) -> int | None:
    alike = (i for i, other in enumerate(names) if loose_name(other) == loose_name(name))
    return names.index(name) if name in names else next(alike, None)


@contextmanager
def _opened(file: TableFile, content: bytes) -> Iterator[CalamineWorkbook]:
    try:
        with readable(file):
            yield CalamineWorkbook.from_filelike(io.BytesIO(content))
    except CalamineError as error:
        raise _unreadable(file, error) from error


def _unreadable(file: TableFile, error: Exception) -> KgdriveError:
    return KgdriveError(f"{file.name} cannot be read as a workbook ({error}). Save it again as .xlsx.")


def _check_size(file: TableFile, content: bytes) -> None:
    """Refuses a workbook that would fill the memory: calamine holds every cell up to the last filled row and column."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise KgdriveError(f"{file.name} is not a whole workbook, or has a password. Save it again as .xlsx.")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_archive(archive, file.name, file.size)
        for name in archive.namelist():
            try:
                with archive.open(name) as part:
                    height, width = _filled_extent(part)
            except (expat.ExpatError, ValueError) as error:
                if "worksheets/" in name and name.endswith(".xml"):
                    raise _unreadable(file, error) from error
                continue  # The part is a picture or the like.
            if width * height > limits.SHEET_CELLS:
                raise KgdriveError(
                    f"{file.name} has a sheet of {height:,} rows by {width:,} columns, and the limit is "
                    f"{limits.SHEET_CELLS:,} cells. Clear stray cells far from the table, or save it as CSV."
                )


def _filled_extent(part: IO[bytes]) -> tuple[int, int]:
    """Returns the last row and column that hold a value. The size that a sheet states counts empty cells too."""
    cell: str | None = None  # the latest cell's address, such as "AB12"
    filled: list[str | None] = []

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        if tag[-1] == "c":  # Only a tag's end is compared, since it may have a namespace prefix.
            cell = attributes.get("r")
        elif tag[-1] == "v" or tag[-2:] == "is":  # a value, or an inline string
            filled.append(cell)

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler = start_element
    height = width = 0
    while block := part.read(1 << 20):
        parser.Parse(block.translate(None, _IGNORED_BYTES))
        addresses = pa.array(filled, pa.string()).drop_null()
        filled.clear()
        if len(addresses):
            height = max(height, pc.max(pc.ascii_ltrim(addresses, ascii_letters).cast(pa.int64())).as_py())
            width = max(width, *map(_column_number, pc.ascii_rtrim(addresses, digits).unique().to_pylist()))
    return height, width


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters[:9].upper())))


def _text(cell: object) -> str:
    """Returns a cell's value as a CSV file would hold it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:  # Excel keeps 15 digits.
        return str(int(cell))
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, CellError) else str(cell)
