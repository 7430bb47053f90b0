from datetime import date
from pathlib import Path

from helpers import edited_mapping, write_csv

from kgdrive import build_kg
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
    daily, facts = mapping.apply(day, StoredDays(workspace, mapping, workspace.manifest()).readings(day))
    in_day = {kind.predicate for kind, _ in daily.objects}
    in_facts = {kind.predicate for table in facts for kind, _ in table.objects}
    assert {KG + "smart5", KG + "status"} <= in_day - in_facts
    assert {KG + "serialNumber", KG + "model"} <= in_facts - in_day
    assert {since for table in facts for since in table.since.to_pylist()} == {day}
