"""Triple tables to a `Timeline`: each target with all that its paths reach, as it stood on the target's day.

A node that many days share, such as an entity, would pass later facts to earlier days. So paths are walked through it
and become direct links, and a path never enters another target.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.graph.numbering import ALWAYS, Edges, encode, number_terms
from kgdrive.graph.paths import Paths
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.targets import Targets, narrowest, split_targets, target_names
from kgdrive.graph.timeline import Timeline
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable

_NONE = np.zeros(0, np.int32)


def unfold(
    read: Callable[[], Iterable[TripleTable]], spec: GraphSpec, failure: str, wanted: Callable[[str], bool]
) -> Timeline:
    """Builds the timeline. Its values and links are named by their path from the target, such as `room/humidity`.

    Args:
        read: Returns the tables. It is called a second time if the targets' names are needed.
        spec: Must name the label, the time and the entity.
        failure: The IRI of the label that marks a row as failed.
        wanted: Says which paths to keep.
    """
    assert spec.entity and spec.time and spec.label, "a timeline needs all three"
    graph = _NumberedGraph(split_targets(read(), spec, wanted), spec, lambda: target_names(read(), spec))
    order, entity, day = graph.in_order()
    row_of = np.empty_like(order)
    row_of[order] = np.arange(len(order), dtype=np.int32)

    numeric = graph.value_predicates
    values = dict(in_threads(lambda predicate: (spec.short(predicate), graph.pop_values(predicate)[order]), numeric))
    label = np.full(len(day), -1, np.int32)
    np.maximum.at(label, *graph.pop_links(spec.label))
    failed, node = np.zeros(len(day), bool), graph.node(failure)
    failed[row_of[label == node]] = node >= 0
    links, paths = {}, Paths(graph.terms, graph.later_steps, spec)
    for predicate in graph.link_predicates:
        if not len((edges := graph.pop_links(predicate))[0]):
            continue
        first = _by_row(row_of, *edges)
        del edges
        for path, rows, nodes in paths.walk(spec.short(predicate), *first, day):
            if path == spec.short(spec.entity) or not wanted(path):
                continue
            if paths.is_number.any() and (is_number := paths.is_number[nodes]).any():
                numbers = narrowest(paths.numbers[nodes[is_number]])
                column = values.get(path, np.full(len(day), np.nan, np.float32))
                values[path] = column = column.astype(np.result_type(column, numbers), copy=False)
                np.fmax.at(column, rows[is_number], numbers)
                rows, nodes = rows[~is_number], nodes[~is_number]
            if len(rows):
                links[path] = paths.link(rows, nodes)
    return Timeline(entity, day, failed, values, links)


class _NumberedGraph:
    """All the triples as numbers: the targets in the order in which they came, and other terms in sorted order."""

    def __init__(self, groups: list[Targets], spec: GraphSpec, names: Callable[[], pa.ChunkedArray]) -> None:
        self._groups, self._spec, self._names = groups, spec, names
        self._offsets = np.cumsum([0, *map(len, groups)], dtype=np.int32)
        rest = number_terms([table for group in groups for table in group.rest], replace(spec, target=""))
        parts = [rest.terms, *(group.objects for group in groups)]
        terms, codes = encode([pa.concat_arrays(parts)] if any(map(len, parts)) else [])
        order = pc.sort_indices(terms).to_numpy()
        self.terms: pa.Array = terms.take(order)
        ranks = np.argsort(order).astype(np.int32)[codes[0] if codes else _NONE]
        own, *self._nodes = np.split(ranks, np.cumsum(list(map(len, parts[:-1]))))
        self._target_of = self._find_targets()

        self.later_steps: dict[str, Edges] = {}
        self._more: dict[str, tuple[Ints, Ints]] = {}  # what other tables say of the targets
        for predicate, found in sorted(rest.edges.items()):
            edges = Edges(own[found.source], own[found.target], found.since)
            source, keep = self._target_of[edges.source], self._target_of[edges.target] < 0
            if predicate == RDF_TYPE:
                keep &= ~(is_class := edges.target == self.node(spec.target))
                self._refuse(lambda: self.terms, edges.source[is_class & (source < 0)], spec.time)
            if predicate != spec.time:
                self._more[predicate] = source[keep & (source >= 0)], edges.target[keep & (source >= 0)]
            # A node's classes can change with later days, and labels are never inputs.
            if predicate not in (RDF_TYPE, spec.time, spec.label):
                self.later_steps[predicate] = edges.select(keep & (source < 0))
        if not self._offsets[-1]:
            raise KgdriveError(f"The graph has no node of the class {spec.target}. Check the mapping's `a` lines.")

    @property
    def value_predicates(self) -> list[str]:
        return sorted({predicate for group in self._groups for predicate in group.values})

    @property
    def link_predicates(self) -> list[str]:
        return sorted({*self._more, *(predicate for group in self._groups for predicate in group.links)})

    def node(self, term: str) -> int:
        return pc.index(self.terms, term).as_py()

    def in_order(self) -> tuple[Ints, Ints, Ints]:
        """Returns the order that sorts the targets by entity and day, and the sorted entities and days."""
        spec, day = self._spec, np.concatenate([days for group in self._groups for days in group.days])
        targets, owners = self._links(spec.entity or "")
        key = np.full(len(day), -1, np.int64)
        key[targets] = owners
        self._refuse(self._names, np.flatnonzero(key < 0), spec.entity)
        if len(targets) > len(day) and (key[targets] != owners).any():
            raise KgdriveError(f"Each {spec.target} must have exactly one {spec.entity}. Check the mapping.")
        key <<= 32
        key += day
        key -= ALWAYS
        order = np.argsort(key, kind="stable").astype(np.int32)
        key = key[order]
        if (repeated := order[:-1][key[1:] == key[:-1]]).size:
            name = self._names()[repeated[0]].as_py()
            raise KgdriveError(f"{name} shares its day and {spec.entity} with another. Check the mapping.")
        key >>= 32
        key[1:], key[0] = key[1:] != key[:-1], 0
        return order, np.cumsum(key, out=key), day[order].astype(np.int64)

    def pop_values(self, predicate: str) -> Floats:
        types = (group.values[predicate].dtype for group in self._groups if predicate in group.values)
        column = np.full(self._offsets[-1], np.nan, np.result_type(*types))
        for group, offset in zip(self._groups, self._offsets, strict=False):
            if predicate in group.values:
                column[offset : offset + len(group)] = group.values.pop(predicate)[: len(group)]
        return column

    def pop_links(self, predicate: str) -> tuple[Ints, Ints]:
        found = self._links(predicate)
        self._more.pop(predicate, None)
        for group in self._groups:
            group.links.pop(predicate, None)
        return found

    def _links(self, predicate: str) -> tuple[Ints, Ints]:
        parts = [self._more.get(predicate, (_NONE, _NONE))]
        for group, offset, nodes in zip(self._groups, self._offsets, self._nodes, strict=False):
            parts += [(targets + offset, nodes[objects]) for targets, objects in group.links.get(predicate, [])]
        targets, nodes = map(np.concatenate, zip(*parts, strict=True))
        keep = self._target_of[nodes] < 0 if (self._target_of >= 0).any() else slice(None)
        return targets[keep], nodes[keep]

    def _find_targets(self) -> Ints:
        """Returns the target that each term names, or -1. Names are read only if some term sorts among them."""
        found = np.full(len(self.terms), -1, np.int32)
        if bounds := [name for group in self._groups for name in group.bounds]:
            start, end = bisect_left(self.terms, min(bounds), key=str), bisect_right(self.terms, max(bounds), key=str)
            if start < end:
                places = pc.index_in(self._names(), self.terms[start:end].cast(pa.string())).fill_null(-1).to_numpy()
                found[start + places[places >= 0]] = np.flatnonzero(places >= 0)
        return found

    def _refuse(self, names: Callable[[], pa.Array], lacking: Ints, predicate: str | None) -> None:
        if len(lacking):
            name, kind = names()[lacking[0]].as_py(), self._spec.target
            raise KgdriveError(f"{name} has no {predicate}. The mapping must give one to every {kind}.")


def _by_row(row_of: Ints, targets: Ints, nodes: Ints) -> tuple[Ints, Ints]:
    """Returns the edges as (rows, nodes), sorted and without repeats."""
    rows, only = row_of[targets], np.full(len(row_of), -1, np.int32)
    only[rows] = nodes
    if (linked := np.count_nonzero(only >= 0)) < len(rows):
        keys = np.sort(rows.astype(np.int64) << 32 | nodes)
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return (keys >> 32).astype(np.int32), keys.astype(np.int32)
    rows = np.arange(len(only), dtype=np.int32)
    return (rows, only) if linked == len(only) else (rows[only >= 0], only[only >= 0])
