"""Triple tables to a graph in the layout of `HeteroData`. It is sorted, so the same triples give the same arrays.

The graph is made of NumPy arrays, since scoring needs no more and PyG takes seconds to load. `hetero.py` wraps it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.parallel import in_threads
from kgdrive.graph.joining import NumberedGraph
from kgdrive.graph.numbering import Edges
from kgdrive.graph.spec import LITERAL, RESOURCE, GraphSpec
from kgdrive.graph.targets import literal_numbers, narrowest, split_targets
from kgdrive.graph.terms import Terms
from kgdrive.graph.times import ALWAYS
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable

_TARGET, _LITERAL, _RESOURCE = range(3)  # the first node types; the other classes follow


@dataclass
class ArrayGraph:
    """The attributes of each node type and edge type, under the names that they have in `HeteroData`."""

    nodes: dict[str, SimpleNamespace] = field(default_factory=dict)
    edges: dict[tuple[str, str, str], SimpleNamespace] = field(default_factory=dict)

    def node_items(self) -> list[tuple[str, SimpleNamespace]]:
        return list(self.nodes.items())

    def edge_items(self) -> list[tuple[tuple[str, str, str], SimpleNamespace]]:
        return list(self.edges.items())


def convert(
    tables: Iterable[TripleTable], spec: GraphSpec, may_repeat: bool, wanted: Callable[[str], bool] = lambda name: True
) -> ArrayGraph:
    """Converts triple tables to a graph with a node type for each class.

    Args:
        tables: The triples. They are read once, and few are held at a time.
        spec: Which nodes are the targets, and which predicates hold their label, time and entity.
        may_repeat: False promises that each target's class and time stand together in only one place, as they do in a
            workspace. The targets' names then need not be compared.
        wanted: Says, by its short name, whether a numeric predicate of the targets gets a column in `x`.
    """
    graph = NumberedGraph(split_targets(tables, spec, wanted), spec, may_repeat)
    graph.edges.pop(spec.label or "", None)
    type_names, node_type = _node_types(graph, spec)
    row_of, targets = _targets(graph, spec, wanted) if spec.target else (np.zeros(0, np.int32), {})
    links = {predicate: graph.pop_links(predicate) for predicate in graph.link_predicates}

    # A term that was only ever a label, a number in `x` or a main class is no node. It could give a label away.
    is_node = (node_type > _RESOURCE) | (graph.term_time != ALWAYS)
    for edges in graph.edges.values():
        is_node[edges.source] = is_node[edges.target] = True
    for _, terms in links.values():
        is_node[terms] = True
    data, position = ArrayGraph(), np.full(len(graph.terms), -1, np.int32)
    position[node_type == _TARGET] = row_of[graph.target_of[node_type == _TARGET]]
    codes = {*np.unique(node_type[is_node]), *([_TARGET] if spec.target else [])}
    for code in sorted(codes, key=lambda code: type_names[code]):
        if code == _TARGET:
            data.nodes[type_names[code]] = SimpleNamespace(**targets)
            continue
        members = np.flatnonzero(is_node & (node_type == code))
        position[members] = np.arange(len(members))
        store = SimpleNamespace(num_nodes=len(members), terms=Terms.of(graph.terms.take(members)))
        data.nodes[type_names[code]] = store
        if code == _LITERAL:
            store.x = literal_numbers(store.terms.array).astype(np.float32)[:, None]
        if (graph.term_time[members] != ALWAYS).any():
            store.time = graph.term_time[members]

    for predicate in sorted({*graph.edges, *links}):
        found = dict(_other_edges(graph.edges.get(predicate), node_type, position))
        if predicate in links:
            found |= _target_edges(*links.pop(predicate), row_of, node_type, position)
        for start, end in sorted(found, key=lambda pair: (type_names[pair[0]], type_names[pair[1]])):
            edge_type = type_names[start], spec.short(predicate), type_names[end]
            data.edges[edge_type] = SimpleNamespace(**found[start, end])
    return data


def _node_types(graph: NumberedGraph, spec: GraphSpec) -> tuple[list[str], Ints]:
    """Returns the types' names and each term's type, and removes the rdf:type triples that gave those types.

    A node with several classes takes the first by name as its type.
    """
    fixed = [spec.short(spec.target or ""), LITERAL, RESOURCE]
    names, node_type = fixed, np.full(len(graph.terms), _RESOURCE, np.int32)
    if typing := graph.edges.get(RDF_TYPE):
        classes, rank = np.unique(typing.target, return_inverse=True)
        class_names = [spec.short(iri) for iri in graph.terms.take(classes).to_pylist()]
        names = fixed + [name for name in class_names if name not in fixed]
        # Being declared a literal or a resource says nothing more about a node, so those classes stay as edges.
        code = np.array([len(names) if name in fixed else names.index(name) for name in class_names], np.int32)[rank]
        node_type[typing.source] = len(names)
        np.minimum.at(node_type, typing.source, code)
        node_type[node_type == len(names)] = _RESOURCE
        graph.edges[RDF_TYPE] = typing.select(code != node_type[typing.source])
    node_type[graph.is_literal] = _LITERAL
    node_type[graph.target_of >= 0] = _TARGET
    return names, node_type


def _targets(graph: NumberedGraph, spec: GraphSpec, wanted: Callable[[str], bool]) -> tuple[Ints, dict[str, Any]]:
    """Sorts the targets. Returns each one's row, and the attributes of their node type."""
    order, time = graph.in_order()
    row_of = np.empty_like(order)
    row_of[order] = np.arange(len(order), dtype=np.int32)
    predicates = [predicate for predicate in graph.value_predicates if wanted(spec.short(predicate))]
    names = [spec.short(predicate) for predicate in predicates]
    x = np.empty((len(names), len(order)), np.float32)  # a column is contiguous, so a table can be a view of it

    def fill(column: int) -> Floats:
        parts = graph.pop_values(predicates[column])
        values = np.full(len(order), np.nan, np.result_type(*(numbers.dtype for _, numbers in parts)))
        for targets, numbers in parts:
            np.fmax.at(values, targets, numbers.astype(values.dtype, copy=False))
        x[column] = values = values[order]
        return x[column] if values.dtype == np.float32 else narrowest(values)

    columns = zip(names, in_threads(fill, range(len(names))), strict=True)
    exact = {name: values for name, values in columns if values.dtype == np.float64}
    found = {
        "num_nodes": len(order),
        "terms": Terms.at(order, graph.names),
        "x": x.T,
        "x_names": names,
    }
    if exact:
        found |= {"x_exact": np.stack(list(exact.values())).T, "x_exact_names": list(exact)}
    if spec.time:
        found["time"] = time
    if spec.label:
        targets, labels = graph.pop_links(spec.label)
        is_class = _flags(labels, len(graph.terms))
        y = np.full(len(order), -1)
        np.maximum.at(y, row_of[targets], (np.cumsum(is_class) - 1)[labels])
        found["y"] = y
        found["classes"] = [spec.short(term) for term in graph.terms.filter(is_class).to_pylist()]
    return row_of, found


_EdgesByTypes = Iterator[tuple[tuple[int, int], dict[str, Ints]]]


def _other_edges(edges: Edges | None, node_type: Ints, position: Ints) -> _EdgesByTypes:
    """Yields the edges of one predicate that start at other nodes than targets, for each pair of node types."""
    if edges is None:
        return
    count = int(node_type.max()) + 1
    pair = node_type[edges.source].astype(np.int64) * count + node_type[edges.target]
    for code in np.unique(pair).tolist():
        picked = edges.select(pair == code)
        picked = Edges(position[picked.source], position[picked.target], picked.since).distinct()
        arrays: dict[str, Ints] = {"edge_index": np.stack([picked.source, picked.target], dtype=np.int64)}
        if (picked.since != ALWAYS).any():
            arrays["since"] = picked.since
        yield divmod(code, count), arrays


def _target_edges(targets: Ints, terms: Ints, row_of: Ints, node_type: Ints, position: Ints) -> _EdgesByTypes:
    """Yields the edges of one predicate that start at targets, sorted and without repeats, for each type of end."""
    codes = np.unique(node_type[_flags(terms, len(node_type))]).tolist()
    for code in codes:
        keep = node_type[terms] == code if len(codes) > 1 else slice(None)
        rows, ends = row_of[targets[keep]], position[terms[keep]]
        only = np.full(len(row_of), -1, np.int32)
        only[rows] = ends
        if np.count_nonzero(only >= 0) == len(rows):  # With at most one edge for each target, nothing needs sorting.
            pair = np.flatnonzero(only >= 0), only[only >= 0]
        else:
            pair = np.divmod(np.unique(rows.astype(np.int64) * 2**32 + ends), 2**32)
        yield (_TARGET, code), {"edge_index": np.stack(pair, dtype=np.int64)}


def _flags(members: Ints, size: int) -> Mask:
    flags = np.zeros(size, bool)
    flags[members] = True
    return flags
