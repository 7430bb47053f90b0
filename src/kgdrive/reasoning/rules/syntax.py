"""Turns rdflib's syntax tree of a rule into the outline that `patterns` defines, which says what the rule can read.

Oxigraph runs the query itself. The outline only limits which triples it gets, so in doubt it allows more.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any

from rdflib import XSD, BNode, Literal, URIRef, Variable, paths
from rdflib.plugins.sparql import algebra
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from kgdrive.reasoning.rules.patterns import AtLeast, Group, Match, Names, Node, Pattern, Var, all_patterns
from kgdrive.workspace.vocabulary import PREFIXES

_MOST_MATCHES = 64


def syntax_tree(text: str) -> CompValue:
    """Parses a query with rdflib, and resolves its prefixed names and property paths."""
    prologue, query = parseQuery(text)
    names = algebra.translatePrologue(prologue, None, PREFIXES)
    for step in (partial(algebra.translatePName, prologue=names), algebra.translatePath):
        query = algebra.traverse(query, visitPost=step)
    return query


def descendants(tree: Any, stop_at: Iterable[str] = ()) -> Iterator[CompValue]:
    """Yields every node of a syntax tree, without looking inside those whose name is in `stop_at`."""
    if isinstance(tree, CompValue):
        yield tree
        if tree.name not in stop_at:
            yield from descendants(list(tree.values()), stop_at)
    elif isinstance(tree, Iterable) and not isinstance(tree, str):
        for item in tree:
            yield from descendants(item, stop_at)


def triples(blocks: Iterable[Any] | None) -> list[tuple[Any, ...]]:
    """Regroups rdflib's flat lists of terms into triples."""
    terms = [term for block in blocks or [] for term in block]
    return [tuple(terms[start : start + 3]) for start in range(0, len(terms), 3)]


def node(term: Any) -> Node:
    return Var(term.n3()) if isinstance(term, Variable | BNode) else str(term) if isinstance(term, URIRef) else None


def plain_pattern(subject: Any, predicate: Any, object_: Any) -> Pattern:
    named = frozenset([str(predicate)]) if isinstance(predicate, URIRef) else Var(predicate.n3())
    return Pattern(node(subject), named, node(object_))


def reads(query: CompValue) -> Group:
    """Returns the outline of all that a query can read."""
    return _settled(_query(query), {})


def _query(query: CompValue) -> Group:
    tests = _exists([part for name, part in query.items() if name != "where"])
    return [match + _apart(tests) for match in _group(query.where)]


def _apart(group: Group) -> Match:
    """Wraps a group that must be read in full, whatever the patterns around it match."""
    return Match(inner=((frozenset(), group),))


def _exists(expression: Any) -> Group:
    """Returns the outline of every EXISTS and NOT EXISTS in an expression."""
    kinds = ("Builtin_EXISTS", "Builtin_NOTEXISTS")
    return [match for part in descendants(expression, kinds) if part.name in kinds for match in _group(part.graph)]


def _group(tree: CompValue | None) -> Group:
    if tree is not None and tree.name == "SubSelect":
        return [_apart(_query(tree))]
    group = [Match()]
    # A filter applies to its whole group, wherever it stands.
    for part in sorted((tree.part or []) if tree else [], key=lambda part: part.name == "Filter"):
        if part.name == "TriplesBlock":
            for triple in triples(part.triples):
                group = _join(group, _path(*triple))
        elif part.name == "GroupOrUnionGraphPattern":
            group = _join(group, [match for branch in part.graph for match in _group(branch)])
        elif part.name == "InlineData":
            group = _join(group, [Match(choices=_choices(part))])
        else:
            inner = _group(part.graph) if part.graph is not None else _exists(part.expr)
            group = [match.with_inner(inner) for match in group]
            if part.name == "Filter":
                group = _join(group, _limits(part.expr))
    return group


def _join(left: Group, right: Group) -> Group:
    """Combines each match of one group with each of the other. If that gives too many, it nests `right` instead."""
    if len(right) > 1 and len(left) * len(right) > _MOST_MATCHES:
        return [match.with_inner(right) for match in left]
    return [one + other for one, other in product(left, right)]


def _path(start: Any, path: Any, end: Any) -> Group:
    """Returns the outline of one triple pattern, whose predicate may be a property path."""
    if isinstance(path, URIRef | Variable):
        return [Match((plain_pattern(start, path, end),))]
    if isinstance(path, paths.InvPath):
        return _path(end, path.arg, start)
    if isinstance(path, paths.AlternativePath):
        return [match for option in path.args for match in _path(start, option, end)]
    if isinstance(path, paths.SequencePath):
        group = [Match()]
        for step, (one, other) in zip(
            path.args, pairwise([start, *(BNode() for _ in path.args[1:]), end]), strict=True
        ):
            group = _join(group, _path(one, step, other))
        return group
    if not isinstance(path, paths.MulPath):
        return [_apart([Match((Pattern(None, None, None),))])]
    steps = _apart(
        [Match((Pattern(None, step.predicate, None),)) for step in all_patterns(_path(None, path.path, None))]
    )
    # A path of no steps matches any node that the graph holds.
    known = node(end if isinstance(end, URIRef) else start)
    present = [Match((Pattern(known, None, None),)), Match((Pattern(None, None, known),))]
    return [steps] if path.mod == "+" and isinstance(path.path, URIRef) else [steps + _apart(present)]


def _choices(block: CompValue) -> dict[Var, Names]:
    """Returns the columns of a VALUES block that hold only IRIs."""
    rows = [[row] if isinstance(row, str) else list(row) for row in block.value or []]
    columns = zip(block.var or [], zip(*rows, strict=True), strict=False)
    return {Var(v.n3()): frozenset(map(str, c)) for v, c in columns if all(isinstance(term, URIRef) for term in c)}


def _operand(expression: Any) -> Any:
    """Unwraps an operand, which rdflib's grammar nests in one node for each level of precedence."""
    while isinstance(expression, CompValue) and expression.name.endswith("Expression") and expression.op is None:
        if expression.other is not None:
            break
        expression = expression.expr
    return expression


def _limits(expression: Any) -> Group:
    """Returns the comparisons that must hold for a filter to pass."""
    test = _operand(expression)
    kind = test.name if isinstance(test, CompValue) else None
    if kind == "ConditionalOrExpression":
        return [match for option in (test.expr, *test.other) for match in _limits(option)]
    group = [Match()]
    if kind == "ConditionalAndExpression":
        for part in (test.expr, *test.other):
            group = _join(group, _limits(part))
    elif kind == "RelationalExpression" and test.op in (">", ">=", "<", "<=", "="):
        sides, strict = (_operand(test.expr), _operand(test.other)), "=" not in test.op
        for larger, smaller in [sides] * ("<" not in test.op) + [sides[::-1]] * (">" not in test.op):
            high, low = _bound(larger, math.ceil), _bound(smaller, math.floor)
            if high is not None and low is not None:
                group = _join(group, [Match(limits=(AtLeast(high, low, strict),))])
    return group


def _bound(term: Any, widen: Any) -> Var | int | None:
    """Returns one side of a comparison as a variable, as a number rounded by `widen`, or as None for anything else."""
    if isinstance(term, Literal) and term.datatype in (XSD.integer, XSD.decimal) and term.value is not None:
        return widen(term.value)
    return Var(term.n3()) if isinstance(term, Variable) else None


def _settled(group: Group, outer: Mapping[Var, Names]) -> Group:
    """Replaces each variable predicate with the IRIs that VALUES allows for it, or with None if there is no limit."""
    settled = []
    for match in group:
        known = {**outer, **match.choices}
        patterns = [
            replace(p, predicate=known.get(p.predicate)) if isinstance(p.predicate, Var) else p for p in match.patterns
        ]
        inner = [(bound, _settled(g, {v: known[v] for v in bound & known.keys()})) for bound, g in match.inner]
        settled.append(replace(match, patterns=tuple(patterns), inner=tuple(inner)))
    return settled
