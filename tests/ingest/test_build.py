import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from helpers import BACKBLAZE, HEADER, SHARED, edited_mapping, needs_shared, snapshot, stored_quads, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdrive import KgdriveError, build_kg, info, query

WORKSPACE = Path("kgdrive-data")
ROWS = [f"2018-01-0{d},{s},M{s},{int((d, s) == (3, 'A'))},{d}" for d in (1, 2, 3) for s in "ABC"]


def add(name, *rows, header=HEADER, **options):
    return build_kg(write_csv(Path(name), *rows, header=header), **options)


def test_a_reading_becomes_the_documented_triples():
    add("a.csv", "2018-01-07,Z305B2QN,ST4000DM000,0,8,", header=HEADER + ",smart_197_raw")
    assert query("""ASK {
        ?r a kg:Reading ; kg:drive ?d ; kg:date "2018-01-07"^^xsd:date ; kg:status kg:Good ; kg:smart5 8 .
        ?d a kg:Drive ; kg:serialNumber "Z305B2QN" ;
            kg:model [ a kg:DriveModel ; rdfs:label "ST4000DM000" ] }""").boolean
    assert len(stored_quads(WORKSPACE)) == 14  # with its kind, lot, maker and family


@settings(max_examples=12)
@given(st.permutations(ROWS), st.lists(st.sampled_from(ROWS), max_size=4), st.integers(2, 9))
def test_any_split_order_or_repetition_gives_one_graph(rows, repeats, size):
    with TemporaryDirectory() as folder:
        pieces, whole, rows = Path(folder, "pieces"), Path(folder, "whole"), rows + repeats
        add("all.csv", *ROWS, workspace=whole)
        for start in range(0, len(rows), size):
            add("piece.csv", *rows[start : start + size], workspace=pieces)
        assert stored_quads(pieces) == stored_quads(whole)
        manifests = [json.loads((root / "kgdrive-manifest.json").read_text()) for root in (pieces, whole)]
        files = {"sources": [], "source_days": {}, "contents": [], "file_versions": {}, "known_rows": {}}
        for day in (day for manifest in manifests for day in manifest["days"].values()):
            del day["version"]
        assert manifests[0] | files == manifests[1] | files


def test_adding_a_file_again_changes_nothing_even_after_a_correction():
    add("a.csv", *ROWS)
    add("fix.csv", "2018-01-01,A,MA,0,77")
    before = stored_quads(WORKSPACE)
    report = build_kg("a.csv", "a.csv")
    assert (report.files_read, report.files_known, report.readings_added) == (0, 2, 0)
    assert stored_quads(WORKSPACE) == before


@pytest.mark.parametrize("old_tables_gone", [False, True])
def test_a_corrected_row_replaces_the_old_values_but_keeps_the_failure(old_tables_gone):
    add("a.csv", *ROWS, "2018-01-03,D,Misspelt,0,1", "2018-01-03,E,MB,0,1")
    corrected = ["2018-01-03,A,MA,0,99", "2018-01-03,D,MA,0,", "2018-01-03,E,MA,0,1"]
    report = add("b.csv", *corrected, index=False)
    assert (report.conflicts, report.readings_added) == (3, 0)
    if old_tables_gone:
        for path in WORKSPACE.glob("tables/*"):
            os.utime(path, (0, 0))
    add("later.csv", later := "2018-01-04,B,MB,0,1", index=False)
    assert len(list(WORKSPACE.glob("tables/triples-*"))) == (2 if old_tables_gone else 3)
    merged = ["2018-01-03,A,MA,1,99", "2018-01-03,D,MA,0,1", "2018-01-03,E,MA,0,1"]
    add("right.csv", *ROWS[:6], *ROWS[7:], *merged, later, workspace="right")
    assert stored_quads(WORKSPACE) == stored_quads("right")


def test_files_may_differ_in_columns_and_the_workspace_may_lie_among_them():
    write_csv(Path("1.csv"), "2018-01-01,A,M,0,5")
    write_csv(Path("2.csv"), "7,0,A,2018-01-02", header="smart_197_raw,failure,serial_number,date")
    write_csv(Path("3.csv"))
    build_kg(".")
    assert build_kg(".").files_known == 3
    assert query("SELECT ?a ?b { ?r kg:smart5 ?a . ?s kg:smart197 ?b }").rows == [(5, 7)]


@settings(max_examples=10)
@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: text == text.strip()))
def test_any_serial_survives(serial):
    serials = sorted({serial, "007", "1E5", "NA", "a b/c>\"d'", "..", "_:x"})
    with TemporaryDirectory() as folder:
        pd.DataFrame({"date": "2018-01-01", "serial_number": serials, "failure": 0, "smart_5_raw": 1}).to_parquet(
            "a.parquet"
        )
        build_kg("a.parquet", workspace=folder)
        assert sorted(query("SELECT ?s { ?r kg:drive/kg:serialNumber ?s }", workspace=folder).rows) == [
            (s,) for s in serials
        ]
        assert len(query("drive-history", {"serial": serial}, workspace=folder).rows) == 1


def test_a_bad_file_leaves_the_workspace_as_it_was():
    good, bad = write_csv(Path("good.csv"), "2018-01-09,A,MA,0,1"), write_csv(Path("bad.csv"), "2018-01-10,A,MA,0,x")
    with pytest.raises(KgdriveError):
        build_kg(good, bad)
    assert not WORKSPACE.exists()
    add("a.csv", *ROWS)
    add("fix.csv", "2018-01-01,A,MA,0,77")
    before = snapshot(WORKSPACE)
    with pytest.raises(KgdriveError, match=r"bad.csv, line 2"):
        build_kg(good, bad)
    assert snapshot(WORKSPACE) == before


def test_a_value_that_only_the_mapping_refuses_has_its_file_and_line():
    mapping = edited_mapping(Path("m.yml"), ["- [kg:rack, $(Rack), xsd:integer]"])
    add("a.csv", "2018-01-01,A,M,0,1,4", header=HEADER + ",rack", mapping=mapping)
    before = snapshot(WORKSPACE)
    with pytest.raises(KgdriveError, match=r"b.csv, line 3, column 'Rack': '1.7'"):
        add("b.csv", "2018-01-02,A,M,0,1,4", "2018-01-03,A,M,0,1,1.7", header=HEADER + ",rack")
    assert snapshot(WORKSPACE) == before


def test_a_number_column_of_ones_own_is_read_as_people_save_it():
    mapping = edited_mapping(Path("m.yml"), ["- [kg:damp, $(damp), xsd:double]", "- [kg:land, $(land)]"])
    header = HEADER.replace(",", ";") + ";damp;land"
    add("a.csv", "2018-01-01;A;M;0;1;41,5;NA", "2018-01-01;B;M;0;1;NA;NO", header=header, mapping=mapping)
    found = query("SELECT ?land ?damp { ?r kg:land ?land OPTIONAL { ?r kg:damp ?damp } } ORDER BY ?land")
    assert found.rows == [("NA", 41.5), ("NO", None)]


def test_real_and_simulated_drives_never_mix():
    add("a.csv", "2018-01-01,SIM00001,SIMULATED 4TB,0,1")
    with pytest.raises(KgdriveError, match="real and simulated drives cannot share"):
        add("b.csv", *ROWS)


def test_a_misspelt_column_in_a_mapping_is_an_error():
    with pytest.raises(KgdriveError, match=r"m.yml, line \d+: no file has a column 'smart_5_rwa'"):
        add("a.csv", *ROWS, mapping=edited_mapping(Path("m.yml"), ["- [kg:x, $(smart_5_rwa)]"]))


def test_a_workspace_keeps_its_mapping():
    header = HEADER + ",smart_9_raw"
    add("a.csv", "2018-01-01,A,M,0,1,9", header=header, mapping="paper")
    add("b.csv", "2018-01-02,A,M,0,1,9", header=header)
    assert not query("ASK { ?r kg:smart9 ?v }").boolean
    with pytest.raises(KgdriveError, match="differs from the one"):
        build_kg("b.csv", mapping="default")


def test_a_file_without_the_mappings_columns_names_the_mapping_that_reads_it():
    with pytest.raises(KgdriveError, match=r"a.csv has none.*--mapping full"):
        add("a.csv", *ROWS, header=HEADER.replace("raw", "normalized"))


def test_blank_nodes_and_graphs_hold_across_days():
    lines = ["- [kg:bay, $(model)~blank]", "- {p: kg:note, o: $(model), graphs: id:notes}"]
    add("a.csv", ROWS[0], mapping=edited_mapping(Path("m.yml"), lines))
    add("b.csv", ROWS[3])
    stored_quads(WORKSPACE)
    assert query("SELECT (COUNT(DISTINCT ?b) AS ?n) { ?r kg:bay ?b GRAPH ?g { ?r kg:note ?x } }").rows == [(1,)]


@needs_shared
def test_the_first_week_of_2018():
    tool, history = SHARED / "tools/daily_csv.py", BACKBLAZE / "st4000dm000_2018h1.parquet"
    subprocess.run([sys.executable, tool, history, "daily", "--until", "2018-01-07"], check=True)
    build_kg("daily")
    patterns = {
        "?r a kg:Reading": 224_126,
        "?d a kg:Drive": 32_072,
        "?r kg:status kg:Failed": 23,
        '?r kg:date "2018-01-07"^^xsd:date ; kg:smart197 ?v FILTER (?v > 0)': 251,
        "?s ?p ?o": info().triples,
    }
    assert {where: query(f"SELECT (COUNT(*) AS ?n) {{ {where} }}").rows[0][0] for where in patterns} == patterns


@needs_shared
@pytest.mark.parametrize("path", sorted(BACKBLAZE.glob("**/*.csv")), ids=lambda path: path.name)
def test_real_files_of_every_year(path):
    frame = pd.read_csv(path, sep=";" if "semicolons" in path.name else ",", dtype={"serial_number": str})
    build_kg(path, mapping="full", date_order="dmy", index=False)
    found, readings = info(), frame.groupby(["date", "serial_number"])["failure"].max()
    assert (found.readings, found.failures) == (len(readings), readings.sum())
    assert found.drives == frame["serial_number"].nunique()
