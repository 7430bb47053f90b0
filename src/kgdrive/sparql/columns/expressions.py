"""Translates the expressions of FILTER, BIND, SELECT and ORDER BY, by walking their syntax tree."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pyoxigraph import Literal, Store
from rdflib import Variable

from kgdrive.mapping.rules import XSD
from kgdrive.sparql.columns import text_functions
from kgdrive.sparql.columns.database import Database, UnsupportedQueryError
from kgdrive.sparql.columns.functions import FUNCTIONS, describe_literal, negate
from kgdrive.sparql.columns.operators import calculate, compare, promoted, shifted, truth
from kgdrive.sparql.columns.relations import Solutions
from kgdrive.sparql.columns.syntax import EXISTS, is_constant, is_node, operand, term
from kgdrive.sparql.columns.terms import (
    BOOLEAN,
    DATE,
    DATE_TIME,
    DECIMAL,
    DURATION,
    DURATIONS,
    INTEGER,
    STRING,
    Value,
    constant,
    parse_constant,
)

_MOST_CHARACTERS = 500_000  # Nested functions repeat the SQL of their arguments, which can make it grow very fast.
_TIMES = {DATE, DATE_TIME}
_FUNCTIONS = FUNCTIONS | text_functions.TEXT_FUNCTIONS
_WITH_PATTERN: dict[str, Callable[..., Value]] = {"REGEX": text_functions.regex, "REPLACE": text_functions.replace}


@dataclass(frozen=True)
class Expressions:
    """Translates expressions on the solutions of one relation.

    Attributes:
        exists: Returns the condition that a group of patterns has a match, given the relation.
        aggregates: The variable that holds each aggregate's result, by the `id` of the aggregate's syntax node.
    """

    database: Database
    relation: Solutions
    exists: Callable[[Any, Solutions], str]
    aggregates: Mapping[int, Any] = field(default_factory=dict)

    def condition(self, tree: Any) -> str:
        return truth(self.value(tree))

    def value(self, tree: Any) -> Value:
        tree = operand(tree)
        if isinstance(tree, Variable) or id(tree) in self.aggregates:
            return self.relation.values.get(self.aggregates.get(id(tree), tree), {})
        value = constant(self.database, term(tree)) if is_constant(tree) else self._operation(tree)
        if sum(map(len, value.values())) > _MOST_CHARACTERS:
            raise UnsupportedQueryError("an expression that is nested too deeply")
        return value

    def _operation(self, tree: Any) -> Value:
        match tree.name:
            case "ConditionalOrExpression" | "ConditionalAndExpression":
                word = " OR " if "Or" in tree.name else " AND "
                return {BOOLEAN: f"({word.join(map(self.condition, [tree.expr, *tree.other]))})"}
            case "UnaryNot":
                return {BOOLEAN: f"(NOT {self.condition(tree.expr)})"}
            case "UnaryMinus" | "UnaryPlus":
                return negate("-" if tree.name == "UnaryMinus" else "+", self.value(tree.expr))
            case "RelationalExpression":
                return self._comparison(tree)
            case "AdditiveExpression" | "MultiplicativeExpression":
                first, value = operand(tree.expr), self.value(tree.expr)
                for operator, other in zip(tree.op, tree.other, strict=True):
                    first, value = None, self._calculation(operator, first, value, operand(other))
                return value
            case name if name in EXISTS:
                return {BOOLEAN: f"({'NOT' if 'NOT' in name else ''} {self.exists(tree.graph, self.relation)})"}
            case "Function" if len(tree.expr or []) == 1:
                return self._call(str(tree.iri), tree.expr)
        arguments = [part for parts in tree.values() for part in (parts if isinstance(parts, list) else [parts])]
        return self._call(str(tree.iri or tree.name.removeprefix("Builtin_")), arguments)

    def _comparison(self, tree: Any) -> Value:
        left = self.value(tree.expr)
        if tree.op not in ("!=", "IN", "NOT IN"):
            return compare(tree.op, left, self.value(tree.other))
        others = [tree.other] if tree.op == "!=" else tree.other
        if not isinstance(others, list):
            raise UnsupportedQueryError("IN with an empty list")
        is_among = " OR ".join(truth(compare("=", left, self.value(other))) for other in others)
        return {BOOLEAN: f"({is_among})" if tree.op == "IN" else f"(NOT ({is_among}))"}

    def _calculation(self, operator: str, first: Any, left: Value, second: Any) -> Value:
        """Applies an operator. `left` is the value of `first`, which is None for the result of an earlier operator."""
        months = _months(second) if operator in "+-" and left.keys() <= _TIMES else None
        right = self.value(second) if months is None else {DURATION: ""}
        moves_a_time = any(a.keys() & _TIMES and b.keys() & set(DURATIONS) for a, b in ((left, right), (right, left)))
        if operator == "+" and moves_a_time and not _is_added_in_order(first, second):
            raise UnsupportedQueryError('a date plus a duration (subtract a negative duration, such as "-P7D")')
        if months is None:
            return calculate(operator, left, right)
        change = f"{operator} to_months({self.database.parameter(months, 'INTEGER')})"
        return {kind: shifted(kind, sql, change) for kind, sql in left.items()}

    def _call(self, name: str, arguments: list[Any]) -> Value:
        if name in ("DATATYPE", "LANG"):
            return describe_literal(self.database, name, self.value(arguments[0]))
        if name in ("FLOOR", INTEGER.datatype) and (whole := self._whole_quotient(name, operand(arguments[0]))):
            return whole
        if name == "NOW":
            raise UnsupportedQueryError('the function NOW (write the day, as in "2024-03-01"^^xsd:date)')
        if name in _WITH_PATTERN:
            return _WITH_PATTERN[name](self.database, self.value(arguments[0]), *map(_constant_text, arguments[1:]))
        # Every argument is a syntax node or a variable, except that rdflib writes an empty list as the IRI rdf:nil.
        if name not in _FUNCTIONS or any(is_constant(argument) for argument in arguments):
            raise UnsupportedQueryError(f"the function {name}")
        return _FUNCTIONS[name](*map(self.value, arguments))

    def _whole_quotient(self, name: str, tree: Any) -> Value:
        """Applies FLOOR or xsd:integer to an integer over a constant, without slow decimals. Else returns nothing."""
        if not is_node(tree, "MultiplicativeExpression") or tree.op != ["/"] or not is_constant(operand(tree.other[0])):
            return {}
        left, (kind, divisor) = self.value(tree.expr), parse_constant(term(operand(tree.other[0])))
        if left.keys() != {INTEGER} or kind != INTEGER or not isinstance(divisor, int) or not 0 < divisor <= 10**18:
            return {}
        a, b = left[INTEGER], self.database.parameter(divisor, "BIGINT")
        if name != "FLOOR":
            return {INTEGER: f"({a} // {b})"}
        return {DECIMAL: promoted(f"({a} // {b} - CAST({a} % {b} < 0 AS BIGINT))", INTEGER, DECIMAL)}


def _is_added_in_order(first: Any, second: Any) -> bool:
    """Returns whether Oxigraph keeps the order of two operands of `+`.

    Its optimiser swaps them by a hash of their spelling, and it cannot add a date to a duration. So this tries them.
    """
    if not all(isinstance(tree, Variable) or is_constant(tree) for tree in (first, second)):
        return False
    a, b = (tree.n3() if isinstance(tree, Variable) else str(term(tree)) for tree in (first, second))
    samples = {a: f'"2000-01-01"^^<{XSD}date>', b: f'"P1D"^^<{XSD}duration>'}
    given = " ".join(f"VALUES {name} {{ {sample} }}" for name, sample in samples.items() if name.startswith("?"))
    is_date_first = f"isNumeric(YEAR({a})) && isLiteral({a} + {b})"
    return bool(Store().query(f"ASK {{ {given} FILTER ({is_date_first}) }}"))


def _constant_text(tree: Any) -> str:
    literal = term(tree) if is_constant(tree := operand(tree)) else None
    if not isinstance(literal, Literal) or literal.datatype.value != STRING.datatype:
        raise UnsupportedQueryError("a regular expression that is not plain text")
    return literal.value


def _months(tree: Any) -> int | None:
    """Returns the months in a constant duration of years and months, or None for anything else."""
    literal = term(tree) if is_constant(tree) else None
    if not isinstance(literal, Literal) or not (
        found := re.fullmatch(r"(-?)P(?=.)(?:([0-9]{1,4})Y)?(?:([0-9]{1,4})M)?", literal.value)
    ):
        return None
    is_duration = literal.datatype.value in (DURATION.datatype, XSD + "yearMonthDuration")
    return (-1 if found[1] else 1) * (12 * int(found[2] or 0) + int(found[3] or 0)) if is_duration else None
