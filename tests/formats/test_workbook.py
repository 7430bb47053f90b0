import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from kgdrive import KgdriveError
from kgdrive.formats.table import TableFile
from kgdrive.formats.workbook import open_workbook

SHEET = "xl/worksheets/sheet1.xml"


def open_book(book, change=lambda parts: {}):
    """Saves and opens a workbook. `change` is given its parts, and returns those to add or replace."""
    book.save("a.xlsx")
    with zipfile.ZipFile("a.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("a.xlsx", "w") as archive:
        for name, content in (parts | change(parts)).items():
            archive.writestr(name, content)
    return open_workbook(TableFile.at(Path("a.xlsx")), ["id"])


def rows_of(table):
    return [tuple(cells.values()) for batch, _ in table.batches(table.columns) for cells in batch.to_pylist()]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in (["id"], ["id", "v"], ["a & \u00e9", 2.0]):
        book.active.append(row)
    return book


def test_sheets_are_joined_by_their_columns_names(book):
    other = book.create_sheet("more")
    for row in (["V", "ID", "w"], [True, datetime(2018, 2, 25, 9), 1.5]):
        other.append(row)
    table = open_book(book)
    assert table.columns == ["id", "v", "w"]
    assert rows_of(table)[-2:] == [("a & \u00e9", "2", None), ("2018-02-25T09:00:00", "true", "1.5")]
    assert table.locate(len(rows_of(table)) - 1) == "a.xlsx, sheet 'more', row 2"


def test_a_far_cell_without_a_value_and_a_picture_do_no_harm(book):
    book.active["XFD1048576"].number_format = "0.0"
    table = open_book(book, lambda parts: {"xl/media/image1.png": b"\x89PNG<<"})
    assert rows_of(table)[-1] == ("a & \u00e9", "2")


@pytest.mark.parametrize("value", ["x", 1])
def test_a_far_value_is_refused_whatever_size_the_sheet_states(book, value):
    book.active["XFD1048576"] = value
    with pytest.raises(KgdriveError, match="1,048,576 rows by 16,384 columns"):
        open_book(book, lambda parts: {SHEET: parts[SHEET].replace(b"A1:XFD1048576", b"A1")})


def test_a_sheet_with_broken_xml_is_refused(book):
    with pytest.raises(KgdriveError, match="cannot be read as a workbook"):
        open_book(book, lambda parts: {SHEET: parts[SHEET].replace(b"</row>", b"<", 1)})
