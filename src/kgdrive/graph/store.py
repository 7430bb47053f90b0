"""Converts any Oxigraph store to `HeteroData`, by way of triple tables."""

from collections import defaultdict

import pyarrow as pa
from pyoxigraph import Literal, NamedNode, Store
from torch_geometric.data import HeteroData

from kgdrive.graph.hetero import from_tables
from kgdrive.graph.spec import GraphSpec
from kgdrive.mapping.tables import Property, TripleTable


def from_store(store: Store, spec: GraphSpec) -> HeteroData:
    """Converts an Oxigraph store to a PyG graph.

    Args:
        store: The triples. Its named graphs and its default graph are read as one.
        spec: Which nodes are the targets, and which predicates hold their label, time and entity.

    Returns:
        The same graph that `from_tables` makes of those triples.
    """
    found: dict[tuple[str, str | None, str | None], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for quad in store:
        term = quad.object
        if isinstance(term, Literal):
            subjects, objects = found[quad.predicate.value, term.datatype.value, term.language]
        else:
            subjects, objects = found[quad.predicate.value, None, None]
        subjects.append(_text(quad.subject))
        objects.append(_text(term))
    tables = [TripleTable(pa.array(s), [(Property(*kind), pa.array(o))]) for kind, (s, o) in found.items()]
    return from_tables(tables, spec)


def _text(term: object) -> str:
    return term.value if isinstance(term, NamedNode | Literal) else str(term)
