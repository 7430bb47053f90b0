"""Reads the parts of a group of graph patterns, and tells when they can be matched in another order."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

from rdflib import URIRef, Variable

from kgdrive.sparql.columns.basic_patterns import steps
from kgdrive.sparql.columns.scans import TriplePattern
from kgdrive.sparql.columns.syntax import EXISTS, Name, descendants, is_node, names_in, triples

# The parts that are simply joined with those before them.
JOINED = ("TriplesBlock", "GroupOrUnionGraphPattern", "InlineData", "GraphGraphPattern")


def is_a_join(tree: Any, outer: set[Name], sees_filters: bool = False) -> bool:
    """Returns whether giving values to the `outer` variables in a group is the same as joining its solutions with them.

    With `sees_filters`, the group's own FILTERs are left out, as the caller applies them after the join.
    """
    if any(node.name == "MinusGraphPattern" for node in descendants(tree)):
        return False  # In Oxigraph both sides of a MINUS get the outer values, so they always share a variable.
    if is_node(tree, "SubSelect"):
        return not names_in(tree) & outer
    bound: set[Name] = set()
    for part in sorted(parts_of(tree), key=lambda part: part.name == "Filter"):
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


def may_leak(tree: Any, around: Set[Name] = frozenset(), visible: Set[Name] = frozenset()) -> bool:
    """Returns whether an EXISTS in a group could see a variable of the groups `around` it that is out of its scope.

    Oxigraph does let it, if its optimiser chooses to run the group once for each solution of those around it. The
    group's FILTERs rightly see the `visible` variables, which are those on the left of an OPTIONAL.
    """
    parts = parts_of(tree)
    bound: set[Name] = set()
    for part in sorted(parts, key=lambda part: part.name == "Filter"):
        if part.name == "TriplesBlock":
            bound |= names_in(part)
        for test in (node for node in descendants(part.expr, stop_at=EXISTS) if node.name in EXISTS):
            in_scope = bound | (visible if part.name == "Filter" else set())
            if names_in(test) & around - in_scope or may_leak(test.graph):
                return True
        if part.graph is not None:
            others = around | names_in([other for other in parts if other is not part])
            groups = part.graph if isinstance(part.graph, list) else [part.graph]
            if any(may_leak(each, others, bound if part.name == "OptionalGraphPattern" else set()) for each in groups):
                return True
    return False


def parts_of(tree: Any) -> list[Any]:
    return list(tree.part or []) if tree is not None else []


def filters_of(tree: Any) -> list[Any]:
    return [part.expr for part in parts_of(tree) if part.name == "Filter"]


def patterns_of(block: Any, graph: Any) -> list[TriplePattern]:
    return [pattern for start, path, end in triples(block.triples) for pattern in steps(start, path, end, graph)]


def leading_patterns(parts: Sequence[Any], outer: set[Name], graph: Any) -> tuple[list[TriplePattern], list[Any]]:
    """Returns the triple patterns that can be matched before all else in a group, and the parts that remain.

    The more patterns on a subject are matched together, the fewer joins are needed. A later block can move forward if
    the BINDs, OPTIONALs and MINUSes that it passes mention none of its new variables. So can an OPTIONAL that only
    fetches one more value of a known subject.
    """
    patterns: list[TriplePattern] = []
    rest: list[Any] = []
    bound: set[Name] = set()  # The variables of the patterns that are not optional.
    passed: set[Name] = set()  # The other variables of the BINDs, OPTIONALs and MINUSes so far.
    mentioned = set(outer)
    for part in (part for part in parts if part.name != "Filter"):
        names = names_in(part)
        subjects = [pattern.subject for pattern in patterns if isinstance(pattern.predicate, URIRef | Variable)]
        is_in_front = all(earlier.name in JOINED for earlier in rest)
        if part.name == "TriplesBlock" and not names & passed and (is_in_front or names & bound):
            patterns += patterns_of(part, graph)
            bound |= names
        elif (fetch := _single_fetch(part)) and fetch.subject in subjects and fetch.object not in mentioned:
            patterns.append(replace(fetch, is_optional=True))
        else:
            rest.append(part)
        if part.name not in JOINED:
            passed |= names - bound
        mentioned |= names
    return patterns, rest


def _single_fetch(part: Any) -> TriplePattern | None:
    """Returns the pattern of an `OPTIONAL { ?subject predicate ?object }`, and None for any other part."""
    inner = parts_of(part.graph) if part.name == "OptionalGraphPattern" else []
    if len(inner) != 1 or inner[0].name != "TriplesBlock" or len(found := triples(inner[0].triples)) != 1:
        return None
    subject, predicate, end = found[0]
    is_fetch = isinstance(subject, Variable) and isinstance(predicate, URIRef) and isinstance(end, Variable)
    return next(steps(subject, predicate, end, None)) if is_fetch else None
