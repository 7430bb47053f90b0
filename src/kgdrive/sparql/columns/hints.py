"""Works out from a group's FILTERs and VALUES, and from its finished subqueries, which days and predicates can match.

Hints only let a scan skip tables. The filters and joins are still applied to whatever it reads.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import Any

from rdflib import URIRef, Variable

from kgdrive.sparql.columns.expressions import Expressions
from kgdrive.sparql.columns.relations import UNIT, Solutions
from kgdrive.sparql.columns.scans import ALL_DAYS, Hints
from kgdrive.sparql.columns.syntax import conjuncts, is_node, names_in, operand, value_rows
from kgdrive.sparql.columns.terms import DATE


def hints_of(
    parts: Sequence[Any], joined: Iterable[Solutions], expressions: Callable[[Solutions], Expressions]
) -> Hints:
    """Returns the hints for patterns of the group `parts`, which are about to be joined with the relations `joined`."""
    hints = Hints()
    for block in (part for part in parts if part.name == "InlineData"):
        for name, cells in zip(block.var or [], zip(*value_rows(block), strict=True), strict=False):
            if all(isinstance(cell, URIRef) for cell in cells):
                hints.iris[name] = set(map(str, cells))
    known = [UNIT, *(relation for relation in joined if relation.is_computed)]
    equalities = [(name, "=", name) for relation in known for name in relation.certain if isinstance(name, Variable)]
    for name, operator, bound in [*equalities, *_comparisons(parts)]:
        relation = next((relation for relation in known if names_in(bound) <= relation.certain), None)
        if relation and (span := _span(expressions(relation), bound)):
            first, last = hints.days.get(name, ALL_DAYS)
            hints.days[name] = (
                first if "<" in operator else max(first, span[0]),
                last if ">" in operator else min(last, span[1]),
            )
    return hints


def _comparisons(parts: Iterable[Any]) -> Iterator[tuple[Variable, str, Any]]:
    """Yields the comparisons of a variable with an expression that every solution of a group must pass."""
    for test in (test for part in parts if part.name == "Filter" for test in conjuncts(part.expr)):
        if is_node(test, "RelationalExpression") and test.op in ("=", "<", "<=", ">", ">="):
            mirrored = test.op.translate(str.maketrans("<>", "><"))
            for name, operator, bound in ((test.expr, test.op, test.other), (test.other, mirrored, test.expr)):
                if isinstance(name := operand(name), Variable):
                    yield name, operator, bound


def _span(expressions: Expressions, tree: Any) -> tuple[date, date] | None:
    """Returns the first and last date that an expression has on a relation, or None unless it is always a date."""
    if (value := expressions.value(tree)).keys() != {DATE}:
        return None
    ((first, last),) = expressions.database.rows(
        f"SELECT min({value[DATE]}), max({value[DATE]}) FROM {expressions.relation.source}"
    )
    return (first, last) if isinstance(first, date) and isinstance(last, date) else None
