"""Checks triples against SHACL shapes. pyshacl is slow, so it gets only what the shapes name, of doubtful nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyshacl
from pyoxigraph import RdfFormat, parse, serialize
from pyparsing import ParseException
from rdflib import RDF, RDFS, SH, BNode, Graph, Literal, URIRef
from rdflib.collection import Collection
from rdflib.plugins.sparql.parser import parseQuery

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import read_text
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.reasoning import triples as t
from kgdrive.reasoning.rules.syntax import descendants
from kgdrive.reasoning.screening import suspects

_TARGETS: list[tuple[URIRef, URIRef | None]] = [
    (SH[f"target{kind}"], None) for kind in ("Class", "Node", "SubjectsOf", "ObjectsOf")
]
_TARGETS += [(RDF.type, RDFS.Class)]  # a shape that is a class applies to its members


@dataclass(frozen=True)
class Violation:
    node: str
    predicates: list[str]  # those on the shape's path
    value: str | None
    severity: str
    message: str


class Shapes:
    def __init__(self, files: Sequence[Path]) -> None:
        self.place, self.graph = ", ".join(map(str, files)), Graph()
        for path in files:
            self.graph += _read(path)
        named = {str(term) for triple in self.graph for term in triple if isinstance(term, URIRef)}
        # A closed shape or a query can depend on what it does not name.
        reads_all = any((None, keyword, None) in self.graph for keyword in (SH.closed, SH.select, SH.ask))
        self.names = None if reads_all else named | {RDF_TYPE}
        self.is_closed = (None, SH.closed, None) in self.graph

    def breaches(self, parts: Sequence[t.Triples]) -> Iterator[Violation]:
        # What the ontology entails would break every closed shape.
        stated = [*parts, t.ontology()]
        triples = t.merged(stated) if self.is_closed else t.entailed(stated, self.names)
        if self.names and t.TYPE in triples:
            triples |= t.where({t.TYPE: triples.pop(t.TYPE)}, "o", t.nodes(*self.names))
        doubtful = suspects(self.graph, triples)
        if doubtful is not None:
            own = t.where(triples, "s", t.nodes(*doubtful))
            linked = {node for kind, rows in own.items() if not kind.datatype for node in rows["o"].to_pylist()}
            triples = t.merged([own, t.where(triples, "s", t.nodes(*linked))])
        return (breach for breach in self._judge(triples) if doubtful is None or breach.node in doubtful)

    def _judge(self, triples: t.Triples) -> Iterator[Violation]:
        labels: dict[str, BNode] = {}
        data = Graph().parse(data=t.n_triples(triples), format="nt", bnode_context=labels)
        names = {node: f"_:{label}" for label, node in labels.items()}
        try:
            _, report, _ = pyshacl.validate(data, shacl_graph=self.graph, inplace=True)
            if isinstance(report, Exception):
                raise report
        except Exception as error:  # for a bad query or pattern, pyshacl lets through whatever rdflib or `re` raises
            raise _cannot_run(self.place, error) from error
        for result in report.objects(None, SH.result):
            focus, value = report.value(result, SH.focusNode), report.value(result, SH.value)
            path = self.graph.value(report.value(result, SH.sourceShape), SH.path)
            yield Violation(
                node=names.get(focus, str(focus)),
                predicates=self._predicates(path or report.value(result, SH.resultPath)),
                value=None if value is None else str(value),
                severity=str(report.value(result, SH.resultSeverity)).rpartition("#")[2].lower(),
                message=min(map(str, report.objects(result, SH.resultMessage)), default="A shape does not hold."),
            )

    def _predicates(self, path: Any) -> list[str]:
        if not isinstance(path, BNode):
            return [] if path is None or isinstance(path, Literal) else [str(path)]
        steps = Collection(self.graph, path) if (path, RDF.first, None) in self.graph else self.graph.objects(path)
        return [name for step in steps for name in self._predicates(step)]


def _read(path: Path) -> Graph:
    try:
        quads = parse(read_text(path), RdfFormat.TURTLE, base_iri=path.resolve().as_uri())
        graph = Graph().parse(data=serialize(quads, format=RdfFormat.N_TRIPLES), format="nt")
    except SyntaxError as error:
        raise KgdriveError(f"{path} is not valid Turtle: {error.msg}.") from None
    if not any((None, *target) in graph for target in _TARGETS):
        raise KgdriveError(f"{path} has no shape with a target, so it would check nothing. Add sh:targetClass.")
    for query in (*graph.objects(None, SH.select), *graph.objects(None, SH.ask)):
        try:
            kinds = {part.name for part in descendants(parseQuery(str(query)))}
        except ParseException as error:
            raise _cannot_run(str(path), error) from None
        if kinds & {"ServiceGraphPattern", "DatasetClause"}:
            raise KgdriveError(f"{path} uses SERVICE or FROM, which would reach the network. Leave that out.")
    return graph


def _cannot_run(place: str, error: Exception) -> KgdriveError:
    reason = str(error).partition("\n")[0].rstrip(".")
    return KgdriveError(f"{place}: these shapes cannot run. Correct this: {reason}.")
