"""A graph's view as a `Timeline`: each target with all that its paths reach, as it stood on the target's day.

A node that many days share, such as an entity, would pass later facts to earlier days. So paths are walked through it
and become direct links. A path never enters another target, and it ends where it reaches another entity.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.graph.convert import ArrayGraph
from kgdrive.graph.flat import FlatGraph
from kgdrive.graph.numbering import Edges
from kgdrive.graph.paths import Paths
from kgdrive.graph.spec import LITERAL, RESOURCE, GraphSpec
from kgdrive.graph.targets import narrowest
from kgdrive.graph.timeline import Timeline
from kgdrive.mapping.rules import RDF_TYPE

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


def unfold(data: "ArrayGraph | HeteroData", spec: GraphSpec, failure: str, wanted: Callable[[str], bool]) -> Timeline:
    """Builds the timeline. Its values and links are named by their path from the target, such as `room/humidity`.

    Args:
        data: The converter's graph. The timeline's days and the targets' own values are views of its arrays.
        spec: The spec that the graph was converted with. It must name the label, the time and the entity.
        failure: The IRI of the label that marks a row as failed.
        wanted: Says which paths to keep.

    Returns:
        A timeline with a row for each target, in the graph's order.
    """
    assert spec.target and spec.entity and spec.time and spec.label and spec.time_unit == "day", (
        "a timeline needs these"
    )
    graph, entity_path = _SharedNodes(FlatGraph(data), spec.short(spec.target)), spec.short(spec.entity)
    targets = graph.flat.nodes[spec.short(spec.target)]
    day = np.asarray(targets.time)
    rows, owners = graph.first_step(entity_path)
    if not np.array_equal(rows, np.arange(len(day), dtype=np.int32)):
        raise KgdriveError(f"Each {spec.target} must have exactly one {spec.entity}. Check the mapping.")
    if (repeated := np.flatnonzero((owners[1:] == owners[:-1]) & (day[1:] == day[:-1]))).size:
        name = targets.terms[repeated[0]]
        raise KgdriveError(f"{name} shares its day and {spec.entity} with another. Check the mapping.")
    with_rows = owners[np.append(True, owners[1:] != owners[:-1])]
    entity_of = np.full(len(graph.terms), -1)
    entity_of[with_rows] = np.arange(len(with_rows))
    is_entity = graph.of_same_class(with_rows)

    values = {name: column for name, column in graph.flat.values(spec.short(spec.target)).items() if wanted(name)}
    # A node's classes can change with later days, so they are no steps.
    steps = {name: graph.later_step(name) for name in graph.flat.predicates if name != spec.short(RDF_TYPE)}
    links, entity_links, paths = {}, {}, Paths(graph.terms, steps, spec, day, owners, is_entity)
    for predicate in graph.flat.predicates:
        first = (rows, owners) if predicate == entity_path else graph.first_step(predicate)
        for path, starts, nodes, ends_at_entity in paths.walk(predicate, *first) if len(first[0]) else ():
            if path == entity_path or not wanted(path):
                continue
            if paths.is_number.any() and (is_number := paths.is_number[nodes]).any():
                numbers = narrowest(paths.numbers[nodes[is_number]])
                values[path] = np.full(len(day), np.nan, numbers.dtype)
                np.fmax.at(values[path], starts[is_number], numbers)
                starts, nodes = starts[~is_number], nodes[~is_number]
            if len(starts):
                links[path] = paths.link(starts, nodes)
            if ends_at_entity:
                entity_links[path] = entity_of[np.unique(nodes)]
    is_failure = np.array([*(name == spec.short(failure) for name in targets.classes), False])  # -1 is no label
    return Timeline(entity_of[owners], day, is_failure[np.asarray(targets.y)], values, links, entity_links=entity_links)


class _SharedNodes:
    """The nodes of a graph that are not targets, numbered in the order of their terms, with the edges into them."""

    def __init__(self, flat: FlatGraph, target_type: str) -> None:
        self.flat, self._targets = flat, flat.span(target_type)
        nodes = np.r_[: self._targets.start, self._targets.stop : len(flat)]
        terms = flat.terms(nodes)
        order = pc.sort_indices(terms).to_numpy()
        self.terms, self._nodes = terms.take(order), nodes[order]
        self._number = np.full(len(flat), -1, np.int32)  # -1 for the targets
        self._number[self._nodes] = np.arange(len(order))

    def first_step(self, predicate: str) -> tuple[Ints, Ints]:
        """Returns a predicate's edges from the targets, as (rows, nodes) in sorted order."""
        edges = self.flat.edges(predicate)
        rows, nodes = edges.source - np.int32(self._targets.start), self._number[edges.target]
        if not (keep := (self._number[edges.source] < 0) & (nodes >= 0)).all():
            rows, nodes = rows[keep], nodes[keep]
        if (rows[1:] <= rows[:-1]).any():
            order = np.lexsort((nodes, rows))
            rows, nodes = rows[order], nodes[order]
        return rows, nodes

    def later_step(self, predicate: str) -> Edges:
        """Returns a predicate's edges from one shared node to another."""
        edges = self.flat.edges(predicate)
        edges = edges.select(np.flatnonzero(self._number[edges.source] >= 0))
        edges = Edges(self._number[edges.source], self._number[edges.target], edges.since)
        return edges.select(edges.target >= 0)

    def of_same_class(self, nodes: Ints) -> Mask:
        """Marks the given nodes, and every node that shares its class with one of them."""
        marked = np.zeros(len(self.terms), bool)
        marked[nodes] = True
        for name in set(self.flat.type_names) - {LITERAL, RESOURCE}:
            span = self.flat.span(name)
            members = (self._nodes >= span.start) & (self._nodes < span.stop)
            marked |= members & marked[members].any()
        return marked
