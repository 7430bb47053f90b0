import csv
import io

import pytest
from pyoxigraph import QueryResultsFormat, RdfFormat, Store, parse, parse_query_results

from kgdrive.report.answers import write_answer
from kgdrive.sparql.answer import Answer

SELECT = (
    r'SELECT ?a ?b { VALUES (?a ?b) { ("=1+1" -5) ("x,\"\u001b[2J"@en UNDEF) (<https://w3id.org/kgdrive#Good> 1.5) } }'
)


def written(query, style):
    write_answer(Answer(Store().query(query)), style, out := io.StringIO())
    return out.getvalue()


def test_json_is_the_standard_format_with_exact_values():
    parsed = parse_query_results(written(SELECT, "json"), QueryResultsFormat.JSON)
    assert list(parsed) == list(Store().query(SELECT))


def test_csv_defuses_formulas_but_not_numbers():
    rows = list(csv.reader(io.StringIO(written(SELECT, "csv"))))
    assert rows == [["a", "b"], ["'=1+1", "-5"], ['x,"\x1b[2J', ""], ["https://w3id.org/kgdrive#Good", "1.5"]]


def test_a_table_is_aligned_and_cannot_drive_the_terminal():
    assert written(SELECT, "table").splitlines() == [
        "a             b",
        "=1+1         -5",
        r'x,"\x1b[2J',
        "kg:Good     1.5",
    ]


@pytest.mark.parametrize(
    ("style", "text"), [("table", "true"), ("csv", "true"), ("json", '{"head": {}, "boolean": true}')]
)
def test_ask(style, text):
    assert written("ASK {}", style) == text + "\n"


def test_a_graph_is_turtle_or_three_columns():
    construct = 'CONSTRUCT { <urn:a> <urn:b> "c" } {}'
    assert [q.triple for q in parse(written(construct, "table"), RdfFormat.TURTLE)] == list(Store().query(construct))
    assert written(construct, "csv") == "subject,predicate,object\nurn:a,urn:b,c\n"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("style", ["table", "csv", "json"])
@pytest.mark.parametrize("form", ["SELECT ?text", "CONSTRUCT { <urn:a> <urn:b> ?text }"])
def test_no_format_sends_a_control_character_to_a_terminal(form, style):
    answer = Answer(Store().query(form + r' { BIND ("a\u001b[2J\u009b2J\u0007\u007f\rz" AS ?text) }'))
    write_answer(answer, style, out := Terminal())
    assert out.getvalue().replace("\n", "").replace("\t", "").isprintable() and "2J" in out.getvalue()


def test_turtle_and_csv_keep_line_breaks_and_control_characters_exactly():
    construct = r'CONSTRUCT { <urn:a> <urn:b> ?text } { VALUES ?text { "a\nb" "c\rd" "e\r\nf" "\u009b" } }'
    texts = ["a\nb", "c\rd", "e\r\nf", "\x9b"]
    assert [quad.object.value for quad in parse(written(construct, "table"), RdfFormat.TURTLE)] == texts
    assert [row[2] for row in csv.reader(io.StringIO(written(construct, "csv"), newline=""))] == ["object", *texts]
