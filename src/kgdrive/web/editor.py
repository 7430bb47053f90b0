"""Serves `/query`, the page on which a user edits a SPARQL query, runs it and sees the first rows of its result."""

import json
import time
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import read_text
from kgdrive.report.text import TextTable
from kgdrive.sparql.prepare import named_queries, needed_values
from kgdrive.web.endpoint import Fields, ask, read_fields
from kgdrive.web.formats import PREVIEW
from kgdrive.web.rendering import live_of, render
from kgdrive.workspace.folder import is_workspace
from kgdrive.workspace.vocabulary import PREFIXES

router = APIRouter()

_FIRST_QUERY = """\
SELECT ?serial ?model
WHERE {
  ?drive kg:serialNumber ?serial ;
         kg:model/rdfs:label ?model .
}
LIMIT 20
"""


@router.api_route("/query", methods=["GET", "POST"])
async def editor(request: Request) -> Response:
    """Shows the editor. `?name=` fills the editor with a named query, and `?query=` runs one."""
    workspace, fields = live_of(request).workspace, await read_fields(request)
    if not is_workspace(workspace.root) or not (manifest := workspace.manifest()).days:
        return render(request, "empty.html")
    examples = {name: read_text(path) for name, path in named_queries().items()}
    text = fields.get("query", examples.get(fields.get("name", ""), _FIRST_QUERY))
    values = {f"set.{name}": fields.get(f"set.{name}", "") for name in needed_values(text)}
    result, problem = None, ""
    if "query" in fields or (values and all(values.values())):
        try:
            result = await _run(request, text, values)
        except (HTTPException, KgdriveError) as error:
            problem = error.detail if isinstance(error, HTTPException) else str(error)
    return render(
        request,
        "query.html",
        text=text,
        values=values,
        examples={name: _title(example) for name, example in examples.items()},
        chosen=next((name for name, example in examples.items() if example.split() == text.split()), None),
        result=result,
        problem=problem,
        prefixes=list(PREFIXES),
        limits=request.app.state.pool.limits,
        about={"simulated": manifest.simulated, "notes": []},
    )


def _title(query: str) -> str:
    """Returns a named query's opening comment, without any remark in brackets."""
    return query.partition("\n")[0].lstrip("# ").partition(" (")[0]


async def _run(request: Request, text: str, values: dict[str, str]) -> dict[str, Any]:
    """Runs a query, and returns the worker's preview of the result, with a table of it and the time taken."""
    if missing := [name.removeprefix("set.") for name, value in values.items() if not value]:
        raise KgdriveError(f"This query needs a value for {missing[0]}. Fill it in, and run it again.")
    started = time.monotonic()
    file, _ = await ask(request, Fields(values | {"query": text}), PREVIEW)
    with file:
        result = json.load(file)
    return result | {"table": TextTable(result["columns"], result["rows"]), "seconds": time.monotonic() - started}
