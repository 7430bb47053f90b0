import time
from concurrent.futures import ThreadPoolExecutor, wait

import httpx
import psutil
import pytest

from kgdrive.web.pool import QueryLimits

FAILED = "SELECT ?serial { ?r kg:status kg:Failed ; kg:drive/kg:serialNumber ?serial }"
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"


def ask(client, query, accept="*/*", **fields):
    return client.get("/sparql", params={"query": query, **fields}, headers={"Accept": accept})


def workers():
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return {child for child in children if "kgdrive.web.worker" in child.cmdline()}


def test_a_runaway_query_is_stopped_while_others_are_answered(small, start):
    others = workers()
    client = start(small, QueryLimits(seconds=3))
    ask(client, "ASK {}")
    (first,) = workers() - others
    idle = first.cpu_times().user
    with ThreadPoolExecutor() as pool:
        runaway = pool.submit(ask, client, RUNAWAY)
        while first.cpu_times().user < idle + 0.1:
            assert not wait([runaway], 0.02).done
        assert client.get("/api/fleet").json()["drives"] == 39 and not runaway.done()
        assert "D01" in ask(client, FAILED).text
    assert (runaway.result().status_code, "stopped after 3 s" in runaway.result().text) == (500, True)
    assert not first.is_running()


def test_a_greedy_query_is_stopped_and_the_next_is_answered(small, start):
    client = start(small, QueryLimits(megabytes=300))
    doubling = " ".join(f"BIND (CONCAT(?x{n}, ?x{n}) AS ?x{n + 1})" for n in range(16))
    greedy = f'SELECT (CONCAT(?x16, STR(?a), STR(?c)) AS ?y) {{ ?a ?b ?c BIND ("xxxx" AS ?x0) {doubling} }} ORDER BY ?y'
    assert "stopped at 300 MB" in ask(client, greedy).text
    assert "D01" in ask(client, FAILED).text


def test_a_query_that_crashes_its_process_leaves_the_server_up(client):
    deep = "ASK { FILTER " + "(" * 100_000 + "1" + ")" * 100_000 + " }"
    response = client.post("/sparql", content=deep, headers={"Content-Type": "application/sparql-query"})
    assert (response.status_code, "nested too deeply" in response.text) == (500, True)
    assert "D01" in ask(client, FAILED).text


def test_a_query_is_stopped_when_its_client_gives_up(small, start):
    others = workers()
    client = start(small, QueryLimits(seconds=600))
    ask(client, "ASK {}")
    (worker,) = workers() - others
    with pytest.raises(httpx.ReadTimeout):
        client.get("/sparql", params={"query": RUNAWAY}, timeout=2)
    deadline = time.monotonic() + 30
    while worker.is_running():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert "D01" in ask(client, FAILED).text
