import socket
from datetime import date
from pathlib import Path

import pytest
from helpers import HEADER, write_csv
from scipy.stats import chi2

from kgdrive import KgdriveError, build_kg, query
from kgdrive.sparql.prepare import prepare_text


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    rows = [
        *("2018-01-01,A,M1,0,0,0", "2018-01-04,A,M1,0,8,0", "2018-01-10,A,M1,0,24,0"),
        *("2018-01-01,B,M1,0,0,0", "2018-01-03,B,M1,0,87,1", "2018-01-10,B,M1,0,87,0"),
        *("2018-01-01,C,M2,0,0,0", "2018-01-02,C,M2,1,0,", "2018-01-03,C,M2,1,0,0", "2018-01-10,D,M2,0,5,0"),
    ]
    build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",smart_197_raw"))


def test_the_four_forms():
    Path("q.rq").write_text("\ufeffSELECT ?d { ?r kg:smart5 24 ; kg:date ?d }", encoding="utf-8")
    assert query("q.rq").to_pandas().to_dict("list") == {"d": [date(2018, 1, 10)]}
    assert (query("ASK { ?r kg:smart5 24 }").boolean, query("ASK { ?r kg:smart5 25 }").boolean) == (True, False)
    assert query("CONSTRUCT { <urn:a> <urn:b> ?v } { ?r kg:smart5 ?v FILTER (?v = 5) }").rows == [("urn:a", "urn:b", 5)]
    assert len(query('DESCRIBE ?d { ?d kg:serialNumber "A" }').rows) == 4


def test_a_row_has_none_for_each_unbound_variable():
    assert query("SELECT ?a ?n ?z { ?r kg:smart5 ?n FILTER (?n = 24) }").rows == [(None, 24, None)]


def test_failure_rate():
    assert [row[:5] for row in query("failure-rate").rows] == [("M2", 2, 3, 1, 12166.67), ("M1", 2, 20, 0, 0)]


def test_failure_rate_has_nearly_the_exact_interval():
    rows = [f"2018-01-01,{size}-{n},of {size},1,0" for size in (1, 8, 9, 99, 1200) for n in range(size)]
    build_kg(write_csv(Path("b.csv"), *rows), index=False)
    for _, _, days, failures, _, low, high in query("failure-rate").rows:
        exact = chi2.ppf(0.025, 2 * failures) / 2 if failures else 0, chi2.ppf(0.975, 2 * failures + 2) / 2
        assert (low * days / 36500, high * days / 36500) == pytest.approx(exact, rel=0.01, abs=0.02)


def test_failure_rate_counts_a_renamed_drive_once():
    build_kg(write_csv(Path("b.csv"), "2018-01-11,D,M3,1,5"))
    assert [row[:4] for row in query("failure-rate").rows] == [("M2", 1, 2, 1), ("M3", 1, 2, 1), ("M1", 2, 20, 0)]


def test_an_answer_is_true_when_it_says_yes_or_has_rows():
    forms = ("ASK {{ ?r kg:smart5 {} }}", "SELECT * {{ ?r kg:smart5 {} }}")
    assert [bool(query(form.format(value))) for form in forms for value in (24, 25)] == [True, False, True, False]


def test_drive_history():
    history = query("drive-history", {"serial": "C"}).to_pandas()
    assert history["date"].tolist() == [date(2018, 1, number) for number in (1, 2, 3)]
    assert history["smart197"].isna().tolist() == [False, True, False]
    assert query("drive-history", {"serial": 'C" } UNION { ?s ?p ?o'}).rows == []


def test_growing_errors_passes_over_steady_and_new_drives():
    assert query("growing-errors").rows == [("A", "M1", "https://w3id.org/kgdrive#smart5", 24, 16)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT * {\n ?s ?p }", "not valid SPARQL at or before line 2"),
        ("SELECT * { ?s kgg:status ?o }", "the prefix 'kgg'"),
        ("SELECT ?s (COUNT(?o) AS ?n) { ?s ?p ?o }", "GROUP BY"),
        ("DELETE WHERE { ?s ?p ?o }", "is an update"),
        ("failure-rat", "Did you mean 'failure-rate'"),
        ("missing.rq", "not SPARQL, a file or a named query"),
        ("drive-history", "--set serial=VALUE"),
    ],
)
def test_a_bad_query_says_why(text, message):
    with pytest.raises(KgdriveError, match=message):
        query(text)


@pytest.mark.parametrize("keyword", ["SERVICE ", "sErViCe SILENT", "?s ?p ?o.service#\n"])
def test_service_never_reaches_the_network(keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(KgdriveError, match="uses SERVICE"):
            query(f"ASK {{ {keyword}<http://127.0.0.1:{server.getsockname()[1]}/> {{ ?s ?p ?o }} }}")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("declared", ["trueSERwICE", "trueSERWICE", "trueSERvICE"])
def test_service_cannot_hide_behind_a_prefix_that_is_spelt_almost_alike(declared):
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(KgdriveError):
        prefixes = f"PREFIX {declared}: <urn:a> PREFIX : <http://127.0.0.1:{server.getsockname()[1]}/>"
        prepare_text(f"{prefixes} SELECT * {{ ?s ?p trueSERVICE:x {{ ?a ?b ?c }} }}", {})


def test_the_word_service_is_fine_as_text():
    assert query('SELECT ?service { BIND ("SERVICE <x> {}" AS ?service) } # service').rows == [("SERVICE <x> {}",)]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("SELECT ?n { ?r kg:drive/kg:serialNumber ?serial ; kg:smart5 ?n } ORDER BY ?serial ?n", [(0,), (8,), (24,)]),
        ("SELECT ?n { { SELECT (COUNT(*) AS ?n) { ?r kg:drive/kg:serialNumber ?serial } } }", [(3,)]),
        ("SELECT (COUNT(*) AS ?n) { ?d kg:serialNumber ?s FILTER (?s != ?serial) }", [(3,)]),
    ],
)
def test_a_variable_that_is_not_selected_takes_a_value(text, rows):
    assert query(text, {"serial": "A"}).rows == rows
    assert query(text, {"serial": 'A" } SERVICE <urn:x> { "'}).rows in ([], [(0,)], [(4,)])


def test_a_value_for_no_variable_is_refused():
    with pytest.raises(KgdriveError, match=r"has no \?seriel in its patterns"):
        query("SELECT ?serial { ?d kg:serialNumber ?serial }", {"seriel": "A"})


def test_a_relative_iri_has_the_graphs_own_base():
    assert query("SELECT ?serial { <drive/A> kg:serialNumber ?serial }").rows == [("A",)]
    with pytest.raises(KgdriveError, match="has a relative IRI"):  # A rule's own text is what gets stored and run.
        prepare_text("CONSTRUCT WHERE { <drive/A> ?p ?o }", {})


def test_the_ontology_is_a_named_graph_and_not_in_the_default_one():
    pattern = "kg:smart197 kg:attribute/skos:prefLabel ?name"
    assert query(f"SELECT ?name {{ GRAPH kg:Ontology {{ {pattern} }} }}").rows == [("Pending sectors",)]
    assert not query(f"ASK {{ {pattern} }}")
