"""The result of a SPARQL query."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from pyoxigraph import (
    Literal,
    NamedNode,
    QueryBoolean,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Triple,
    serialize,
)

from kgdrive.mapping.literals import NUMERIC
from kgdrive.mapping.rules import XSD
from kgdrive.workspace.vocabulary import PREFIXES

if TYPE_CHECKING:
    import pandas as pd

SHORT_PREFIXES = {name: PREFIXES[name] for name in ("kg", "rdfs", "xsd")}


class Answer:
    """SELECT gives rows, ASK gives `boolean`, and CONSTRUCT and DESCRIBE give rows of subject, predicate, object."""

    def __init__(self, result: QuerySolutions | QueryBoolean | QueryTriples) -> None:
        self._result = result
        self.boolean = bool(result) if isinstance(result, QueryBoolean) else None
        self.is_graph = isinstance(result, QueryTriples)
        if isinstance(result, QuerySolutions):
            self.columns = [variable.value for variable in result.variables]
        else:
            self.columns = ["subject", "predicate", "object"] if self.is_graph else []

    def __bool__(self) -> bool:
        return bool(self.rows) if self.boolean is None else self.boolean

    def stream(self) -> Iterator[tuple[Any, ...]]:
        """The rows as pyoxigraph terms, computed as they are read. They can be read once."""
        if isinstance(self._result, QueryTriples):
            yield from map(tuple, self._result)
        elif isinstance(self._result, QuerySolutions):
            for solution in self._result:
                yield tuple(solution[position] for position in range(len(self.columns)))

    def write(self, out: IO[bytes], media_type: str) -> None:
        """Stream it in one of the W3C's formats: an RDF syntax for a graph, else a result format."""
        if isinstance(self._result, QueryTriples):
            serialize(self._result, out, RdfFormat.from_media_type(media_type), prefixes=SHORT_PREFIXES)
        else:
            self._result.serialize(out, QueryResultsFormat.from_media_type(media_type))

    @cached_property
    def rows(self) -> list[tuple[Any, ...]]:
        """The rows as Python numbers, dates and text."""
        return [tuple(map(python_value, row)) for row in self.stream()]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)


def python_value(term: object) -> Any:
    if isinstance(term, NamedNode):
        return term.value
    if not isinstance(term, Literal):
        return None if term is None else f"<<( {term} )>>" if isinstance(term, Triple) else str(term)
    datatype = term.datatype.value
    with suppress(ValueError):
        if datatype == XSD + "boolean":
            return term.value in ("true", "1")
        if datatype in NUMERIC:
            return float(term.value) if datatype.endswith(("decimal", "double", "float")) else int(term.value)
        if datatype == XSD + "date":
            return date.fromisoformat(term.value)
    return term.value
