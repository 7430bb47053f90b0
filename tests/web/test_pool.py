import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import psutil
import pytest
from helpers import write_csv

import kgdrive
from kgdrive.web.pool import QueryLimits
from kgdrive.workspace.folder import Workspace

FAILED = "SELECT ?serial { ?r kg:status kg:Failed ; kg:drive/kg:serialNumber ?serial }"
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"
both_engines = pytest.mark.parametrize("engine", ["oxigraph", "columns"])


def ask(client, query, accept="*/*", **fields):
    return client.get("/sparql", params={"query": query, **fields}, headers={"Accept": accept})


def workers():
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return {child for child in children if "kgdrive.web.worker" in child.cmdline()}


@both_engines
def test_a_runaway_query_is_stopped_while_others_are_answered(small, start, engine):
    others = workers()
    client = start(small, QueryLimits(seconds=3))
    ask(client, FAILED, engine=engine)
    (first,) = workers() - others
    idle = first.cpu_times().user
    with ThreadPoolExecutor() as pool:
        runaway = pool.submit(ask, client, RUNAWAY, engine=engine)
        while first.cpu_times().user < idle + 0.1:
            assert not wait([runaway], 0.02).done
        assert client.get("/api/fleet").json()["drives"] == 39 and not runaway.done()
        assert "D01" in ask(client, FAILED, engine="oxigraph").text
    assert (runaway.result().status_code, "stopped after 3 s" in runaway.result().text) == (500, True)
    assert not first.is_running()


@both_engines
def test_a_greedy_query_is_stopped_and_the_next_is_answered(small, start, engine):
    client = start(small, QueryLimits(megabytes=300))
    doubling = " ".join(f"BIND (CONCAT(?x{n}, ?x{n}) AS ?x{n + 1})" for n in range(16))
    greedy = f'SELECT (CONCAT(?x16, STR(?a), STR(?c)) AS ?y) {{ ?a ?b ?c BIND ("xxxx" AS ?x0) {doubling} }} ORDER BY ?y'
    assert "stopped at 300 MB" in ask(client, greedy, engine=engine).text
    assert "D01" in ask(client, FAILED).text


def test_a_query_that_crashes_its_process_leaves_the_server_up(client):
    deep = "ASK { FILTER " + "(" * 100_000 + "1" + ")" * 100_000 + " }"
    response = client.post("/sparql", content=deep, headers={"Content-Type": "application/sparql-query"})
    assert (response.status_code, "nested too deeply" in response.text) == (500, True)
    assert "D01" in ask(client, FAILED).text


@both_engines
def test_a_query_is_stopped_when_its_client_gives_up(small, start, engine):
    others = workers()
    client = start(small, QueryLimits(seconds=600))
    ask(client, FAILED, engine=engine)
    (worker,) = workers() - others
    scratch = Path(worker.environ()["TMPDIR"])
    assert scratch.is_dir()
    with pytest.raises(httpx.ReadTimeout):
        client.get("/sparql", params={"query": RUNAWAY, "engine": engine}, timeout=2)
    deadline = time.monotonic() + 30
    while worker.is_running() or scratch.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert "D01" in ask(client, FAILED).text


def test_a_query_for_the_column_engine_neither_loads_nor_waits_for_the_index(start, tmp_path):
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", "2018-01-01,D01,M,1,0"), workspace=tmp_path / "w", index=False)
    client, workspace = start(tmp_path / "w"), Workspace(tmp_path / "w")
    with ThreadPoolExecutor() as pool:
        with workspace.locked("index"):
            waiting = pool.submit(ask, client, "CONSTRUCT { ?r kg:drive ?d } { ?r kg:drive+ ?d }")
            assert "D01" in ask(client, FAILED).text
            assert not waiting.done() and not workspace.index.exists()
        assert "D01" in waiting.result().text


def test_an_index_that_is_damaged_after_it_was_verified_is_rebuilt_and_the_query_answered(start, tmp_path):
    rows = (f"2018-01-01,S{number},M,0,1" for number in range(600))
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", *rows), workspace=tmp_path / "w")
    client, count = start(tmp_path / "w", QueryLimits(megabytes=400)), "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
    (store,) = tmp_path.glob("w/index/*/oxigraph")
    with (store / "LOG.sparse").open("wb") as file:
        file.truncate(300 << 20)  # The store now seems too large to verify before each query.
    expected = ask(client, count, engine="oxigraph").json()
    for path in sorted(store.glob("*.sst"), key=lambda path: path.stat().st_size)[-4:]:
        with path.open("r+b") as file:
            file.seek(path.stat().st_size // 2)
            file.write(bytes(50))
    os.utime(store.with_name("checksums.json"), (verified_at := path.stat().st_ctime + 1e-6, verified_at))
    assert ask(client, count, engine="oxigraph").json() == expected
    assert not store.exists()
