"""On whichever engine they run, random rules give what plain Oxigraph gives on the whole graph."""

import random

import pytest
from pyoxigraph import RdfFormat, Store, parse

from kgdrive.reasoning.rules.program import Program
from kgdrive.reasoning.rules.rule import parse_rule
from kgdrive.reasoning.rules.run import RuleRunner, View, as_tables
from kgdrive.reasoning.triples import Triples
from kgdrive.workspace.vocabulary import KG, PREFIXES

NODES, NUMBERS = ("?a", "?b", "?c"), ("?x", "?y")


def graph_of(turtle):
    return Triples.from_terms(parse(f"@prefix kg: <{KG}> . {turtle}", RdfFormat.TURTLE))


def random_graph(rng, subjects):
    objects = {
        "p": "kg:n0 kg:n1 kg:n2 kg:n3 kg:n4 kg:n5",
        "q": "kg:n0 kg:n1 kg:n4",
        "u": "0 1 2 3",
        "v": '0 2 3 1.5 "x"',
    }
    chosen = [
        (s, p, rng.choice(o.split())) for s in subjects for p, o in objects.items() for _ in range(rng.randint(0, 2))
    ]
    return graph_of(" ".join(f"kg:n{s} kg:{p} {o} ." for s, p, o in chosen))


def random_test(rng, depth):
    kind = rng.random()
    if depth and kind < 0.3:
        return f"({random_test(rng, depth - 1)} {rng.choice(['&&', '||'])} {random_test(rng, depth - 1)})"
    if depth and kind < 0.5:
        return f"{rng.choice(['', 'NOT'])} EXISTS {{ {random_group(rng, depth - 1)} }}"
    if kind < 0.6:
        return f"!({random_test(rng, 0)})" if depth else f"BOUND({rng.choice(NUMBERS)})"
    sides = rng.sample([rng.choice(NUMBERS), rng.choice([*NUMBERS, "1", "2", "1.5", "?x + 1"])], 2)
    return f" {rng.choice(['>', '>=', '<', '<=', '=', '!='])} ".join(sides)


def random_group(rng, depth):
    def triple():
        if rng.random() < 0.5:
            return f"{rng.choice(NODES)} {rng.choice(['kg:u', 'kg:v', 'kg:p/kg:u'])} {rng.choice(NUMBERS)} ."
        path = rng.choice(["kg:p", "kg:q", "kg:p", "^kg:q", "kg:p|kg:q", "kg:p+", "kg:q*", "!kg:p", "?any"])
        return f"{rng.choice(NODES)} {path} {rng.choice([*NODES, 'kg:n1', '[]'])} ."

    def inner():
        return f"{{ {random_group(rng, depth - 1)} }}"

    simple = [triple, triple, lambda: f"FILTER ({random_test(rng, depth)})", lambda: "VALUES ?any { kg:q }"]
    nested = [inner, lambda: f"OPTIONAL {inner()}", lambda: f"MINUS {inner()}", lambda: f"{inner()} UNION {inner()}"]
    nested += [lambda: f"{{ SELECT ?a (COUNT(*) AS ?y) {{ ?a kg:{rng.choice('pu')} ?n }} GROUP BY ?a }}"]
    return " ".join([triple(), *(rng.choice(simple + nested * bool(depth))() for _ in range(rng.randint(0, 2)))])


@pytest.mark.parametrize("seed", range(3))
def test_random_rules_conclude_the_same_as_on_the_whole_graph(seed, tmp_path):
    rng, non_empty = random.Random(seed), 0
    for _ in range(60):
        today, earlier = random_graph(rng, range(3)), random_graph(rng, range(3, 6))
        template = "?a kg:found ?x, ?y, ?b, ?c" + rng.choice(["", ". ?b kg:back ?a"])
        text = f"CONSTRUCT {{ {template} }} WHERE {{ {random_group(rng, 2)} }}"
        rule, whole = parse_rule("random", text, "random"), Store()
        whole.load(Triples.merged([today, earlier]).to_ntriples(), RdfFormat.N_TRIPLES)

        def keep(triples):
            return triples.where("s", [f"{KG}n{n}" for n in range(3)])

        program = Program([rule])
        program.recursive = set()  # plain Oxigraph runs it once
        found = RuleRunner(program, tmp_path, {rule: View(as_tables(today), as_tables(earlier))}.get, keep).fixed_point(
            [rule]
        )[rule]
        expected = keep(Triples.from_terms(whole.query(text, prefixes=PREFIXES)))
        assert set(found.to_ntriples().splitlines()) == set(expected.to_ntriples().splitlines()), text
        non_empty += bool(expected)
    assert non_empty > 20
