import gzip
import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import BACKBLAZE, HEADER, needs_shared, write_csv

from kgdrive import KgdriveError
from kgdrive._common import limits
from kgdrive.sources.discover import find_files, tables_in
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import read_readings, readings_schema

CLEAN = f"{HEADER}\n2018-02-25,007,M 1,0,34046\n2018-02-25,NA,M 1,1,\n"
EXPECTED = [
    {"date": date(2018, 2, 25), "serial_number": "007", "failure": 0, "model": "M 1", "smart_5_raw": 34046},
    {"date": date(2018, 2, 25), "serial_number": "NA", "failure": 1, "model": "M 1", "smart_5_raw": None},
]


def read(path, columns=("smart_5_raw",), order=None):
    files = [file for found in find_files([Path(path)], lambda folder: False) for file in tables_in(found)]
    batches = (b for f in files for b, *_ in read_readings(f.name, open_table(f), readings_schema(columns), order))
    return [row for batch in batches for row in batch.select(readings_schema(columns).names).to_pylist()]


SAVED_AS = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "BOM": "\ufeff" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Drives by serial number, February\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "capitals": CLEAN.replace(HEADER, HEADER.upper()),
    "other separators in names": CLEAN.replace("smart_5_raw", "SMART5-raw"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "index and extra column": "".join(f"{i or ''},{line},x\n" for i, line in enumerate(CLEAN.splitlines())),
    "line break in a cell": f'{HEADER},note\n2018-02-25,007,M 1,0,34046,"a\nb"\n2018-02-25,NA,M 1,1,,\n',
    "floats": CLEAN.replace("34046", "34046.0"),
    "thousands": CLEAN.replace("34046", '"34,046"'),
    "decimal comma": CLEAN.replace(",", ";").replace("34046", "34046,00"),
    "words for flags": CLEAN.replace(",0,", ",FALSE,").replace(",1,", ",True,"),
    "NaN": CLEAN.replace(",1,", ",1,NaN"),
    "yes and no": CLEAN.replace(",0,", ",no,").replace(",1,", ",Yes,"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title with a quote": '"3.5 inch drives; date, model\n' + CLEAN,
    "wrapped header": CLEAN.replace("serial_number", '"Serial\nNumber"'),
    "camel case": CLEAN.replace(HEADER, "Date,SerialNumber,Model,Failure,Smart.5.Raw"),
    "padded with NUL": CLEAN.replace("007", "007\0\0"),
    "padded quotes": CLEAN.replace(",007", ', "007"'),
    "rows end in a delimiter": CLEAN.replace("34046\n", "34046,\n").replace("1,\n", "1,,\n"),
    "header ends in a delimiter": CLEAN.replace(HEADER, HEADER + ","),
    "comment and end-of-file mark": CLEAN + "# checked\n\x1a",
    "joined files with BOMs": "\ufeff" + CLEAN.replace("34046\n", f"34046\n\ufeff{HEADER}\n"),
    "joined files": CLEAN.replace("34046\n", f"34046\n{HEADER}\n"),
} | {
    f"date {spelling}": CLEAN.replace("2018-02-25", spelling)
    for spellings in (
        ("2018/2/25", "2/25/18", "25.02.2018", "25-Feb-18", "25FEB2018", "20180225", '"Sunday, February 25th, 2018"'),
        ("2018-02-25T23:10:00Z", "2/25/2018 11:10 PM", "20180225T231000Z", "2018\u5e742\u670825\u65e5"),
        ("43156", "43156.96", "1519600200", "1519516800000"),
    )
    for spelling in spellings
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    Path("a.csv").write_bytes(SAVED_AS[form].encode())
    assert read("a.csv") == EXPECTED


def test_gzip_zip_and_parquet_read_like_csv():
    Path("a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("q1/2018-02-25.csv", CLEAN)
        archive.writestr("q1/2018-02-26.csv", HEADER)
        archive.writestr("__MACOSX/q1/._2018-02-25.csv", b"\0\5\xff")
    pd.DataFrame(EXPECTED).astype({"date": "datetime64[ns]", "model": "category"}).to_parquet("a.parquet")
    assert read("a.csv.gz") == read("a.zip") == read("a.parquet") == EXPECTED


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def test_a_workbook_reads_like_csv(caplog):
    names, first = HEADER.split(","), [datetime(2018, 2, 25, 9), "007", "M 1", False, 34046.0]
    workbook(
        "a.xlsx",
        notes=[["date", "Made by the night shift"]],
        first=[[], [None, "Drives"], [None, *names], [None, *first], [], [None, *names]],
        hidden=[names, ["2018-01-01", "OLD", "M", 0, 1]],
        second=[[name.upper() for name in reversed(names)], ["#N/A", 1, " M 1", "NA", "25.02.2018"]],
    )
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.xlsx")
    assert read("a.xlsx") == read("a.zip") == EXPECTED
    assert "passed over the sheet(s) notes" in caplog.text


def test_a_bad_workbook_is_refused_with_its_place():
    rows = [[], HEADER.split(","), ["2018-01-01", "A", "M", 0, 1], [], ["2018-01-01", "B", "M", 0, "#DIV/0!"]]
    with pytest.raises(KgdriveError, match=r"a.xlsx, sheet 'q1', row 5, column 'smart_5_raw': '#DIV/0!'"):
        read(workbook("a.xlsx", q1=rows))
    with pytest.raises(KgdriveError, match="serial_number"):
        read(workbook("a.xlsx"))
    Path("a.xlsx").write_text(CLEAN)
    with pytest.raises(KgdriveError, match=r"a.xlsx is not a whole workbook"):
        read("a.xlsx")


def test_rows_are_neither_lost_nor_doubled_where_a_file_turns_irregular(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    rows = [f"2018-01-01,S{number},M,0,{number}" for number in range(40)]
    for odd in range(0, 40, 3):
        lines = [*rows[:odd], "", HEADER, rows[odd].replace(",M,", ',"M\n1",'), *rows[odd + 1 :]]
        Path("a.csv").write_bytes("\r\n".join([HEADER, *lines]).encode())
        assert [row["smart_5_raw"] for row in read("a.csv")] == list(range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n2018-02-25,B,M,0,many\n", r"a.csv, line 5, column 'smart_5_raw': 'many' is not a number"),
        (CLEAN + "2018-02-25,B,M,0,1.7\n", r"line 4, column 'smart_5_raw': '1.7' is not a whole number"),
        (CLEAN + "2018-02-25,B,M,0,1e30\n", r"line 4, column 'smart_5_raw'.*64 bits"),
        (CLEAN + "2018-02-25,B,M", r"a.csv, line 4, column 'model': the row is cut off"),
        (CLEAN + "2018-02-25,B,M,0,1,2\n", r"line 4.*runs past the last column"),
        (CLEAN + "2081-01-01,B,M,0,1\n", r"a.csv, line 4, column 'date': 2081-01-01 is in the future"),
        (CLEAN + "2018-02-25,B,M,2,1\n", r"line 4, column 'failure': '2' is not a failure flag"),
        (CLEAN + "2018-02-25,B,M,,1\n", r"line 4, column 'failure': an empty cell"),
        (CLEAN + "2018-02-30,B,M,0,1\n", r"line 4, column 'date': '2018-02-30' is not a date"),
        (CLEAN + ",B,M,0,1\n", r"line 4, column 'date'.*empty"),
        (CLEAN.replace(",", ";").replace("34046", "34.000"), r"line 2.*fraction or thousands"),
        (CLEAN.replace("serial_number", "serial"), r"a.csv, line 1.*serial_number"),
        (CLEAN.replace("failure", "Failed"), r"a.csv: the header has no failure column, but has 'failed'"),
        (CLEAN.replace("model", "smart_5_raw"), r"two columns named 'smart_5_raw'"),
        (CLEAN.encode("utf-16"), r"a.csv is not UTF-8"),
        ("", r"a.csv, line 1"),
        (f'{HEADER},note\n2018-02-25,A,M,0,1,"soon\n2018-02-25,B,M,1,9,\n', r"line 2: a quote opens here"),
        (f'{HEADER},note\n2018-02-25,A,M,0,1,"soon', r"line 2: a quote opens here"),
        (CLEAN.replace(",M 1", ',"M 1'), r"line 2: a quote opens here"),
        (f'{HEADER},note\n2018-02-25,A,M,0,1,"\n2018-02-25,B,M,1,9,"\n', r"line 2: a quote opens here"),
        (CLEAN + HEADER.replace("_5_", "_9_") + "\n2018-02-26,A,M,0,1\n", r"line 4, column 'date'"),
        (CLEAN.replace("2018-02-25", "17587"), r"line 2, column 'date': '17587' is not a date"),
        (CLEAN.replace("2018", "2218"), r"line 2, column 'date': 2218-02-25 is outside"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(content, message):
    Path("a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(KgdriveError, match=message):
        read("a.csv")


def test_an_error_deep_in_a_large_file_has_its_line():
    rows = [f"2018-01-01,S{number},{'M' * 40},0,0" for number in range(120_000)]
    with pytest.raises(KgdriveError, match="line 120002,"):
        read(write_csv(Path("a.csv"), *rows, "2018-01-01,Z,M,0,x"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.parquet"])
def test_a_file_that_was_cut_short_is_named(name):
    frame = pd.DataFrame(EXPECTED * 50)
    frame.to_parquet(name) if name.endswith("parquet") else frame.to_csv(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    with pytest.raises(KgdriveError, match=f"{name}.*again"):
        read(name)


def dates_of(name, *dates, order=None):
    rows = (f"{text},A,M,0,0" for text in dates)
    return [str(row["date"]) for row in read(write_csv(Path(name), *rows), order=order)]


def test_day_against_month_is_settled_by_rows_name_or_option():
    assert dates_of("a.csv", "07-12-2024", "24-11-2024") == ["2024-12-07", "2024-11-24"]
    assert dates_of("2024-07-12.csv", "07/12/2024") == ["2024-07-12"]
    assert dates_of("2018-02-25.csv", "18-02-25") == ["2018-02-25"]
    assert dates_of("a.csv", "07.12.2024", order="dmy") == ["2024-12-07"]


def test_day_against_month_is_never_guessed():
    with pytest.raises(KgdriveError, match=r"line 2.*2024-07-12 or 2024-12-07.*--date-order dmy"):
        dates_of("a.csv", "07/12/2024")
    with pytest.raises(KgdriveError, match="could be"):
        dates_of("export-2024-07-12.csv", "07/12/2024", "06/12/2024")
    with pytest.raises(KgdriveError, match="does not fit the file's other dates"):
        dates_of("a.csv", "25/12/2024", "12/25/2024")


@pytest.mark.parametrize(
    ("model", "attribute", "cell", "value", "packed"),
    [
        ("ST4000DM000", 188, "4295032833", 1, 4295032833),
        ("ST4000DM000", 188, "4295032833.0", 1, 4295032833),
        ("ST4000DM000", 188, "4.295032833E9", 1, 4295032833),
        ("ST4000DM000", 188, "830", 830, None),
        ("ST4000DM000", 188, '"1,24556E+11"', 124556000000, None),
        ("ST4000DM000", 188, "124556000000.0", 124556000000, None),
        ("M", 194, "240518299684", 36, 240518299684),
        ("M", 241, "7.9e-313", None, None),
        ("M", 5, "70000", 70000, None),
        ("ST4000DM000", 1, "231758184", 0, 231758184),
        ("ST4000DM000", 7, str(3 * 2**32 + 9), 3, 3 * 2**32 + 9),
        ("WDC WD30EFRX", 1, "231", 231, None),
    ],
)
def test_packed_values_are_decoded_and_kept(model, attribute, cell, value, packed):
    columns = (f"smart_{attribute}_raw", f"smart_{attribute}_packed")
    path = write_csv(Path("a.csv"), f"2018-01-01,A,{model},0,{cell}", header=HEADER.replace("_5_", f"_{attribute}_"))
    assert [read(path, columns)[0][column] for column in columns] == [value, packed]


@pytest.mark.parametrize(("cell", "capacity"), [("-1", None), ("7.9e-313", None), ("8.00156E+12", 8001560000000)])
def test_an_unknown_capacity_keeps_the_reading(cell, capacity):
    path = write_csv(Path("a.csv"), f"2018-01-01,A,M,0,1,{cell}", header=HEADER + ",capacity_bytes")
    assert [row["capacity_bytes"] for row in read(path, ["capacity_bytes"])] == [capacity]


@needs_shared
@pytest.mark.parametrize("path", sorted(BACKBLAZE.glob("as_found/*")), ids=lambda path: path.name)
def test_real_files_need_no_option_and_keep_every_value(path):
    frame = pd.read_csv(path, sep=";" if "semicolons" in path.name else ",", dtype={"serial_number": str})
    columns = sorted({"smart_197_raw", "smart_5_normalized", "capacity_bytes"} & set(frame.columns))
    found = pd.DataFrame(read(path, columns))
    days = pd.to_datetime(frame["date"], dayfirst=not frame["date"][0][:4].isdigit()).dt.date
    assert list(zip(found["date"], found["serial_number"], strict=True)) == list(
        zip(days, frame["serial_number"], strict=True)
    )
    for column in ("failure", *columns):
        expected = frame[column].where(frame[column] >= 1) if column == "capacity_bytes" else frame[column]
        assert found[column].astype(float).equals(expected.astype(float))


def test_a_model_has_one_spelling():
    path = write_csv(Path("a.csv"), "2018-01-01,A,WDC  WUH721414ALE6L4,0,1", "2018-01-02,A,WUH721414ALE6L4,0,1")
    assert {row["model"] for row in read(path)} == {"WDC WUH721414ALE6L4"}


def test_padding_and_the_form_of_accents_make_no_second_model():
    path = write_csv(Path("a.csv"), "2018-01-01,A,Caf\u00e9\0\0,0,1", "2018-01-02,A,Cafe\u0301,0,1")
    assert {row["model"] for row in read(path)} == {"Caf\u00e9"}
