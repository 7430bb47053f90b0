"""The pages of the fleet, a drive and the model."""

import datetime
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.splits import MIN_FAILURES
from kgdrive.experiments.backtest import newest_backtest
from kgdrive.fleet.explain import HISTORY_DAYS
from kgdrive.fleet.neighbourhood import neighbourhood
from kgdrive.fleet.ranking import STALE_DAYS
from kgdrive.report import backtest, explanation
from kgdrive.report.drawing import neighbourhood_svg
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.web.data import explained
from kgdrive.web.listing import Choice, page_of, records
from kgdrive.web.plots import plots, zeros
from kgdrive.web.rendering import live_of, render

router = APIRouter()

_GROUPS_ON_THE_FLEET_PAGE = 6


@router.api_route("/", methods=["GET", "HEAD"])
def fleet(request: Request, choice: Annotated[Choice, Query()]) -> Response:
    if not (now := live_of(request).snapshot()):
        return render(request, "empty.html")
    found, table = now.listing.find(choice), now.listing.table
    pages = max(1, -(-len(found) // choice.size))
    choice.page = min(choice.page, pages)
    days = sorted(now.forecast.manifest.days.items(), reverse=True)
    silence = (datetime.date.today() - days[0][0]).days  # news from smartctl, but tables may well be of the past
    return render(
        request,
        "fleet.html",
        listing=now.listing,
        about=now.listing.ranked.attrs,
        choice=choice,
        fields=choice.model_dump(exclude_defaults=True, exclude={"page"}),
        found=len(found),
        pages=pages,
        rows=page_of(found, choice),
        counters=[name for name in ERROR_COUNTERS if name in table and table[name].notna().any()],
        has_places="device" in table or table["location"].notna().any(),
        models=sorted(table["model"].dropna().unique()),
        rates={by: (records(rates.head(_GROUPS_ON_THE_FLEET_PAGE)), len(rates)) for by, rates in now.rates.items()},
        days=HISTORY_DAYS,
        silence=silence if silence > STALE_DAYS and "device" in table else 0,
        failures=[(day, serial) for day, entry in days for serial in entry.failed][:_GROUPS_ON_THE_FLEET_PAGE],
    )


@router.get("/rates")
def rates(request: Request, by: str = "model") -> Response:
    if not (now := live_of(request).snapshot()):
        return render(request, "empty.html")
    if by not in now.rates:
        raise HTTPException(
            404, f"The drives have no {by}. They can be grouped by: {', '.join(now.rates) or 'nothing'}."
        )
    about = now.listing.ranked.attrs
    return render(request, "rates.html", by=by, groups=records(now.rates[by]), about=about, days=HISTORY_DAYS)


@router.get("/drive")
def drive(request: Request, serial: str, date: str | None = None) -> Response:
    live = live_of(request)
    if not (now := live.snapshot()):
        return render(request, "empty.html", 404)
    found, picture = explained(now, serial, date), None
    with suppress(KgdriveError):  # a drive that could never be read has no reading
        near = neighbourhood(found.serial_number, date=found.date, workspace=live.workspace.root)
        picture = neighbourhood_svg(near, highlight=[fact.input for fact in explanation.main_facts(found)])
    about = now.listing.ranked.attrs | {"notes": found.notes}
    return render(
        request,
        "drive.html",
        drive=found,
        date=date,
        words=explanation,
        plots=list(plots(found)),
        zeros=zeros(found),
        picture=picture,
        about=about,
    )


@router.get("/model")
def model(request: Request) -> Response:
    live = live_of(request)
    if not (now := live.snapshot()):
        return render(request, "empty.html")
    replay, problem = None, ""
    try:
        replay = newest_backtest(live.workspace)
    except KgdriveError as error:
        problem = str(error)
    return render(
        request,
        "model.html",
        card=now.forecast.card,
        about=now.listing.ranked.attrs,
        replay=replay,
        problem=problem,
        backtest=backtest,
        min_failures=MIN_FAILURES,
    )
