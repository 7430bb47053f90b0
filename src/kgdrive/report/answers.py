"""SPARQL results as a table, CSV or JSON. The last two follow the W3C's formats, and are written as they come."""

import csv
import json
import re
from typing import Any, TextIO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kgdrive._common.files import FORMULA_START
from kgdrive.mapping.literals import STRING
from kgdrive.report import text
from kgdrive.sparql.answer import SHORT_PREFIXES, Answer
from kgdrive.workspace.vocabulary import PREFIXES


def write_answer(answer: Answer, style: str, out: TextIO) -> None:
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
        out.write(text.table(answer.columns, ([table_cell(term) for term in row] for row in answer.stream())) + "\n")


def _plain(term: object) -> str:
    return term.value if isinstance(term, Literal | NamedNode) else "" if term is None else str(term)


def table_cell(term: object) -> str:
    if isinstance(term, NamedNode):
        for prefix, namespace in PREFIXES.items():
            if term.value.startswith(namespace):
                return f"{prefix}:{term.value.removeprefix(namespace)}"
    return _plain(term)


def _csv_cell(term: object) -> str:
    cell = _plain(term)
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
