from pathlib import Path

import pytest

import kgdrive
from kgdrive.sparql.prepare import prepare_text


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("SELECT ?serail { ?d kg:serialNumber ?serial }", "`?serail` is in no pattern, so it never has a value. Did"),
        ("ASK { ?r kg:smart5 ?value FILTER (STR(?r) != '' && ?valeu > 0) }", "Did you mean `?value`?"),
        ("SELECT ?r { ?r kg:date ?day } ORDER BY DESC(?dya)", "`?dya` is in no pattern"),
        ("ASK { ?r kg:date ?t FILTER (?t > 2024-03-01) }", 'subtraction. Write `"2024-03-01"^^xsd:date`.'),
        ("ASK { ?r kg:date '2024-3-1'^^xsd:date }", 'not a valid date. Write `"2024-03-01"^^xsd:date`.'),
        ("SELECT (?t - 7 AS ?u) { ?r kg:date ?t }", 'Write `?t - "P7D"^^xsd:dayTimeDuration`.'),
        ("ASK { ?r kg:date '2024-02-30'^^xsd:date }", "not a valid date."),
    ],
)
def test_a_slip_is_logged(text, warning, caplog):
    prepare_text(text, {})
    (logged,) = caplog.messages
    assert warning in logged


def test_every_way_of_binding_a_variable_counts():
    text = """SELECT ?a ?b ?c ?d ?e ?f ?given (1 AS ?g) {
      FILTER REGEX(?a, "x") ?a kg:p (?b) FILTER NOT EXISTS { ?x kg:p ?y FILTER (?y) } ?c kg:p "2024-03-01Z"^^xsd:date
      BIND (1 AS ?d) VALUES (?e) { (1) } } ORDER BY ?g VALUES ?f { 1 }"""
    assert prepare_text(text, {"given": 1}).warnings() == []


def test_no_shipped_query_gets_a_warning():
    files = list(Path(kgdrive.__file__).parent.rglob("*.rq"))
    assert files and not [warning for file in files for warning in prepare_text(file.read_text(), {}).warnings()]
