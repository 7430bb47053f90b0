"""Writes the answer to a SPARQL query as a table, CSV or JSON, for `kgdrive query` and the web server.

CSV and JSON follow the W3C's result formats. They are written row by row, so a large answer needs little memory.
No format sends a control character from the graph to a terminal.
"""

import csv
import json
import re
from collections.abc import Iterable
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any, TextIO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kgdrive._common.files import FORMULA_START
from kgdrive.mapping.literals import STRING
from kgdrive.report.text import TextTable, printable
from kgdrive.sparql.answer import SHORT_PREFIXES, Answer
from kgdrive.sparql.terms import GraphTerm
from kgdrive.workspace.vocabulary import PREFIXES

Row = tuple[Any, ...]


def write_answer(answer: Answer, style: str, out: TextIO, csv_line_end: str = "\n") -> bool:
    """Writes the answer in a `style`: "table", "csv" or "json". With "table", a graph is written as Turtle.

    Returns:
        Whether the answer is empty, in the sense of `is_empty`.
    """
    rest = answer.stream()
    first_rows = list(islice(rest, 2))
    rows = chain(first_rows, rest)
    if answer.boolean is not None:
        out.write(json.dumps({"head": {}, "boolean": answer.boolean} if style == "json" else answer.boolean) + "\n")
    elif style == "json":
        _write_json(answer.columns, rows, out)
    elif style == "csv":
        _write_csv(answer.columns, rows, out, csv_line_end)
    elif answer.is_graph:
        turtle = serialize((Triple(*row) for row in rows), format=RdfFormat.TURTLE, prefixes=SHORT_PREFIXES) or b""
        out.write(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04X}", turtle.decode()))
    else:
        out.write(f"{TextTable(answer.columns, [[table_cell(term) for term in row] for row in rows])}\n")
    return is_empty(answer, first_rows)


def is_empty(answer: Answer, first_rows: list[Row]) -> bool:
    """Returns whether an answer is no, has no rows, or has only the row of zeros that aggregates give for no match."""
    if answer.boolean is not None:
        return not answer.boolean
    return len(first_rows) < 2 and all(_term_text(term) in ("", "0") for row in first_rows for term in row)


def _write_csv(columns: list[str], rows: Iterable[Row], out: TextIO, line_end: str) -> None:
    """Keeps each value exactly, except on a terminal, where control characters are escaped."""
    shown = printable if out.isatty() else str
    # The csv module quotes a value with CR or LF only if its own line end has both, so that is replaced afterwards.
    writer = csv.writer(SimpleNamespace(write=lambda line: out.write(shown(line.removesuffix("\r\n")) + line_end)))
    writer.writerow(columns)
    writer.writerows(map(_csv_cell, row) for row in rows)


def terms_table(terms: Iterable[GraphTerm]) -> TextTable:
    rows = [[term.name, term.kind, f"{term.count:,}", ", ".join(term.values), term.label] for term in terms]
    return TextTable(["Term", "Kind", "Count", "Values", "Label"], rows)


def _term_text(term: object) -> str:
    if isinstance(term, Literal | NamedNode):
        return term.value
    return "" if term is None else str(term)


def table_cell(term: object) -> str:
    """Returns an RDF term as text for people, with an IRI shortened by its prefix where one is known."""
    if isinstance(term, NamedNode):
        for prefix, namespace in PREFIXES.items():
            if term.value.startswith(namespace):
                return f"{prefix}:{term.value.removeprefix(namespace)}"
    return _term_text(term)


def _csv_cell(term: object) -> str:
    """Returns an RDF term as text, with an apostrophe in front if a spreadsheet would take it for a formula."""
    cell = _term_text(term)
    is_number = isinstance(term, Literal) and term.datatype.value != STRING and re.fullmatch(r"[-+\d.eE]+|-INF", cell)
    return f"'{cell}" if re.match(FORMULA_START, cell) and not is_number else cell


def _write_json(columns: list[str], rows: Iterable[Row], out: TextIO) -> None:
    out.write(f'{{"head": {{"vars": {json.dumps(columns)}}}, "results": {{"bindings": [')
    for number, row in enumerate(rows):
        binding = {name: _json_term(term) for name, term in zip(columns, row, strict=True) if term is not None}
        out.write(("," if number else "") + "\n" + json.dumps(binding))
    out.write("\n]}}\n")


def _json_term(term: NamedNode | BlankNode | Literal | Triple) -> dict[str, Any]:
    if isinstance(term, Triple):
        parts = {"subject": term.subject, "predicate": term.predicate, "object": term.object}
        return {"type": "triple", "value": {name: _json_term(part) for name, part in parts.items()}}
    if not isinstance(term, Literal):
        return {"type": "uri" if isinstance(term, NamedNode) else "bnode", "value": term.value}
    detail = {"xml:lang": term.language} if term.language else {"datatype": term.datatype.value}
    return {"type": "literal", "value": term.value} | ({} if term.datatype.value == STRING else detail)
