"""Triples by property, which is how rules and shapes read them, and the ontology's entailment."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

import networkx as nx
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple, parse

from kgdrive._common.columns import flat
from kgdrive._common.files import shipped
from kgdrive.mapping.literals import lexical, typed
from kgdrive.mapping.nquads import joined, quad_lines
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.vocabulary import PREFIXES

Triples = dict[Property, pa.Table]  # each has the columns s and o, and at least one row

TYPE = Property(RDF_TYPE)
SUBCLASS, SUBPROPERTY = (PREFIXES["rdfs"] + name for name in ("subClassOf", "subPropertyOf"))


def from_table(table: TripleTable, predicates: Collection[str] | None = None) -> Triples:
    wanted = ((kind, cells) for kind, cells in table.objects if predicates is None or kind.predicate in predicates)
    pairs = {kind: pa.table({"s": table.subjects, "o": flat(cells)}).drop_null() for kind, cells in wanted}
    return {kind: rows for kind, rows in pairs.items() if len(rows)}


def from_terms(triples: Iterable[Triple | Quad]) -> Triples:
    found: dict[tuple[str, str | None, str | None], list[tuple[str, str]]] = defaultdict(list)
    for triple in triples:
        subject, term = triple.subject, triple.object
        datatype, language = (term.datatype.value, term.language) if isinstance(term, Literal) else (None, None)
        found[triple.predicate.value, datatype, language].append((_text(subject), _text(term)))
    columns = {Property(*kind): [pa.array(side) for side in zip(*pairs, strict=True)] for kind, pairs in found.items()}
    return {k: pa.table({"s": s, "o": typed(o, k.datatype) if k.datatype else o}) for k, (s, o) in columns.items()}


def _text(term: object) -> str:
    return term.value if isinstance(term, NamedNode | Literal) else str(term)


def to_tables(triples: Triples, graph: str | None = None) -> list[TripleTable]:
    return [
        TripleTable(flat(rows["s"]), [(kind, flat(rows["o"]))], None if graph is None else pa.repeat(graph, len(rows)))
        for kind, rows in triples.items()
    ]


def n_triples(triples: Triples) -> bytes:
    return b"".join(joined(lines) for table in to_tables(triples) for lines in quad_lines(table))


def size(triples: Triples) -> int:
    return sum(map(len, triples.values()))


def merged(parts: Iterable[Triples]) -> Triples:
    found: dict[Property, list[pa.Table]] = defaultdict(list)
    for part in parts:
        for kind, rows in part.items():
            found[kind].append(rows)
    return {kind: pa.concat_tables(tables) for kind, tables in found.items()}


def where(triples: Triples, column: str, among: pa.Array | pa.ChunkedArray, keep: bool = True) -> Triples:
    """The triples whose subject (`s`) or object (`o`) is, or is not, one of some nodes."""
    found = {}
    for kind, rows in triples.items():
        is_literal = column == "o" and kind.datatype
        hit = pa.repeat(False, len(rows)) if is_literal else pc.is_in(rows[column], among)
        if len(kept := rows.filter(hit if keep else pc.invert(hit))):
            found[kind] = kept
    return found


def minus(triples: Triples, parts: Iterable[Triples]) -> Triples:
    def keys(rows: pa.Table) -> pa.Array:
        return pc.binary_join_element_wise(flat(rows["s"]), lexical(flat(rows["o"])), " ")

    left = dict(triples)
    for part in parts:
        for kind in left.keys() & part.keys():
            left[kind] = left[kind].filter(pc.invert(pc.is_in(keys(left[kind]), keys(part[kind]))))
    return {kind: rows for kind, rows in left.items() if len(rows)}


def nodes(*names: str) -> pa.Array:
    return pa.array(names, pa.string())


@cache
def ontology() -> Triples:
    files = [shipped("ontology") / name for name in ("kgdrive.ttl", "derived.ttl")]
    quads = (quad for path in files for quad in parse(path=path, format=RdfFormat.TURTLE))
    # Blank nodes get new names at each reading.
    return from_terms(q for q in quads if isinstance(q.subject, NamedNode) and not str(q.object).startswith("_:"))


@cache
def _hierarchy() -> nx.DiGraph:
    pairs = (row for name in (SUBCLASS, SUBPROPERTY) for row in ontology()[Property(name)].to_pylist())
    return nx.DiGraph((row["s"], row["o"]) for row in pairs)


@cache
def broader(name: str) -> frozenset[str]:
    """A class or property, and all that it is a kind of."""
    return frozenset([name, *(nx.descendants(_hierarchy(), name) if name in _hierarchy() else ())])


@cache
def narrower(name: str) -> frozenset[str]:
    return frozenset([name, *(nx.ancestors(_hierarchy(), name) if name in _hierarchy() else ())])


def entailed(parts: Iterable[Triples], predicates: Collection[str] | None, object_: str | None = None) -> Triples:
    """The triples with some predicates, and perhaps one object, that are stated or follow from the ontology."""
    stated = merged(parts)
    found = [
        {Property(name, kind.datatype, kind.language): rows}
        for kind, rows in stated.items()
        for name in sorted(broader(kind.predicate))
        if predicates is None or name in predicates
    ]
    if TYPE in stated and (predicates is None or RDF_TYPE in predicates):
        for own in stated[TYPE]["o"].unique().to_pylist():
            for name in sorted(name for name in broader(own) - {own} if object_ in (None, name)):
                members = stated[TYPE].filter(pc.equal(stated[TYPE]["o"], own))["s"]
                found.append({TYPE: pa.table({"s": members, "o": pa.repeat(name, len(members))})})
    return merged(found) if object_ is None else where(merged(found), "o", nodes(object_))
