import socket

import pytest
from pyoxigraph import QueryResultsFormat, RdfFormat, parse, parse_query_results
from rdflib import Dataset, Graph, Literal, URIRef
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper import CSV, JSON, POST, TURTLE, XML, SPARQLWrapper

from kgdrive.web.formats import GRAPH_TYPES, RESULT_TYPES
from kgdrive.workspace.vocabulary import KG

FAILED = "SELECT ?serial { ?r kg:status kg:Failed ; kg:drive/kg:serialNumber ?serial }"
SERIALS = "CONSTRUCT WHERE { ?drive kg:serialNumber ?serial }"


def ask(client, query, accept="*/*", **fields):
    return client.get("/sparql", params={"query": query, **fields}, headers={"Accept": accept})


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


def test_csv_keeps_a_line_break_inside_a_value(client):
    response = ask(client, r'SELECT ?text { VALUES ?text { "a\nb" "c\r\nd" } }', "text/csv")
    assert response.content == b'text\r\n"a\nb"\r\n"c\r\nd"\r\n'
