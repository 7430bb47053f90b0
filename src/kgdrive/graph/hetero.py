"""Hands the converter's graph to PyG as `HeteroData`, without copying its arrays."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData
from torch_geometric.data.storage import NodeStorage

from kgdrive.graph.convert import ArrayGraph, convert
from kgdrive.graph.spec import GraphSpec
from kgdrive.mapping.tables import TripleTable


class NamedNodes(NodeStorage):  # type: ignore[misc]
    """The nodes of one type. PyG would take a list of names for a node attribute if it had one name for each node."""

    def is_node_attr(self, key: str) -> bool:
        return key not in ("x_names", "x_exact_names", "classes") and super().is_node_attr(key)


def add_nodes(data: HeteroData, node_type: str, **attributes: Any) -> NodeStorage:
    """Adds a node type whose lists of names survive `subgraph`. PyG has no public way to choose a storage's class."""
    data._node_store_dict[node_type] = store = NamedNodes(_parent=data, _key=node_type, **attributes)
    return store


def from_tables(tables: Iterable[TripleTable], spec: GraphSpec) -> HeteroData:
    """Converts triple tables to a PyG graph.

    Args:
        tables: The triples, as the mapping engine makes them.
        spec: Which nodes are the targets, and which predicates hold their label, time and entity.

    Returns:
        A graph with a node type for each class. The targets' numbers are their `x`, and every other triple is an edge.
    """
    return hetero_data(convert(tables, spec, may_repeat=True))


def hetero_data(graph: ArrayGraph) -> HeteroData:
    data = HeteroData()
    for node_type, store in graph.node_items():
        add_nodes(data, node_type, **_tensors(store))
    for edge_type, store in graph.edge_items():
        data[edge_type].update(_tensors(store))
    return data


def _tensors(store: SimpleNamespace) -> dict[str, Any]:
    """Returns a store's attributes, with its plain arrays as tensors. `Terms` is a subclass, and stays as it is."""
    return {name: torch.from_numpy(each) if type(each) is np.ndarray else each for name, each in vars(store).items()}
