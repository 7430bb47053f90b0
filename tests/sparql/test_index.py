import os
import shutil
from pathlib import Path

import pytest
from helpers import build_from, simulated_frame, stored_quads, write_csv

from kgdrive import build_kg, query
from kgdrive.sparql import checksums, generations, index, loading
from kgdrive.workspace.folder import Workspace

ROOT = Path("kgdrive-data")
SERIALS = "SELECT ?serial { ?drive kg:serialNumber ?serial }"


def overwrite_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(50))


def largest_tables():
    return sorted(ROOT.glob("index/*/oxigraph/*.sst"), key=lambda path: path.stat().st_size)[-4:]


@pytest.fixture
def serials():
    build_kg(write_csv(Path("a.csv"), *(f"2018-01-01,S{number},M,0,1" for number in range(600))))
    return query(SERIALS, engine="oxigraph").rows


@pytest.mark.parametrize(
    "damage",
    [
        lambda: overwrite_middle(largest_tables()[-1]),
        lambda: largest_tables()[0].unlink(),
        lambda: os.truncate(next(ROOT.glob("index/*/oxigraph/MANIFEST*")), 900),
        lambda: next(ROOT.glob("index/*/parts.json")).write_text("[1]"),
    ],
    ids=["block", "file", "log", "parts"],
)
def test_damage_is_found_before_a_query_even_in_a_large_index(serials, damage, monkeypatch, caplog):
    monkeypatch.setattr(checksums, "_ALWAYS_READ_BYTES", 0)
    damage()
    assert query(SERIALS, engine="oxigraph").rows == serials
    assert "is damaged, and is being rebuilt" in caplog.text


def test_damage_that_shows_only_in_the_middle_of_an_answer(serials, caplog):
    everything = query("SELECT * { ?s ?p ?o }", engine="oxigraph").rows
    answer = query("SELECT * { ?s ?p ?o }", engine="oxigraph")
    for path in largest_tables():
        overwrite_middle(path)
    assert answer.rows == everything
    assert "is damaged, and is being rebuilt" in caplog.text


def test_an_interrupted_load_goes_on_from_its_last_step(monkeypatch):
    build_kg(write_csv(Path("a.csv"), *(f"2018-0{month}-01,A,M,0,1" for month in (1, 2, 3))), index=False)
    real, loads = generations.load_lines, []

    def load(*arguments):
        loads.append(real(*arguments))
        if len(loads) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(index, "_SECONDS_PER_STEP", 0)
    monkeypatch.setattr(generations, "load_lines", load)
    with pytest.raises(KeyboardInterrupt):
        query(SERIALS, engine="oxigraph")
    stored_quads(ROOT)
    assert len(loads) == 4 + 1  # the facts and three days, one of them twice


def test_loads_that_run_at_once_lose_nothing(monkeypatch):
    monkeypatch.setattr(loading, "_BYTES_PER_LOAD", 1)
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 4)
    assert len(stored_quads(build_from(simulated_frame(drives=40, days=8), Path("w")))) > 3000


def damage_silently(monkeypatch):
    """Damages the index as a failing disk would, so that no file looks changed, and has it treated as a large one."""
    monkeypatch.setattr(checksums, "_ALWAYS_READ_BYTES", 0)
    for path in largest_tables():
        overwrite_middle(path)
    verified_at = max(path.stat().st_ctime for path in largest_tables()) + 1e-6
    os.utime(next(ROOT.glob("index/*/checksums.json")), (verified_at, verified_at))
    assert checksums.is_intact(largest_tables()[0].parent)


def test_silent_damage_under_a_count_is_healed(serials, monkeypatch, caplog):
    count = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
    expected = query(count).rows
    damage_silently(monkeypatch)
    assert query(count, engine="oxigraph").rows == expected
    assert "is damaged, and is being rebuilt" in caplog.text


def test_silent_damage_that_stops_an_update_is_healed(serials, monkeypatch, caplog):
    def corrupt_once(*arguments):
        monkeypatch.setattr(generations, "load_lines", loading.load_lines)
        raise RuntimeError("Corruption: block checksum mismatch")  # Oxigraph finds it only if it merges those files.

    damage_silently(monkeypatch)
    monkeypatch.setattr(generations, "load_lines", corrupt_once)
    build_kg(write_csv(Path("b.csv"), "2018-01-02,S1,M,0,1"))
    assert "is damaged, and is being rebuilt" in caplog.text
    stored_quads(ROOT)


def test_a_build_loads_the_index_only_while_that_is_quick(monkeypatch, caplog):
    def is_loaded_after(days, wanted=None):
        rows = (f"2018-01-{day:02},S{number},M,0,1" for day in days for number in range(10))
        build_kg(write_csv(Path("a.csv"), *rows), index=False)
        index.update_index(Workspace(), wanted)
        return generations.is_current(Workspace(), Workspace().manifest())

    caplog.set_level("INFO")
    monkeypatch.setattr(index, "_QUICK_LOAD", 150)
    monkeypatch.setattr(index, "SMALL_GRAPH", 150)
    monkeypatch.setattr("kgdrive.workspace.day_files._MOST_READINGS", 0)
    assert is_loaded_after([1])
    assert not is_loaded_after(range(2, 10))
    assert "will be loaded when a query needs it" in caplog.text
    assert is_loaded_after([9], wanted=True) and is_loaded_after(range(10, 15))
    assert not is_loaded_after([15], wanted=False)
    shutil.rmtree(ROOT / "index")
    monkeypatch.setattr(index, "SMALL_GRAPH", 10**6)  # This limit holds only for an index that is there.
    assert not is_loaded_after([16]) and not (ROOT / "index").exists()


def test_a_refresh_catches_up_but_never_starts_loading():
    build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,1"), index=False)
    index.refresh_index(Workspace())
    assert not (ROOT / "index").exists()
    index.open_index(Workspace())
    build_kg(write_csv(Path("b.csv"), "2018-01-02,A,M,0,1"), index=False)
    index.refresh_index(Workspace())
    assert generations.is_current(Workspace(), Workspace().manifest())


def test_the_index_follows_a_change_of_the_ontology(serials, monkeypatch):
    def size():
        return query("SELECT (COUNT(*) AS ?n) { GRAPH kg:Ontology { ?s ?p ?o } }", engine="oxigraph").rows[0][0]

    whole = generations.ontology_table()
    assert size() == whole.triple_count
    smaller = whole.take([0])
    monkeypatch.setattr(generations, "ontology_table", lambda: smaller)
    monkeypatch.setattr(generations, "ontology_version", lambda: "other")
    assert size() == smaller.triple_count


def test_a_small_workspace_that_cannot_be_written_is_queried_in_memory(monkeypatch):
    build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,5"), index=False, workspace="locked")
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    answer = query("SELECT ?n { ?r kg:smart5 ?n }", engine="oxigraph", workspace="locked")
    assert (answer.rows, Path("locked/index").exists()) == ([(5,)], False)
