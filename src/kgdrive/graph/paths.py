"""Follows paths from a target through other nodes, such as from a reading to its room and on to the room's humidity.

Each step takes the newest objects that were known on the target's day. What a SOSA observation says counts for the
thing observed, so a room has the humidity of its newest observation.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Ints, Mask, ranges
from kgdrive.graph.numbering import Edges
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.targets import literal_numbers
from kgdrive.graph.timeline import Link
from kgdrive.mapping.prefixes import PREFIXES

_LONGEST_PATH = 3
_FIRST_DAY = -(2**31)  # stands for ALWAYS here, so that a day fits in 32 bits
_OBSERVES = PREFIXES["sosa"] + "hasFeatureOfInterest"
_LABEL = PREFIXES["rdfs"] + "label"


class Paths:
    """Walks paths from a timeline's rows.

    Args:
        terms: The nodes that paths can reach, in sorted order.
        steps: Each predicate's edges between those nodes, by its short name.
        spec: Gives the short names.
        day: Each row's day.
        owner: Each row's entity, as a node.
        is_entity: Marks the nodes that are entities.
    """

    def __init__(
        self, terms: pa.Array, steps: dict[str, Edges], spec: GraphSpec, day: Ints, owner: Ints, is_entity: Mask
    ) -> None:
        self._terms, self._day, self._owner, self._is_entity = terms, day, owner, is_entity
        self.numbers = literal_numbers(terms)
        self.is_number = ~np.isnan(self.numbers)
        steps = {predicate: edges.distinct() for predicate, edges in steps.items() if len(edges.source)}
        observes, self._steps = steps.pop(spec.short(_OBSERVES), None), {}
        for predicate, edges in steps.items():
            if observes and predicate != spec.short(_LABEL):
                edges = _with_observed(edges, observes)
            edges = replace(edges, since=np.maximum(edges.since, _FIRST_DAY))
            self._steps[predicate] = edges.select(np.argsort(_key(edges.source, edges.since), kind="stable"))

    def walk(
        self, path: str, rows: Ints, nodes: Ints, steps: int = _LONGEST_PATH - 1
    ) -> Iterator[tuple[str, Ints, Ints, bool]]:
        """Yields `path` and every longer path that continues it.

        Each comes as its name, its rows, the nodes that they reach, and whether it ends because some of those nodes
        are other entities than the rows' own.
        """
        reached = self._flags(nodes)
        ends = (reached & self._is_entity).any() and (self._is_entity[nodes] & (nodes != self._owner[rows])).any()
        yield path, rows, nodes, bool(ends)
        if steps and not ends:
            for predicate, edges in self._steps.items():
                if reached[edges.source].any() and len((found := self._step(edges, rows, nodes, self._day))[0]):
                    yield from self.walk(f"{path}/{predicate}", *found, steps - 1)

    def link(self, rows: Ints, nodes: Ints) -> Link:
        used = self._flags(nodes)
        codes = (np.cumsum(used) - 1).astype(np.int32)[nodes]
        return Link(rows, codes, self._terms.filter(used).to_pylist())

    def _flags(self, nodes: Ints) -> Mask:
        flags = np.zeros(len(self._terms), bool)
        flags[nodes] = True
        return flags

    def _step(self, edges: Edges, rows: Ints, nodes: Ints, day: Ints) -> tuple[Ints, Ints]:
        if (edges.source[1:] != edges.source[:-1]).all():  # the usual case: one object, which never changes
            since, target = np.full((2, len(self._terms)), np.iinfo(np.int32).max, np.int32)
            since[edges.source], target[edges.source] = edges.since, edges.target
            known = since[nodes] <= day[rows]
            return (rows, target[nodes]) if known.all() else (rows[known], target[nodes[known]])
        key = _key(edges.source, edges.since)
        end = np.searchsorted(key, _key(nodes, day[rows]), side="right")
        count = np.where((end > 0) & (edges.source[end - 1] == nodes), end - np.searchsorted(key, key)[end - 1], 0)
        return np.repeat(rows, count), edges.target[ranges(end - count, count)]


def _with_observed(edges: Edges, observes: Edges) -> Edges:
    """Copies each edge that starts at an observation to the thing that it observes."""
    start = np.searchsorted(observes.source, edges.source)
    count = np.searchsorted(observes.source, edges.source, side="right") - start
    things = observes.select(ranges(start, count))
    return Edges(
        np.append(edges.source, things.target),
        np.append(edges.target, np.repeat(edges.target, count)),
        np.append(edges.since, np.maximum(things.since, np.repeat(edges.since, count))),
    )


def _key(nodes: Ints, days: Ints) -> Ints:
    return nodes.astype(np.int64) * 2**32 + days - _FIRST_DAY
