"""Finds, a column at a time, the few nodes that might break simple SHACL shapes. pyshacl then judges only those."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from rdflib import RDF, RDFS, SH, XSD, Graph, Literal, URIRef

from kgdrive.reasoning import triples as t

_RANGES: dict[Any, Any] = {
    SH.minInclusive: pc.greater_equal,
    SH.minExclusive: pc.greater,
    SH.maxInclusive: pc.less_equal,
    SH.maxExclusive: pc.less,
}
_TARGETS = {SH.targetClass, SH.targetSubjectsOf}
_NO_CONSTRAINTS = {*_TARGETS, SH.path, SH.message, SH.severity, SH.name, SH.description}
_EXACT = 2**53


class _NotSimpleError(Exception):
    pass


def suspects(shapes: Graph, triples: t.Triples) -> set[str] | None:
    """All focus nodes that can breach a shape, and perhaps others. None if a shape is beyond this screen."""
    others = [(SH.targetNode, None), (SH.targetObjectsOf, None), (RDF.type, RDFS.Class), (SH.parameter, None)]
    if any((None, *pair) in shapes for pair in others):
        return None
    found: set[str] = set()
    try:
        for target in _TARGETS:
            for shape, name in shapes.subject_objects(target):
                focus = _members(triples, name) if target == SH.targetClass else _subjects(_on(triples, [name]))
                for nodes in _doubtful(shapes, shape, focus, triples):
                    found.update(nodes.filter(pc.is_in(nodes, focus)).to_pylist() if len(nodes) else ())
    except _NotSimpleError:
        return None
    return found


def _doubtful(shapes: Graph, shape: Any, focus: pa.ChunkedArray, triples: t.Triples) -> Iterator[pa.ChunkedArray]:
    path = shapes.value(shape, SH.path)
    options = shapes.value(path, SH.alternativePath) if path else None
    values = _on(triples, list(shapes.items(options)) if options else [path]) if path else None
    for keyword, argument in shapes.predicate_objects(shape):
        if keyword in _NO_CONSTRAINTS or not str(keyword).startswith(str(SH)):
            continue
        number = argument.value if isinstance(argument, Literal) and argument.datatype == XSD.integer else None
        if values is None and keyword == SH.property and (argument, SH.path, None) in shapes:
            yield from _doubtful(shapes, argument, focus, triples)
        elif values is None:
            raise _NotSimpleError
        elif keyword == SH.minCount and number == 1:
            yield focus.filter(pc.invert(pc.is_in(focus, _subjects(values))))
        elif keyword == SH.maxCount and number is not None:
            counts = pc.value_counts(_subjects(values))
            yield counts.field("values").filter(pc.greater(counts.field("counts"), number))
        elif keyword == SH.datatype:
            yield _subjects({kind: rows for kind, rows in values.items() if kind.datatype != str(argument)})
        elif keyword == SH["class"]:
            yield _subjects(t.where(values, "o", _members(triples, argument), keep=False))
        elif keyword == SH["in"]:
            allowed = t.nodes(*(str(term) for term in shapes.items(argument) if isinstance(term, URIRef)))
            yield _subjects(t.where(values, "o", allowed, keep=False))
        elif keyword in _RANGES and number is not None and abs(number) < _EXACT:
            yield _subjects({kind: _outside(rows, _RANGES[keyword], number) for kind, rows in values.items()})
        else:
            raise _NotSimpleError


def _outside(rows: pa.Table, compare: Any, bound: int) -> pa.Table:
    is_number = rows["o"].type in (pa.int64(), pa.float64())
    return rows.filter(pc.invert(compare(rows["o"], bound))) if is_number else rows


def _on(triples: t.Triples, predicates: list[Any]) -> t.Triples:
    if not all(isinstance(predicate, URIRef) for predicate in predicates):
        raise _NotSimpleError
    return {kind: rows for kind, rows in triples.items() if URIRef(kind.predicate) in predicates}


def _members(triples: t.Triples, class_: Any) -> pa.ChunkedArray:
    return _subjects(t.where(_on(triples, [RDF.type]), "o", t.nodes(str(class_))))


def _subjects(triples: t.Triples) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for rows in triples.values() for chunk in rows["s"].chunks], pa.string())
