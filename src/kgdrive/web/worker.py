"""The program that `pool` starts to run the server's SPARQL queries, in a process that can be killed.

It answers each line on stdin with one line of JSON, a `WorkerReply`. A `QueryJob` makes it run a query and write the
result to the job's file. `OPEN_INDEX` makes it open the index for the next job, and update that if need be. Any other
job is for the column engine. An empty line only asks whether the program has started.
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
from kgdrive.report.answers import is_empty, table_cell, write_answer
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.empty import why_empty
from kgdrive.sparql.engines import answer_without_index
from kgdrive.sparql.index import STORE_ERRORS, open_index
from kgdrive.sparql.mistakes import QuerySyntaxError
from kgdrive.sparql.prepare import Query, prepare_text
from kgdrive.web.formats import CSV, GRAPH_TYPES, PREVIEW, RESULT_TYPES, negotiate
from kgdrive.workspace.folder import Workspace

OPEN_INDEX = "open the index"
NEEDS_INDEX = 424  # The status of a reply that asks for the job again, after `OPEN_INDEX`. No client gets it.
PREVIEW_ROWS = 500
_PREVIEW_CHARACTERS = 2000
_GRACE_SECONDS = 10


class QueryRequest(BaseModel):
    """A query as the client sent it. `accept` is the Accept header, or `PREVIEW` for the editor."""

    text: str
    accept: str
    engine: str = "auto"
    values: dict[str, str] = {}
    default_graphs: list[str] = []
    named_graphs: list[str] = []


class QueryJob(BaseModel):
    """A query, with the file for its result and its time limit."""

    query: QueryRequest
    output: Path
    seconds: float


class WorkerReply(BaseModel):
    """An HTTP status. `text` is the result's media type if the status is 200, and otherwise says what went wrong.

    For a syntax error, `line` is the number of the query's line that has it.
    """

    status: int = 200
    text: str = ""
    line: int | None = None


def _serve_requests(workspace: Workspace) -> None:
    store = None
    for line in map(bytes.strip, sys.stdin.buffer):
        opened, store, reply = store, None, WorkerReply()
        if line == OPEN_INDEX.encode():
            try:
                store = open_index(workspace)
            except (KgdriveError, OSError) as error:
                reply = WorkerReply(status=503, text=f"The SPARQL index cannot be opened: {error}")
        elif line:
            reply = _run(workspace, opened, QueryJob.model_validate_json(line))
        sys.stdout.buffer.write(reply.model_dump_json().encode() + b"\n")
        sys.stdout.flush()


def _run(workspace: Workspace, store: Store | None, job: QueryJob) -> WorkerReply:
    # If the server is killed, nothing else would stop the query. This timer then ends the process.
    faulthandler.dump_traceback_later(job.seconds + _GRACE_SECONDS, exit=True)
    try:
        with job.output.open("wb") as out:
            return _write_result(workspace, store, job.query, out)
    except QuerySyntaxError as error:
        return WorkerReply(status=400, text=str(error), line=error.line)
    except (KgdriveError, ValueError, TypeError) as error:
        return WorkerReply(status=400, text=str(error))
    except STORE_ERRORS as error:
        return WorkerReply(status=500, text=f"The query failed: {error}.")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _write_result(workspace: Workspace, store: Store | None, request: QueryRequest, out: BinaryIO) -> WorkerReply:
    """Runs a query, on Oxigraph if there is a `store`, and writes its result in the format that the client prefers."""
    query, dataset = prepare_text(request.text, request.values, with_base=True), _dataset(request)
    if store is not None:
        answer = query.run(store, **dataset)
    elif dataset and request.engine == "columns":
        raise KgdriveError("The column engine takes no default-graph-uri or named-graph-uri. Oxigraph does.")
    elif (found := answer_without_index(query, workspace, "oxigraph" if dataset else request.engine)) is None:
        return WorkerReply(status=NEEDS_INDEX)
    else:
        answer = found
    offered = GRAPH_TYPES if answer.is_graph else RESULT_TYPES
    media_type = PREVIEW if request.accept == PREVIEW else negotiate(request.accept, offered)
    if media_type is None:
        return WorkerReply(status=406, text=f"This kind of query gives one of: {', '.join(offered)}.")
    if media_type == PREVIEW:
        engine = "the column engine" if store is None else "Oxigraph"
        out.write(json.dumps(_preview(answer, query, workspace) | {"engine": engine}).encode())
    elif media_type == CSV:  # Oxigraph's own CSV would let a spreadsheet run a value as a formula.
        with io.TextIOWrapper(out, "utf-8", newline="") as text:
            write_answer(answer, "csv", text, csv_line_end="\r\n")
    else:
        answer.write(out, media_type)
    return WorkerReply(text=media_type)


def _dataset(request: QueryRequest) -> dict[str, list[NamedNode | DefaultGraph]]:
    """Returns the graphs that a request names. In the SPARQL protocol, giving either list replaces both."""
    graphs = {"default_graph": request.default_graphs, "named_graphs": request.named_graphs}
    return {part: [_graph(iri) for iri in iris] for part, iris in graphs.items()} if any(graphs.values()) else {}


def _graph(iri: str) -> NamedNode | DefaultGraph:
    """Returns the graph that an IRI names. rdflib's Dataset sends an IRI of its own for the default graph."""
    return DefaultGraph() if iri == "urn:x-rdflib:default" else NamedNode(iri)


def _preview(answer: Answer, query: Query, workspace: Workspace) -> dict[str, object]:
    """Returns the first rows as text, for the editor. One more row is read, to tell whether the result goes on."""
    first_rows = list(islice(answer.stream(), PREVIEW_ROWS + 1))
    rows = [[table_cell(term)[:_PREVIEW_CHARACTERS] for term in row] for row in first_rows]
    return {
        "boolean": answer.boolean,
        "is_graph": answer.is_graph,
        "columns": answer.columns,
        "rows": rows[:PREVIEW_ROWS],
        "is_cut": len(rows) > PREVIEW_ROWS,
        "warnings": query.warnings(),
        "causes": why_empty(query, workspace) if is_empty(answer, first_rows) else [],
    }


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve_requests(Workspace(sys.argv[1]))
