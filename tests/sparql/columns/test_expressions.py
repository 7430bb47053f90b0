"""Operators, functions and aggregates on awkward values: each is declined, or gives Oxigraph's result."""

import random

import pytest
from engines import Graph

NUMBERS = [
    "0",
    "1",
    "-7",
    "3",
    "1000",
    "9223372036854775807",
    "-9223372036854775807",
    "9007199254740993",
    "'5'^^xsd:int",
]
NUMBERS += [f"'{text}'^^xsd:decimal" for text in ("0.0", "1.0", "2.5", "-2.5", "-0.5", "0.333333333333333333", "171.3")]
NUMBERS += [f"'{text}'^^xsd:decimal" for text in ("0.000000000000000001", "12345678901234567890.123456789", "+.50")]
NUMBERS += [f"'{text}'^^xsd:double" for text in ("0", "1", "2.5", "-2.5", "-0.4", "0.1", "1.5e-7", "1e21", "1e308")]
TEXTS = [
    "''",
    "'abc'",
    "'Ab c/é'",
    "'b'",
    "'-12'",
    "'+1.50'",
    "'1e3'",
    "'true'",
    "'2018-02-28'",
    r'"a\tb\n\"\\"',
    "'ß😀x'",
]
TEXTS += ["'abc'@en", "'b'@en-GB", "'b'@en", "'en'", "'*'", "'http://example.com/a#b'", "' 1'", "'.'", "'-.5'"]
OTHERS = ["true", "false", "kg:Good", "kg:Failed", "'abc'^^kg:custom", "'b'^^kg:custom", "UNDEF"]
TIMES = [f"'{text}'^^xsd:date" for text in ("2018-01-31", "2020-02-29", "0001-01-01", "9999-12-31")]
TIMES += [f"'{text}'^^xsd:dateTime" for text in ("2018-01-31T00:00:00", "1969-12-31T23:59:07")]
TIMES += [f"'{text}'^^xsd:dayTimeDuration" for text in ("P7D", "-PT36H", "PT0S", "PT61M1S")] + ["'P7D'^^xsd:duration"]
ANY = NUMBERS + TEXTS + OTHERS + TIMES

CASES = {f"?a {operator} ?b": NUMBERS for operator in ("+", "-", "*", "/", "=", "<")}
CASES |= {f"(?a) {operator} ?b": TIMES for operator in ("+", "-", "=", "<=")}
CASES |= {f"?a {operator} (?b)": TEXTS[:3] + TEXTS[11:14] + OTHERS + ["1", TIMES[0]] for operator in ("!=", "<", ">=")}
CASES |= {f"{name}(?a)": NUMBERS for name in ("ROUND", "CEIL", "FLOOR", "ABS", "-", "+", "!")}
CASES |= {f"xsd:{name}(?a)": ANY for name in ("integer", "decimal", "double", "boolean", "string")}
CASES |= {f"{name}(?a)": ANY for name in ("STR", "LANG", "DATATYPE", "isLiteral", "isNumeric", "isBlank", "STRLEN")}
CASES |= {f"{name}(?a)": TIMES for name in ("YEAR", "MONTH", "DAY", "HOURS", "SECONDS", "xsd:date", "xsd:dateTime")}
CASES |= {f"{name}(?a)": TEXTS for name in ("UCASE", "ENCODE_FOR_URI", "MD5", "SHA256")}
CASES |= {f"{name}(?a, ?b)": TEXTS for name in ("STRBEFORE", "STRAFTER", "STRENDS", "CONTAINS", "LANGMATCHES")}
CASES |= dict.fromkeys(["?a || ?b", "?a && ?b", "IF(?a, ?b, 1)", "COALESCE(?a, ?b)", "sameTerm(?a, ?b)"], ANY)
CASES |= dict.fromkeys(["SUBSTR(?a, 2)", "SUBSTR(?a, 2, 1)", r"REGEX(?a, '^\\w+.c$|\\d{2}', 'i')"], TEXTS)
CASES |= {"REPLACE(?a, '(b|[0-9])+', '<$1>')": TEXTS, "?a - 'P1Y1M'^^xsd:yearMonthDuration": TIMES[:6]}
CASES |= {"IRI(?a)": ["kg:Good", "1", "'http://example.com/a#b'", "'a b'"], "BOUND(?a)": ANY}
CASES |= dict.fromkeys(["FLOOR(?a / 3)", "xsd:integer(?a / 3)"], NUMBERS[:8])
CASES["CONCAT(?a, ?b)"] = TEXTS[:12]
EMPTY = Graph([])


def share_taken(rng, query, values, tries, rows=1):
    """Runs a query on random rows of ?a and ?b, and returns the share of the tries that were not declined."""
    blocks = (" ".join(f"({rng.choice(values)} {rng.choice(values)})" for _ in range(rows)) for _ in range(tries))
    texts = (query.replace("ROWS", f"VALUES (?a ?b) {{ {block} }}") for block in blocks)
    return sum(map(EMPTY.takes, texts)) / tries


@pytest.mark.parametrize("expression", CASES)
def test_an_expression(expression):
    assert share_taken(random.Random(0), f"SELECT ?a ?b ({expression} AS ?c) {{ ROWS }}", CASES[expression], 3, 2) > 0


@pytest.mark.parametrize("function", ["COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT"])
def test_an_aggregate(function):
    rng, values = random.Random(0), ["1", "1", "2", "2.5", "0.5e0", "'x'", "kg:Good", "UNDEF"]
    grouped = f"SELECT ?a ({function}(?b) AS ?all) ({function}(DISTINCT ?b) AS ?once) {{ ROWS }} GROUP BY ?a"
    assert share_taken(rng, grouped, values, 4, 6) > 0
    assert EMPTY.check(f"SELECT ({function}(?b) AS ?c) {{ VALUES ?b {{ 1.5 'x' }} FILTER (false) }}")


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("(AVG(?x) AS ?y) { VALUES ?x { 1 1 0 } }", "0.666666666666666666"),
        ("(SUM(?x) AS ?y) { VALUES ?x { 1 UNDEF } }", None),
        ("(COUNT(?x + 1) AS ?y) { VALUES ?x { 1 'a' } }", None),
        ("(COUNT(IF(?x > 0, ?x, ?none)) AS ?y) { VALUES ?x { 1 0 } }", "1"),
        ("(9007199254740993 * 0.1e0 AS ?y) {}", "900719925474099.3"),
        ("(FLOOR(?x / 2) AS ?y) { VALUES ?x { -7 } }", "-4"),
        ("(1 / 0 AS ?y) {}", None),
        ("('a\tb' AS ?y) {}", "a\tb"),
    ],
)
def test_oxigraphs_own_choices(select, expected):
    ((term,),) = EMPTY.check(f"SELECT {select}")
    assert (term and term.value) == expected


@pytest.mark.parametrize("test", ["?x + 1 > 5", "BOUND(?y)", "?x * 2 != 0", "isNumeric(ABS(?x) + ?x)"])
def test_an_overflow_is_declined_even_where_the_optimiser_could_skip_it(test):
    assert not EMPTY.takes(f"SELECT ?x {{ VALUES ?x {{ 1 9223372036854775807 }} BIND (?x + 1 AS ?y) FILTER ({test}) }}")


@pytest.mark.parametrize("order", ["?x", "DESC(?x)"])
def test_the_order_of_unbound_values_nodes_and_numbers(order):
    graph = Graph.of("kg:a kg:p _:b, <A:x>, kg:z, 10, 9.5, 2e0, -1 . kg:b kg:q 1 .")
    text = f"SELECT ?x {{ {{ ?s kg:p ?x }} UNION {{ ?s kg:q 1 }} }} ORDER BY {order}"
    assert len(graph.check(text, in_order=True)) == 8


def test_the_order_of_texts_with_and_without_a_language():
    text = "SELECT ?x { VALUES ?x { 'b' 'b'@fr 'a'@fr 'b'@en 'c'@en 'a' } } ORDER BY ?x"
    assert len(EMPTY.check(text, in_order=True)) == 6


def test_a_date_plus_a_duration_is_taken_only_where_oxigraph_does_not_swap_them():
    sums = [f"?day + 'P{n}{unit}'^^xsd:duration" for n in range(1, 5) for unit in "DM"]
    sums += [f"'P{n}D'^^xsd:duration + ?day" for n in range(1, 5)]
    taken = [EMPTY.takes(f"SELECT ({text} AS ?x) {{ VALUES ?day {{ '2018-01-31'^^xsd:date }} }}") for text in sums]
    assert any(taken)
    assert EMPTY.check("SELECT ('2018-01-31'^^xsd:date - '-P1M'^^xsd:duration AS ?x) {}")[0][0].value == "2018-02-28"
