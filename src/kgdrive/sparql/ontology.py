"""Gives the shipped ontology as a triple table, in the named graph that every workspace can be asked about.

The ontology is not stored in the workspace. The index and the column path each add this table to the stored ones.
"""

import zlib
from collections import defaultdict
from functools import cache
from pathlib import Path

import pyarrow as pa
from pyoxigraph import Literal, RdfFormat, parse

from kgdrive._common.files import shipped
from kgdrive.mapping.literals import typed
from kgdrive.mapping.tables import Property, TripleTable, compact
from kgdrive.workspace.vocabulary import KG

ONTOLOGY_GRAPH = KG + "Ontology"


@cache
def ontology_table() -> TripleTable:
    """Returns the ontology's triples, all in the named graph `ONTOLOGY_GRAPH`. The ontology has no blank nodes."""
    pairs: dict[Property, list[tuple[str, str]]] = defaultdict(list)
    for path in _files():
        for subject, predicate, term, _ in parse(path=path, format=RdfFormat.TURTLE):
            datatype, language = (term.datatype.value, term.language) if isinstance(term, Literal) else (None, None)
            pairs[Property(predicate.value, datatype, language)].append((subject.value, term.value))
    tables = []
    for kind, rows in pairs.items():
        subjects, objects = map(pa.array, zip(*rows, strict=True))
        objects = typed(objects, kind.datatype) if kind.datatype else objects
        tables.append(TripleTable(subjects, [(kind, objects)], pa.repeat(ONTOLOGY_GRAPH, len(rows))))
    return compact(tables)


def ontology_version() -> str:
    """Returns a checksum of the ontology's files, by which an index knows that it holds those of another release."""
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in _files())):08x}"


def _files() -> list[Path]:
    return [shipped("ontology") / name for name in ("kgdrive.ttl", "derived.ttl")]
