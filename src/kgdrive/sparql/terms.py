"""Lists the classes and predicates that a workspace's graph uses, with their labels and counts.

The counts come from the triple tables, so the SPARQL index is not needed.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.files import PathLike
from kgdrive._common.parallel import in_threads
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.sparql.ontology import ontology_table
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.vocabulary import KG, PREFIXES

# The predicates whose objects are listed too, and the kind of term that those are.
_LISTED_OBJECTS = {Property(RDF_TYPE): "class", Property(KG + "status"): "value", Property(KG + "sign"): "value"}


@dataclass(frozen=True)
class GraphTerm:
    """A class, a predicate, or a status or sign that the default graph uses.

    Attributes:
        name: The term as a query writes it, such as kg:smart197.
        iri: Its full IRI.
        kind: "class", "predicate", or "value" for a status or a sign.
        label: What the ontology calls it, or "" if the ontology does not describe it.
        count: The number of a class's members, or of the triples with a predicate or a value.
        values: For a predicate, the datatypes of its objects, such as xsd:integer, with "node" for IRIs.
    """

    name: str
    iri: str
    kind: str
    label: str
    count: int
    values: tuple[str, ...] = ()


def terms(*, workspace: PathLike | None = None) -> list[GraphTerm]:
    """Lists the classes and predicates that the graph uses.

    Args:
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        The classes, the predicates, and the statuses and signs of the default graph, each with its label and count.
    """
    folder = Workspace(workspace)
    counts: Counter[Property | tuple[str, str]] = Counter()
    for in_table in in_threads(partial(_count_terms, folder.root), folder.manifest().triple_files().values()):
        counts.update(in_table)
    found: dict[tuple[str, str], GraphTerm] = {}
    for key, count in (+counts).items():
        kind, iri = ("predicate", key.predicate) if isinstance(key, Property) else key
        term = found.get((kind, iri), GraphTerm(short_name(iri), iri, kind, _labels().get(iri, ""), 0))
        values = [short_name(key.datatype) if key.datatype else "node"] if isinstance(key, Property) else []
        found[kind, iri] = replace(term, count=term.count + count, values=tuple(sorted({*term.values, *values})))
    return sorted(found.values(), key=_listing_order)


def short_name(iri: str) -> str:
    """Returns an IRI as a query writes it: with a declared prefix where that is possible."""
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace) and re.fullmatch(r"\w[\w-]*", local := iri.removeprefix(namespace)):
            return f"{prefix}:{local}"
    return f"<{iri}>"


def _listing_order(term: GraphTerm) -> tuple[str, bool, str]:
    """Sorts kg: before other prefixes, and kg:smart9 before kg:smart187."""
    return term.kind, not term.iri.startswith(KG), re.sub(r"\d+", lambda digits: digits[0].zfill(9), term.name)


@lru_cache(maxsize=10_000)  # A table's name holds the digest of its content, so its counts never change.
def _count_terms(root: Path, name: str) -> Counter[Property | tuple[str, str]]:
    """Counts the triples of each property, and of each class, status and sign, in one table's default graph."""
    content = pa.py_buffer(Workspace(root).read(name))
    # Text is slow to decode, so the subjects are skipped, and text that repeats stays dictionary-encoded.
    metadata = pq.read_metadata(content)
    columns = [column for column in metadata.schema.names if column != "subject"]
    repeating = [i for i in range(metadata.num_columns) if metadata.row_group(0).column(i).has_dictionary_page]
    rows = pq.ParquetFile(content, read_dictionary=repeating).read(columns, use_threads=False)
    if "graph" in columns:
        rows = rows.filter(pc.equal(rows["graph"], ""))
    counts: Counter[Property | tuple[str, str]] = Counter()
    for kind, cells in TripleTable.from_arrow(rows.append_column("subject", pa.nulls(len(rows)))).objects:
        counts[kind] = len(cells) - cells.null_count
        if listed := _LISTED_OBJECTS.get(kind):
            objects = cells.drop_null().value_counts().to_pylist()
            counts.update({(listed, each["values"]): each["counts"] for each in objects})
    return counts


@cache
def _labels() -> dict[str, str]:
    """Returns each term's label. That of a SMART value starts with its attribute's name, such as "Pending sectors"."""
    table = ontology_table()
    subjects = table.subjects.to_pylist()

    def objects(predicate: str) -> dict[str, str]:
        columns = (cells.to_pylist() for kind, cells in table.objects if kind.predicate == predicate)
        return {subject: cell for cells in columns for subject, cell in zip(subjects, cells, strict=True) if cell}

    labels, names = objects(PREFIXES["rdfs"] + "label"), objects(PREFIXES["skos"] + "prefLabel")
    labels |= {RDF_TYPE: "class; a query can write it as a", PREFIXES["rdfs"] + "label": "name"}
    attributes = objects(KG + "attribute")
    return labels | {iri: f"{names[attribute]} ({labels[iri]})" for iri, attribute in attributes.items()}
