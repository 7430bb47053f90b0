"""Lists the triple patterns that a rule can read, from its syntax tree.

`program` orders the rules by them, and `run` gives a rule only the predicates that they name. In doubt, a pattern
allows more than the rule reads.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from rdflib import BNode, URIRef, Variable, paths

from kgdrive.sparql.columns.syntax import EXISTS, descendants, is_node, triples, value_rows


@dataclass(frozen=True)
class Var:
    """A variable of the query. A blank node in a pattern counts as one."""

    name: str


Node = Var | str | None  # A string is an IRI. None stands for a literal, or for any term.
Choices = Mapping[Any, frozenset[str]]  # The IRIs that VALUES allows for some variables.


@dataclass(frozen=True)
class Pattern:
    """A triple pattern. `predicates` holds the IRIs that its predicate can be, or is None for any predicate."""

    subject: Node
    predicates: frozenset[str] | None
    object: Node

    @property
    def named_subject(self) -> str | None:
        return self.subject if isinstance(self.subject, str) else None

    @property
    def named_object(self) -> str | None:
        return self.object if isinstance(self.object, str) else None


def plain_pattern(subject: Any, predicate: Any, object_: Any, choices: Choices | None = None) -> Pattern:
    named = frozenset([str(predicate)]) if isinstance(predicate, URIRef) else (choices or {}).get(predicate)
    return Pattern(_node(subject), named, _node(object_))


def _node(term: Any) -> Node:
    return Var(term.n3()) if isinstance(term, Variable | BNode) else str(term) if isinstance(term, URIRef) else None


def patterns_read(query: Any) -> Iterator[Pattern]:
    """Yields the patterns of a query or a subquery."""
    yield from _in_exists([part for name, part in query.items() if name != "where"], {})
    yield from _in_group(query.where, {})


def _in_exists(expression: Any, choices: Choices) -> Iterator[Pattern]:
    for node in descendants(expression, stop_at=EXISTS):
        if node.name in EXISTS:
            yield from _in_group(node.graph, choices)


def _in_group(tree: Any, outer: Choices) -> Iterator[Pattern]:
    """Yields the patterns of a group, whose solutions are joined with the values in `outer`."""
    if is_node(tree, "SubSelect"):
        yield from patterns_read(tree)
        return
    parts = (tree.part or []) if tree else []
    own = _choices(parts)
    for index, part in enumerate(parts):
        if part.name == "TriplesBlock":
            for start, path, end in triples(part.triples):
                yield from _in_path(start, path, end, {**outer, **own})
        elif part.name == "GroupOrUnionGraphPattern":
            for branch in part.graph:
                yield from _in_group(branch, {**outer, **own})
        elif part.graph is not None:  # OPTIONAL and MINUS know only the values that come before them.
            yield from _in_group(part.graph, _choices(parts[:index]))
        else:
            yield from _in_exists(part.expr, own if part.name == "Filter" else _choices(parts[:index]))


def _choices(parts: list[Any]) -> Choices:
    """Returns the columns that hold only IRIs, of the VALUES blocks among a group's parts."""
    choices: dict[Any, frozenset[str]] = {}
    for part in parts:
        if part.name == "GroupOrUnionGraphPattern" and len(part.graph) == 1:
            choices.update(_choices(part.graph[0].part or []))
        elif part.name == "InlineData":
            for name, cells in zip(part.var or [], zip(*value_rows(part), strict=True), strict=False):
                if all(isinstance(cell, URIRef) for cell in cells):
                    choices[name] = frozenset(map(str, cells))
    return choices


def _in_path(start: Any, path: Any, end: Any, choices: Choices) -> Iterator[Pattern]:
    """Yields the patterns of one triple pattern, whose predicate may be a property path."""
    if isinstance(path, URIRef | Variable):
        yield plain_pattern(start, path, end, choices)
    elif isinstance(path, paths.InvPath):
        yield from _in_path(end, path.arg, start, choices)
    elif isinstance(path, paths.AlternativePath):
        for option in path.args:
            yield from _in_path(start, option, end, choices)
    elif isinstance(path, paths.SequencePath):
        nodes = pairwise([start, *(BNode() for _ in path.args[1:]), end])
        for step, (one, other) in zip(path.args, nodes, strict=True):
            yield from _in_path(one, step, other, choices)
    elif isinstance(path, paths.MulPath):
        yield from (Pattern(None, step.predicates, None) for step in _in_path(None, path.path, None, choices))
        if path.mod != "+" or not isinstance(path.path, URIRef):  # A path of no steps matches any node of the graph.
            known = _node(end if isinstance(end, URIRef) else start)
            yield from (Pattern(known, None, None), Pattern(None, None, known))
    else:
        yield Pattern(None, None, None)
