import pytest
from rule_helpers import COUNTER, ROWS, ask, assert_refused, build, inputs, rule, whole_graph

from kgdrive import infer


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_rules_chain_to_a_fixed_point_and_negation_waits_for_it():
    links = "CONSTRUCT { kg:a kg:in kg:b . kg:b kg:in kg:c . kg:c kg:in kg:d . kg:d kg:in kg:e } WHERE {}"
    closure = "CONSTRUCT { ?a kg:in ?c } WHERE { ?a kg:in ?b . ?b kg:in ?c }"
    apart = "CONSTRUCT { ?a kg:apart ?b } WHERE { ?a kg:in [] . ?b kg:in [] FILTER NOT EXISTS { ?a kg:in ?b } }"
    found = infer(rule("a-apart", apart), rule("b-closure", closure), rule("c-links", links))
    assert [summary.triples for summary in found] == [4 * 4 - 6, 6, 4]


def test_a_bounded_counter_settles():
    assert infer(rule("count", COUNTER % "FILTER (?n >= 45 && ?n < 55) BIND (?n + 1 AS ?next)"))[0].triples == 10 + 5


def test_rules_see_the_entailments_which_are_stored_only_on_request():
    text = """CONSTRUCT { ?r kg:large ?v }
        { ?r a sosa:Observation ; sosa:hasFeatureOfInterest [] ; kg:rawValue ?v FILTER (?v > 87) }"""
    infer(rule("large", text))
    assert ask("?r kg:large 88") == {("Cable", 4)}
    assert ask("?r a sosa:Observation") == set()
    assert len(ask("?r a/rdfs:subClassOf* sosa:Observation")) == len(ROWS)
    before = inputs()
    infer("entailment")
    assert len(ask("?r a sosa:Observation ; kg:rawValue 0 ; sosa:hasFeatureOfInterest [ a sosa:Platform ]")) == len(
        ROWS
    )
    assert (inputs().values.keys(), inputs().links.keys()) == (before.values.keys(), before.links.keys())
    whole_graph()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTER % "BIND (?n + 1 AS ?next)", "bad does not settle"),
        (COUNTER % "BIND (CONCAT(STR(?n), STR(?n)) AS ?next)", "bad does not settle"),
        (COUNTER % "BIND (STRDT('x', xsd:integer) AS ?next)", "concludes a bad value"),
        ("CONSTRUCT { ?r kg:status kg:Failed } WHERE { ?r kg:smart197 8 }", "concludes `kg:status`"),
    ],
)
def test_a_rule_with_bad_conclusions_is_refused_and_changes_nothing(text, message):
    assert_refused(text, message)
