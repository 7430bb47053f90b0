"""Renders the HTML templates and the error responses, and serves the style sheet, the script and the icon."""

import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException

from kgdrive.evaluation.splits import MIN_FAILURES
from kgdrive.fleet.explain import HISTORY_DAYS
from kgdrive.forecast.words import counted, name_of
from kgdrive.report import backtest, card, explanation, plan, ranking
from kgdrive.report.page import templates
from kgdrive.report.text import count
from kgdrive.web import plots
from kgdrive.web.live_workspace import LiveWorkspace

router = APIRouter()

_TEMPLATES = templates("kgdrive.web")
_TEMPLATES.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
_TEMPLATES.filters["shell"] = lambda path: shlex.quote(str(path.resolve()))
_TEMPLATES.globals.update(count=count, name_of=name_of, history_days=HISTORY_DAYS, min_failures=MIN_FAILURES)
_TEMPLATES.globals.update(backtest=backtest, explanation=explanation, plots=plots, ranking=ranking)
_TEMPLATES.globals.update(card_text=card, plan_text=plan, counted=counted, zip=zip)
_STATIC = Path(__file__).parent / "static"


def link(path: str, fields: dict[str, Any] | None = None, **changes: Any) -> str:
    """Returns a URL on this server, with `fields` updated by `changes` as its query. Empty values are left out."""
    query = urlencode({name: value for name, value in ((fields or {}) | changes).items() if value})
    return f"{path}?{query}" if query else path


def live_of(request: Request) -> LiveWorkspace:
    return request.app.state.live


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(values, link=link, live=live_of(request), path=request.url.path)
    return HTMLResponse(html, status)


def error_response(request: Request, error: Exception) -> Response:
    """Shows an error as JSON for the API, as plain text for SPARQL clients and Prometheus, and otherwise as a page."""
    status, text, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, text, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        problems = {item["loc"][1]: item["msg"].lower() for item in reversed(error.errors())}
        text = " ".join(f"The parameter `{name}`: {problem}." for name, problem in problems.items())
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": text}, status, headers)
    if request.url.path in ("/sparql", "/metrics"):
        return PlainTextResponse(f"{text}\n", status, headers)
    return render(request, "error.html", status, text=text, code=status, serial=request.query_params.get("serial"))


@router.get("/static/style.css")
def style() -> Response:
    """Serves the reports' style, so that tables and figures look the same here, followed by the pages' own."""
    shared = _TEMPLATES.get_template("style.css").render()
    return Response(f"{shared}\n{(_STATIC / 'pages.css').read_text(encoding='utf-8')}", media_type="text/css")


@router.get("/static/pages.js")
def script() -> Response:
    return FileResponse(_STATIC / "pages.js", media_type="text/javascript")


@router.get("/static/icon.svg")
@router.get("/favicon.ico")
def icon() -> Response:
    return FileResponse(_STATIC / "icon.svg")
