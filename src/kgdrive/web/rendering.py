"""What all pages share: the templates, their style and script, and the way that a refusal is shown."""

import re
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from markupsafe import Markup, escape
from starlette.exceptions import HTTPException

from kgdrive.forecast.words import name_of
from kgdrive.report.page import templates
from kgdrive.report.ranking import amount
from kgdrive.report.text import count
from kgdrive.web.live import Live

router = APIRouter()

_TEMPLATES = templates("kgdrive.web")
_TEMPLATES.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
_TEMPLATES.filters["commands"] = lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
_TEMPLATES.filters["shell"] = lambda path: shlex.quote(str(path.resolve()))
_STATIC = Path(__file__).parent / "static"


def link(path: str, fields: dict[str, Any] | None = None, **changes: Any) -> str:
    """An address on this server. Empty parameters are left out."""
    query = urlencode({name: value for name, value in ((fields or {}) | changes).items() if value})
    return f"{path}?{query}" if query else path


def live_of(request: Request) -> Live:
    return request.app.state.live


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    shared = {"link": link, "count": count, "amount": amount, "name_of": name_of, "live": live_of(request)}
    return HTMLResponse(_TEMPLATES.get_template(template).render(shared | values, path=request.url.path), status)


def refuse(request: Request, error: Exception) -> Response:
    """As a page for people, as JSON for the API, and as plain text for SPARQL clients and Prometheus."""
    status, text, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, text, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        text = " ".join(f"The parameter `{fault['loc'][-1]}`: {fault['msg'].lower()}." for fault in error.errors())
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": text}, status, headers)
    if request.url.path in ("/sparql", "/metrics"):
        return PlainTextResponse(f"{text}\n", status, headers)
    return render(request, "refusal.html", status, text=text, code=status)


@router.get("/static/style.css")
def style() -> Response:
    """The reports' style, so that their tables and figures look the same here, and then the pages' own."""
    shared = _TEMPLATES.get_template("style.css").render()
    return Response(f"{shared}\n{(_STATIC / 'pages.css').read_text(encoding='utf-8')}", media_type="text/css")


@router.get("/static/pages.js")
def script() -> Response:
    return FileResponse(_STATIC / "pages.js", media_type="text/javascript")


@router.get("/static/icon.svg")
@router.get("/favicon.ico")
def icon() -> Response:
    return FileResponse(_STATIC / "icon.svg")
