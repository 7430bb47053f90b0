"""A view of a converted graph in which all nodes share one numbering, whatever their types."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.convert import ArrayGraph
from kgdrive.graph.numbering import Edges
from kgdrive.graph.spec import LITERAL
from kgdrive.graph.targets import literal_numbers
from kgdrive.graph.times import ALWAYS

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


class FlatGraph:
    """The converter's graph, or the `HeteroData` made of it, as NumPy arrays. The nodes are numbered type after type.

    Each part is computed when it is asked for, so a caller pays only for what it reads.

    Attributes:
        nodes: The attributes of each node type.
        type_names: The node types, in the order of their numbers.
        predicates: The names of the edges, such as `rdfs:label`.
    """

    def __init__(self, data: "ArrayGraph | HeteroData") -> None:
        self.nodes, self._edges = dict(data.node_items()), dict(data.edge_items())
        self.type_names: list[str] = list(self.nodes)
        self.predicates: list[str] = list(dict.fromkeys(name for _, name, _ in self._edges))
        self._starts = np.cumsum([0, *(store.num_nodes for store in self.nodes.values())])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def span(self, type_name: str) -> slice:
        """Returns the numbers of one type's nodes."""
        code = self.type_names.index(type_name)
        return slice(int(self._starts[code]), int(self._starts[code + 1]))

    def edges(self, predicate: str) -> Edges:
        """Returns a predicate's edges. Those from one type to another are together, and sorted by source.

        `since` is `ALWAYS` where no day is recorded. It may be a read-only array.
        """
        stores = [(kind, store) for kind, store in self._edges.items() if kind[1] == predicate]
        ends = np.cumsum([0, *(store.edge_index.shape[1] for _, store in stores)])
        source, target = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.int32)
        since = np.broadcast_to(np.int64(ALWAYS), ends[-1])
        if any(hasattr(store, "since") for _, store in stores):
            since = since.copy()
        for ((start, _, end), store), first, last in zip(stores, ends, ends[1:], strict=False):
            pairs = np.asarray(store.edge_index)
            for flat, local, type_name in zip((source, target), pairs, (start, end), strict=True):
                np.add(local, self.span(type_name).start, out=flat[first:last], casting="unsafe")
            if hasattr(store, "since"):
                since[first:last] = np.asarray(store.since)
        return Edges(source, target, since)

    def terms(self, nodes: Ints) -> pa.Array:
        """Returns the RDF terms of some nodes."""
        codes = np.searchsorted(self._starts, nodes, side="right") - 1
        parts = [
            self.nodes[self.type_names[code]].terms[nodes[codes == code] - self._starts[code]].array
            for code in np.unique(codes)
        ]
        places = np.argsort(np.argsort(codes, kind="stable"))
        return pa.chunked_array(parts, pa.large_string()).combine_chunks().take(places)

    def values(self, type_name: str) -> dict[str, Floats]:
        """Returns the named columns of a type's `x` as views, in float64 where float32 would round a number."""
        store, columns = self.nodes[type_name], dict[str, Floats]()
        for key in ("x", "x_exact"):
            if names := getattr(store, f"{key}_names", None):
                columns.update(zip(names, np.asarray(getattr(store, key)).T, strict=True))
        return columns

    @cached_property
    def node_type(self) -> Ints:
        """Each node's place in `type_names`."""
        return np.repeat(np.arange(len(self.type_names), dtype=np.int32), np.diff(self._starts))

    @cached_property
    def number(self) -> Floats:
        """The value of each numeric literal in float64, and NaN for every other node."""
        found = np.full(len(self), np.nan)
        if LITERAL in self.type_names:
            found[self.span(LITERAL)] = literal_numbers(self.nodes[LITERAL].terms.array)
        return found

    @cached_property
    def time(self) -> Ints:
        """Each node's time, or `ALWAYS`."""
        found = np.full(len(self), ALWAYS)
        for name, store in self.nodes.items():
            if hasattr(store, "time"):
                found[self.span(name)] = np.asarray(store.time)
        return found
