"""Triple tables to `HeteroData`. Nodes and edges are sorted, so the same triples give the same tensors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Ints
from kgdrive._common.columns import keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive.graph.numbering import ALWAYS, Edges, Numbered, number_terms, to_float32
from kgdrive.graph.spec import LITERAL, RESOURCE, GraphSpec
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable

_TARGET, _LITERAL, _RESOURCE = range(3)  # the first node types; the other classes follow
_NO_EDGES = Edges(*[np.zeros(0, np.int64)] * 3)


@dataclass(frozen=True, repr=False)
class Terms:
    """The RDF term of each node of one type. Millions of Python strings would not fit, so they stay in Arrow."""

    array: pa.Array

    def __getitem__(self, node: int) -> str:
        return self.array[int(node)].as_py()

    def __repr__(self) -> str:
        return f"[{len(self.array)}]"

    def tolist(self) -> list[str]:
        return self.array.to_pylist()


def from_tables(tables: Iterable[TripleTable], spec: GraphSpec) -> HeteroData:
    """Converts triple tables to a PyG graph.

    Args:
        tables: The triples, as the mapping engine makes them.
        spec: Which nodes are the targets, and which predicates hold their label, time and entity.

    Returns:
        A graph with a node type for each class. The targets' numbers are their `x`, and every other triple is an edge.
    """
    graph = number_terms(tables, spec)
    if not graph.is_target.any():
        raise KgdriveError(f"The graph has no node of the class {spec.target}. Check the mapping's `a` lines.")
    edges = dict(graph.edges)
    labels = edges.pop(spec.label or "", _NO_EDGES)
    type_names, node_type, edges[RDF_TYPE] = _node_types(graph, edges[RDF_TYPE], spec)
    # A term that was only ever a label or a node's main class is no node. Its presence could give a label away.
    is_node = graph.is_target | (node_type > _RESOURCE)
    for found in edges.values():
        is_node[found.source] = is_node[found.target] = True

    data, position = HeteroData(), np.full(len(graph.terms), -1)
    for code in sorted(np.flatnonzero(np.bincount(node_type[is_node])), key=lambda code: type_names[code]):
        members = np.flatnonzero(is_node & (node_type == code))
        nodes = _sorted_targets(graph, members, spec) if code == _TARGET else members[_order(graph, members)]
        position[nodes] = np.arange(len(nodes))
        store = data[type_names[code]]
        store.num_nodes, store.terms = len(nodes), Terms(graph.terms.take(nodes))
        if code == _TARGET:
            store.update(_target_tensors(graph, nodes, labels, spec))
        elif code == _LITERAL:
            numbers = keep_where(pc.invert(pc.starts_with(store.terms.array, '"')), store.terms.array)
            store.x = torch.from_numpy(to_float32(numbers.cast(pa.float64()))[:, None])

    for predicate, found in sorted(edges.items()):
        pair = node_type[found.source].astype(np.int64) * len(type_names) + node_type[found.target]
        ends = {code: tuple(type_names[part] for part in divmod(code, len(type_names))) for code in np.unique(pair)}
        for code, (source, target) in sorted(ends.items(), key=lambda item: item[1]):
            picked = found.select(pair == code)
            picked = Edges(position[picked.source], position[picked.target], picked.since).distinct()
            store = data[source, spec.short(predicate), target]
            store.edge_index = torch.from_numpy(np.stack([picked.source, picked.target]))
            if source != type_names[_TARGET] and (picked.since != ALWAYS).any():
                store.since = torch.from_numpy(picked.since.astype(np.int64))
    return data


def _order(graph: Numbered, nodes: Ints) -> Ints:
    return pc.sort_indices(graph.terms.take(nodes)).to_numpy()


def _rank(graph: Numbered, nodes: Ints) -> tuple[Ints, Ints]:
    """Returns the distinct nodes sorted by term, and each given node's position among them."""
    distinct = np.flatnonzero(np.bincount(nodes))
    distinct = distinct[_order(graph, distinct)]
    rank = np.zeros(len(graph.terms), np.int32)
    rank[distinct] = np.arange(len(distinct))
    return distinct, rank[nodes]


def _node_types(graph: Numbered, typing: Edges, spec: GraphSpec) -> tuple[list[str], Ints, Edges]:
    """Returns the types' names, each term's type, and the rdf:type triples that stay as edges.

    A node with several classes takes the first by name as its type.
    """
    classes, rank = _rank(graph, typing.target)
    fixed = [spec.short(spec.target), LITERAL, RESOURCE]
    class_names = [spec.short(iri) for iri in graph.terms.take(classes).to_pylist()]
    names = fixed + [name for name in class_names if name not in fixed]
    # Being declared a literal or a resource says nothing more about a node, so those classes stay as edges.
    code = np.array([len(names) if name in fixed[1:] else names.index(name) for name in class_names])[rank]
    node_type = np.full(len(graph.terms), len(names), np.int32)
    np.minimum.at(node_type, typing.source, code.astype(np.int32))
    node_type[node_type == len(names)] = _RESOURCE
    node_type[graph.is_literal] = _LITERAL
    return names, node_type, typing.select(code != node_type[typing.source])


def _sorted_targets(graph: Numbered, nodes: Ints, spec: GraphSpec) -> Ints:
    entity = np.full(len(graph.terms), -1, np.int32)
    if links := graph.edges.get(spec.entity or ""):
        np.maximum.at(entity, links.source, _rank(graph, links.target)[1])
    for predicate, missing in ((spec.entity, entity[nodes] < 0), (spec.time, graph.time[nodes] == ALWAYS)):
        if predicate and missing.any():
            node = graph.terms[nodes[missing][0]].as_py()
            raise KgdriveError(f"{node} has no {predicate}. The mapping must give one to every {spec.target}.")
    keys = pa.table({"entity": entity[nodes], "time": graph.time[nodes], "term": graph.terms.take(nodes)})
    return nodes[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()]


def _target_tensors(graph: Numbered, nodes: Ints, labels: Edges, spec: GraphSpec) -> dict[str, object]:
    predicates = sorted(graph.values)
    x = np.empty((len(nodes), len(predicates)), np.float32)
    for column, predicate in enumerate(predicates):
        x[:, column] = graph.values[predicate][nodes]
    tensors: dict[str, object] = {"x": torch.from_numpy(x), "x_names": [spec.short(name) for name in predicates]}
    if spec.time:
        tensors["time"] = torch.from_numpy(graph.time[nodes].astype(np.int64))
    if spec.label:
        labels = labels.select(graph.is_target[labels.source])
        classes, rank = _rank(graph, labels.target)
        y = np.full(len(graph.terms), -1, np.int32)
        np.maximum.at(y, labels.source, rank)
        tensors["y"] = torch.from_numpy(y[nodes].astype(np.int64))
        tensors["classes"] = [spec.short(term) for term in graph.terms.take(classes).to_pylist()]
    return tensors
