"""A view of a converted graph in which all nodes share one numbering, whatever their types."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.numbering import Edges
from kgdrive.graph.spec import LITERAL
from kgdrive.graph.targets import literal_numbers
from kgdrive.graph.times import ALWAYS

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


class FlatGraph:
    """A `HeteroData` from the converter, as NumPy arrays. The nodes are numbered type after type.

    Each part is computed when it is asked for, so a caller pays only for what it reads.

    Attributes:
        type_names: The node types, in the order of their numbers.
        predicates: The names of the edges, such as `rdfs:label`.
    """

    def __init__(self, data: "HeteroData") -> None:
        self._data = data
        self.type_names: list[str] = data.node_types
        self.predicates: list[str] = list(dict.fromkeys(name for _, name, _ in data.edge_types))
        self._starts = np.cumsum([0, *(data[name].num_nodes for name in self.type_names)])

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
        stores = [(kind, store) for kind, store in self._data.edge_items() if kind[1] == predicate]
        ends = np.cumsum([0, *(store.num_edges for _, store in stores)])
        source, target = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.int32)
        since = np.broadcast_to(np.int64(ALWAYS), ends[-1])
        if any("since" in store for _, store in stores):
            since = since.copy()
        for ((start, _, end), store), first, last in zip(stores, ends, ends[1:], strict=False):
            for flat, local, type_name in zip((source, target), store.edge_index.numpy(), (start, end), strict=True):
                np.add(local, self.span(type_name).start, out=flat[first:last], casting="unsafe")
            if "since" in store:
                since[first:last] = store.since.numpy()
        return Edges(source, target, since)

    def terms(self, nodes: Ints) -> pa.Array:
        """Returns the RDF terms of some nodes."""
        codes = np.searchsorted(self._starts, nodes, side="right") - 1
        parts = [
            self._data[self.type_names[code]].terms[nodes[codes == code] - self._starts[code]].array
            for code in np.unique(codes)
        ]
        places = np.argsort(np.argsort(codes, kind="stable"))
        return pa.chunked_array(parts, pa.large_string()).combine_chunks().take(places)

    def values(self, type_name: str) -> dict[str, Floats]:
        """Returns the named columns of a type's `x` as views, in float64 where float32 would round a number."""
        store, columns = self._data[type_name], dict[str, Floats]()
        for key in ("x", "x_exact"):
            if f"{key}_names" in store:
                columns.update(zip(store[f"{key}_names"], store[key].numpy().T, strict=True))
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
            found[self.span(LITERAL)] = literal_numbers(self._data[LITERAL].terms.array)
        return found

    @cached_property
    def time(self) -> Ints:
        """Each node's time, or `ALWAYS`."""
        found = np.full(len(self), ALWAYS)
        for name, store in self._data.node_items():
            if "time" in store:
                found[self.span(name)] = store.time.numpy()
        return found
