from pathlib import Path

import pytest
from rule_helpers import COUNTER, ROWS, SUSPECT, ask, assert_refused, build, rule

from kgdrive import infer


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTER % "BIND (RAND() AS ?next)", r"bad.rq uses RAND\(\)"),
        (COUNTER % "FILTER EXISTS { ?r kg:date ?d FILTER (YEAR(now()) > 1) }", r"uses NOW\(\)"),
        (COUNTER % "BIND (BNODE() AS ?next)", r"uses BNODE\(\)"),
        (COUNTER % "SERVICE ?endpoint { ?a ?b ?next }", "uses SERVICE"),
        (COUNTER % "GRAPH ?g { ?a ?b ?next }", "uses GRAPH"),
        (COUNTER % "LATERAL { ?r kg:smart5 ?next }", "beyond SPARQL 1.1"),
        (COUNTER % "?r nope:x ?next", "prefix 'nope'"),
        (COUNTER % "FILTER (", "bad.rq is not valid SPARQL at or before line 1"),
        ("CONSTRUCT { ?r kg:alert [ kg:level 1 ] } WHERE { ?r a kg:Reading }", "concludes a blank node"),
        ("CONSTRUCT {} WHERE { ?r a kg:Reading }", "concludes nothing"),
        ("SELECT * { ?r a kg:Reading }", "is not a rule"),
        ("INSERT { ?r kg:n 1 } WHERE { ?r a kg:Reading }", "Write CONSTRUCT"),
        ("", "bad.rq is empty"),
        ("# Days before: a week\n" + SUSPECT, "takes a number of days"),
    ],
)
def test_a_bad_rule_is_refused_and_changes_nothing(text, message):
    assert_refused(text, message)


def test_a_rule_as_an_editor_saves_it_and_a_folder_of_rules():
    Path("mine").mkdir()
    text = "# Warm, says Zoë\r\n# days before : 0 \r\nPREFIX my: <http://example.org/>\r\n"
    text += "construct { ?r my:note 'a \"b\"'@en } { ?r kg:smart194 44 }"
    Path("mine/warm one.rq").write_bytes(text.encode("utf-8-sig"))
    (summary,) = infer("mine")
    assert (summary.name, summary.description, summary.triples) == ("warm one", "Warm, says Zoë", 1)
    assert ask("?r <http://example.org/note> 'a \"b\"'@en") == {("Hot", 2)}


def test_a_rule_without_a_window_sees_all_earlier_days_if_it_can_use_them(caplog):
    build("2019-01-01,Hot,ST2,0,0,31,0,0", name="later.csv")
    grew = "CONSTRUCT { ?r kg:up true } { ?r kg:drive ?d ; kg:smart194 31 . [] kg:drive ?d ; kg:smart194 50 }"
    single = "CONSTRUCT { ?r kg:second true } { ?r kg:drive/kg:model/rdfs:label 'ST2' ; kg:smart194 45 }"
    with caplog.at_level("INFO"):
        assert [summary.triples for summary in infer(rule("grew", grew), rule("single", single))] == [1, 1]
    assert "grew reads all earlier days" in caplog.text and "single reads" not in caplog.text
