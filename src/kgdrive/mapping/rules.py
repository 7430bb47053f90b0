"""A parsed mapping. `place` is a file and line for messages, and takes no part in equality."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XSD = "http://www.w3.org/2001/XMLSchema#"
RDF_TYPE = RDF + "type"
DEFAULT_GRAPH = "http://www.w3.org/ns/r2rml#defaultGraph"

Kind = Literal["iri", "blank", "literal"]


@dataclass(frozen=True)
class Reference:
    column: str
    place: str = field(compare=False)


@dataclass(frozen=True)
class Template:
    """Text and references in turn. With no reference it is a constant."""

    parts: tuple[str | Reference, ...]

    @property
    def constant(self) -> str | None:
        texts = [part for part in self.parts if isinstance(part, str)]
        return "".join(texts) if len(texts) == len(self.parts) else None


@dataclass(frozen=True)
class FunctionCall:
    function: str
    arguments: tuple["Expression", ...]


Expression = Reference | Template | FunctionCall


@dataclass(frozen=True)
class Term:
    value: Expression
    kind: Kind
    place: str = field(compare=False)
    datatype: "Term | None" = None
    language: Expression | None = None
    conditions: tuple[FunctionCall, ...] = ()


@dataclass(frozen=True)
class Join:
    """The subjects of `parent` on whose rows each (child, parent) pair of keys is equal."""

    parent: str
    keys: tuple[tuple[Expression, Expression], ...]
    place: str = field(compare=False)


@dataclass(frozen=True)
class Statement:
    predicate: Term
    object: Term | Join
    graphs: tuple[Term, ...] = ()
    conditions: tuple[FunctionCall, ...] = ()
    inverse: bool = False


@dataclass(frozen=True)
class Source:
    access: str
    format: str
    place: str = field(compare=False)
    delimiter: str | None = None  # none: a CSV file is taken as people save it
    encoding: str = "utf-8"
    nulls: tuple[str, ...] = ()
    iterator: str = "$"


@dataclass(frozen=True)
class TriplesMap:
    name: str
    sources: tuple[Source, ...]
    subjects: tuple[Term, ...]  # none: a fresh blank node for each row
    statements: tuple[Statement, ...]
    conditions: tuple[FunctionCall, ...]
    place: str = field(compare=False)


@dataclass(frozen=True)
class MappingRules:
    maps: dict[str, TriplesMap]
    base: str | None

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(source for rule in self.maps.values() for source in rule.sources))

    def datatypes(self, source: Source) -> dict[str, set[str]]:
        """The fixed datatypes that are given to `source`'s columns."""
        found: dict[str, set[str]] = {}
        for term in (each.object for rule in self.maps.values() if source in rule.sources for each in rule.statements):
            if isinstance(term, Term) and isinstance(term.value, Reference) and term.datatype:
                datatype = term.datatype.value
                if isinstance(datatype, Template) and datatype.constant:
                    found.setdefault(term.value.column, set()).add(datatype.constant)
        return found

    def references(self, source: Source) -> list[Reference]:
        """Every use of one of `source`'s columns."""
        used: list[Expression | Term | None] = []
        for rule in self.maps.values():
            own: list[Expression | Term | None] = [*rule.subjects, *rule.conditions]
            for statement in rule.statements:
                own += [statement.predicate, *statement.graphs, *statement.conditions]
                if isinstance(join := statement.object, Join):
                    own += [child for child, _ in join.keys]
                    if source in self.maps[join.parent].sources:
                        used += [parent for _, parent in join.keys]
                else:
                    own.append(join)
            if source in rule.sources:
                used += own
        return [reference for item in used for reference in references_in(item)]


def references_in(item: Expression | Term | str | None) -> Iterator[Reference]:
    if isinstance(item, Reference):
        yield item
    elif isinstance(item, Template | FunctionCall):
        for part in item.parts if isinstance(item, Template) else item.arguments:
            yield from references_in(part)
    elif isinstance(item, Term):
        for inner in (item.value, item.datatype, item.language, *item.conditions):
            yield from references_in(inner)
