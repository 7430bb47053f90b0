"""Finds the predicates of a graph that merely repeat a node's label, so that `classify` can leave them out.

A predicate leaks if its objects are spelt like the labels, or match them one to one. Only training labels are used.
Dated nodes around a listed one are not checked: a row sees them only from their time on, when they are fair to use.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from pyoxigraph import Literal, NamedNode, Store

from kgdrive.mapping.names import local_name
from kgdrive.mapping.rules import RDF_TYPE

_NAMED_SHARE = 0.9  # of the links to a term that spells a label, the share that must come from nodes with that label
_MISMATCHES = 0.02  # the share of a class's nodes on which a code for it may be wrong
_FEWEST = 10  # a match on fewer nodes than this could be chance
_BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}

_NodesByTerm = dict[Any, set[str]]  # for each term at the other end of a predicate, the training nodes that link to it


@dataclass(frozen=True)
class LabelLeak:
    """A predicate to leave out of the graph.

    Attributes:
        predicate: Its IRI.
        reason: Why it is left out, in words for the user.
        classes: For rdf:type, the classes that give the label away. Triples with other classes stay.
    """

    predicate: str
    reason: str
    classes: tuple[str, ...] = ()


def find_label_leaks(store: Store, labels: Mapping[str, Any], time_predicate: str | None = None) -> list[LabelLeak]:
    """Returns the predicates that repeat the label.

    Args:
        store: The graph.
        labels: Each training node's IRI, with its label as text or as a number.
        time_predicate: The predicate that dates nodes, if the task is dated.
    """

    @cache
    def is_dated(term: Any) -> bool:
        if not time_predicate or isinstance(term, Literal):
            return False
        return any(store.quads_for_pattern(term, NamedNode(time_predicate), None))

    paths: dict[tuple[str, str], _NodesByTerm] = defaultdict(lambda: defaultdict(set))
    nodes_by_label: dict[str, set[str]] = defaultdict(set)
    for node, label in labels.items():
        nodes_by_label[label].add(node)
        for predicate, route, term in _neighbours(store, NamedNode(node), is_dated):
            if predicate != time_predicate:
                paths[predicate, route][term].add(node)
    found, is_numeric = {}, isinstance(next(iter(nodes_by_label), ""), float)
    for (predicate, _), nodes_by_term in sorted(paths.items()):
        if is_numeric:
            named, coded = _terms_equal_to_labels(nodes_by_term, labels), []
        else:
            named = _terms_naming_labels(nodes_by_term, nodes_by_label)
            coded = _terms_coding_labels(nodes_by_term, list(nodes_by_label.values()))
        reason = "it names the label" if named else "it matches the labels one to one"
        if (terms := named + coded) and predicate not in found:
            classes = sorted({term.value for term in terms if term}) if predicate == RDF_TYPE else []
            found[predicate] = LabelLeak(predicate, reason, tuple(classes))
    return list(found.values())


def _neighbours(store: Store, node: NamedNode, is_dated: Callable[[Any], bool]) -> Iterator[tuple[str, str, Any]]:
    """Yields (predicate, route, term) for each triple from a node to an undated term. The route is "in" or "out".

    A record that only this node points to counts as part of it. Its triples have the linking predicate as their route.
    """
    for quad in store.quads_for_pattern(None, None, node):
        if not is_dated(quad.subject):
            yield quad.predicate.value, "in", quad.subject
    for quad in store.quads_for_pattern(node, None, None):
        record: Any = quad.object
        if is_dated(record):
            continue
        yield quad.predicate.value, "out", record
        if not isinstance(record, Literal) and len(list(islice(store.quads_for_pattern(None, None, record), 2))) == 1:
            for further in store.quads_for_pattern(record, None, None):
                yield further.predicate.value, quad.predicate.value, further.object


def _terms_equal_to_labels(nodes_by_term: _NodesByTerm, labels: Mapping[str, float]) -> list[Any]:
    """Returns the terms that equal their nodes' numeric labels, provided that nearly all do and that they differ."""
    equal: dict[Any, int] = {}
    for term, nodes in nodes_by_term.items():
        with suppress(ValueError):
            if count := sum(math.isclose(float(term.value), labels[node], rel_tol=1e-6) for node in nodes):
                equal[term] = count
    total = sum(map(len, nodes_by_term.values()))
    # A count that is mostly 0 equals a label that is mostly 0, so the commonest value is no evidence.
    commonest = max(equal.values(), default=0)
    return (
        list(equal) if len(equal) > 2 and sum(equal.values()) - commonest >= _NAMED_SHARE * (total - commonest) else []
    )


def _terms_naming_labels(nodes_by_term: _NodesByTerm, nodes_by_label: Mapping[str, set[str]]) -> list[Any]:
    """Returns the terms that are spelt like a label, provided that they mostly belong to nodes with that label."""
    members = {_normalise(label, is_iri="://" in label): nodes for label, nodes in nodes_by_label.items()}
    names = {term: _normalise(term.value, isinstance(term, NamedNode)) for term in nodes_by_term}
    named = {term: members[name] for term, name in names.items() if name in members}
    right = sum(len(nodes_by_term[term] & nodes) for term, nodes in named.items())
    total = sum(len(nodes_by_term[term]) for term in named)
    # Any flag or small count is spelt like the labels 0 and 1, so numbers must match on every node.
    if all(names[term].isdigit() for term in named):
        return list(named) if len(named) > 1 and right == total >= _FEWEST else []
    return list(named) if right >= _NAMED_SHARE * total else []


def _normalise(text: str, is_iri: bool) -> str:
    """Returns a spelling that ignores case, spaces and namespaces, and in which 1.0, true and yes are all 1."""
    name = re.sub(r"(?<=\d)\.0+$|[\s_]", "", (local_name(text) if is_iri else text).casefold())
    return _BOOLEANS.get(name, name)


def _terms_coding_labels(nodes_by_term: _NodesByTerm, all_classes: list[set[str]]) -> list[Any]:
    """Returns the terms that act as codes for the classes, provided that all classes, or all but one, have such a term.

    A code belongs to one class's nodes and to almost no others. The code None stands for having the predicate at all.
    The classes are tried in full, and then with only their nodes that have the predicate.
    """
    with_predicate = set().union(*nodes_by_term.values())
    for classes in (all_classes, [nodes & with_predicate for nodes in all_classes]):
        total, large = sum(map(len, classes)), [nodes for nodes in classes if len(nodes) >= _FEWEST]
        codes = {}
        for number, nodes in enumerate(large):
            allowed = _MISMATCHES * min(len(nodes), total - len(nodes))
            for term, linked in (*nodes_by_term.items(), (None, with_predicate)):
                if abs(len(linked) - len(nodes)) <= allowed and len(linked ^ nodes) <= allowed:
                    codes[term] = number
        if len(large) > 1 and len(set(codes.values())) >= len(large) - 1:
            return list(codes)
    return []
