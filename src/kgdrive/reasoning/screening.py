"""Speeds up validation by finding the few nodes that might violate the SHACL shapes, using Arrow on whole columns.

`shapes` then gives only those nodes to pyshacl, which has the last word. This works for simple shapes only: those with
paths of one step, and constraints on counts, datatypes, classes, allowed nodes and whole-number ranges.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from rdflib import RDF, RDFS, SH, XSD, Graph, Literal, URIRef

from kgdrive.reasoning.triples import Triples

_RANGES: dict[Any, Any] = {
    SH.minInclusive: pc.greater_equal,
    SH.minExclusive: pc.greater,
    SH.maxInclusive: pc.less_equal,
    SH.maxExclusive: pc.less,
}
_TARGETS = {SH.targetClass, SH.targetSubjectsOf}
_NO_CONSTRAINTS = {*_TARGETS, SH.path, SH.message, SH.severity, SH.name, SH.description}
_EXACT = 2**53  # Below this, a whole number compares exactly with a float.


class _NotSimpleError(Exception):
    """A shape uses something that this module cannot screen."""


def suspects(shapes: Graph, triples: Triples) -> set[str] | None:
    """Returns all focus nodes that violate a shape, and perhaps some others. Returns None if a shape is not simple."""
    unsupported = [(SH.targetNode, None), (SH.targetObjectsOf, None), (RDF.type, RDFS.Class), (SH.parameter, None)]
    if any((None, *pair) in shapes for pair in unsupported):
        return None
    found: set[str] = set()
    try:
        for target in _TARGETS:
            for shape, name in shapes.subject_objects(target):
                focus = _members(triples, name) if target == SH.targetClass else _select(triples, [name]).subjects()
                for nodes in _shape_suspects(shapes, shape, focus, triples):
                    found.update(nodes.filter(pc.is_in(nodes, focus)).to_pylist() if len(nodes) else ())
    except _NotSimpleError:
        return None
    return found


def _shape_suspects(shapes: Graph, shape: Any, focus: pa.ChunkedArray, triples: Triples) -> Iterator[pa.ChunkedArray]:
    """Yields, for each constraint of a shape, the nodes that may violate it. They need not all be in `focus`."""
    path = shapes.value(shape, SH.path)
    options = shapes.value(path, SH.alternativePath) if path else None
    values = _select(triples, list(shapes.items(options)) if options else [path]) if path else None
    for keyword, argument in shapes.predicate_objects(shape):
        if keyword in _NO_CONSTRAINTS or not str(keyword).startswith(str(SH)):
            continue
        number = argument.value if isinstance(argument, Literal) and argument.datatype == XSD.integer else None
        if values is None and keyword == SH.property and (argument, SH.path, None) in shapes:
            yield from _shape_suspects(shapes, argument, focus, triples)
        elif values is None:
            raise _NotSimpleError
        elif keyword == SH.minCount and number == 1:
            yield focus.filter(pc.invert(pc.is_in(focus, values.subjects())))
        elif keyword == SH.maxCount and number is not None:
            counts = pc.value_counts(values.subjects())
            yield counts.field("values").filter(pc.greater(counts.field("counts"), number))
        elif keyword == SH.datatype:
            yield Triples((kind, rows) for kind, rows in values.items() if kind.datatype != str(argument)).subjects()
        elif keyword == SH["class"]:
            yield values.where("o", _members(triples, argument), keep=False).subjects()
        elif keyword == SH["in"]:
            allowed = [str(term) for term in shapes.items(argument) if isinstance(term, URIRef)]
            yield values.where("o", allowed, keep=False).subjects()
        elif keyword in _RANGES and number is not None and abs(number) < _EXACT:
            yield from (_outside(rows, _RANGES[keyword], number)["s"] for rows in values.values())
        else:
            raise _NotSimpleError


def _outside(rows: pa.Table, compare: Any, bound: int) -> pa.Table:
    """Returns the rows whose object fails the comparison, or all rows if the objects are not numbers."""
    is_number = rows["o"].type in (pa.int64(), pa.float64())
    return rows.filter(pc.invert(compare(rows["o"], bound))) if is_number else rows


def _select(triples: Triples, predicates: list[Any]) -> Triples:
    """Returns the triples with some predicates. A path that is not a plain IRI makes the shape not simple."""
    if not all(isinstance(predicate, URIRef) for predicate in predicates):
        raise _NotSimpleError
    return triples.with_predicates(list(map(str, predicates)))


def _members(triples: Triples, class_: Any) -> pa.ChunkedArray:
    return _select(triples, [RDF.type]).where("o", [str(class_)]).subjects()
