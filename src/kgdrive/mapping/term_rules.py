"""The classes that say how a mapping makes one RDF term from a row. `rules` combines them into triples maps.

Wherever a class has a `place`, that is the file and line to name in error messages, and it is ignored when objects are
compared.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from uuid import uuid4

Kind = Literal["iri", "blank", "literal"]


@dataclass(frozen=True)
class Reference:
    """A column of the source, written `$(column)`.

    Attributes:
        whole: Whether a function takes all of a record's values at once, as a list, where JSON or XML gives several.
        side: In a join's condition, "s" for the subject's row and "o" for the object's, if the mapping says which.
    """

    column: str
    place: str = field(compare=False)
    whole: bool = False
    side: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Template:
    """Fixed text mixed with column references, such as `ex:drive/$(serial)`.

    With an `encoding`, the columns' values are percent-encoded: "iri" keeps letters beyond ASCII, and "uri" does not.
    """

    parts: tuple[str | Reference, ...]
    encoding: Literal["iri", "uri"] | None = None

    @property
    def constant(self) -> str | None:
        """The template's text if it refers to no column, and otherwise None."""
        texts = [part for part in self.parts if isinstance(part, str)]
        return "".join(texts) if len(texts) == len(self.parts) else None


@dataclass(frozen=True)
class FunctionCall:
    """A call of a function. `functions.calls.make_call` builds it.

    Attributes:
        function: The name of a function in `functions.table`, or the IRI of a user's own.
        arguments: Pairs of a parameter's name and its value.
        folder: The mapping's folder, to which the name of a lookup file is relative.
        seed: Makes the random values of this call differ from those of every other call.
    """

    function: str
    arguments: tuple[tuple[str, "Expression"], ...]
    place: str = field(compare=False)
    folder: Path = field(compare=False)
    seed: str = field(default_factory=lambda: uuid4().hex, compare=False)


Expression = Reference | Template | FunctionCall


@dataclass(frozen=True)
class Target:
    """A file that triples are written to. `outputs` lists the values of `serialization` and `compression`.

    Attributes:
        access: The file's path, relative to the output folder. If it refers to columns, each row names its own file.
    """

    access: Template
    serialization: str
    compression: str | None
    place: str = field(compare=False)


@dataclass(frozen=True)
class Term:
    """How to make an IRI, blank node or literal from a row. A row that fails one of the `conditions` gives none.

    Attributes:
        targets: The files that get each triple with this term, in place of the main output.
        base: The IRI that is put before a relative one. It is None if every IRI that the term can give is full.
        strict: Whether a value that is not a valid IRI is an error. If not, its triple is left out with a warning.
    """

    value: Expression
    kind: Kind
    place: str = field(compare=False)
    datatype: "Term | None" = None
    language: Expression | None = None
    conditions: tuple[FunctionCall, ...] = ()
    targets: tuple[Target, ...] = ()
    base: str | None = None
    strict: bool = False


def parts_of(item: Expression | Term | str | None) -> Iterator[Expression | Term]:
    """Yields an expression or a term, and all those inside it."""
    if item is None or isinstance(item, str):
        return
    yield item
    if isinstance(item, Template):
        yield from (part for part in item.parts if isinstance(part, Reference))
    elif isinstance(item, FunctionCall):
        for _, value in item.arguments:
            yield from parts_of(value)
    elif isinstance(item, Term):
        for inner in (item.value, item.datatype, item.language, *item.conditions, *(t.access for t in item.targets)):
            yield from parts_of(inner)


def references_in(item: Expression | Term | str | None) -> Iterator[Reference]:
    """Yields the column references in an expression or a term, at any depth."""
    return (part for part in parts_of(item) if isinstance(part, Reference))


def constant_of(expression: Expression | None) -> str | None:
    """Returns an expression's text if it is fixed, and otherwise None."""
    return expression.constant if isinstance(expression, Template) else None
