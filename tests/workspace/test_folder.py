import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import snapshot, stored_quads, write_csv

from kgdrive import KgdriveError, build_kg, info, load_graph, query
from kgdrive.workspace.folder import Workspace

ROOT = Path("kgdrive-data")
COUNT = "SELECT (COUNT(*) AS ?n) { ?r a kg:Reading }"


def add_day(number, **options):
    build_kg(write_csv(Path(f"{number}.csv"), f"2018-01-0{number},A,M,0,1"), **options)


def test_the_option_beats_the_variable_which_beats_the_default(monkeypatch):
    assert Workspace().root == ROOT
    monkeypatch.setenv("KGDRIVE_WORKSPACE", "there")
    assert (Workspace().root, Workspace("here").root) == (Path("there"), Path("here"))


def test_a_folder_with_other_things_is_left_alone():
    (ROOT / "scratch").mkdir(parents=True)
    (ROOT / "scratch/thesis.txt").write_text("precious")
    before = snapshot(ROOT)
    with pytest.raises(KgdriveError, match="holds other things"):
        add_day(1)
    assert snapshot(ROOT) == before


def test_a_newer_format_is_refused_untouched():
    add_day(1)
    manifest = ROOT / "kgdrive-manifest.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 3', '"format_version": 4'))
    before = snapshot(ROOT)
    for attempt in (info, lambda: add_day(2), lambda: query(COUNT)):
        with pytest.raises(KgdriveError, match="newer kgdrive"):
            attempt()
    assert snapshot(ROOT) == before


def test_a_damaged_table_is_named():
    add_day(1)
    (table,) = ROOT.glob("tables/triples-*")
    table.write_bytes(table.read_bytes().replace(b"PAR1", b"PAR2", 1))
    with pytest.raises(KgdriveError, match=f"{table.name} is damaged"):
        load_graph()


def test_the_index_is_left_to_the_first_query_and_rebuilt_when_lost():
    add_day(1, index=False)
    assert not (ROOT / "index").exists()
    assert query(COUNT, engine="oxigraph").rows == [(1,)]
    add_day(2, index=False)
    assert query(COUNT, engine="oxigraph").rows == [(2,)]
    shutil.rmtree(ROOT / "index")
    assert query(COUNT, engine="oxigraph").rows == [(2,)]
    next(ROOT.glob("index/*/oxigraph/CURRENT")).write_text("nonsense")
    assert query(COUNT, engine="oxigraph").rows == [(2,)]


def test_a_reader_keeps_its_state_while_a_day_is_added():
    add_day(1)
    open_answer = query("SELECT ?r { ?r a kg:Reading }")
    add_day(2)
    assert (len(open_answer.rows), query(COUNT).rows) == (1, [(2,)])


def test_writers_take_turns():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_day, range(1, 5)))
    assert info().readings == 4
    stored_quads(ROOT)


def test_a_waiting_writer_is_told_who_holds_the_lock(caplog):
    add_day(1, index=False)
    with ThreadPoolExecutor(1) as pool, Workspace().locked("tables"):
        waiting = pool.submit(add_day, 2, index=False)
        while not caplog.text and not waiting.done():
            time.sleep(0.05)
        assert f"(process {os.getpid()} on " in caplog.text
        assert info().readings == 1
    assert info().readings == 2


def test_a_commit_reaches_the_disk_after_the_tables_that_it_names(monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    add_day(1, index=False)
    last = [ROOT / "tables", ROOT / "kgdrive-manifest.json", ROOT]
    assert synced[-3:] == [path.stat().st_ino for path in last]
    assert {path.stat().st_ino for path in ROOT.glob("tables/*")} <= set(synced[:-3])
