"""Turns translated solutions into the result of a SELECT, an ASK or a CONSTRUCT query.

DuckDB writes the rows as text in a W3C format, and pyoxigraph parses that text as the rows are read. So the `Answer`
holds the same kind of objects as one from the Oxigraph store.
"""

import io
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from pyoxigraph import QueryResultsFormat, RdfFormat, parse, parse_query_results
from rdflib import BNode

from kgdrive._common.columns import text_bytes
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.columns.database import Database
from kgdrive.sparql.columns.relations import Relation, project, select, stored, union, where
from kgdrive.sparql.columns.syntax import Name, descendants, is_constant, names_in, template, term
from kgdrive.sparql.columns.terms import NODE, STRING, TermType, Value, constant, is_bound, lexical_form, sql_type

SUBJECT, PREDICATE, OBJECT = BNode(), BNode(), BNode()  # The variables of the relations that `constructed` returns.


def answer(database: Database, query: Any, solutions: Relation) -> Answer:
    """Returns a query's answer, which closes the database once it has been read."""
    if query.name == "AskQuery":
        is_true = database.has_rows(solutions.source)
        database.close()
        return Answer(parse_query_results("true" if is_true else "false", QueryResultsFormat.TSV))
    is_graph = query.name == "ConstructQuery"
    if is_graph:
        solutions = select(database, union(database, constructed(database, query, solutions)), modifier="DISTINCT")
    # What is computed can still fail, and that must be known before the first row. Other rows are read as needed.
    if "error(" in solutions.source or any(node.expr is not None for node in descendants(query)):
        solutions = stored(database, solutions)
    terms = [_written(database, value) for value in solutions.values.values()]
    line = f"concat_ws(chr({32 if is_graph else 9}), {', '.join(terms) or repr('')}) || '{' .' * is_graph}' || chr(10)"
    header = "" if is_graph else "\t".join(f"?{name}" for name in solutions.values) + "\n"
    text = io.BufferedReader(_Lines(header, database.batches(f"SELECT {line} FROM {solutions.source}"), database.close))
    if is_graph:
        return Answer(quad.triple for quad in parse(text, RdfFormat.N_TRIPLES, lenient=True))
    return Answer(parse_query_results(text, QueryResultsFormat.TSV))


def constructed(database: Database, query: Any, solutions: Relation) -> list[Relation]:
    """Returns the valid triples that each pattern of a CONSTRUCT template makes, with repeats."""
    patterns = template(query)
    names = list(names_in(patterns))
    solutions = project(solutions, names)
    new_nodes: dict[Name, Value] = {
        name: {NODE: f"('_:b{uuid.uuid4().hex}' || row_number() OVER ())"} for name in names if isinstance(name, BNode)
    }
    solutions = Relation(solutions.source, {**solutions.values, **new_nodes})
    if new_nodes or len(patterns) > 1:
        solutions = stored(database, solutions)
    relations = []
    for pattern in patterns:
        subject, predicate, end = (
            constant(database, term(x)) if is_constant(x) else solutions.values[x] for x in pattern
        )
        if NODE in subject and NODE in predicate:
            values: dict[Name, Value] = {
                SUBJECT: {NODE: subject[NODE]},
                PREDICATE: {NODE: predicate[NODE]},
                OBJECT: end,
            }
            conditions = [f"{subject[NODE]} IS NOT NULL", f"NOT starts_with({predicate[NODE]}, '_:')", is_bound(end)]
            relations.append(where(database, Relation(solutions.source, values), conditions))
    return relations or [Relation("(SELECT 1 WHERE false)", {SUBJECT: {}, PREDICATE: {}, OBJECT: {}})]


def _written(database: Database, value: Value) -> str:
    """Returns a value as N-Triples writes it, or no text if it is unbound."""
    return f"COALESCE({', '.join([*(_written_as(database, kind, sql) for kind, sql in value.items()), repr('')])})"


def _written_as(database: Database, kind: TermType, sql: str) -> str:
    if kind == NODE:
        return f"CASE WHEN starts_with({sql}, '_:') THEN {sql} ELSE '<' || {sql} || '>' END"
    text = lexical_form(kind, sql)
    if sql_type(kind) == "VARCHAR":
        for character, letter in {"\\": "\\", '"': '"', "\t": "t", "\n": "n", "\r": "r"}.items():
            text = f"replace({text}, chr({ord(character)}), '\\{letter}')"
    suffix = f"@{kind.language}" if kind.language else "" if kind == STRING else f"^^<{kind.datatype}>"
    return f"""'"' || {text} || '"' || {database.parameter(suffix, "VARCHAR")}"""


class _Lines(io.RawIOBase):
    """A readable stream of a header and then of the text in batches of one column. It calls `finish` at its end."""

    def __init__(self, header: str, batches: Iterator[Any], finish: Callable[[], None]) -> None:
        self._pending, self._batches, self._finish = memoryview(header.encode()), batches, finish

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending:
            if (batch := next(self._batches, None)) is None:
                self._batches = iter(())
                self._finish()
                return 0
            self._pending = text_bytes(batch.column(0)).cast("B")
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size

    def close(self) -> None:
        self._finish()
        super().close()
