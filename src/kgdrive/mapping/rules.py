"""The classes that describe a parsed YARRRML mapping. `parse` builds them, and `engine` runs them over tables.

`MappingRules` is the whole document. It holds a `TriplesMap` for each entry under `mappings`, which holds a
`Statement` for each pair of predicate and object. Wherever a class has a `place`, that is the file and line to name in
error messages, and it is ignored when objects are compared.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XSD = "http://www.w3.org/2001/XMLSchema#"
RDF_TYPE = RDF + "type"

Kind = Literal["iri", "blank", "literal"]


@dataclass(frozen=True)
class Reference:
    """A column of the source, written `$(column)`."""

    column: str
    place: str = field(compare=False)


@dataclass(frozen=True)
class Template:
    """Fixed text mixed with column references, such as `ex:drive/$(serial)`."""

    parts: tuple[str | Reference, ...]

    @property
    def constant(self) -> str | None:
        """The template's text if it refers to no column, and otherwise None."""
        texts = [part for part in self.parts if isinstance(part, str)]
        return "".join(texts) if len(texts) == len(self.parts) else None


@dataclass(frozen=True)
class FunctionCall:
    """A call of one of `functions.FUNCTIONS`, with its arguments in the order of that function's parameters."""

    function: str
    arguments: tuple["Expression", ...]


Expression = Reference | Template | FunctionCall


@dataclass(frozen=True)
class Term:
    """How to make an IRI, blank node or literal from a row. A row that fails one of the `conditions` gives none."""

    value: Expression
    kind: Kind
    place: str = field(compare=False)
    datatype: "Term | None" = None
    language: Expression | None = None
    conditions: tuple[FunctionCall, ...] = ()


@dataclass(frozen=True)
class Join:
    """An object that is a subject of another triples map.

    Attributes:
        parent: The name of the other triples map.
        keys: Pairs of expressions (on this map's row, on the parent's row) that must be equal for two rows to match.
            With no keys, both maps read the same source, and each row matches itself.
    """

    parent: str
    keys: tuple[tuple[Expression, Expression], ...]
    place: str = field(compare=False)


@dataclass(frozen=True)
class Statement:
    """A predicate and an object to state of each subject. With `inverse`, the subject and the object swap places."""

    predicate: Term
    object: Term | Join
    graphs: tuple[Term, ...] = ()
    conditions: tuple[FunctionCall, ...] = ()
    inverse: bool = False


@dataclass(frozen=True)
class Source:
    """A file, or a table or query of a database, that the mapping reads. `parse_sources.checked_source` builds it.

    Attributes:
        access: The file's path, relative to the mapping. It is empty for a database, which only the user may name.
        format: "csv", "xlsx", "parquet", "json", "xml", "sql" for a database, or "dataframe" for a table in memory.
        delimiter: The delimiter of a CSV file, or None to detect the file's dialect.
        encoding: The text encoding of a CSV file.
        nulls: The texts that stand for a missing value.
        iterator: The JSONPath or XPath that selects the records of a JSON or XML file.
        table: The name of a database's table or view as SQL writes it, with any schema and double quotes.
        query: The SQL query whose rows are read. A database source has either this or a `table`.
        namespaces: Pairs of a prefix and its IRI, for XPaths. The XML file's own prefixes need not be listed.
        typed_json: Whether JSON is read as today's RML says: numbers and booleans give typed literals, and an array
            is an error. In YARRRML and the older RML they give plain text, and an array stands for its values.
        has_password: Whether the mapping's text holds a password for the source. That password is never used.
    """

    access: str
    format: str
    place: str = field(compare=False)
    delimiter: str | None = None
    encoding: str = "utf-8"
    nulls: tuple[str, ...] = ()
    iterator: str = "$"
    table: str | None = None
    query: str | None = None
    namespaces: tuple[tuple[str, str], ...] = ()
    typed_json: bool = False
    has_password: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class TriplesMap:
    """One entry under `mappings`. If it has no `subjects`, each row's subject is a new blank node."""

    name: str
    sources: tuple[Source, ...]
    subjects: tuple[Term, ...]
    statements: tuple[Statement, ...]
    conditions: tuple[FunctionCall, ...]
    place: str = field(compare=False)


@dataclass(frozen=True)
class MappingRules:
    """A whole mapping: its triples maps by name, and the IRI that is put before relative IRIs."""

    maps: dict[str, TriplesMap]
    base: str | None

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(source for rule in self.maps.values() for source in rule.sources))

    def datatypes(self, source: Source) -> dict[str, set[str]]:
        """Returns the constant datatypes that the mapping gives to each of `source`'s columns."""
        found: dict[str, set[str]] = {}
        for term in (each.object for rule in self.maps.values() if source in rule.sources for each in rule.statements):
            if isinstance(term, Term) and isinstance(term.value, Reference) and term.datatype:
                datatype = term.datatype.value
                if isinstance(datatype, Template) and datatype.constant:
                    found.setdefault(term.value.column, set()).add(datatype.constant)
        return found

    def references(self, source: Source) -> list[Reference]:
        """Returns every use of one of `source`'s columns, including the keys that other maps join on."""
        used: list[Expression | Term] = []
        for rule in self.maps.values():
            for statement in rule.statements:
                if isinstance(join := statement.object, Join) and source in self.maps[join.parent].sources:
                    used += [parent_key for _, parent_key in join.keys]
            if source in rule.sources:
                used += [*rule.subjects, *rule.conditions]
                for statement in rule.statements:
                    used += [statement.predicate, *statement.graphs, *statement.conditions]
                    target = statement.object
                    used += [child_key for child_key, _ in target.keys] if isinstance(target, Join) else [target]
        return [reference for item in used for reference in references_in(item)]


def references_in(item: Expression | Term | str | None) -> Iterator[Reference]:
    """Yields the column references in an expression or a term, at any depth."""
    if isinstance(item, Reference):
        yield item
    elif isinstance(item, Template | FunctionCall):
        for part in item.parts if isinstance(item, Template) else item.arguments:
            yield from references_in(part)
    elif isinstance(item, Term):
        for inner in (item.value, item.datatype, item.language, *item.conditions):
            yield from references_in(inner)
