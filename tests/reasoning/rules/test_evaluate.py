import pytest
from rule_helpers import ROWS, build, rule, whole_graph

from kgdrive import infer
from kgdrive.reasoning.rules import evaluate
from kgdrive.reasoning.rules.rule import shipped_rules
from kgdrive.sparql.columns import UnsupportedQueryError

COUNTING = """CONSTRUCT { ?d kg:observed ?n } WHERE {
    { SELECT ?d (COUNT(*) AS ?n) { ?r a sosa:Observation ; kg:drive ?d ; kg:rawValue ?v } GROUP BY ?d } }"""


def decline(*arguments):
    raise UnsupportedQueryError("this test")


def test_the_shipped_rules_run_on_the_columns_and_conclude_what_oxigraph_does():
    rules = [*shipped_rules(), rule("counting", COUNTING)]
    for workspace in ("columns", "oxigraph"):
        build(*ROWS, workspace=workspace)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluate, "_on_oxigraph", decline)
        assert all(summary.triples for summary in infer(*rules, workspace="columns"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluate, "_on_columns", decline)
        patch.setattr(evaluate, "_MOST_IN_MEMORY", 1000)  # The stores of "entailment" go to disk.
        infer(*rules, workspace="oxigraph")
    assert whole_graph("columns") == whole_graph("oxigraph")
