import gzip
import io
import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from mapping_helpers import check, run

from kgdrive import KgdriveError, map_tables
from kgdrive._common import limits

BODY = """
    s: ex:$(id)
    po:
      - [ex:since, $(since), xsd:date]
      - [ex:price, $(price), xsd:decimal]
      - [ex:hours, $(hours), xsd:integer]
      - [ex:spare, $(spare), xsd:boolean]
"""
CLEAN = "id,since,price,hours,spare\n007,2018-02-01,1234.5,34046,true\nNA,2018-02-25,1.125,,false\n"
EXPECTED = """:007 :since "2018-02-01"^^xsd:date; :price 1234.5; :hours 34046; :spare true .
              :NA :since "2018-02-25"^^xsd:date; :price 1.125; :spare false ."""
SAVED_AS = {
    "clean": CLEAN,
    "tabs and CR": CLEAN.replace(",", "\t").replace("\n", "\r"),
    "title, empty rows, padding": "Spares, by id\n\n" + CLEAN.replace(",", " , ").replace("\n", "\n,,,,\n"),
    "capitals": CLEAN.replace("id,since", "ID,Since"),
    "American": 'id,since,price,hours,spare\n007,2/1/18,"1,234.5","34,046",Yes\nNA,2/25/18,1.125,N/A,No\n',
    "German": "id;since;price;hours;spare\n007;01.02.2018;1.234,5;34046,0;TRUE\nNA;25.02.2018;1,125;;FALSE\n",
    "French": "id;since;price;hours;spare\n007;43132;1\u202f234,5;34\u202f046;1\nNA;43156;1,125;-;0\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_maps_like_the_clean_one(form):
    check(run(BODY, a=SAVED_AS[form]), EXPECTED)


@pytest.mark.parametrize("name", ["a.xlsx", "a.jsonl", "a.ndjson.gz", "a.json", "a.csv.gz"])
def test_other_formats_map_like_csv(name):
    rows = [("007", date(2018, 2, 1), 1234.5, 34046, True), ("NA", date(2018, 2, 25), 1.125, None, False)]
    records = [dict(zip(["id", "since", "price", "hours", "spare"], row, strict=True)) for row in rows]
    lines = "\r\n\r\n".join(json.dumps(record, default=str) for record in records)
    text = {"json": json.dumps(records, default=str, indent=2), "csv": CLEAN}.get(name.split(".")[1], lines)
    content = text.encode("utf-8-sig")
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    if name == "a.xlsx":
        pd.DataFrame(records).to_excel(name)
    check(run(BODY, f"[{name}]"), EXPECTED)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [("1.234|2,5", "1234, 2.5"), ("1.234|2.5", "1.234, 2.5"), ("1,234|2.5", "1234, 2.5"), ("1.234.567", "1234567")],
)
def test_a_columns_other_values_tell_its_decimal_mark(cells, numbers):
    table = "id;v\n" + "".join(f"a;{cell}\n" for cell in cells.split("|"))
    literals = ", ".join(f'"{number}"^^xsd:decimal' for number in numbers.split(", "))
    check(run("s: ex:$(id)\npo: [[ex:p, $(v), xsd:decimal]]", a=table), f":a :p {literals} .")


@pytest.mark.parametrize(
    ("cell", "datatype", "message"),
    [
        ("1,234", "double", "fraction or thousands"),
        ("1.000", "integer", "fraction or thousands"),
        ("1,7", "integer", "not an xsd:integer"),
        ("1,2,3", "double", "not an xsd:double"),
        ("01/02/2018", "date", "--date-order dmy"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(cell, datatype, message):
    with pytest.raises(KgdriveError, match=f"a.csv, line 4, column 'v': .*{message}"):
        run(f"s: ex:$(id)\npo: [[ex:p, $(v), xsd:{datatype}]]", a=f"Title\nid;v\n;\na;{cell}\n")


def test_a_row_of_totals_is_not_taken_for_data():
    with pytest.raises(KgdriveError, match=r"a.csv, line 4: .* totals"):
        run(BODY, a=CLEAN + "Total,,1235.625,34046,\n")


def test_date_order_settles_a_timestamp():
    run("s: ex:$(id)\npo: [[ex:p, $(v), xsd:dateTime]]", a="id,v\n")
    Path("a.csv").write_text("id,v\na,01/02/2018 1:05 PM\nb,2018-02-03T04:05:06+01:00\nc,43134.0625\n")
    map_tables("m.yml", out := io.BytesIO(), date_order="dmy")
    check(
        out.getvalue(),
        ':a :p "2018-02-01T13:05:00"^^xsd:dateTime . :b :p "2018-02-03T04:05:06+01:00"^^xsd:dateTime .'
        ':c :p "2018-02-03T01:30:00"^^xsd:dateTime .',
    )


def test_a_declared_delimiter_has_the_file_read_as_it_stands():
    body, source = "s: ex:$(id)\npo: [[ex:p, $(v)]]", "{access: a.csv, delimiter: ',', encoding: utf-16}"
    check(run(body, source, a="id,v\nid,v\na, x \n".encode("utf-16")), ':id :p "v" . :a :p " x " .')
    with pytest.raises(KgdriveError, match="not separated by ','"):
        run(body, source, a="id;v\na;1\n".encode("utf-16"))


def test_a_row_with_empty_used_cells_still_gets_its_blank_node():
    check(run("po: [[a, ex:T], [ex:p, $(v)]]", a="v,w\n1,\n,x\n,\n"), '[] a :T; :p "1" . [] a :T .')


def test_json_paths_arrays_and_exact_numbers():
    Path("a.json").write_text("""{"hosts": [
        {"os": {"name": "x", "a.b": 1.10}, "disks": [{"n": 9007199254740993}, {"n": 2}], "tags": ["p", null, "q"]},
        {"disks": []}
    ]}""")
    body = """
        po:
          - [a, ex:T]
          - [ex:os, [$(os.name), "$($.os['a.b'])"]]
          - [ex:disk, "$(disks[*].n)", xsd:integer]
          - [ex:last, "$(disks[-1].n)", xsd:integer]
          - [ex:tag, ex:$(tags)~iri]
    """
    check(
        run(body, "[a.json~jsonpath, '$.hosts[*]']"),
        '[] a :T; :os "x", "1.10"; :disk 9007199254740993, 2; :last 2; :tag :p, :q . [] a :T .',
    )
    with pytest.raises(KgdriveError, match="nothing at the iterator"):
        run(body, "[a.json~jsonpath, '$.hots[*]']")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "b", "v": 1.7}', r"line 3, record 2, column 'v': '1.7'"),
        ('{"id": "b", "v": {"x": 1}}', r"line 3: a reference leads to an object"),
        ('{"id": "b", "v": 1, "v": 2}', r"line 3: the key 'v' is given twice"),
        (r'{"id": "\ud800", "v": 1}', r"line 3: .* half a character"),
        ('{"id": "b", "v"', r"line 3: not valid JSON"),
    ],
)
def test_bad_json_is_refused_with_its_line(line, message):
    Path("a.jsonl").write_text(f'{{"id": "a"}}\n\n{line}\n')
    with pytest.raises(KgdriveError, match=f"a.jsonl.*{message}"):
        run("s: ex:$(id)\npo: [[ex:p, $(v), xsd:integer]]", "[a.jsonl~jsonpath]")


def test_a_datatype_respells_only_its_own_literals():
    body = """
        s: ex:$(n)
        po:
          - [ex:typed, [[$(n), xsd:decimal], [$(spare), xsd:boolean], [$(at), xsd:date], [$(at), xsd:dateTime]]]
          - [ex:text, [$(spare), $(at)]]
          - {p: a, o: ex:Spare, condition: {function: 'equal(str1 = $(spare), str2 = yes)'}}
    """
    check(
        run(body, a="n;spare;at\n1,5;yes;25.02.2018 10:30\n"),
        """:1%2C5 a :Spare; :text "yes", "25.02.2018 10:30";
           :typed 1.5, true, "2018-02-25"^^xsd:date, "2018-02-25T10:30:00"^^xsd:dateTime .""",
    )


def test_a_decimal_mark_that_is_proved_in_one_batch_holds_in_all(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 20)
    table = "id;v\na;2,5\n" + "b;1.234\n" * 10
    check(run("s: ex:$(id)\npo: [[ex:p, $(v), xsd:decimal]]", a=table), ':a :p 2.5 . :b :p "1234"^^xsd:decimal .')


@pytest.mark.parametrize("moment", ["2018-02-03T04:05:06Z", "2018-02-03T04:05:06.50", "2018-02-03T04:05:06.123456789Z"])
def test_a_valid_time_is_written_as_it_stands(moment):
    output = run("s: ex:a\npo: [[ex:p, $(v), xsd:dateTime]]", a=f"v\n{moment}\n")
    assert f'"{moment}"' in output.decode()
