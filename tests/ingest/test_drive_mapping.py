from datetime import date
from pathlib import Path

import pytest
from helpers import edited_mapping, write_csv

from kgdrive import KgdriveError, build_kg, query
from kgdrive.ingest.drive_mapping import load_mapping
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.vocabulary import KG


def test_a_column_is_marked_as_a_number_only_if_every_use_is_numeric():
    lines = ["- [kg:damp, $(damp), xsd:double]", "- [kg:rack, $(rack), xsd:integer]", "- [kg:rackName, $(rack)]"]
    schema = load_mapping(edited_mapping(Path("m.yml"), lines)).schema
    assert [field.name for field in schema if field.name in ("damp", "rack") and field.metadata] == ["damp"]


def test_a_days_triples_are_kept_apart_from_its_undated_facts():
    day, workspace, mapping = date(2018, 1, 1), Workspace(), load_mapping("default")
    build_kg(write_csv(Path("a.csv"), f"{day},A,M,0,5"), index=False)
    daily, facts = mapping.apply(StoredDays(workspace, mapping, workspace.manifest()).readings([day]))
    in_day = {kind.predicate for kind, _ in daily.objects}
    in_facts = {kind.predicate for table in facts for kind, _ in table.objects}
    assert {KG + "smart5", KG + "status"} <= in_day - in_facts
    assert {KG + "serialNumber", KG + "model"} <= in_facts - in_day
    assert {since for table in facts for since in table.since.to_pylist()} == {day}


RML_HEAD = """@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://semweb.mmlab.be/ns/rml#> .
@prefix kg: <https://w3id.org/kgdrive#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@base <https://w3id.org/kgdrive/> .
"""


def test_turtle_maps_the_readings_of_every_later_day_and_a_context():
    Path("m.ttl").write_text(f"""{RML_HEAD}
        [] rml:logicalSource [ rml:source "readings.csv" ] ;
          rr:subjectMap [ rr:template "reading/{{serial_number}}/{{date}}" ; rr:class kg:Reading ] ;
          rr:predicateObjectMap [ rr:predicate kg:drive ; rr:objectMap [ rr:template "drive/{{serial_number}}" ] ],
            [ rr:predicate kg:smart5 ; rr:objectMap [ rml:reference "smart_5_raw" ; rr:datatype xsd:integer ] ] .""")
    Path("racks.csv").write_text("serial,rack\nA,r1\n")
    Path("racks.ttl").write_text(f"""{RML_HEAD}
        [] rml:logicalSource [ rml:source "racks.csv" ] ; rr:subjectMap [ rr:template "drive/{{serial}}" ] ;
          rr:predicateObjectMap [ rr:predicate kg:rack ; rr:objectMap [ rml:reference "rack" ] ] .""")
    build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,5"), mapping="m.ttl", context="racks.ttl", index=False)
    build_kg(write_csv(Path("b.csv"), "2018-01-02,A,M,0,7"), mapping="m.ttl", context="racks.ttl", index=False)
    found = query("SELECT ?n ?rack { ?r a kg:Reading; kg:smart5 ?n; kg:drive/kg:rack ?rack } ORDER BY ?n")
    assert found.rows == [(5, "r1"), (7, "r1")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("- [kg:p, {value: a, targets: [[t.nq]]}]", "writes only to the workspace"),
        ("- [kg:p, {type: blank}]", "cannot keep random values or nameless nodes"),
        ("- [kg:p, {function: kg:own(a = $(model))}]", "the function 'https://w3id.org/kgdrive#own' is not supported"),
    ],
)
def test_what_a_workspace_cannot_keep_is_refused(line, message):
    with pytest.raises(KgdriveError, match=rf"m.yml, line \d+: .*{message}"):
        build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,5"), mapping=edited_mapping(Path("m.yml"), [line]))
    assert not Path("kgdrive-data").exists()
