import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from helpers import write_csv
from postgres_server import PASSWORD

from kgdrive import KgdriveError, build_kg, query

RACKS = """CREATE TABLE racks (serial text, rack text, date date);
           INSERT INTO racks VALUES ('A', 'r1', '2018-01-02'), ('B', NULL, '2018-01-03');"""


def add_racks(source, serial="serial", rack="rack", **options):
    """Adds a context, and returns its first day with the racks that the graph then has."""
    Path("racks.yml").write_text(
        "prefixes: {ex: 'http://e/', id: 'https://w3id.org/kgdrive/'}\n"
        f"mappings: {{m: {{sources: [{source}], s: 'id:drive/$({serial})', po: [[ex:rack, '$({rack})']]}}}}\n"
    )
    drives = write_csv(Path("drives.csv"), "2018-01-04,A,M,0,1", "2018-01-04,B,M,0,1")
    [report] = build_kg(drives, context="racks.yml", index=False, **options).contexts
    return str(report.first_day), query("SELECT ?s ?r { ?d kg:serialNumber ?s ; <http://e/rack> ?r }").rows


def test_an_inventory_in_sqlite_is_dated_and_updated():
    pytest.importorskip("adbc_driver_sqlite", reason="the extra `database` is not installed")
    with closing(sqlite3.connect("a.db")) as connection:
        connection.executescript(RACKS)
        assert add_racks("{table: racks}", database="a.db") == ("2018-01-02", [("A", "r1")])
        connection.executescript("UPDATE racks SET rack = 'r2' WHERE serial = 'A'")
        assert add_racks("{table: racks}", database=Path("a.db")) == ("2018-01-02", [("A", "r2")])


def test_the_workspace_keeps_no_password(postgres):
    url = postgres(RACKS)
    for secret in (f"credentials: {{password: {PASSWORD}}}", f"access: '{url}'"):
        with pytest.raises(KgdriveError, match="line 2: this source has a password") as refusal:
            add_racks(f"{{table: racks, {secret}}}", database=url)
        assert PASSWORD not in str(refusal.value)
    assert add_racks("{table: racks}", database=url) == ("2018-01-02", [("A", "r1")])
    stored = [path.read_bytes() for path in Path("kgdrive-data").rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in stored)


@pytest.mark.parametrize(
    ("name", "text", "iterator", "start"),
    [
        ("a.xml", "<all><d serial='A' rack='r1' date='2018-01-02'/></all>", "/all/d", "@"),
        ("a.xml", "<all><d><serial>A</serial><rack>r1</rack><day>2018-01-02</day></d></all>", "//d", "./"),
        ("a.json", '[{"serial": "A", "rack": "r1", "date": "2018-01-02"}]', "$[*]", "$."),
    ],
)
def test_records_are_dated_by_a_field_that_the_mapping_does_not_use(name, text, iterator, start):
    Path(name).write_text(text)
    assert add_racks(f"[{name}, '{iterator}']", f"{start}serial", f"{start}rack") == ("2018-01-02", [("A", "r1")])


def test_a_password_that_no_rule_uses_is_refused_too():
    Path("m.ttl").write_text("""@prefix rml: <http://w3id.org/rml/> .
        <#db> <http://www.wiwiss.fu-berlin.de/suhl/bizer/D2RQ/0.1#password> "secret" .
        <#m> rml:logicalSource [ rml:source "a.csv" ] ; rml:subjectMap [ rml:template "http://e/{serial_number}" ] .""")
    drives = write_csv(Path("a.csv"), "2018-01-04,A,M,0,1")
    for option in ("context", "mapping"):
        with pytest.raises(KgdriveError, match="line 2: this source has a password"):
            build_kg(drives, **{option: "m.ttl"})
