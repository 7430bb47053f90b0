"""Serves `/sparql`, the query operation of the SPARQL 1.1 Protocol.

It reads the query from the request, has `pool` run it, and streams the result back.
"""

from collections.abc import Iterator
from typing import IO
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse
from starlette.datastructures import ImmutableMultiDict

from kgdrive._common.errors import suggest
from kgdrive.web.formats import GRAPH_TYPES, RESULT_TYPES
from kgdrive.web.worker import QueryRequest

router = APIRouter()

Fields = ImmutableMultiDict[str, str]

_LARGEST_BODY = 1_000_000
_SUFFIXES = RESULT_TYPES | GRAPH_TYPES
_READ_ONLY = "This endpoint only reads. Change the graph with `kgdrive build-kg`."


@router.api_route("/sparql", methods=["GET", "POST"])
async def sparql(request: Request) -> Response:
    """Answers a query. `download=SUFFIX` asks for a file in that format. A browser with no query gets the editor."""
    fields = await read_fields(request)
    if not fields and "text/html" in request.headers.get("accept", ""):
        return RedirectResponse("/query")
    return await whole_result(request, fields)


async def whole_result(request: Request, fields: Fields) -> Response:
    """Runs the query in a request's fields, and streams its result in the format that was asked for."""
    accept = request.headers.get("accept", "")
    headers = {"Vary": "Accept"}
    if suffix := fields.get("download"):
        if not (accept := ",".join(media_type for media_type, end in _SUFFIXES.items() if end == suffix)):
            raise HTTPException(400, f"download={suffix} is unknown. {suggest(suffix, set(_SUFFIXES.values()))}")
        headers["Content-Disposition"] = f'attachment; filename="kgdrive.{suffix}"'
    result, media_type = await ask(request, fields, accept)
    return StreamingResponse(_chunks(result), media_type=media_type, headers=headers)


async def ask(request: Request, fields: Fields, accept: str) -> tuple[IO[bytes], str]:
    """Runs the query in a request's fields, and returns the result as a temporary file, with its media type."""
    if "update" in fields:
        raise HTTPException(400, _READ_ONLY)
    if len(fields.getlist("query")) != 1:
        raise HTTPException(400, "Give exactly one query, as the parameter `query`.")
    query = QueryRequest(
        text=fields["query"],
        accept=accept,
        engine=fields.get("engine") or "auto",
        values={name.removeprefix("set."): value for name, value in fields.items() if name.startswith("set.")},
        default_graphs=[iri for iri in fields.getlist("default-graph-uri") if iri],
        named_graphs=[iri for iri in fields.getlist("named-graph-uri") if iri],
    )
    return await request.app.state.pool.ask(query, request.is_disconnected)


async def read_fields(request: Request) -> Fields:
    """Returns the parameters in the URL, together with those in the body of a POST."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        pairs = parse_qsl(request.url.query, keep_blank_values=True, errors="strict")
        if request.method != "POST":
            return Fields(pairs)
        if kind == "application/sparql-query":
            return Fields([*pairs, ("query", await _body(request))])
        if kind == "application/x-www-form-urlencoded":
            return Fields(pairs + parse_qsl(await _body(request), keep_blank_values=True, errors="strict"))
    except UnicodeDecodeError:
        raise HTTPException(400, "The query is not UTF-8 text. Send it as UTF-8.") from None
    if kind == "application/sparql-update":
        raise HTTPException(400, _READ_ONLY)
    raise HTTPException(415, "Send application/sparql-query or application/x-www-form-urlencoded.")


async def _body(request: Request) -> str:
    """Reads the body as text, and stops as soon as it is too large."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_BODY:
            raise HTTPException(413, f"A query may have {_LARGEST_BODY:,} bytes at most.")
    return body.decode("utf-8-sig")


def _chunks(result: IO[bytes]) -> Iterator[bytes]:
    """Yields the file's content, and then closes it, which deletes it."""
    with result:
        while chunk := result.read(1 << 18):
            yield chunk
