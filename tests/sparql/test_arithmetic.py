import random
import re

import pytest
from pyoxigraph import Store

from kgdrive.sparql.arithmetic import risky_arithmetic
from kgdrive.sparql.prepare import prepare_text
from kgdrive.workspace.vocabulary import PREFIXES

WEEK = '"P7D"^^xsd:dayTimeDuration'
GIVEN = f'VALUES (?day ?week ?n ?half) {{ ("2020-01-01"^^xsd:date {WEEK} 1000 0.5) }} BIND (?n / 3 AS ?third)'


def select(expression):
    return f"SELECT ({expression} AS ?x) {{ {GIVEN} }}"


def value(text):
    return next(Store().query(text, prefixes=PREFIXES))[0]


def rewritten(text):
    while warnings := risky_arithmetic(text):
        old, new = re.findall("`(.*?)`", warnings[0])
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("AVG(?third)*1.8+32", "632"),
        ("(1/3) * -1.5", "-0.5"),
        ("0/1.5", "0"),
        ("?n / (?n / 3)", "3"),
        ("IF(?n > 1e0, ?third, 0) * ?half * 3", "500"),
        (f"?day + {WEEK}", "2020-01-08"),
        (f"{WEEK} + ?day", "2020-01-08"),
    ],
)
def test_the_rewrite_works_where_oxigraph_fails(expression, expected):
    assert value(select(expression)) is None
    assert value(rewritten(select(expression))).value == expected


@pytest.mark.parametrize(
    "expression",
    [
        "?n * 1.5 * 2.5",
        "?third * 100 / 7",
        "?third * 1.8e0",
        "ROUND(?third) / 10 * 1.5",
        f"?day - {WEEK}",
        "?week + ?week",
    ],
)
def test_safe_arithmetic_gets_no_warning(expression):
    assert value(select(expression)) is not None and not risky_arithmetic(select(expression))


def test_a_duration_in_a_variable_is_negated():
    assert "?day - (-(?week))" in (text := rewritten(select("?day + ?week"))) and value(text).value == "2020-01-08"


def test_random_arithmetic_has_a_value_or_a_warning():
    generator = random.Random(0)

    def expression(depth):
        if not depth:
            return generator.choice(["?n", "?third", "?half", "7", "365.25", "2e0"])
        return f"({expression(depth - 1)} {generator.choice('*/+')} {expression(generator.randrange(depth))})"

    for text in (select(expression(3)) for _ in range(300)):
        assert value(text) is not None or risky_arithmetic(text), text


def test_the_warning_is_logged(caplog):
    prepare_text(select("?third * 1.8"), {})
    assert "Write `?third * 1.8e0`." in caplog.text
