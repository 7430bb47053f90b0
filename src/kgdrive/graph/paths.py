"""Follows paths from a target through other nodes, such as from a reading to its room and on to the room's humidity.

Each step takes the newest objects that were known on the target's day. What a SOSA observation says counts for the
thing observed, so a room has the humidity of its newest observation.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask, ranges
from kgdrive._common.columns import keep_where
from kgdrive.graph.numbering import ALWAYS, Edges
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.targets import exact_floats
from kgdrive.graph.timeline import Link
from kgdrive.mapping.prefixes import PREFIXES

_LONGEST_PATH = 3
_OBSERVES = PREFIXES["sosa"] + "hasFeatureOfInterest"
_LABEL = PREFIXES["rdfs"] + "label"


class Paths:
    def __init__(self, terms: pa.Array, steps: dict[str, Edges], spec: GraphSpec) -> None:
        self._terms = terms
        self.numbers = exact_floats(keep_where(pc.match_substring_regex(terms, '^[^":]+$'), terms).cast(pa.float64()))
        self.is_number = ~np.isnan(self.numbers)
        steps = {predicate: edges.distinct() for predicate, edges in steps.items() if len(edges.source)}
        observes, self._steps = steps.pop(_OBSERVES, None), {}
        for predicate, edges in steps.items():
            if observes and predicate != _LABEL:
                edges = _with_observed(edges, observes)
            order = np.argsort(_key(edges.source, edges.since), kind="stable")
            self._steps[spec.short(predicate)] = edges.select(order)

    def walk(
        self, path: str, rows: Ints, nodes: Ints, day: Ints, steps: int = _LONGEST_PATH - 1
    ) -> Iterator[tuple[str, Ints, Ints]]:
        """Yields `path` and every longer path that continues it, each as (name, rows, the nodes that they reach)."""
        yield path, rows, nodes
        if steps:
            reached = self._flags(nodes)
            for predicate, edges in self._steps.items():
                if reached[edges.source].any() and len((found := self._step(edges, rows, nodes, day))[0]):
                    yield from self.walk(f"{path}/{predicate}", *found, day, steps - 1)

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
    return nodes.astype(np.int64) * 2**32 + days - ALWAYS
