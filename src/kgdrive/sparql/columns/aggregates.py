"""SPARQL's aggregates as SQL.

As in Oxigraph, one unbound value in a group makes its SUM, AVG, MIN, MAX and GROUP_CONCAT unbound. A result that
depends on the order of the group's rows is declined, since Oxigraph's order cannot be known.
"""

from collections.abc import Iterable
from itertools import combinations

from kgdrive.sparql.columns.database import Database, decline
from kgdrive.sparql.columns.operators import calculate, compare, promoted, truth
from kgdrive.sparql.columns.terms import (
    DECIMAL,
    DOUBLE,
    INTEGER,
    NODE,
    NUMBERS,
    STRING,
    TermType,
    Value,
    is_bound,
    merged,
    only_if,
)
from kgdrive.sparql.columns.text_functions import plain_text


class Aggregate:
    """The aggregates of one value.

    Attributes:
        value: The value, in columns of the relation that is grouped.
        distinct: The word DISTINCT, or nothing.
        is_certain: Whether the value is known to be bound on every row.
        may_be_empty: Whether a group can have no rows, as it can without GROUP BY.
    """

    def __init__(self, value: Value, is_distinct: bool, is_certain: bool, may_be_empty: bool) -> None:
        self.value, self.distinct = value, "DISTINCT" if is_distinct else ""
        self.is_certain, self.may_be_empty = is_certain, may_be_empty

    def count(self) -> Value:
        return {INTEGER: _total(f"count({self.distinct} {sql})" for sql in self.value.values())}

    def count_if_all_bound(self) -> Value:
        return self._if_all_are(self.value, self.count())

    def sum(self) -> Value:
        """The result has the widest type among the group's numbers, and is the integer 0 if there are none."""
        numbers = {kind: self.value[kind] for kind in NUMBERS if kind in self.value}
        sums = {kind: f"COALESCE(sum({self.distinct} {sql}), 0)" for kind, sql in numbers.items()}
        pieces = {}
        for to in (kind for kind in NUMBERS if kind in numbers or (kind == INTEGER and self.may_be_empty)):
            narrower = [kind for kind in numbers if NUMBERS.index(kind) <= NUMBERS.index(to)]
            total = _total(promoted(sums[kind], kind, to) for kind in narrower)
            tests = [f"count({numbers[kind]}) = 0" for kind in numbers if kind not in narrower]
            tests += [] if to == INTEGER else [f"count({numbers[to]}) > 0"]
            total = f"CAST({total} AS BIGINT)" if to == INTEGER else total
            checked = f"CASE {_order_checks({kind: numbers[kind] for kind in narrower}, to)} ELSE {total} END"
            pieces[to] = f"CASE WHEN {' AND '.join(tests) or 'true'} THEN {checked} END"
        return self._if_all_are(numbers, pieces)

    def avg(self) -> Value:
        mean = calculate("/", self.sum(), self.count())
        if not self.may_be_empty:
            return mean
        return only_if("count(*) > 0", mean) | only_if("count(*) = 0", {INTEGER: "CAST(0 AS BIGINT)"})

    def min(self) -> Value:
        return self._extreme("min", "<")

    def max(self) -> Value:
        return self._extreme("max", ">")

    def sample(self) -> Value:
        return self._only_value("SAMPLE")

    def group_concat(self, database: Database, separator: str) -> Value:
        texts = Aggregate(plain_text(self.value, "GROUP_CONCAT"), bool(self.distinct), False, self.may_be_empty)
        text, between = texts._only_value("GROUP_CONCAT").get(STRING, "''"), database.parameter(separator, "VARCHAR")
        joined = f"COALESCE(repeat({text} || {between}, {texts.count()[INTEGER]} - 1) || {text}, '')"
        return texts._if_all_are(texts.value, {STRING: joined})

    def _if_all_are(self, allowed: Value, result: Value) -> Value:
        """Makes a result unbound unless each row's value has one of the allowed types."""
        if self.is_certain and allowed == self.value:
            return result
        return only_if(f"count(*) = {_total(f'count({sql})' for sql in allowed.values())}", result)

    def _only_value(self, name: str) -> Value:
        """Returns the one value that all bound rows of the group have, and declines a group with several."""
        kinds = _total(
            f"CAST(count({sql}) > 0 AS INTEGER) + CAST(min({sql}) IS DISTINCT FROM max({sql}) AS INTEGER)"
            for sql in self.value.values()
        )
        declined = decline(f"{name} of different values, whose result depends on their order")
        return {kind: f"CASE WHEN {kinds} > 1 THEN {declined} ELSE min({sql}) END" for kind, sql in self.value.items()}

    def _extreme(self, function: str, better: str) -> Value:
        best = {kind: f"{function}({sql})" for kind, sql in self.value.items()}
        checks = []
        if NODE in best:  # Blank nodes come before IRIs, which is not the order of their text.
            blanks = f"starts_with({self.value[NODE]}, '_:')"
            checks.append(f"bool_or({blanks}) AND NOT bool_and({blanks})")
        beaten: dict[object, list[str]] = {kind: [] for kind in best}
        for one, other in combinations(best, 2):
            a, b = {one: best[one]}, {other: best[other]}
            if one in NUMBERS and other in NUMBERS:
                checks.append(truth(compare("=", a, b)))
                beaten[one].append(truth(compare(better, b, a)))
                beaten[other].append(truth(compare(better, a, b)))
            else:
                checks.append(f"{is_bound(a)} AND {is_bound(b)}")
        declined = decline(f"{function.upper()} of values of different types")
        pieces = merged(
            (kind, f"CASE WHEN {_any(checks)} THEN {declined} WHEN {_any(beaten[kind])} THEN NULL ELSE {sql} END")
            for kind, sql in best.items()
        )
        return self._if_all_are(self.value, pieces)


def _total(numbers: Iterable[str]) -> str:
    return f"({' + '.join(numbers) or 'CAST(0 AS BIGINT)'})"


def _any(conditions: Iterable[str]) -> str:
    return " OR ".join(f"({condition})" for condition in conditions) or "false"


def _order_checks(numbers: Value, result: TermType) -> str:
    """Returns a WHEN clause that declines a sum if some order of adding would overflow or would round."""
    size = _total(
        f"COALESCE(sum(abs(CAST({sql} AS DOUBLE))), 0) / {'1e18' if kind == DECIMAL else 1}"
        for kind, sql in numbers.items()
    )
    if result != DOUBLE:
        return f"WHEN {size} > 9e18 THEN {decline('a sum that may overflow')}"
    # Doubles add up exactly if they are multiples of 1/1024 and their sum stays under 2^43, or if there is only one.
    rounds = [f"{size} > 8e12", f"bool_or({numbers[DOUBLE]} * 1024 <> trunc({numbers[DOUBLE]} * 1024))"]
    rounds += [f"count({numbers[DECIMAL]}) > 0"] if DECIMAL in numbers else []
    declined = decline("a sum of xsd:double values, whose last digits depend on their order (cast them to xsd:decimal)")
    return f"WHEN count(*) > 1 AND ({_any(rounds)}) THEN {declined}"
