"""Finds the predicates that say a node's label over again. It is shown the training labels only."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pyoxigraph import Literal, NamedNode, Store

from kgdrive.mapping.names import local_name
from kgdrive.mapping.rules import RDF_TYPE

_NAMED_SHARE = 0.9  # of the objects that name a label, those that must name the node's own
_MISMATCHES, _FEWEST = 0.02, 10  # a code may differ from its class on this share; a smaller class proves nothing
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}

_Holders = dict[Any, set[str]]  # for each term at the far end of a predicate, the training nodes that have it


@dataclass(frozen=True)
class LabelLeak:
    predicate: str
    reason: str
    classes: tuple[str, ...] = ()  # for rdf:type, the only objects to leave out


def find_label_leaks(store: Store, labels: Mapping[str, str]) -> list[LabelLeak]:
    """`labels` gives each training node's label by its IRI."""
    paths: dict[tuple[str, str], _Holders] = defaultdict(lambda: defaultdict(set))
    groups: dict[str, set[str]] = defaultdict(set)
    for node, label in labels.items():
        groups[label].add(node)
        for predicate, way, term in _around(store, NamedNode(node)):
            paths[predicate, way][term].add(node)
    found = {}
    for (predicate, _), holders in sorted(paths.items()):
        named, coded = _naming(holders, groups), _coding(holders, list(groups.values()))
        reason = "it names the label" if named else "it matches the labels one to one"
        if (terms := named + coded) and predicate not in found:
            classes = sorted({term.value for term in terms if term}) if predicate == RDF_TYPE else []
            found[predicate] = LabelLeak(predicate, reason, tuple(classes))
    return list(found.values())


def _around(store: Store, node: NamedNode) -> Iterator[tuple[str, str, Any]]:
    """(predicate, how it is reached, far end): links both ways, and those of a record that the node alone points to."""
    for quad in store.quads_for_pattern(None, None, node):
        yield quad.predicate.value, "in", quad.subject
    for quad in store.quads_for_pattern(node, None, None):
        record: Any = quad.object
        yield quad.predicate.value, "out", record
        if not isinstance(record, Literal) and len(list(islice(store.quads_for_pattern(None, None, record), 2))) == 1:
            for further in store.quads_for_pattern(record, None, None):
                yield further.predicate.value, quad.predicate.value, further.object


def _naming(holders: _Holders, groups: Mapping[str, set[str]]) -> list[Any]:
    """The terms that are labels by name, if they belong to the nodes with that label."""
    members = {_name(label, is_iri="://" in label): nodes for label, nodes in groups.items()}
    names = {term: _name(term.value, isinstance(term, NamedNode)) for term in holders}
    named = {term: members[name] for term, name in names.items() if name in members}
    right, every = sum(len(holders[term] & nodes) for term, nodes in named.items()), sum(len(holders[t]) for t in named)
    # Any flag or small count is spelt like the labels 0 and 1, so numbers must agree throughout.
    if all(names[term].isdigit() for term in named):
        return list(named) if len(named) > 1 and right == every >= _FEWEST else []
    return list(named) if right >= _NAMED_SHARE * every else []


def _name(text: str, is_iri: bool) -> str:
    name = re.sub(r"(?<=\d)\.0+$|[\s_]", "", (local_name(text) if is_iri else text).casefold())
    return _TRUTHS.get(name, name)


def _coding(holders: _Holders, groups: list[set[str]]) -> list[Any]:
    """A term for each class but at most one, held by just its nodes. None stands for having any term at all."""
    having = set().union(*holders.values())
    for classes in (groups, [nodes & having for nodes in groups]):
        total, large = sum(map(len, classes)), [nodes for nodes in classes if len(nodes) >= _FEWEST]
        codes = {}
        for place, nodes in enumerate(large):
            allowed = _MISMATCHES * min(len(nodes), total - len(nodes))
            for term, held in (*holders.items(), (None, having)):
                if abs(len(held) - len(nodes)) <= allowed and len(held ^ nodes) <= allowed:
                    codes[term] = place
        if len(large) > 1 and len(set(codes.values())) >= len(large) - 1:
            return list(codes)
    return []
