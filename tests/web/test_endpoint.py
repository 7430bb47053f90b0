import socket
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest
from pyoxigraph import QueryResultsFormat, RdfFormat, parse, parse_query_results
from rdflib import Dataset, Graph, Literal, URIRef
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper import CSV, JSON, POST, TURTLE, XML, SPARQLWrapper

from kgdrive.web.formats import GRAPH_TYPES, RESULT_TYPES, negotiate
from kgdrive.web.pool import QueryLimits
from kgdrive.workspace.vocabulary import KG

FAILED = "SELECT ?serial { ?r kg:status kg:Failed ; kg:drive/kg:serialNumber ?serial }"
SERIALS = "CONSTRUCT WHERE { ?drive kg:serialNumber ?serial }"
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"


def ask(client, query, accept="*/*", **fields):
    return client.get("/sparql", params={"query": query, **fields}, headers={"Accept": accept})


def workers():
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return {child for child in children if "kgdrive.web.worker" in child.cmdline()}


def test_the_three_ways_to_send_a_query(client):
    direct = {"content": FAILED, "headers": {"Content-Type": "application/sparql-query; charset=UTF-8"}}
    for response in (
        ask(client, FAILED),
        client.post("/sparql", data={"query": FAILED}),
        client.post("/sparql", **direct),
    ):
        assert response.headers["content-type"] == "application/sparql-results+json"
        assert response.json()["results"]["bindings"] == [{"serial": {"type": "literal", "value": "D01"}}]


@pytest.mark.parametrize("media_type", [kind for kind in RESULT_TYPES | GRAPH_TYPES if kind != "text/csv"])
def test_every_format_keeps_odd_serials(client, odd, media_type):
    is_graph = media_type in GRAPH_TYPES
    response = ask(client, SERIALS if is_graph else "SELECT ?serial { ?d kg:serialNumber ?serial }", media_type)
    assert response.headers["content-type"].startswith(media_type)
    if is_graph:
        terms = [quad.object for quad in parse(response.content, RdfFormat.from_media_type(media_type))]
    else:
        terms = [
            row[0] for row in parse_query_results(response.content, QueryResultsFormat.from_media_type(media_type))
        ]
    assert len(terms) == 40 and set(odd[0]) < {term.value for term in terms}


def test_a_download_binds_values_and_holds_no_formula(client):
    response = ask(client, "SELECT ?s { ?d kg:serialNumber ?s }", download="csv", **{"set.s": "=1+1"})
    assert (response.text, response.headers["content-disposition"]) == (
        "s\r\n'=1+1\r\n",
        'attachment; filename="kgdrive.csv"',
    )


def test_the_dataset_parameters_replace_the_default_graph(client):
    assert ask(client, "ASK { ?s ?p ?o }").json()["boolean"]
    for name in ("default-graph-uri", "named-graph-uri"):
        assert not ask(client, "ASK { ?s ?p ?o }", **{name: "urn:other"}).json()["boolean"]


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("", "application/sparql-results+json"),
        ("text/csv;q=0.5, application/sparql-results+xml ; q=0.9", "application/sparql-results+xml"),
        ("*/*, TEXT/CSV", "text/csv"),
        ("text/*, text/csv;q=0", "text/tab-separated-values"),
        ("image/png", None),
    ],
)
def test_negotiation(accept, chosen):
    assert negotiate(accept, RESULT_TYPES) == chosen


@pytest.mark.parametrize(("method", "form"), [("GET", "xml"), ("POST", "json"), ("POST_FORM", "xml")])
def test_rdflib_reads_it_as_a_store(client, method, form):
    graph = Graph(store := SPARQLStore(f"{client.base_url}/sparql", method=method, returnFormat=form))
    assert [str(row.serial) for each in (graph, Dataset(store)) for row in each.query(FAILED)] == ["D01", "D01"]
    assert list(graph.subjects(URIRef(KG + "serialNumber"), Literal("D07"))) == [URIRef(KG[:-1] + "/drive/D07")]


def test_sparqlwrapper_reads_it(client):
    def fetch(query, form):
        wrapper = SPARQLWrapper(f"{client.base_url}/sparql", returnFormat=form)
        wrapper.setQuery(query)
        wrapper.setMethod(POST if form == JSON else "GET")
        return wrapper.queryAndConvert()

    assert fetch(FAILED, JSON)["results"]["bindings"][0]["serial"]["value"] == "D01"
    assert fetch(FAILED, XML).getElementsByTagName("literal")[0].firstChild.data == "D01"
    assert fetch(FAILED, CSV) == b"serial\r\nD01\r\n"
    assert len(Graph().parse(data=fetch(SERIALS, TURTLE), format="turtle")) == len(fetch(SERIALS, XML)) == 40


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"data": {"update": "CLEAR ALL"}}, 400, "only reads"),
        ({"content": "CLEAR ALL", "headers": {"Content-Type": "application/sparql-update"}}, 400, "only reads"),
        ({"data": {"query": "DELETE WHERE { ?s ?p ?o }"}}, 400, "is an update"),
        ({"data": {"query": "SELECT {"}}, 400, "line 1"),
        ({"data": {"query": ["ASK {}", "ASK {}"]}}, 400, "exactly one query"),
        ({"data": {"query": "ASK {}", "default-graph-uri": "no iri"}}, 400, "IRI"),
        ({"data": {"query": "ASK {}", "download": "ttl"}}, 406, "text/csv"),
        ({"data": {"query": " " * 1_000_001}}, 413, "at most"),
        ({"content": b"\xff", "headers": {"Content-Type": "application/sparql-query"}}, 400, "UTF-8"),
        ({"json": {"query": "ASK {}"}}, 415, "application/sparql-query"),
    ],
)
def test_a_bad_request_says_why_and_changes_nothing(client, request_, status, message):
    response = client.post("/sparql", **request_)
    assert (response.status_code, message in response.text) == (status, True), response.text
    assert ask(client, "ASK { ?s ?p ?o }").json()["boolean"]


def test_a_query_is_never_taken_for_the_name_of_a_file(client, tmp_path):
    (tmp_path / "q.rq").write_text("ASK {}")
    assert ask(client, str(tmp_path / "q.rq")).status_code == 400


@pytest.mark.parametrize("keyword", ["SERVICE", "service SILENT", "SER\\u0056ICE"])
def test_service_is_refused_before_it_connects(client, keyword):
    with socket.create_server(("127.0.0.1", 0)) as other:
        response = ask(client, f"ASK {{ {keyword} <http://127.0.0.1:{other.getsockname()[1]}/> {{ ?s ?p ?o }} }}")
        assert response.status_code == 400
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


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
