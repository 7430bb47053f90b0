"""Translates a group of graph patterns, which is what stands between the braces of a WHERE clause."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kgdrive.sparql.columns.basic_patterns import match, match_values
from kgdrive.sparql.columns.database import Database, UnsupportedQueryError
from kgdrive.sparql.columns.expressions import Expressions
from kgdrive.sparql.columns.group_parts import JOINED, filters_of, is_a_join, leading_patterns, parts_of, patterns_of
from kgdrive.sparql.columns.hints import hints_of
from kgdrive.sparql.columns.relations import (
    UNIT,
    Solutions,
    combined,
    compatible,
    extend,
    join,
    left_join,
    minus,
    select,
    union,
    where,
    with_certain,
)
from kgdrive.sparql.columns.scans import Scanner, TriplePattern
from kgdrive.sparql.columns.syntax import EXISTS, Name, conjuncts, descendants, is_node, names_in


@dataclass(frozen=True)
class Groups:
    """Translates groups. `subquery` translates a SELECT inside one."""

    scanner: Scanner
    subquery: Callable[[Any], Solutions]

    @property
    def database(self) -> Database:
        return self.scanner.database

    def expressions(self, relation: Solutions, aggregates: Mapping[int, Name] | None = None) -> Expressions:
        return Expressions(self.database, relation, self._exists, aggregates or {})

    def solutions(self, tree: Any, start: Solutions = UNIT, graph: Any = None) -> Solutions:
        """Returns a group's solutions that extend those of `start`, in the default graph or else in `graph`."""
        return self.filtered(self._unfiltered(tree, start, graph), filters_of(tree))

    def filtered(self, relation: Solutions, filters: Sequence[Any]) -> Solutions:
        tests = [test for tree in filters for test in conjuncts(tree)]
        # DuckDB runs an explicit join faster than a subquery, but allows no subquery in the join's condition.
        joins = [t for t in tests if is_node(t, *EXISTS) and not any(n.name in EXISTS for n in descendants(t.graph))]
        if others := [test for test in tests if not any(test is each for each in joins)]:
            relation = where(self.database, relation, self._conditions(others, relation))
        for test in joins:
            source, condition = self._correlated(test.graph, relation)
            kind = "ANTI" if "NOT" in test.name else "SEMI"
            relation = replace(
                select(self.database, relation, f"{kind} JOIN {source} ON {condition}"), is_computed=False
            )
        return relation

    def bind(
        self, relation: Solutions, name: Name, tree: Any, aggregates: Mapping[int, Name] | None = None
    ) -> Solutions:
        if name in relation.values:
            raise UnsupportedQueryError(f"a second value for ?{name}")
        return extend(self.database, relation, {name: self.expressions(relation, aggregates).value(tree)})

    def _conditions(self, filters: Iterable[Any], relation: Solutions) -> list[str]:
        return list(map(self.expressions(relation).condition, filters))

    def _unfiltered(self, tree: Any, start: Solutions = UNIT, graph: Any = None) -> Solutions:
        """Returns a group's solutions before its FILTERs, which apply to the whole group wherever they stand."""
        if is_node(tree, "SubSelect"):
            return join(self.database, [start, self.subquery(tree)])
        patterns, rest = leading_patterns(parts_of(tree), set(start.values), graph)
        relations = [start]  # The patterns and these relations are joined when a later part needs their result.
        for part in rest:
            if part.name == "TriplesBlock":
                patterns += patterns_of(part, graph)
            elif part.name in JOINED:
                relations.append(self._nested(part))
            else:
                patterns, relations = [], [self._apply(part, self._join(tree, patterns, relations))]
        return self._join(tree, patterns, relations)

    def _join(self, tree: Any, patterns: Sequence[TriplePattern], relations: list[Solutions]) -> Solutions:
        if patterns:
            relations = [with_certain(self.database, r, r.values) if r.is_computed else r for r in relations]
            relations += match(self.scanner, patterns, hints_of(parts_of(tree), relations, self.expressions))
        return join(self.database, relations)

    def _nested(self, part: Any) -> Solutions:
        if part.name == "InlineData":
            return match_values(self.scanner, part)
        if part.name == "GroupOrUnionGraphPattern":
            return union(self.database, [self.solutions(branch) for branch in part.graph])
        # Oxigraph gives the graph to each triple pattern, which is what the standard means only in a simple group.
        kinds = {node.name for node in parts_of(part.graph)} | {
            n.name for n in descendants(part.graph) if n.name in EXISTS
        }
        if kinds - {"Filter"} != {"TriplesBlock"}:
            raise UnsupportedQueryError("GRAPH around more than triple patterns and FILTERs")
        return self.solutions(part.graph, graph=part.term)

    def _apply(self, part: Any, left: Solutions) -> Solutions:
        """Applies a BIND, a MINUS or an OPTIONAL to the solutions of the parts before it."""
        if part.name == "Bind":
            return self.bind(left, part.var, part.expr)
        if part.name == "MinusGraphPattern":
            return minus(self.database, left, self.solutions(part.graph))
        if part.name != "OptionalGraphPattern":
            raise UnsupportedQueryError("SERVICE")
        right, filters = self._unfiltered(part.graph), filters_of(part.graph)
        # A filter that needs nothing from the left is applied before the join, which is quicker.
        is_own = [not (names_in(test) & left.values.keys()) - right.certain for test in filters]
        right = self.filtered(right, [test for test, own in zip(filters, is_own, strict=True) if own])
        shared = [test for test, own in zip(filters, is_own, strict=True) if not own]
        return left_join(self.database, left, right, partial(self._conditions, shared))

    def _exists(self, tree: Any, outer: Solutions) -> str:
        """Returns the condition that a group has a solution, once the outer variables have their values."""
        return "EXISTS (SELECT 1 FROM {} WHERE {})".format(*self._correlated(tree, outer))

    def _correlated(self, tree: Any, outer: Solutions) -> tuple[str, str]:
        """Returns the SQL of the group inside an EXISTS, and the condition that ties it to an outer solution."""
        if not is_a_join(tree, set(outer.values), sees_filters=True):
            raise UnsupportedQueryError("EXISTS around a group that depends on the outer variables in a complex way")
        inner = self._unfiltered(tree)
        conditions = [*compatible(outer, inner), *self._conditions(filters_of(tree), combined(outer, inner))]
        return inner.source, " AND ".join(conditions) or "true"
