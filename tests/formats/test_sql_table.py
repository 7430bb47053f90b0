import json
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mapping_helpers import check, run
from postgres_server import PASSWORD

from kgdrive import KgdriveError
from kgdrive.formats import database
from kgdrive.formats.database import SourceDatabase
from kgdrive.formats.sql_table import open_sql
from kgdrive.formats.table import TYPE_SUFFIX

pytest.importorskip("adbc_driver_sqlite", reason="the extra `database` is not installed")

DISKS = """CREATE TABLE disks (id text, "Size TB" integer, rack integer);
           INSERT INTO disks VALUES ('007', 4, 1), ('it''s', NULL, NULL), ('c', 8, 2);
           CREATE TABLE "Old Racks" (id integer, room text); INSERT INTO "Old Racks" VALUES (1, 'r1'), (NULL, 'r2');"""


def sqlite(script, values=()):
    Path("a #1?.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("a #1?.db")) as connection, connection:
        connection.executescript("PRAGMA synchronous = OFF;" + script)
        for value in values:
            connection.execute("INSERT INTO t VALUES (?)", [value])
    return "sqlite:///a #1?.db"


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return sqlite(DISKS) if request.param == "sqlite" else request.getfixturevalue("postgres")(DISKS)


def cells_of(url, query):
    """Each row's values and their types, column after column."""
    table = open_sql(SourceDatabase.at(url), None, query, "here", "the query")
    wanted = [name + suffix for name in table.columns for suffix in ("", TYPE_SUFFIX)]
    return [tuple(row.values()) for batch, _ in table.batches(wanted) for row in batch.to_pylist()]


def test_tables_and_queries_are_mapped_and_joined(url, caplog):
    body = """
        s: ex:$(ID)
        po:
          - [ex:size, '$("Size TB")']
          - p: ex:room
            o: {mapping: rack, condition: {function: equal, parameters: [[str1, $(rack)], [str2, $(id)]]}}
    """
    racks = "rack: {sources: [{query: 'SELECT * FROM \"Old Racks\"; -- all'}], s: ex:$(room), po: [[ex:n, $(id)]]}"
    output = run(body, "{table: Disks}", racks, options={"database": url})
    check(output, ":007 :size 4; :room :r1 . :c :size 8 . :r1 :n 1 .")
    assert caplog.messages == ["m.yml, line 5: the table Disks has no column 'ID', so its column 'id' is read."]


@pytest.mark.parametrize(
    ("source", "column", "message"),
    [
        ({"table": "disks"}, "ids", "the table disks has no column 'ids'. Did you mean 'id'"),
        ({"table": "disks"}, '"ID"', "has no column"),
        ({"table": "disk"}, "id", "line 4: the database refused .*(no such table|does not exist)"),
        ({"table": "disks WHERE rack = 1"}, "id", "no such table|does not exist"),
        ({"query": "SELECT id, id FROM disks"}, "id", "two columns named 'id'"),
        ({"query": 'SELECT "ids" AS id FROM disks'}, "id", "the database refused .*ids"),
    ],
)
def test_a_wrong_name_is_refused(url, source, column, message):
    with pytest.raises(KgdriveError, match=message):
        run(f"s: 'ex:$({column})'", json.dumps(source), options={"database": url})


def test_no_rows_give_no_triples_and_a_late_error_is_not_missed(url, monkeypatch):
    assert (
        run("s: ex:$(id)\npo: [[a, ex:T]]", "{query: SELECT * FROM disks WHERE rack > 9}", options={"database": url})
        == b""
    )
    monkeypatch.setattr(database, "_ROWS_AT_ONCE", 1)
    with pytest.raises(KgdriveError, match=r"the database refused .*(overflow|out of range)"):
        cells_of(url, "SELECT abs(-9223372036854775806 - rack) AS v FROM disks")


def test_sqlite_waits_for_a_writer():
    url = sqlite(DISKS)
    hold = (
        "import sqlite3, time; c = sqlite3.connect('a #1?.db'); c.execute('BEGIN EXCLUSIVE'); print(); time.sleep(0.3)"
    )
    with subprocess.Popen([sys.executable, "-uc", hold], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert len(cells_of(url, "SELECT id FROM disks")) == 3


def test_a_query_cannot_write(url):
    before = cells_of(url, "SELECT * FROM disks")
    for query in (
        "DELETE FROM disks RETURNING id",
        "WITH gone AS (DELETE FROM disks RETURNING id) SELECT * FROM gone",
        "SELECT id FROM disks) AS a; COMMIT; DELETE FROM disks; SELECT * FROM (SELECT 1",
        "SELECT id FROM disks) AS a; VACUUM INTO 'copy.db'; SELECT * FROM (SELECT 1",
    ):
        with suppress(KgdriveError):  # SQLite runs only the first of several statements, and PostgreSQL none.
            cells_of(url, query)
    assert cells_of(url, "SELECT * FROM disks") == before
    assert not Path("copy.db").exists()


def test_the_connection_itself_is_read_only(url):
    with pytest.raises(KgdriveError, match=r"read-?only"):
        list(SourceDatabase.at(url).batches("DELETE FROM disks RETURNING id", "here"))


@settings(max_examples=10)
@example([None, None, 2**63 - 1, 0.1 + 0.2, "NULL", "a\0'b", "", b"", -1, float("inf"), 1e22])
@given(st.lists(st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.binary() | st.text()))
def test_sqlite_values_of_any_mix_of_types_arrive_exactly(values):
    read = {"integer": int, "double": float, "hexBinary": bytes.fromhex, "string": lambda text: text}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_ROWS_AT_ONCE", 2)
        cells = cells_of(sqlite("CREATE TABLE t (v)", values), "SELECT v FROM t")
    found = [read[kind](text) for text, kind in cells]
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


def test_sqlite_text_that_is_not_utf8_is_refused():
    with pytest.raises(KgdriveError, match="UTF8"):
        cells_of(sqlite(DISKS), "SELECT CAST(x'ff' AS text) AS v")


def test_postgresql_values_have_their_natural_forms(postgres):
    url = postgres("CREATE TYPE state AS ENUM ('spare'); CREATE DOMAIN slot AS smallint;")
    expected = {
        "9007199254740993": ("9007199254740993", "integer"),
        "3::slot": ("3", "integer"),
        "70.22::real": ("7.022E1", "double"),
        "30::float": ("3.0E1", "double"),
        "'-Infinity'::float": ("-INF", "double"),
        "100.00": ("100", "decimal"),
        "0.2240": ("0.224", "decimal"),
        "false": ("false", "boolean"),
        "'\\x89ab'::bytea": ("89AB", "hexBinary"),
        "'ab'::char(3)": ("ab ", "string"),
        "date '1981-10-10'": ("1981-10-10", "date"),
        "timestamp '2009-10-10 12:12:22.5'": ("2009-10-10T12:12:22.5", "dateTime"),
        "timestamptz '2009-10-10 12:00+02'": ("2009-10-10T10:00:00+00:00", "dateTime"),
        "timetz '12:00+02'": ("12:00:00+02:00", "time"),
        "'spare'::state": ("spare", "string"),
        "'10.0.0.1'::inet": ("10.0.0.1", "string"),
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": ("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "string"),
        "'[1]'::json": ("[1]", "string"),
        "NULL::uuid": (None, "string"),
        "NULL::date": (None, "date"),
    }
    query = "SELECT " + ", ".join(f"{sql} AS v{number}" for number, sql in enumerate(expected))
    [row] = cells_of(url + "%20-cDateStyle%3DGerman", query)
    assert dict(zip(expected, zip(row[::2], row[1::2], strict=True), strict=True)) == expected


def test_a_double_is_written_in_r2rmls_form(url):
    output = run("s: ex:$(v)\npo: [[ex:p, $(v)]]", "{query: SELECT CAST(30 AS float) AS v}", options={"database": url})
    assert output == b'<http://e/3.0E1> <http://e/p> "3.0E1"^^<http://www.w3.org/2001/XMLSchema#double> .\n'


def test_no_error_shows_a_password(postgres):
    right, secret = postgres(""), "s3cret"
    wrong = [right.replace(PASSWORD, text) for text in (secret, f"{secret}%zz", f"1/{secret}", f"a?b#c {secret}")]
    wrong += [right.replace(f":{PASSWORD}", "") + f"&password={text}" for text in (secret, f"a&{secret}")]
    wrong += [wrong[0] + "&no=such", wrong[0].replace("127.0.0.1", "[127.0.0.1"), wrong[0].replace("postgresql", "my")]
    wrong += [f"dbname=a password={secret}", f"sqlite://:{secret}@/a.db"]
    for url in wrong:
        with pytest.raises(KgdriveError) as refusal:
            cells_of(url, "SELECT 1")
        assert secret not in "".join(traceback.format_exception(refusal.value))
    assert PASSWORD not in repr(SourceDatabase.at(right))
    assert SourceDatabase.at("postgresql+psycopg2://u:p@ss/1@h/d").uri == "postgresql://u:p%40ss%2F1@h/d"
