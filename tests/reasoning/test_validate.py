import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SHARED, build_from, edited_mapping, needs_shared, simulated_frame, write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive import KgdriveError, validate
from kgdrive.cli.commands import app
from kgdrive.reasoning.shapes import Shapes

HEADER = "date,serial_number,model,failure,smart_5_raw,smart_9_raw,smart_194_raw,offset"
PREFIXES = "@prefix kg: <https://w3id.org/kgdrive#> . @prefix sh: <http://www.w3.org/ns/shacl#> .\n"


def found(**options):
    return {
        (p.serial_number, p.date and p.date.day, p.severity, p.property, p.value) for p in validate(**options).problems
    }


def shapes(text):
    Path("mine.ttl").write_text(PREFIXES + text)
    return ["mine.ttl"]


@pytest.fixture
def faulty():
    rows = [
        "2018-01-01,Negative,ST1,0,0,5,30,-3",
        "2018-01-01,Twin,ST1,0,0,5,30,",
        "2018-01-02,Cold,ST1,0,0,5,0,",
        "2018-01-02,Blank,ST1,0,,,,",
        "2018-01-03,Old,ST1,0,0,200000,30,",
        "2018-01-03,Fine,ST1,1,8,5,30,",
    ]
    mapping = edited_mapping(Path("mine.yml"), ["- [kg:smart2, $(offset), xsd:integer]"])
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER), mapping=mapping, index=False)


def test_faults_are_listed_by_drive_and_day(faulty):
    assert found() == {
        ("Negative", 1, "violation", "kg:smart2", "-3"),
        ("Cold", 2, "warning", "kg:smart194", "0"),
        ("Blank", 2, "warning", "kg:rawValue kg:normalizedValue kg:smartPassed kg:unread", None),
        ("Old", 3, "warning", "kg:smart9", "200000"),
    }


def test_the_command_says_what_it_covered_and_fails_only_on_a_violation(faulty, monkeypatch):
    monkeypatch.setattr("kgdrive.reasoning.validate._READINGS", 3)
    newest = CliRunner().invoke(app, ["validate"])
    assert newest.exit_code == 0
    assert newest.stdout.splitlines()[1].split()[:5] == ["Old", "2018-01-03", "warning", "kg:smart9", "200000"]
    assert "1 warning in the 2 readings of 2018-01-03" in newest.stdout and "Not checked: 4 readings" in newest.stdout
    first = CliRunner().invoke(app, ["validate", "--until", "2018-01-01", "--json"])
    report = json.loads(first.stdout)
    assert (first.exit_code, report["conforms"], report["days"], len(report["problems"])) == (1, False, 1, 1)


@pytest.mark.parametrize(
    "constraint",
    [
        "sh:path kg:smart5 ; sh:minCount 1",
        "sh:path kg:rawValue ; sh:maxCount 3",
        "sh:path kg:smart9 ; sh:datatype kg:Other",
        "sh:path kg:drive ; sh:class kg:DriveModel",
        "sh:path kg:status ; sh:in ( kg:Good )",
        "sh:path kg:smart5 ; sh:in ( 8 )",
        "sh:path kg:smart194 ; sh:minExclusive 0 ; sh:maxInclusive 30",
        "sh:path [ sh:alternativePath ( kg:smart5 kg:smart2 ) ] ; sh:minInclusive 0 ; sh:maxExclusive 8",
        "sh:path kg:date ; sh:minInclusive 0",
        "sh:path ( kg:drive kg:serialNumber ) ; sh:in ( 'Fine' )",
    ],
)
def test_screening_hides_no_problem(faulty, constraint, monkeypatch):
    options = {
        "since": "2018-01-01",
        "shapes": shapes(f"[] sh:targetClass kg:Reading ; sh:property [ {constraint} ] ."),
    }
    screened = validate(**options)
    monkeypatch.setattr("kgdrive.reasoning.shapes.suspects", lambda *_: None)
    assert screened.problems and screened == validate(**options)


def test_pyshacl_sees_no_sound_reading_under_the_shipped_shapes(faulty, monkeypatch):
    run, seen = Shapes._run_pyshacl, []
    monkeypatch.setattr(Shapes, "_run_pyshacl", lambda self, data: seen.append(data.to_ntriples()) or run(self, data))
    validate(since="2018-01-03")
    assert b"reading/Old" in seen[0] and b"reading/Fine" not in seen[0]


def test_context_is_checked_on_its_day(faulty):
    Path("climate.csv").write_text("date,room,humidity,temperature\n2018-01-02,attic,140,20\n2018-01-03,attic,40,20\n")
    kgdrive.build_kg(context=shutil.copy(ROOT / "mappings/context/climate.yml", "."), index=False)
    assert (None, 2, "violation", "kg:humidity", "140.0") in found(until="2018-01-02")
    assert validate(since="2018-01-03").conforms


def test_own_shapes_see_drives_conclusions_and_queries(faulty):
    kgdrive.infer("five-counters")
    text = """[] sh:targetClass kg:Reading ; sh:property [ sh:path kg:sign ; sh:maxCount 0 ] .
        [] sh:targetClass kg:Drive ; sh:property [ sh:path kg:serialNumber ; sh:minLength 4 ] ."""
    assert found(since="2018-01-01", shapes=shapes(text)) == {
        ("Fine", 3, "violation", "kg:sign", "https://w3id.org/kgdrive#ErrorsCounted"),
        ("Old", None, "violation", "kg:serialNumber", "Old"),
    }
    text = '[] sh:targetClass kg:Reading ; sh:sparql [ sh:select "SELECT $this { $this ?any 200000 }" ] .'
    assert {problem[:3] for problem in found(shapes=shapes(text))} == {("Old", 3, "violation")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kg:a kg:b", "mine.ttl is not valid Turtle.*line 2"),
        ("kg:a a sh:NodeShape .", "would check nothing"),
        ("[] sh:targetClass kg:Reading ; sh:property [ sh:path kg:date ; sh:minCount 'x' ] .", "cannot run"),
        ('[] sh:targetClass kg:Reading ; sh:sparql [ sh:select "SELECT $this { oops" ] .', "mine.ttl"),
        ('[] sh:targetClass kg:Drive ; sh:property [ sh:path kg:serialNumber ; sh:pattern "(" ] .', "mine.ttl"),
        (
            '[] sh:targetClass kg:Reading ; sh:sparql [ sh:select "SELECT $this { SERVICE ?e { $this ?p ?o } }" ] .',
            "SERVICE",
        ),
    ],
)
def test_bad_shapes_are_named(faulty, text, message):
    with pytest.raises(KgdriveError, match=message):
        validate(shapes=shapes(text))


def test_a_clean_fleet_has_no_problem():
    report = validate(since="2000-01-01", workspace=build_from(simulated_frame(drives=30, days=2), Path("w")))
    assert (report.problems, report.readings) == ([], report.readings_in_workspace)


@needs_shared
def test_real_smartctl_output_violates_no_shape():
    kgdrive.build_kg(SHARED / "data/smartctl", index=False)
    assert validate(since="1970-01-01").conforms
