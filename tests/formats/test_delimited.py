import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgdrive import KgdriveError
from kgdrive._common import limits
from kgdrive.formats.delimited import Dialect, open_csv
from kgdrive.formats.table import TableFile


def table_of(text, wanted=("id",), delimiter=None):
    content = text.encode()
    return open_csv(TableFile("a.csv", len(content), lambda: io.BytesIO(content)), wanted, Dialect(delimiter))


def rows_of(table):
    return [tuple(row.values()) for batch, _ in table.batches(table.columns) for row in batch.to_pylist()]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("id,v", ["id", "v"]),
        ("id;v", ["id", "v"]),
        ("id\tv", ["id", "v"]),
        ("id|v", ["id", "v"]),
        ("id", ["id"]),
        ('"id"', ["id"]),
        ("id;Size, TB", ["id", "Size, TB"]),
        ("id,v,a;b", ["id", "v", "a;b"]),
        ('id,"a;b;c"', ["id", "a;b;c"]),
        ('"Power\non";id', ["Power\non", "id"]),
        ('id, "v, w", x', ["id", "v, w", "x"]),
        ("id;owner's;driver's", ["id", "owner's", "driver's"]),
        ('"A title; never closed\n\nsep=;\nid;v', ["id", "v"]),
        ('"A title\n"id","v"', ["id", "v"]),
    ],
)
def test_the_header_and_its_delimiter_are_found(header, columns):
    table = table_of(header + "\n")
    assert (table.columns, rows_of(table)) == (columns, [])


def test_the_next_line_decides_between_delimiters():
    assert rows_of(table_of("id;Size, TB, raw\na;4\n")) == [("a", "4")]


def test_only_commas_imply_a_decimal_point():
    assert [table_of(f"id{mark}v\n").decimal_point for mark in ",;\t"] == [True, False, False]


@pytest.mark.parametrize("block_size", [20, 4 << 20])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_rows_keep_their_order_and_their_lines(block_size, newline, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", block_size)
    lines = ["Title", "id,v,", "a,1", "", "# note", "b,2,", 'c,"3', '4",,', "\ufeffid,v,", 'd, "5,6",', "e,7"]
    table = table_of(newline.join(lines))
    assert [row[:2] for row in rows_of(table)] == list(
        zip("abcde", ["1", "2", f"3{newline}4", "5,6", "7"], strict=True)
    )
    assert [table.locate(row) for row in range(5)] == [f"a.csv, line {line}" for line in (3, 6, 7, 10, 11)]


@pytest.mark.parametrize("block_size", [20, 4 << 20])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('a,"1\n2",3,4\nb,1\n', "line 13, column 'v': the row is cut off. It has 2 values"),
        ('a,1,2,3,"x,"\n', "line 11, column 'x': the row runs past"),
        ('a,1,2,"3', "line 11: a quote opens"),
        ('a,5",2,"3\n', "line 11: a quote opens"),
        ('a,"1\nb,"2",3,4\n', "line 11: a quote opens"),
        ('a,1,2,"\nb,1,2,"\n', "line 11: a quote opens"),
        ('a,1,2,"3\n' + "b,1,2,3\n" * 9, "line 11: a quote opens"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(rows, message, block_size, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", block_size)
    with pytest.raises(KgdriveError, match=f"a.csv, {message}"):
        rows_of(table_of("id,v,w,x\n" + "z,0,0,0\n" * 9 + rows))


def test_a_quote_in_the_header_does_not_swallow_rows():
    assert rows_of(table_of('id,"v\na,1\nb,"2"\n')) == [("a", "1"), ("b", "2")]


def test_a_declared_delimiter_keeps_padding_and_repeated_headers():
    assert rows_of(table_of('id: v\nid: v\n a: "b"\n', delimiter=":")) == [("id", " v"), (" a", ' "b"')]


@given(st.lists(st.tuples(*[st.text('ab ,;"\r\n#\u00e9', min_size=1)] * 2)), st.sampled_from(",;\t|"))
def test_any_cell_that_is_quoted_properly_survives(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("id", "v"), *rows])
    assert rows_of(table_of(text.getvalue())) == rows
