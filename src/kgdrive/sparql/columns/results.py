"""Turns translated solutions into the result of a SELECT, an ASK or a CONSTRUCT query.

DuckDB writes the rows as text in a W3C format, and pyoxigraph parses that text as the rows are read. So the `Answer`
holds the same kind of objects as one from the Oxigraph store.
"""

import io
import uuid
from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import QueryResultsFormat, RdfFormat, parse, parse_query_results
from rdflib import BNode

from kgdrive._common.columns import flat, text_bytes
from kgdrive.mapping.literals import typed
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.columns.database import Database
from kgdrive.sparql.columns.relations import Solutions, project, select, stored, union, where
from kgdrive.sparql.columns.syntax import Name, descendants, is_constant, names_in, template, term
from kgdrive.sparql.columns.terms import NODE, STRING, TermType, Value, constant, is_bound, lexical_form, sql_type

_SUBJECT, _PREDICATE, _OBJECT = BNode(), BNode(), BNode()  # The variables of the relation that `_constructed` returns.


def answer(database: Database, query: Any, solutions: Solutions) -> Answer:
    """Returns a query's answer, which closes the database once it has been read."""
    if query.name == "AskQuery":
        is_true = database.has_rows(solutions.source)
        database.close()
        return Answer(parse_query_results("true" if is_true else "false", QueryResultsFormat.TSV))
    is_graph = query.name == "ConstructQuery"
    if is_graph:
        solutions = _constructed(database, query, solutions)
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


def constructed_tables(database: Database, query: Any, solutions: Solutions, limit: int | None) -> list[TripleTable]:
    """Returns at most `limit` of the triples of a CONSTRUCT query, with a table for each predicate and type."""
    triples = _constructed(database, query, solutions)
    if not (objects := triples.values[_OBJECT]):
        return []
    columns = [
        triples.values[_SUBJECT][NODE],
        triples.values[_PREDICATE][NODE],
        *starmap(lexical_form, objects.items()),
    ]
    found = database.rows(f"SELECT {', '.join(columns)} FROM {triples.source} {f'LIMIT {limit:d}' if limit else ''}")
    rows = pa.table({str(n): pa.array([row[n] for row in found], pa.string()) for n in range(len(columns))})
    tables = []
    for predicate in rows.column(1).unique():
        subjects, _, *cells = map(flat, rows.filter(pc.equal(rows.column(1), predicate)).columns)
        for kind, texts in zip(objects, cells, strict=True):
            values = typed(texts, kind.datatype) if kind.datatype else texts
            tables.append(TripleTable(subjects, [(Property(predicate.as_py(), *kind), values)]))
    return tables


def _constructed(database: Database, query: Any, solutions: Solutions) -> Solutions:
    """Returns the valid triples that a CONSTRUCT template makes of the solutions, each once."""
    patterns = template(query)
    names = list(names_in(patterns))
    solutions = project(solutions, names)
    new_nodes: dict[Name, Value] = {
        name: {NODE: f"('_:b{uuid.uuid4().hex}' || row_number() OVER ())"} for name in names if isinstance(name, BNode)
    }
    solutions = Solutions(solutions.source, {**solutions.values, **new_nodes})
    if new_nodes or len(patterns) > 1:
        solutions = stored(database, solutions)
    relations = []
    for pattern in patterns:
        subject, predicate, end = (
            constant(database, term(x)) if is_constant(x) else solutions.values[x] for x in pattern
        )
        if NODE in subject and NODE in predicate:
            values: dict[Name, Value] = {
                _SUBJECT: {NODE: subject[NODE]},
                _PREDICATE: {NODE: predicate[NODE]},
                _OBJECT: end,
            }
            conditions = [f"{subject[NODE]} IS NOT NULL", f"NOT starts_with({predicate[NODE]}, '_:')", is_bound(end)]
            relations.append(where(database, Solutions(solutions.source, values), conditions))
    nothing = Solutions("(SELECT 1 WHERE false)", {_SUBJECT: {}, _PREDICATE: {}, _OBJECT: {}})
    return select(database, union(database, relations or [nothing]), modifier="DISTINCT")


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
