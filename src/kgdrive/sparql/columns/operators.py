"""SPARQL's comparisons, arithmetic and sort order as SQL, following Oxigraph where the standard leaves a choice.

SQL's NULL stands for SPARQL's error. An overflow, which Oxigraph treats as one more error, makes DuckDB fail, so the
query is declined. Arithmetic calls `add`, `subtract` and `multiply` by name, because DuckDB's optimiser rewrites
`x + 1 > 5` as `x > 4`, which cannot overflow.
"""

from itertools import product

from kgdrive.sparql.columns.database import UnsupportedQueryError, decline
from kgdrive.sparql.columns.terms import (
    BOOLEAN,
    DATE,
    DATE_TIME,
    DAY_TIME_DURATION,
    DECIMAL,
    DOUBLE,
    DURATION,
    DURATIONS,
    INTEGER,
    NODE,
    NUMBERS,
    ONE,
    STRING,
    TermType,
    Value,
    checked_double,
    is_text,
    merged,
    sql_type,
)

_FUNCTIONS = {"+": "add", "-": "subtract", "*": "multiply"}


def truth(value: Value) -> str:
    """Returns a value's effective boolean value, which is what FILTER and IF test."""
    tests = {BOOLEAN: "{}", STRING: "({} <> '')"} | dict.fromkeys(NUMBERS, "({} <> 0)")
    found = merged((BOOLEAN, tests[kind].format(sql)) for kind, sql in value.items() if kind in tests)
    return found.get(BOOLEAN, "CAST(NULL AS BOOLEAN)")


def promoted(sql: str, kind: TermType, to: TermType) -> str:
    """Converts a number to the same type, or to one that comes later in `NUMBERS`."""
    if kind == to:
        return sql
    if kind == INTEGER:
        return f"multiply(CAST({sql} AS HUGEINT), {ONE})" if to == DECIMAL else f"CAST({sql} AS DOUBLE)"
    # Oxigraph cancels trailing zeros, and then divides. DuckDB rounds a large integer correctly only from its text.
    zeros = _trailing_power_of_ten(sql)
    return f"(CAST(CAST({sql} // {zeros} AS VARCHAR) AS DOUBLE) / CAST({ONE} // {zeros} AS DOUBLE))"


def _trailing_power_of_ten(sql: str) -> str:
    """Returns the largest power of ten, up to 10^18, that divides a whole number."""
    return f"CAST('1' || regexp_extract(CAST({sql} AS VARCHAR), '0{{0,18}}$') AS HUGEINT)"


def compare(operator: str, left: Value, right: Value) -> Value:
    """Applies one of `=`, `<`, `<=`, `>` and `>=`."""
    results = (_compare(operator, *one, *other) for one, other in product(left.items(), right.items()))
    return merged((BOOLEAN, sql) for sql in results if sql)


def _compare(operator: str, left: TermType, a: str, right: TermType, b: str) -> str | None:
    """Compares values of two given types. Returns None if that is always an error."""
    if left in NUMBERS and right in NUMBERS:
        common = max(left, right, key=NUMBERS.index)
        return f"({promoted(a, left, common)} {operator} {promoted(b, right, common)})"
    is_ordered = is_text(left) or left in (DATE, DATE_TIME)
    if (left in DURATIONS and right in DURATIONS) or (left == right and is_ordered):
        return f"({a} {operator} {b})"
    if left == right and operator == "=" and left in (NODE, BOOLEAN):
        return f"({a} = {b})"
    if left == right:  # These types have no order, so a term can be compared only with itself.
        return f"CASE WHEN {a} = {b} THEN {'=' in operator} END"
    has_unknown_datatype = any(sql_type(kind) == "VARCHAR" and kind != STRING for kind in (left, right))
    if operator == "=" and (not has_unknown_datatype or NODE in (left, right) or left.language or right.language):
        return f"CASE WHEN {a} IS NOT NULL AND {b} IS NOT NULL THEN false END"
    return None


def calculate(operator: str, left: Value, right: Value) -> Value:
    """Applies one of `+`, `-`, `*` and `/`."""
    results = (_calculate(operator, *one, *other) for one, other in product(left.items(), right.items()))
    return merged(result for result in results if result)


def _calculate(operator: str, left: TermType, a: str, right: TermType, b: str) -> tuple[TermType, str] | None:
    """Calculates with values of two given types. Returns None if that is always an error."""
    if left in NUMBERS and right in NUMBERS:
        return _calculate_numbers(operator, left, a, right, b)
    if operator in "+-" and right in DURATIONS:
        if left in DURATIONS:
            return left if left == right else DURATION, f"{_FUNCTIONS[operator]}({a}, {b})"
        if left in (DATE, DATE_TIME):
            return left, shifted(left, a, f"{operator} to_seconds({b})")
    if operator == "-" and left == right and left in (DATE, DATE_TIME):
        return DAY_TIME_DURATION, f"date_diff('second', {b}, {a})"
    return None


def shifted(kind: TermType, sql: str, change: str) -> str:
    """Moves a date or a time by `change`, which is a sign and an SQL interval."""
    moved, declined = f"CAST(CAST({sql} AS TIMESTAMP) {change} AS {sql_type(kind)})", decline("a year out of range")
    return f"CASE WHEN year({moved}) NOT BETWEEN 1 AND 9999 THEN {declined} ELSE {moved} END"


def _calculate_numbers(operator: str, left: TermType, a: str, right: TermType, b: str) -> tuple[TermType, str]:
    common = max(left, right, key=NUMBERS.index)
    if operator == "/" and common != DOUBLE:
        if common == INTEGER:
            return DECIMAL, f"({promoted(a, left, DECIMAL)} // NULLIF({b}, 0))"
        return DECIMAL, _divide(promoted(a, left, DECIMAL), right, b)
    if operator == "*" and left == right == DECIMAL:
        # A product that needs more than 18 places is an error.
        divisor = f"({ONE} // gcd({a}, {ONE}))"
        return DECIMAL, f"CASE WHEN {b} % {divisor} = 0 THEN multiply({a} // gcd({a}, {ONE}), {b} // {divisor}) END"
    if operator == "*" and common == DECIMAL:
        return DECIMAL, f"multiply(CAST({a} AS HUGEINT), CAST({b} AS HUGEINT))"
    a, b = promoted(a, left, common), promoted(b, right, common)
    if common == DOUBLE:
        return DOUBLE, checked_double(f"({a} {operator} {b})")
    return common, f"{_FUNCTIONS[operator]}({a}, {b})"


def _divide(decimal: str, kind: TermType, divisor: str) -> str:
    """Divides a decimal by an integer or a decimal, and cuts the result off after 18 places."""
    if kind == INTEGER:
        quotient = f"({decimal} // NULLIF({divisor}, 0))"
    else:
        zeros = _trailing_power_of_ten(divisor)
        scale = f"({ONE} // {zeros})"
        quotient = f"(multiply({decimal}, {scale}) // NULLIF({divisor} // {zeros}, 0))"
        # Oxigraph also fails if the scaled dividend does not fit into 128 bits, as in 200 / (1 / 3).
        quotient = f"CASE WHEN abs({decimal}) <= CAST('{2**127 - 1}' AS HUGEINT) // {scale} THEN {quotient} END"
        quotient = f"CASE WHEN {decimal} <> 0 OR {zeros} = {ONE} THEN {quotient} END"  # Oxigraph fails on 0 / 0.5.
    declined = decline("a quotient that is too small for a decimal")
    return f"CASE WHEN {quotient} = 0 AND {decimal} <> 0 THEN {declined} ELSE {quotient} END"


def sort_keys(value: Value, types_meet: bool = True) -> list[str]:
    """Returns the SQL to sort a value by, with NULL first: unbound, then blank nodes, then IRIs, then literals.

    `types_meet` is false if earlier keys keep all literals of different types apart.
    """
    literals = [kind for kind in value if kind != NODE]
    if len(literals) < 2 or not types_meet:
        keys = [value[kind] for kind in literals]
    elif set(literals) <= set(NUMBERS):
        common = max(literals, key=NUMBERS.index)
        keys = [merged((common, promoted(value[kind], kind, common)) for kind in literals)[common]]
        if common == DOUBLE:  # Two exact numbers can differ, and yet be rounded to the same double.
            keys += sort_keys({kind: value[kind] for kind in literals if kind != DOUBLE})
    elif all(map(is_text, literals)):  # Equal texts are ordered by language, and the one without comes last.
        by_language = sorted(literals, key=lambda kind: (kind == STRING, kind.language), reverse=True)
        keys = [f"COALESCE({', '.join(value[kind] for kind in literals)})", *(value[kind] for kind in by_language)]
    else:
        raise UnsupportedQueryError("an order among literals of different types")
    return keys + ([f"(NOT starts_with({value[NODE]}, '_:'))", value[NODE]] if NODE in value else [])
