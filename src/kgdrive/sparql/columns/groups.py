"""Translates a group of graph patterns, which is what stands between the braces of a WHERE clause."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rdflib import URIRef, Variable

from kgdrive.sparql.columns.basic_patterns import match, match_values, steps
from kgdrive.sparql.columns.database import Database, UnsupportedQueryError
from kgdrive.sparql.columns.expressions import Expressions
from kgdrive.sparql.columns.hints import hints_of
from kgdrive.sparql.columns.relations import (
    UNIT,
    Relation,
    combined,
    compatible,
    extend,
    join,
    left_join,
    minus,
    union,
    where,
    with_certain,
)
from kgdrive.sparql.columns.scans import Scanner, TriplePattern
from kgdrive.sparql.columns.syntax import EXISTS, Name, descendants, is_node, names_in, triples

_JOINED = ("TriplesBlock", "GroupOrUnionGraphPattern", "InlineData", "GraphGraphPattern")


@dataclass(frozen=True)
class Groups:
    """Translates groups. `subquery` translates a SELECT inside one."""

    scanner: Scanner
    subquery: Callable[[Any], Relation]

    @property
    def database(self) -> Database:
        return self.scanner.database

    def expressions(self, relation: Relation, aggregates: Mapping[int, Name] | None = None) -> Expressions:
        return Expressions(self.database, relation, self._exists, aggregates or {})

    def solutions(self, tree: Any, start: Relation = UNIT, graph: Any = None) -> Relation:
        """Returns a group's solutions that extend those of `start`, in the default graph or else in `graph`."""
        return self.filtered(self._unfiltered(tree, start, graph), _filters(tree))

    def filtered(self, relation: Relation, filters: Sequence[Any]) -> Relation:
        return where(self.database, relation, self._conditions(filters, relation)) if filters else relation

    def bind(self, relation: Relation, name: Name, tree: Any, aggregates: Mapping[int, Name] | None = None) -> Relation:
        if name in relation.values:
            raise UnsupportedQueryError(f"a second value for ?{name}")
        return extend(self.database, relation, {name: self.expressions(relation, aggregates).value(tree)})

    def _conditions(self, filters: Iterable[Any], relation: Relation) -> list[str]:
        return list(map(self.expressions(relation).condition, filters))

    def _unfiltered(self, tree: Any, start: Relation = UNIT, graph: Any = None) -> Relation:
        """Returns a group's solutions before its FILTERs, which apply to the whole group wherever they stand."""
        if is_node(tree, "SubSelect"):
            return join(self.database, [start, self.subquery(tree)])
        patterns, rest = _leading_patterns(_parts(tree), set(start.values), graph)
        relations = [start]  # The patterns and these relations are joined when a later part needs their result.
        for part in rest:
            if part.name == "TriplesBlock":
                patterns += _patterns(part, graph)
            elif part.name in _JOINED:
                relations.append(self._nested(part))
            else:
                patterns, relations = [], [self._apply(part, self._join(tree, patterns, relations))]
        return self._join(tree, patterns, relations)

    def _join(self, tree: Any, patterns: Sequence[TriplePattern], relations: list[Relation]) -> Relation:
        if patterns:
            relations = [with_certain(self.database, r, r.values) if r.is_computed else r for r in relations]
            relations += match(self.scanner, patterns, hints_of(_parts(tree), relations, self.expressions))
        return join(self.database, relations)

    def _nested(self, part: Any) -> Relation:
        if part.name == "InlineData":
            return match_values(self.scanner, part)
        if part.name == "GroupOrUnionGraphPattern":
            return union(self.database, [self.solutions(branch) for branch in part.graph])
        # Oxigraph gives the graph to each triple pattern, which is what the standard means only in a simple group.
        kinds = {node.name for node in _parts(part.graph)} | {
            n.name for n in descendants(part.graph) if n.name in EXISTS
        }
        if kinds - {"Filter"} != {"TriplesBlock"}:
            raise UnsupportedQueryError("GRAPH around more than triple patterns and FILTERs")
        return self.solutions(part.graph, graph=part.term)

    def _apply(self, part: Any, left: Relation) -> Relation:
        """Applies a BIND, a MINUS or an OPTIONAL to the solutions of the parts before it."""
        if part.name == "Bind":
            return self.bind(left, part.var, part.expr)
        if part.name == "MinusGraphPattern":
            return minus(self.database, left, self.solutions(part.graph))
        if part.name != "OptionalGraphPattern":
            raise UnsupportedQueryError("SERVICE")
        right, filters = self._unfiltered(part.graph), _filters(part.graph)
        # A filter that needs nothing from the left is applied before the join, which is quicker.
        is_own = [not (names_in(test) & left.values.keys()) - right.certain for test in filters]
        right = self.filtered(right, [test for test, own in zip(filters, is_own, strict=True) if own])
        shared = [test for test, own in zip(filters, is_own, strict=True) if not own]
        return left_join(self.database, left, right, partial(self._conditions, shared))

    def _exists(self, tree: Any, outer: Relation) -> str:
        """Returns the condition that a group has a solution, once the outer variables have their values."""
        if not is_a_join(tree, set(outer.values), sees_filters=True):
            raise UnsupportedQueryError("EXISTS around a group that depends on the outer variables in a complex way")
        inner = self._unfiltered(tree)
        conditions = [*compatible(outer, inner), *self._conditions(_filters(tree), combined(outer, inner))]
        return f"EXISTS (SELECT 1 FROM {inner.source} WHERE {' AND '.join(conditions) or 'true'})"


def is_a_join(tree: Any, outer: set[Name], sees_filters: bool = False) -> bool:
    """Returns whether giving values to the `outer` variables in a group is the same as joining its solutions with them.

    With `sees_filters`, the group's own FILTERs are left out, as the caller applies them after the join.
    """
    if any(node.name == "MinusGraphPattern" for node in descendants(tree)):
        return False  # In Oxigraph both sides of a MINUS get the outer values, so they always share a variable.
    if is_node(tree, "SubSelect"):
        return not names_in(tree) & outer
    bound: set[Name] = set()
    for part in sorted(_parts(tree), key=lambda part: part.name == "Filter"):
        if part.name == "TriplesBlock":
            bound |= names_in(part)
        elif part.name == "GroupOrUnionGraphPattern":
            if not all(is_a_join(branch, outer) for branch in part.graph):
                return False
        elif part.name == "GraphGraphPattern":
            if not is_a_join(part.graph, outer):
                return False
        elif part.name == "Bind" and part.var in outer:
            return False
        elif part.name != "InlineData" and not (sees_filters and part.name == "Filter"):
            if names_in(part) & outer - bound:
                return False
            if part.name == "OptionalGraphPattern" and not is_a_join(part.graph, outer, sees_filters=True):
                return False
    return True


def _parts(tree: Any) -> list[Any]:
    return list(tree.part or []) if tree is not None else []


def _filters(tree: Any) -> list[Any]:
    return [part.expr for part in _parts(tree) if part.name == "Filter"]


def _patterns(block: Any, graph: Any) -> list[TriplePattern]:
    return [pattern for triple in triples(block.triples) for pattern in steps(*triple, graph)]


def _leading_patterns(parts: Sequence[Any], outer: set[Name], graph: Any) -> tuple[list[TriplePattern], list[Any]]:
    """Returns the triple patterns that can be matched before all else in a group, and the parts that remain.

    The more patterns on a subject are matched together, the fewer joins are needed. A later block can move forward if
    the BINDs, OPTIONALs and MINUSes that it passes mention none of its new variables. So can an OPTIONAL that only
    fetches one more value of a known subject.
    """
    patterns: list[TriplePattern] = []
    rest = []
    bound: set[Name] = set()  # The variables of the patterns that are not optional.
    passed: set[Name] = set()  # The other variables of the BINDs, OPTIONALs and MINUSes so far.
    mentioned = set(outer)
    for part in (part for part in parts if part.name != "Filter"):
        names, subjects = names_in(part), [pattern.subject for pattern in patterns]
        is_in_front = all(earlier.name in _JOINED for earlier in rest)
        if part.name == "TriplesBlock" and not names & passed and (is_in_front or names & bound):
            patterns += _patterns(part, graph)
            bound |= names
        elif (fetch := _single_fetch(part)) and fetch.subject in subjects and fetch.object not in mentioned:
            patterns.append(replace(fetch, is_optional=True))
        else:
            rest.append(part)
        if part.name not in _JOINED:
            passed |= names - bound
        mentioned |= names
    return patterns, rest


def _single_fetch(part: Any) -> TriplePattern | None:
    """Returns the pattern of an `OPTIONAL { ?subject predicate ?object }`, and None for any other part."""
    inner = _parts(part.graph) if part.name == "OptionalGraphPattern" else []
    if len(inner) != 1 or inner[0].name != "TriplesBlock" or len(found := triples(inner[0].triples)) != 1:
        return None
    subject, predicate, end = found[0]
    is_fetch = isinstance(subject, Variable) and isinstance(predicate, URIRef) and isinstance(end, Variable)
    return next(steps(subject, predicate, end, None)) if is_fetch else None
