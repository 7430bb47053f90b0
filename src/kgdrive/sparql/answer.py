"""Wraps the result that either engine gives for a SPARQL query, and converts it to Python values or a W3C format."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

import pyoxigraph
from pyoxigraph import Literal, NamedNode, QueryBoolean, QuerySolutions, RdfFormat, Triple

from kgdrive.mapping.literals import NUMERIC
from kgdrive.mapping.rules import XSD
from kgdrive.workspace.vocabulary import PREFIXES

if TYPE_CHECKING:
    import pandas as pd

SHORT_PREFIXES = {name: PREFIXES[name] for name in ("kg", "rdfs", "xsd")}


class Answer:
    """The result of a SPARQL query. It counts as true if it has rows, or if an ASK query's answer is yes.

    Attributes:
        columns: The variables of a SELECT query. For CONSTRUCT and DESCRIBE they are subject, predicate and object.
        rows: A tuple of Python values for each row, with None where a variable is unbound.
        boolean: The answer to an ASK query, and None for any other.
        is_graph: Whether the rows are triples, as they are for CONSTRUCT and DESCRIBE.
    """

    def __init__(self, result: QuerySolutions | QueryBoolean | Iterator[Triple]) -> None:
        self._result = result
        self.boolean = bool(result) if isinstance(result, QueryBoolean) else None
        self.is_graph = not isinstance(result, QuerySolutions | QueryBoolean)
        if isinstance(result, QuerySolutions):
            self.columns = [variable.value for variable in result.variables]
        else:
            self.columns = ["subject", "predicate", "object"] if self.is_graph else []

    def __bool__(self) -> bool:
        return bool(self.rows) if self.boolean is None else self.boolean

    def stream(self) -> Iterator[tuple[Any, ...]]:
        """Yields the rows as pyoxigraph terms. They are computed as they are read, and can be read only once."""
        if not isinstance(self._result, QueryBoolean):
            yield from map(tuple, self._result)

    def write(self, out: IO[bytes], media_type: str) -> None:
        """Writes the result to `out`. `media_type` names an RDF syntax for a graph, or else a SPARQL result format."""
        if isinstance(self._result, QuerySolutions | QueryBoolean):
            self._result.serialize(out, pyoxigraph.QueryResultsFormat.from_media_type(media_type))
        else:
            pyoxigraph.serialize(self._result, out, RdfFormat.from_media_type(media_type), prefixes=SHORT_PREFIXES)

    @cached_property
    def rows(self) -> list[tuple[Any, ...]]:
        """The rows as Python numbers, dates and text."""
        return [tuple(map(_python_value, row)) for row in self.stream()]

    def to_pandas(self) -> "pd.DataFrame":
        """Returns the rows as a data frame."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)


def _python_value(term: object) -> Any:
    """Converts an RDF term to a Python value. A literal that is not valid for its datatype stays text."""
    if isinstance(term, NamedNode):
        return term.value
    if isinstance(term, Triple):
        return f"<<( {term} )>>"
    if not isinstance(term, Literal):
        return None if term is None else str(term)
    datatype = term.datatype.value
    with suppress(ValueError):
        if datatype == XSD + "boolean":
            return term.value in ("true", "1")
        if datatype in NUMERIC:
            return float(term.value) if datatype.endswith(("decimal", "double", "float")) else int(term.value)
        if datatype == XSD + "date":
            return date.fromisoformat(term.value)
    return term.value
