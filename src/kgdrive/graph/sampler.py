"""Cuts out the neighbourhood of some nodes as it stood at one time. It needs none of PyG's compiled extensions."""

from collections import defaultdict

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Ints, ranges
from kgdrive._common.errors import KgdriveError
from kgdrive.graph.hetero import add_nodes
from kgdrive.graph.times import ALWAYS

EdgeType = tuple[str, str, str]

_NONE: Ints = np.zeros(0, np.int64)


def edge_times(data: HeteroData, kind: EdgeType) -> Ints:
    """Returns the time from which each edge may be read: the latest of its `since` and the times of its two ends."""
    store = data[kind]
    times = store.since.numpy() if "since" in store else np.full(store.num_edges, ALWAYS)
    for node_type, nodes in zip((kind[0], kind[2]), store.edge_index.numpy(), strict=True):
        if "time" in data[node_type]:
            times = np.maximum(times, data[node_type].time.numpy()[nodes])
    return times


def in_time_order(data: HeteroData) -> HeteroData:
    """Returns the graph with each type's nodes in the order of their first edges, and without nodes that have none.

    A node's number then depends on nothing later, so it can index an embedding.
    """
    never = np.iinfo(np.int64).max
    first = {name: np.full(store.num_nodes, never) for name, store in data.node_items()}
    for kind, store in data.edge_items():
        times = edge_times(data, kind)
        for node_type, nodes in zip((kind[0], kind[2]), store.edge_index.numpy(), strict=True):
            np.minimum.at(first[node_type], nodes, times)
    orders = {name: np.argsort(times, kind="stable")[: (times < never).sum()] for name, times in first.items()}
    data = data.subgraph({name: torch.from_numpy(order) for name, order in orders.items()})
    return data.node_type_subgraph([name for name, order in orders.items() if len(order)])


class _IncomingEdges:
    """The edges of one relation, sorted by the node that they enter and then by time, for binary search."""

    def __init__(self, sources: Ints, targets: Ints, times: Ints) -> None:
        dated = times[times != ALWAYS]
        self._undated = int(dated.min()) - 1 if len(dated) else 0  # the time that stands for ALWAYS in a key
        self._span = int(dated.max()) - self._undated + 1 if len(dated) else 1
        keys = targets * self._span + (np.maximum(times, self._undated) - self._undated)
        order = np.lexsort((sources, keys))
        self._keys, self._sources = keys[order], sources[order].astype(np.int32)

    def newest(self, nodes: Ints, time: int, most: int) -> tuple[Ints, Ints, Ints]:
        """Returns the sources, targets and ages of the `most` newest edges into each node that exist at `time`."""
        first_keys = nodes * self._span
        end = np.searchsorted(self._keys, first_keys + np.clip(time - self._undated, 0, self._span - 1), side="right")
        count = np.minimum(end - np.searchsorted(self._keys, first_keys), most)
        edges = ranges(end - count, count)
        targets, offsets = np.divmod(self._keys[edges], self._span)
        return self._sources[edges], targets, np.where(offsets > 0, time - self._undated - offsets, 0)


class NeighbourSampler:
    """Indexes a graph's edges in both directions. A reversed edge's name begins with `rev_`.

    Attributes:
        relations: The edges of each type.
    """

    def __init__(self, data: HeteroData, units_per_day: int) -> None:
        self._data, self._units_per_day = data, units_per_day
        self.relations: dict[EdgeType, _IncomingEdges] = {}
        for (start, name, end), store in data.edge_items():
            if (reverse := (end, f"rev_{name}", start)) in data.edge_types:
                raise KgdriveError(f"The predicate {reverse[1]} has the name of {name}'s reverse edges. Rename it.")
            (sources, targets), times = store.edge_index.numpy(), edge_times(data, (start, name, end))
            self.relations[start, name, end] = _IncomingEdges(sources, targets, times)
            self.relations[reverse] = _IncomingEdges(targets, sources, times)

    def sample(self, node_type: str, seeds: Ints, time: int, hops: int, neighbours: int) -> HeteroData:
        """Returns what can send a message to the `seeds` within `hops` steps at `time`. The seeds come first.

        A node gets the same edges whichever seed reaches it. So the output for a seed, of a model with at most `hops`
        layers, does not depend on the other seeds.
        """
        if len(np.unique(seeds)) < len(seeds):
            raise KgdriveError(f"A {node_type} has several rows at one time. Keep one of them.")
        if "time" in self._data[node_type] and (self._data[node_type].time.numpy()[seeds] > time).any():
            raise KgdriveError(f"A row is dated before its {node_type}. Give the row a later time.")
        nodes: dict[str, Ints] = dict.fromkeys(self._data.node_types, _NONE) | {node_type: seeds.astype(np.int64)}
        frontier, edges = {node_type: nodes[node_type]}, {kind: [(_NONE, _NONE, _NONE)] for kind in self.relations}
        for _ in range(hops):
            reached = defaultdict(list)
            for kind, relation in self.relations.items():
                if kind[2] in frontier:
                    edges[kind].append(found := relation.newest(frontier[kind[2]], time, neighbours))
                    reached[kind[0]].append(found[0])
            frontier = {name: np.setdiff1d(np.concatenate(parts), nodes[name]) for name, parts in reached.items()}
            frontier = {name: new.astype(np.int64) for name, new in frontier.items()}
            nodes |= {name: np.append(nodes[name], new) for name, new in frontier.items()}

        batch, places = HeteroData(), {name: pd.Index(numbers) for name, numbers in nodes.items()}
        for name, numbers in nodes.items():
            add_nodes(batch, name, **self._attributes(name, numbers, time))
        for kind, parts in edges.items():
            sources, targets, ages = map(np.concatenate, zip(*parts, strict=True))
            ends = places[kind[0]].get_indexer(pd.Index(sources)), places[kind[2]].get_indexer(pd.Index(targets))
            batch[kind].edge_index, batch[kind].age = torch.from_numpy(np.stack(ends)), self._in_days(ages)
        return batch

    def _attributes(self, node_type: str, nodes: Ints, time: int) -> dict[str, object]:
        store, n_id = self._data[node_type], torch.from_numpy(nodes)
        times = store.time.numpy()[nodes] if "time" in store else np.full(len(nodes), ALWAYS)
        return {
            "num_nodes": len(nodes),
            "n_id": n_id,
            "x": store.x[n_id].contiguous() if "x" in store else torch.zeros(len(nodes), 0),
            "age": self._in_days(np.where(times == ALWAYS, 0, time - times)),
        } | {key: store[key][n_id] if key == "terms" else store[key] for key in ("terms", "x_names") if key in store}

    def _in_days(self, ages: Ints) -> torch.Tensor:
        return torch.from_numpy((ages / self._units_per_day).astype(np.float32))
