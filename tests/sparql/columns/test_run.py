import gc
import io
import weakref
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
from engines import Graph, assert_same
from helpers import edited_mapping, write_csv

import kgdrive
from kgdrive._common.errors import KgdriveError
from kgdrive.sparql.columns import UnsupportedQueryError, run_on_columns, run_on_tables, scans
from kgdrive.sparql.columns.database import Database
from kgdrive.sparql.index import open_index
from kgdrive.sparql.prepare import prepare, prepare_text
from kgdrive.workspace.folder import Workspace

ROWS = [f"2018-01-{day:02},{serial},M,0,{day}" for day in (1, 8, 15) for serial in "AB"]
ODD = "x'); DROP TABLE t; -- $n1 \\ \"\t@x é"
GRAPH = Graph.of("""kg:a kg:n 1, 2 ; kg:t "a\\nb", "c"@en ; kg:to kg:b . kg:b kg:n 3 ; kg:N 4 . _:x kg:to kg:a .""")


def build(root="a[b]*/x=1", **options):
    kgdrive.build_kg(write_csv(Path("a.csv"), *ROWS), workspace=root, index=False, **options)
    return Workspace(root)


def run(workspace, text, **values):
    return run_on_columns(prepare(text, values), workspace, workspace.manifest())


def check(workspace, text):
    return assert_same(run(workspace, text), prepare(text, {}).run(open_index(workspace)), text)


def test_failure_rates_count_the_days_in_service_and_recorded_failures():
    workspace = build()
    assert [row[:5] for row in run(workspace, "failure-rate").rows] == [("M", 2, 30, 0, 0)]
    kgdrive.record_failure("A", date="2018-01-10", workspace=workspace.root)
    assert [row[:5] for row in run(workspace, "failure-rate").rows] == [("M", 2, 25, 1, 1460)]
    kgdrive.record_failure("B", date="2018-01-20", workspace=workspace.root)
    assert [row[:5] for row in run(workspace, "failure-rate").rows] == [("M", 2, 25, 2, 2920)]


@pytest.mark.parametrize(
    ("where", "days"),
    [
        ("?r kg:date '2018-01-08'^^xsd:date ; kg:smart5 ?n", 1),
        ("?r kg:date ?d ; kg:smart5 ?n FILTER ('2018-01-09'^^xsd:date > ?d && ?n > 0)", 2),
        ("?r kg:date ?d ; kg:smart5 ?n FILTER (?d < '2018-01-02'^^xsd:date || ?n = 15)", 3),
        ("{ SELECT (MAX(?x) AS ?d) { ?s kg:date ?x } } ?r kg:date ?d ; kg:smart5 ?n", 1),
        (
            "{ SELECT (MAX(?x) AS ?last) { ?s kg:date ?x } } BIND (?last - 'P7D'^^xsd:duration AS ?since) "
            "?r kg:date ?d ; kg:smart5 ?n FILTER (?d >= ?since)",
            2,
        ),
    ],
)
def test_one_scan_reads_only_the_days_that_can_match(where, days, monkeypatch):
    read, sizes = scans.read_sql, []
    assert check(build("one file"), f"SELECT * {{ {where} }}")
    monkeypatch.setattr("kgdrive.workspace.day_files._MOST_READINGS", 0)
    monkeypatch.setattr(scans, "read_sql", lambda database, tables: sizes.append(len(tables)) or read(database, tables))
    assert check(build(), f"SELECT * {{ {where} OPTIONAL {{ ?r kg:smart9 ?hours }} }}")
    assert sizes[where.count("SELECT") :] == [days]


def test_a_reading_with_several_rows_is_matched_across_them():
    workspace = build(mapping=edited_mapping(Path("m.yml"), ["- [kg:tag, $(model)]", "- [kg:tag, $(serial_number)]"]))
    assert len(check(workspace, "SELECT * { ?r kg:smart5 ?n ; kg:tag ?a, ?b OPTIONAL { ?r kg:date ?d } }")) == 6 * 4


def test_the_ontology_is_a_named_graph():
    assert len(check(build(), "SELECT * { GRAPH ?g { kg:smart197 rdfs:label ?label } }")) == 1


def test_a_damaged_table_is_reported():
    workspace = build()
    path = workspace.tables / workspace.manifest().days[date(2018, 1, 8)].triples_file
    path.write_bytes(path.read_bytes()[:-1] + b"0")
    with pytest.raises(KgdriveError, match="damaged or missing"):
        run(workspace, "ASK { ?r kg:smart5 1 }")


def test_duckdb_reads_no_other_file():
    write_csv(Path("a.csv"), *ROWS)
    with pytest.raises(UnsupportedQueryError, match="Permission"):
        Database().has_rows("read_csv('a.csv')")


def test_text_stays_text():
    assert GRAPH.check("SELECT ?x (CONCAT(?x, '@x') AS ?y) { VALUES ?x { UNDEF } }", in_order=True) == [(None, None)]
    graph = Graph(
        [*GRAPH.store, *Graph.of(f"kg:c <urn:it's> '''{ODD.replace(chr(92), chr(92) * 2)}'''^^<urn:o'> .").store]
    )
    assert graph.check("SELECT ?p ?o (STR(?o) AS ?text) { kg:c ?p ?o }")[0][2].value == ODD
    assert graph.check("SELECT ?s ?text { ?s ?p ?o FILTER (STR(?o) = ?text) }", {"text": ODD})[0][1].value == ODD


@pytest.mark.parametrize(
    ("text", "is_taken"),
    [
        ("SELECT ?s ?v { ?s kg:n ?v OPTIONAL { ?s kg:to ?o FILTER (?v > 1) } }", True),
        ("SELECT ?s ?v { ?s kg:n ?n FILTER (?n >= ?v) }", True),
        ("SELECT ?s ?v { ?s kg:n ?n FILTER (BOUND(?v)) }", False),
        ("SELECT ?s ?v { ?s kg:n ?v MINUS { ?other kg:to [] } }", False),
    ],
)
def test_given_values(text, is_taken):
    assert GRAPH.takes(text, {"v": 2}) == is_taken


@pytest.mark.parametrize(
    ("text", "media_type"),
    [
        ("SELECT ?o ?none { ?s kg:t|kg:to ?o } ORDER BY STR(?o)", "application/sparql-results+json"),
        ("SELECT ?s ?n { ?s kg:n ?n } ORDER BY ?n", "text/tab-separated-values"),
        ("ASK { ?s kg:N 4 }", "application/sparql-results+xml"),
        ("CONSTRUCT { ?s kg:big ?n } { ?s kg:N ?n }", "text/turtle"),
    ],
)
def test_an_answer_is_written_as_oxigraphs_is(text, media_type):
    query, ours, theirs = prepare_text(text, {}), io.BytesIO(), io.BytesIO()
    run_on_tables(query, GRAPH.tables).write(ours, media_type)
    query.run(GRAPH.store).write(theirs, media_type)
    assert ours.getvalue() == theirs.getvalue()


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("DESCRIBE ?s { ?s kg:n 1 }", "DESCRIBE"),
        ("DESCRIBE *", "DESCRIBE"),
        ("SELECT ?o { ?s ?p ?o } ORDER BY ?s ?o", "literals of different types"),
        ("SELECT * { ?s kg:to+ ?o }", "property path"),
        ("SELECT * { ?s kg:to ?o LATERAL { ?o kg:n ?n } }", "LATERAL"),
        ("SELECT * { ?c kg:n ?n { ?a kg:n ?n FILTER EXISTS { ?c kg:to ?a } } }", "EXISTS in a nested group"),
        ("SELECT (NOW() AS ?now) {}", "the function NOW"),
        ("SELECT (SAMPLE(?n) AS ?one) { ?s kg:n ?n }", "SAMPLE of different values"),
        ("SELECT (SUM(?n / 10e0) AS ?sum) { ?s kg:n ?n }", "xsd:decimal"),
        ("SELECT (?n * 4611686018427387904 AS ?large) { ?s kg:n ?n }", "out of range"),
    ],
)
def test_a_declined_query_names_the_part_before_any_row(text, part):
    with pytest.raises(UnsupportedQueryError, match=part):
        run_on_tables(prepare_text(text, {}), GRAPH.tables)


def test_an_optional_value_stays_optional_after_a_choice_of_paths():
    assert len(GRAPH.check("SELECT * { ?s kg:n|kg:N ?n OPTIONAL { ?s kg:to ?other } }")) == 4


def test_describe_gives_the_triples_of_its_iris_unless_they_lead_to_a_blank_node():
    assert len(GRAPH.check("DESCRIBE kg:a kg:b kg:a kg:none")) == 7 and not GRAPH.check("DESCRIBE kg:none")
    assert not Graph.of("kg:a kg:to [ kg:n 1 ] .").takes("DESCRIBE kg:a")
    assert len(check(build(), "DESCRIBE <drive/A>")) == 4


@pytest.mark.parametrize("order", ["?p ?o", "DESC(?p) DESC(?o)"])
def test_mixed_types_are_sorted_where_an_earlier_key_keeps_them_apart(order):
    graph = Graph.of("kg:a kg:n 10, 9, kg:b ; kg:t 'b', 'a' ; kg:d '2020-01-01'^^xsd:date .")
    assert len(graph.check(f"SELECT ?p ?o {{ kg:a ?p ?o }} ORDER BY {order}", in_order=True)) == 6


def test_a_quotient_is_unbound_exactly_where_oxigraph_fails():
    values = "VALUES ?a { 0 1 170 171 -170 -171 170.14 170.15 9000000 } VALUES ?b { 1 3 6 24 25 -7 1000 }"
    rows = GRAPH.check(f"SELECT (?a / (?b / 24) AS ?x) ?a ?b {{ {values} }}")
    assert 0 < sum(row[0] is None for row in rows) < len(rows)


@pytest.mark.parametrize("text", ["ASK { ?never kg:parsed ?before }", "ASK { ?s kg:to ?o LATERAL { ?o kg:n 77 } }"])
def test_parsing_keeps_no_variable_of_the_caller_alive(text):
    def caller():
        answer = prepare_text("ASK {}", {}).run(GRAPH.store)
        with suppress(UnsupportedQueryError):
            run_on_tables(prepare_text(text, {}), GRAPH.tables)
        return weakref.ref(answer)

    gc.disable()
    try:
        assert caller()() is None
    finally:
        gc.enable()
