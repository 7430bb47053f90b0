"""Writes the answer to a SPARQL query as a table, CSV or JSON, for `kgdrive query` and the web server.

CSV and JSON follow the W3C's result formats. They are written row by row, so a large answer needs little memory.
"""

import csv
import json
import re
from typing import Any, TextIO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kgdrive._common.files import FORMULA_START
from kgdrive.mapping.literals import STRING
from kgdrive.report.text import TextTable
from kgdrive.sparql.answer import SHORT_PREFIXES, Answer
from kgdrive.workspace.vocabulary import PREFIXES


def write_answer(answer: Answer, style: str, out: TextIO) -> None:
    """Writes the answer in a `style`: "table", "csv" or "json". With "table", a graph is written as Turtle."""
    if answer.boolean is not None:
        out.write(json.dumps({"head": {}, "boolean": answer.boolean} if style == "json" else answer.boolean) + "\n")
    elif style == "json":
        _write_json(answer, out)
    elif style == "csv":
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(answer.columns)
        writer.writerows(map(_csv_cell, row) for row in answer.stream())
    elif answer.is_graph:
        turtle = serialize((Triple(*row) for row in answer.stream()), format=RdfFormat.TURTLE, prefixes=SHORT_PREFIXES)
        out.write((turtle or b"").decode())
    else:
        rows = [[table_cell(term) for term in row] for row in answer.stream()]
        out.write(f"{TextTable(answer.columns, rows)}\n")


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


def _write_json(answer: Answer, out: TextIO) -> None:
    out.write(f'{{"head": {{"vars": {json.dumps(answer.columns)}}}, "results": {{"bindings": [')
    for number, row in enumerate(answer.stream()):
        binding = {name: _json_term(term) for name, term in zip(answer.columns, row, strict=True) if term is not None}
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
