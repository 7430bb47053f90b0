"""Reads SHACL shapes from Turtle files, and checks triples against them with pyshacl, on behalf of `validate`.

pyshacl is slow, so it gets only the predicates and classes that the shapes name, and only the nodes that `screening`
suspects.
"""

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
from kgdrive.reasoning.screening import suspects
from kgdrive.reasoning.triples import TYPE, Triples, entailed, ontology
from kgdrive.sparql.columns.syntax import descendants

_TARGETS = [SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf]


@dataclass(frozen=True)
class Violation:
    """One result of a SHACL report. `predicates` are those on the path of the shape that `node` violates."""

    node: str
    predicates: list[str]
    value: str | None
    severity: str
    message: str


class Shapes:
    """The shapes in some Turtle files."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.place = ", ".join(map(str, files))
        self.graph = Graph()
        for path in files:
            self.graph += _read(path)
        named = {str(term) for triple in self.graph for term in triple if isinstance(term, URIRef)}
        # A closed shape or a query can depend on what it does not name.
        reads_all = any((None, keyword, None) in self.graph for keyword in (SH.closed, SH.select, SH.ask))
        self.names = None if reads_all else named | {RDF_TYPE}
        self.is_closed = (None, SH.closed, None) in self.graph

    def violations(self, stated: Triples) -> list[Violation]:
        """Checks some triples, together with the ontology and what it entails."""
        parts = [stated, ontology()]
        # The entailed triples would violate every closed shape, so those see only what is stated.
        triples = Triples.merged(parts) if self.is_closed else entailed(parts, self.names)
        if self.names and TYPE in triples:  # Classes that no shape names are left out.
            triples |= Triples([(TYPE, triples.pop(TYPE))]).where("o", list(self.names))
        if (suspected := suspects(self.graph, triples)) is None:
            return list(self._run_pyshacl(triples))
        # sh:class needs the linked nodes too. Their own links are missing, so results about them are not valid.
        about = triples.where("s", list(suspected))
        found = self._run_pyshacl(Triples.merged([about, triples.where("s", about.linked_nodes())]))
        return [violation for violation in found if violation.node in suspected]

    def _run_pyshacl(self, triples: Triples) -> Iterator[Violation]:
        labels: dict[str, BNode] = {}
        data = Graph().parse(data=triples.to_ntriples(), format="nt", bnode_context=labels)
        names = {node: f"_:{label}" for label, node in labels.items()}
        try:
            _, report, _ = pyshacl.validate(data, shacl_graph=self.graph, inplace=True)
            if isinstance(report, Exception):
                raise report
        except Exception as error:  # For a bad query or pattern, pyshacl passes on whatever rdflib or `re` raises.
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
        """Returns all the predicates that a SHACL path mentions."""
        if not isinstance(path, BNode):
            return [] if path is None or isinstance(path, Literal) else [str(path)]
        steps = Collection(self.graph, path) if (path, RDF.first, None) in self.graph else self.graph.objects(path)
        return [name for step in steps for name in self._predicates(step)]


def _read(path: Path) -> Graph:
    """Reads one file of shapes, and refuses it if it would check nothing or would reach the network."""
    try:
        quads = parse(read_text(path), RdfFormat.TURTLE, base_iri=path.resolve().as_uri())
        graph = Graph().parse(data=serialize(quads, format=RdfFormat.N_TRIPLES), format="nt")
    except SyntaxError as error:
        raise KgdriveError(f"{path} is not valid Turtle: {error.msg}.") from None
    has_class_shape = (None, RDF.type, RDFS.Class) in graph  # A shape that is a class targets its own members.
    if not has_class_shape and not any((None, target, None) in graph for target in _TARGETS):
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
