"""Serves `/query`, the page on which a user edits a SPARQL query, runs it and sees the first rows of its result."""

import asyncio
import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import read_text
from kgdrive.report.text import TextTable
from kgdrive.sparql.engines import ENGINES
from kgdrive.sparql.mistakes import BEFORE_QUOTE
from kgdrive.sparql.prepare import named_queries, needed_values
from kgdrive.sparql.terms import GraphTerm, terms
from kgdrive.web.endpoint import Fields, ask, read_fields, whole_result
from kgdrive.web.formats import PREVIEW
from kgdrive.web.rendering import live_of, render
from kgdrive.web.worker_process import WorkerError
from kgdrive.workspace.folder import Workspace, is_workspace
from kgdrive.workspace.vocabulary import PREFIXES

router = APIRouter()

_EXAMPLES = Path(__file__).parent / "examples"  # These teach the graph, and come before the named queries.


@router.api_route("/query", methods=["GET", "POST"])
async def editor(request: Request) -> Response:
    """Shows the editor. `?name=` fills it with an example, `?query=` runs a query, and `download=` sends its result."""
    workspace, fields = live_of(request).workspace, await read_fields(request)
    if not is_workspace(workspace.root) or not (manifest := workspace.manifest()).days:
        return render(request, "empty.html")
    examples = _examples()
    text = fields.get("query", examples.get(fields.get("name", ""), examples["drives"]))
    text = text.replace("\r\n", "\n")  # A browser sends each line break as CR LF, even one inside a literal.
    values = {f"set.{name}": fields.get(f"set.{name}", "") for name in needed_values(text)}
    engine = fields.get("engine", "auto")
    result, problem, line = None, "", None
    if "query" in fields or (values and all(values.values())):
        try:
            if missing := [name.removeprefix("set.") for name, value in values.items() if not value]:
                raise KgdriveError(f"This query needs a value for {missing[0]}. Fill it in, and run it again.")
            asked = values | {"query": text, "engine": engine}
            if suffix := fields.get("download"):
                return await whole_result(request, Fields(asked | {"download": suffix}))
            result = await _preview(request, Fields(asked))
        except (HTTPException, KgdriveError) as error:
            problem = error.detail if isinstance(error, HTTPException) else str(error)
            line = error.line if isinstance(error, WorkerError) else None
    problem, _, quoted_line = problem.partition(BEFORE_QUOTE) if line else (problem, "", "")
    return render(
        request,
        "query.html",
        text=text,
        values=values,
        engine=engine,
        engines=ENGINES,
        examples={name: example.partition("\n")[0].lstrip("# ") for name, example in examples.items()},
        chosen=next((name for name, example in examples.items() if example.split() == text.split()), None),
        result=result,
        problem=problem,
        line=line,
        quoted_line=quoted_line,
        terms=await _terms(workspace),
        prefixes=list(PREFIXES),
        limits=request.app.state.pool.limits,
        about={"simulated": manifest.simulated, "notes": [], "notices": []},
    )


def _examples() -> dict[str, str]:
    """Returns the text of each example, without any remark on the command's --set, which the page has a field for."""
    files = {path.stem: path for path in sorted(_EXAMPLES.glob("*.rq"))} | named_queries()
    return {name: re.sub(r" \(--set .*\)", "", read_text(path)) for name, path in files.items()}


async def _terms(workspace: Workspace) -> list[GraphTerm]:
    """Returns the graph's terms. A damaged table leaves the list empty, so that the page and its text are not lost."""
    with suppress(KgdriveError):
        return await asyncio.to_thread(terms, workspace=workspace.root)
    return []


async def _preview(request: Request, fields: Fields) -> dict[str, Any]:
    """Runs a query, and returns the worker's preview of the result, with a table of it and the time taken."""
    started = time.monotonic()
    file, _ = await ask(request, fields, PREVIEW)
    with file:
        result = json.load(file)
    return result | {"table": TextTable(result["columns"], result["rows"]), "seconds": time.monotonic() - started}
