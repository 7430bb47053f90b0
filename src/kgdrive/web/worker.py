"""The program that `pool` starts to run the server's SPARQL queries, in a process that can be killed.

It answers each line on stdin with one line of JSON, a `WorkerReply`. An empty line makes it open the index, and update
that if need be. A `QueryJob` after an empty line makes it run the query and write the result to the job's file.
"""

import faulthandler
import io
import json
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel
from pyoxigraph import DefaultGraph, NamedNode, Store

from kgdrive._common.errors import KgdriveError
from kgdrive.report.answers import table_cell, write_answer
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.index import STORE_ERRORS, distrust_index, open_index
from kgdrive.sparql.prepare import prepare_text
from kgdrive.web.formats import CSV, GRAPH_TYPES, PREVIEW, RESULT_TYPES, negotiate
from kgdrive.workspace.folder import Workspace

PREVIEW_ROWS = 500
_PREVIEW_CHARACTERS = 2000
_GRACE_SECONDS = 10


class QueryRequest(BaseModel):
    """A query as the client sent it. `accept` is the Accept header, or `PREVIEW` for the editor."""

    text: str
    accept: str
    values: dict[str, str] = {}
    default_graphs: list[str] = []
    named_graphs: list[str] = []


class QueryJob(BaseModel):
    """A query, with the file for its result and its time limit."""

    query: QueryRequest
    output: Path
    seconds: float


class WorkerReply(BaseModel):
    """An HTTP status. `text` is the result's media type if the status is 200, and otherwise says what went wrong."""

    status: int = 200
    text: str = ""


def _serve_requests(workspace: Workspace) -> None:
    store = None
    for line in sys.stdin.buffer:
        if store is not None and line.strip():
            reply = _run(workspace, store, QueryJob.model_validate_json(line))
            store = None
        else:
            try:
                store = open_index(workspace)
                reply = WorkerReply()
            except (KgdriveError, OSError) as error:
                reply = WorkerReply(status=503, text=f"The SPARQL index cannot be opened: {error}")
        sys.stdout.buffer.write(reply.model_dump_json().encode() + b"\n")
        sys.stdout.flush()


def _run(workspace: Workspace, store: Store, job: QueryJob) -> WorkerReply:
    # If the server is killed, nothing else would stop the query. This timer then ends the process.
    faulthandler.dump_traceback_later(job.seconds + _GRACE_SECONDS, exit=True)
    try:
        with job.output.open("wb") as out:
            return _write_result(store, job.query, out)
    except (KgdriveError, ValueError, TypeError) as error:
        return WorkerReply(status=400, text=str(error))
    except STORE_ERRORS as error:
        distrust_index(workspace)
        return WorkerReply(status=500, text=f"The query failed: {error}. The index is checked before the next one.")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _write_result(store: Store, query: QueryRequest, out: BinaryIO) -> WorkerReply:
    """Runs a query, and writes its result in the format that the client prefers."""
    graphs = {"default_graph": query.default_graphs, "named_graphs": query.named_graphs}
    # In the SPARQL protocol, a request that gives either list replaces both.
    dataset = {part: [_graph(iri) for iri in iris] for part, iris in graphs.items()} if any(graphs.values()) else {}
    answer = prepare_text(query.text, query.values).run(store, **dataset)
    offered = GRAPH_TYPES if answer.is_graph else RESULT_TYPES
    media_type = PREVIEW if query.accept == PREVIEW else negotiate(query.accept, offered)
    if media_type is None:
        return WorkerReply(status=406, text=f"This kind of query gives one of: {', '.join(offered)}.")
    if media_type == PREVIEW:
        out.write(json.dumps(_preview(answer)).encode())
    elif media_type == CSV:  # Oxigraph's own CSV would let a spreadsheet run a value as a formula.
        with io.TextIOWrapper(out, "utf-8", newline="\r\n") as text:
            write_answer(answer, "csv", text)
    else:
        answer.write(out, media_type)
    return WorkerReply(text=media_type)


def _graph(iri: str) -> NamedNode | DefaultGraph:
    """Returns the graph that an IRI names. rdflib's Dataset sends an IRI of its own for the default graph."""
    return DefaultGraph() if iri == "urn:x-rdflib:default" else NamedNode(iri)


def _preview(answer: Answer) -> dict[str, object]:
    """Returns the first rows as text, for the editor. One more row is read, to tell whether the result goes on."""
    first_rows = islice(answer.stream(), PREVIEW_ROWS + 1)
    rows = [[table_cell(term)[:_PREVIEW_CHARACTERS] for term in row] for row in first_rows]
    return {
        "boolean": answer.boolean,
        "is_graph": answer.is_graph,
        "columns": answer.columns,
        "rows": rows[:PREVIEW_ROWS],
        "is_cut": len(rows) > PREVIEW_ROWS,
    }


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve_requests(Workspace(sys.argv[1]))
