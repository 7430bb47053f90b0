"""Serves the HTML pages of the fleet, its failure rates and groups, one drive, the plan and the model.

Each route gathers the values for its template. `about` is the ranking's metadata, such as its day, horizon and notes.
"""

import datetime
import math
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response

from kgdrive._common.days import day_date
from kgdrive._common.errors import KgdriveError
from kgdrive.experiments.backtest import newest_backtest
from kgdrive.fleet.neighbourhood import neighbourhood
from kgdrive.fleet.plan import DEFAULT_DAYS
from kgdrive.fleet.state import STATES
from kgdrive.report.drawing import neighbourhood_svg
from kgdrive.report.explanation import main_facts
from kgdrive.sources.attributes import ERROR_COUNTERS, SHORT_NAMES
from kgdrive.web.api import explain_from
from kgdrive.web.drive_list import ANY_STATE, DriveSearch, page_of, records
from kgdrive.web.rendering import live_of, render

router = APIRouter()

_ROWS_PER_CARD = 6  # in the fleet page's cards of groups, failure rates and latest failures


@router.api_route("/", methods=["GET", "HEAD"])
def fleet(request: Request, search: Annotated[DriveSearch, Query()]) -> Response:
    if not (snapshot := live_of(request).snapshot()):
        return render(request, "empty.html")
    table = snapshot.drives.table
    # Words also find the drives that have left, since a person who looks for a serial may not know its state.
    wanted = search.model_copy(update={"state": search.state or (ANY_STATE if search.q.strip() else "")})
    found, any_verdict = snapshot.drives.find(wanted), snapshot.drives.find(wanted.model_copy(update={"verdict": ""}))
    pages = max(1, math.ceil(len(found) / search.size))
    search.page = min(search.page, pages)
    failures = sorted(((days[0], serial) for serial, days in snapshot.scored.census.failures.items()), reverse=True)
    return render(
        request,
        "fleet.html",
        ranked=snapshot.drives.ranked,
        any_verdict=any_verdict,
        states=STATES,
        short_names=SHORT_NAMES,
        about=snapshot.drives.ranked.attrs,
        search=search,
        fields=search.model_dump(exclude_defaults=True, exclude={"page"}),
        found=len(found),
        pages=pages,
        rows=page_of(found, search),
        counters=[name for name in ERROR_COUNTERS if name in found and found[name].notna().any()],
        has_places="device" in table or table["location"].notna().any(),
        models=sorted(table["model"].dropna().unique()),
        rates={by: (records(rates.head(_ROWS_PER_CARD)), len(rates)) for by, rates in snapshot.rates.items()},
        failures=failures[:_ROWS_PER_CARD],
        groups=snapshot.drives.ranked.attrs["groups"][:_ROWS_PER_CARD],
    )


@router.get("/rates")
def rates(request: Request, by: str = "model") -> Response:
    if not (snapshot := live_of(request).snapshot()):
        return render(request, "empty.html")
    if by not in snapshot.rates:
        groupings = ", ".join(snapshot.rates) or "nothing"
        raise HTTPException(404, f"The drives have no {by}. They can be grouped by: {groupings}.")
    about = snapshot.drives.ranked.attrs
    return render(request, "rates.html", by=by, groups=records(snapshot.rates[by]), about=about)


@router.get("/groups")
def groups(request: Request) -> Response:
    if not (snapshot := live_of(request).snapshot()):
        return render(request, "empty.html")
    return render(request, "groups.html", about=snapshot.drives.ranked.attrs)


@router.get("/plan")
def plan(request: Request, days: int = DEFAULT_DAYS, budget: int | Literal[""] = "") -> Response:
    if not (snapshot := live_of(request).snapshot()):
        return render(request, "empty.html")
    result = snapshot.planner.plan(days, None if budget == "" else budget)
    return render(
        request, "plan.html", plan=result, about=snapshot.drives.ranked.attrs | {"notices": [], "notes": result.notes}
    )


@router.get("/drive")
def drive(request: Request, serial: str, date: str | None = None) -> Response:
    if not (snapshot := live_of(request).snapshot()):
        return render(request, "empty.html", 404)
    result, picture = explain_from(snapshot, serial, date), None
    with suppress(KgdriveError):  # A drive that could never be read has no reading to draw.
        graph = neighbourhood(result.serial_number, date=result.date, workspace=snapshot.scored.workspace.root)
        # The status Good only says that the drive had not failed yet, but beside a verdict it would read as praise.
        graph = replace(graph, edges=[edge for edge in graph.edges if edge.object.kind != "good"])
        picture = neighbourhood_svg(graph, highlight=[fact.input for fact in main_facts(result)])
    about = snapshot.drives.ranked.attrs | {"notes": result.notes, "notices": result.notices}
    census, today = snapshot.scored.census, datetime.date.fromisoformat(snapshot.drives.ranked.attrs["today"])
    day = min(datetime.date.fromisoformat(date), today) if date else today
    first = min(day_date(max(census.first[census.find([serial])[0]], 0)), result.date)
    days: dict[str, Any] = {"day": day, "first_day": first, "today": today, "one_day": datetime.timedelta(1)}
    return render(request, "drive.html", drive=result, picture=picture, about=about, **days)


@router.get("/model")
def model(request: Request) -> Response:
    if not (snapshot := live_of(request).snapshot()):
        return render(request, "empty.html")
    try:
        replay, problem = newest_backtest(snapshot.scored.workspace), ""
    except KgdriveError as error:
        replay, problem = None, str(error)
    about = snapshot.drives.ranked.attrs | {"notices": ()}
    return render(request, "model.html", card=snapshot.scored.card, about=about, replay=replay, problem=problem)
