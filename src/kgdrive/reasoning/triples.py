"""Holds triples in memory, grouped by property, which is the form in which rules and shapes read them.

It also loads the shipped ontology, and works out the triples that its subclasses and subproperties entail.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from typing import Self

import networkx as nx
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Triple, parse

from kgdrive._common.columns import flat, text_bytes
from kgdrive._common.files import shipped
from kgdrive.mapping.literals import lexical, typed
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.vocabulary import PREFIXES

TYPE = Property(RDF_TYPE)


class Triples(dict[Property, pa.Table]):
    """For each property, a table of subjects (column `s`) and objects (column `o`). No table is empty."""

    def __init__(self, tables: Iterable[tuple[Property, pa.Table]] = ()) -> None:
        """Concatenates the tables that have the same property, and leaves out the empty ones."""
        grouped = defaultdict(list)
        for kind, rows in tables:
            if len(rows):
                grouped[kind].append(rows)
        super().__init__((kind, pa.concat_tables(group)) for kind, group in grouped.items())

    @classmethod
    def from_table(cls, table: TripleTable, predicates: Collection[str] | None = None) -> Self:
        """Takes a triple table's triples, or only those that have one of `predicates`."""
        wanted = with_predicates(table, predicates).objects
        return cls((kind, pa.table({"s": table.subjects, "o": flat(cells)}).drop_null()) for kind, cells in wanted)

    @classmethod
    def from_terms(cls, triples: Iterable[Triple | Quad]) -> Self:
        """Takes pyoxigraph triples. Raises `CellError` if a literal is not valid for its datatype."""
        pairs: dict[tuple[str, str | None, str | None], list[tuple[str, str]]] = defaultdict(list)
        for triple in triples:
            term = triple.object
            datatype, language = (term.datatype.value, term.language) if isinstance(term, Literal) else (None, None)
            pairs[triple.predicate.value, datatype, language].append((_text(triple.subject), _text(term)))
        columns = {Property(*kind): map(pa.array, zip(*rows, strict=True)) for kind, rows in pairs.items()}
        return cls(
            (kind, pa.table({"s": subjects, "o": typed(objects, kind.datatype) if kind.datatype else objects}))
            for kind, (subjects, objects) in columns.items()
        )

    @classmethod
    def merged(cls, parts: Iterable["Triples"]) -> Self:
        """Puts several sets of triples together. A triple that is in two of them is kept twice."""
        return cls(pair for part in parts for pair in part.items())

    @property
    def size(self) -> int:
        """The number of triples."""
        return sum(map(len, self.values()))

    def subjects(self) -> pa.ChunkedArray:
        """Returns the subject of every triple, with repeats."""
        return pa.chunked_array([chunk for rows in self.values() for chunk in rows["s"].chunks], pa.string())

    def linked_nodes(self) -> pa.ChunkedArray:
        """Returns every object that is not a literal, with repeats."""
        columns = (rows["o"] for kind, rows in self.items() if not kind.datatype)
        return pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())

    def with_predicates(self, predicates: Collection[str]) -> "Triples":
        return Triples((kind, rows) for kind, rows in self.items() if kind.predicate in predicates)

    def where(self, column: str, nodes: pa.Array | pa.ChunkedArray | list[str], keep: bool = True) -> "Triples":
        """Returns the triples whose subject ("s") or object ("o") is one of `nodes`. `keep=False` returns the rest."""
        among = pa.array(nodes, pa.string()) if isinstance(nodes, list) else nodes

        def matching(kind: Property, rows: pa.Table) -> pa.Table:
            is_literal = column == "o" and kind.datatype
            is_among = pa.repeat(False, len(rows)) if is_literal else pc.is_in(rows[column], among)
            return rows.filter(is_among if keep else pc.invert(is_among))

        return Triples((kind, matching(kind, rows)) for kind, rows in self.items())

    def minus(self, *others: "Triples") -> "Triples":
        """Returns the triples that are in none of `others`."""

        def keys(rows: pa.Table) -> pa.Array:
            return pc.binary_join_element_wise(flat(rows["s"]), lexical(flat(rows["o"])), " ")

        left = dict(self)
        for other in others:
            for kind in left.keys() & other.keys():
                left[kind] = left[kind].filter(pc.invert(pc.is_in(keys(left[kind]), keys(other[kind]))))
        return Triples(left.items())

    def to_tables(self, graph: str | None = None) -> list[TripleTable]:
        """Returns a triple table for each property, in the named graph `graph` or else in the default graph."""
        return [
            TripleTable(flat(rows["s"]), [(kind, flat(rows["o"]))], pa.repeat(graph, len(rows)) if graph else None)
            for kind, rows in self.items()
        ]

    def to_ntriples(self) -> bytes:
        return b"".join(text_bytes(lines) for table in self.to_tables() for lines in quad_lines(table))


def with_predicates(table: TripleTable, predicates: Collection[str] | None) -> TripleTable:
    """Returns a table with only the columns of some predicates. None means all."""
    return replace(table, objects=[c for c in table.objects if predicates is None or c[0].predicate in predicates])


def _text(term: object) -> str:
    return term.value if isinstance(term, NamedNode | Literal) else str(term)


@cache
def ontology() -> Triples:
    """Returns the shipped ontology. Triples with blank nodes are left out, since each parse gives those new names."""
    files = [shipped("ontology") / name for name in ("kgdrive.ttl", "derived.ttl")]
    quads = (quad for path in files for quad in parse(path=path, format=RdfFormat.TURTLE))
    named = (quad for quad in quads if isinstance(quad.subject, NamedNode) and not isinstance(quad.object, BlankNode))
    return Triples.from_terms(named)


@cache
def _hierarchy() -> nx.DiGraph:
    """Returns a graph with an edge from each class or property to each of its direct parents."""
    links = ontology().with_predicates([PREFIXES["rdfs"] + name for name in ("subClassOf", "subPropertyOf")])
    return nx.DiGraph((row["s"], row["o"]) for rows in links.values() for row in rows.to_pylist())


@cache
def broader(name: str) -> frozenset[str]:
    """Returns a class or property together with all its superclasses or superproperties."""
    return frozenset([name, *(nx.descendants(_hierarchy(), name) if name in _hierarchy() else ())])


@cache
def narrower(name: str) -> frozenset[str]:
    """Returns a class or property together with all its subclasses or subproperties."""
    return frozenset([name, *(nx.ancestors(_hierarchy(), name) if name in _hierarchy() else ())])


def entailed(parts: Iterable[Triples], predicates: Collection[str] | None, object_: str | None = None) -> Triples:
    """Returns the triples that `parts` state, and those that follow from them by subclass or subproperty.

    Only triples with one of `predicates` and with the node `object_` are returned. For either, None means any.
    """
    stated = Triples.merged(parts)
    found = [
        (Property(name, kind.datatype, kind.language), rows)
        for kind, rows in stated.items()
        for name in sorted(broader(kind.predicate))
        if predicates is None or name in predicates
    ]
    if TYPE in stated and (predicates is None or RDF_TYPE in predicates):
        for class_ in stated[TYPE]["o"].unique().to_pylist():
            for superclass in sorted(name for name in broader(class_) - {class_} if object_ in (None, name)):
                members = stated[TYPE].filter(pc.equal(stated[TYPE]["o"], class_))["s"]
                found.append((TYPE, pa.table({"s": members, "o": pa.repeat(superclass, len(members))})))
    return Triples(found) if object_ is None else Triples(found).where("o", [object_])
