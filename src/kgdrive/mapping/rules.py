"""The classes that describe a parsed YARRRML or RML mapping. `parse` builds them, and `engine` runs them over tables.

`MappingRules` is the whole document. It holds `TriplesMap`s, each of which holds a `Statement` for each pair of
predicate and object. `term_rules` describes the terms in a statement, and says what a `place` is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kgdrive.mapping.term_rules import Expression, FunctionCall, Reference, Template, Term, parts_of

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XSD = "http://www.w3.org/2001/XMLSchema#"
RDF_TYPE = RDF + "type"

# The keys of a join to another source that has no condition. Every two rows match.
ANY_ROW = ((Template(("any",)), Template(("any",))),)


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

    @property
    def own_parts(self) -> list[Expression | Term]:
        """Everything in the statement that is evaluated on the subject's row."""
        objects = [key for key, _ in self.object.keys] if isinstance(self.object, Join) else [self.object]
        return [self.predicate, *self.graphs, *self.conditions, *objects]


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
        exact_names: Whether a database's columns must be named in their own case. A reference of RML is such a
            plain name, while a column of R2RML is an SQL identifier.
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
    exact_names: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class TriplesMap:
    """The rules for one kind of subject. If it has no `subjects`, each row's subject is a new blank node."""

    name: str
    sources: tuple[Source, ...]
    subjects: tuple[Term, ...]
    statements: tuple[Statement, ...]
    conditions: tuple[FunctionCall, ...]
    place: str = field(compare=False)


@dataclass(frozen=True)
class MappingRules:
    """A whole mapping: its triples maps by name, and the prefixes that it declares, for writing Turtle."""

    maps: dict[str, TriplesMap]
    prefixes: dict[str, str] = field(default_factory=dict, compare=False)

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
        return [part for part in self.parts(source) if isinstance(part, Reference)]

    def parts(self, source: Source | None = None) -> Iterator[Expression | Term]:
        """Yields every term and expression, at any depth, that is evaluated on `source`, or by default on any."""
        used: list[Expression | Term] = []
        for rule in self.maps.values():
            for statement in rule.statements:
                if isinstance(join := statement.object, Join) and source in (None, *self.maps[join.parent].sources):
                    used += [parent_key for _, parent_key in join.keys]
            if source in (None, *rule.sources):
                used += [*rule.subjects, *rule.conditions]
                used += [part for statement in rule.statements for part in statement.own_parts]
        return (part for item in used for part in parts_of(item))
