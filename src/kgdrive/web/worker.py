"""The process that runs queries. Oxigraph cannot cancel one, but a process can be killed.

It answers each line of stdin with a line of `Reply`. An empty line has it open the index, caught up if need be. A `Job`
after that has it run a query, and write the result to the job's file.
"""

import faulthandler
import io
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel
from pyoxigraph import DefaultGraph, NamedNode, Store

from kgdrive._common.errors import KgdriveError
from kgdrive.report.answers import table_cell, write_answer
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.index import distrust_index, open_index
from kgdrive.sparql.prepare import prepare_text
from kgdrive.web.formats import CSV, GRAPH_TYPES, PREVIEW, RESULT_TYPES, negotiate
from kgdrive.workspace.folder import Workspace

PREVIEW_ROWS = 500
_PREVIEW_CHARACTERS = 2000
_GRACE_SECONDS = 10


class Question(BaseModel):
    text: str
    accept: str
    values: dict[str, str] = {}
    default_graphs: list[str] = []
    named_graphs: list[str] = []


class Job(BaseModel):
    question: Question
    output: Path
    seconds: float


class Reply(BaseModel):
    status: int = 200
    text: str = ""  # the result's media type, or what went wrong


def _work(workspace: Workspace) -> Iterator[Reply]:
    store = None
    for line in sys.stdin.buffer:
        if store is not None and line.strip():
            yield _run(workspace, store, Job.model_validate_json(line))
            store = None
            continue
        try:
            store, reply = open_index(workspace), Reply()
        except (KgdriveError, OSError) as error:
            reply = Reply(status=503, text=f"The SPARQL index cannot be opened: {error}")
        yield reply


def _run(workspace: Workspace, store: Store, job: Job) -> Reply:
    # Should the server be killed, nobody else would stop the query.
    faulthandler.dump_traceback_later(job.seconds + _GRACE_SECONDS, exit=True)
    try:
        with job.output.open("wb") as out:
            return _answer(store, job.question, out)
    except (KgdriveError, ValueError, TypeError) as error:
        return Reply(status=400, text=str(error))
    except (OSError, RuntimeError) as error:
        distrust_index(workspace)
        return Reply(status=500, text=f"The query failed: {error}. The index is checked before the next one.")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _answer(store: Store, question: Question, out: BinaryIO) -> Reply:
    graphs = {"default_graph": question.default_graphs, "named_graphs": question.named_graphs}
    dataset = {part: [_graph(iri) for iri in iris] for part, iris in graphs.items() if any(graphs.values())}
    answer = prepare_text(question.text, question.values).run(store, **dataset)
    offered = GRAPH_TYPES if answer.is_graph else RESULT_TYPES
    media_type = PREVIEW if question.accept == PREVIEW else negotiate(question.accept, offered)
    if media_type is None:
        return Reply(status=406, text=f"This kind of query gives one of: {', '.join(offered)}.")
    if media_type == PREVIEW:
        out.write(json.dumps(_preview(answer)).encode())
    elif media_type == CSV:  # as `kgdrive query` writes it, safe for spreadsheets
        with io.TextIOWrapper(out, "utf-8", newline="\r\n") as text:
            write_answer(answer, "csv", text)
    else:
        answer.write(out, media_type)
    return Reply(text=media_type)


def _graph(iri: str) -> NamedNode | DefaultGraph:
    """rdflib's Dataset has a name of its own for the default graph."""
    return DefaultGraph() if iri == "urn:x-rdflib:default" else NamedNode(iri)


def _preview(answer: Answer) -> dict[str, object]:
    rows = [
        [table_cell(term)[:_PREVIEW_CHARACTERS] for term in row] for row in islice(answer.stream(), PREVIEW_ROWS + 1)
    ]
    return {
        "boolean": answer.boolean,
        "is_graph": answer.is_graph,
        "columns": answer.columns,
        "rows": rows[:PREVIEW_ROWS],
        "is_cut": len(rows) > PREVIEW_ROWS,
    }


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        for reply in _work(Workspace(sys.argv[1])):
            sys.stdout.buffer.write(reply.model_dump_json().encode() + b"\n")
            sys.stdout.flush()
