"""For programs: the JSON API, and the metrics for Prometheus."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.options import as_date
from kgdrive.experiments.backtest import newest_backtest
from kgdrive.fleet.explain import HISTORY_DAYS, Explanation, explain, explain_drive
from kgdrive.fleet.similar import LOOKBACK_DAYS
from kgdrive.web.listing import Choice, page_of, records
from kgdrive.web.live import Snapshot
from kgdrive.web.rendering import live_of

router = APIRouter()


@router.get("/metrics")
def metrics(request: Request) -> Response:
    return Response(_snapshot(request).metrics, media_type="text/plain; version=0.0.4")


@router.get("/api/fleet")
def fleet(request: Request) -> dict[str, Any]:
    now = _snapshot(request)
    listing, about = now.listing, now.listing.ranked.attrs
    return {
        **{name: about[name] for name in ("day", "model", "horizon", "simulated", "notes")},
        "drives": len(listing.ranked),
        "expected_failures": listing.expected,
        "verdicts": listing.verdicts,
        "failure_rates": {by: records(rates) for by, rates in now.rates.items()},
    }


@router.get("/api/drives")
def drives(request: Request, choice: Annotated[Choice, Query()]) -> dict[str, Any]:
    listing = _snapshot(request).listing
    found = listing.find(choice)
    return {"simulated": listing.ranked.attrs["simulated"], "total": len(found), "drives": page_of(found, choice)}


@router.get("/api/drive")
def drive(request: Request, serial: str, date: str | None = None) -> Explanation:
    return explained(_snapshot(request), serial, date)


@router.get("/api/model")
def model(request: Request) -> dict[str, Any]:
    return {"card": _snapshot(request).forecast.card, "backtest": newest_backtest(live_of(request).workspace)}


def explained(now: Snapshot, serial: str, date: str | None) -> Explanation:
    """From the loaded days if they hold all that `explain` would read. A drive long gone takes longer."""
    day, forecast = as_date(date or None, "date"), now.forecast
    days = forecast.fleet.timeline.day
    own, loaded = days[forecast.fleet.rows_of(serial)], days.min()
    own = own[own <= day_number(day)] if day else own
    reach = max(HISTORY_DAYS + forecast.predictor.memory_days, LOOKBACK_DAYS)
    try:
        if loaded == day_number(min(forecast.manifest.days)) or (len(own) and own[-1] - reach >= loaded):
            return explain_drive(forecast, serial, day)
        return explain(serial, date=day, model=forecast.card.name, device="cpu", workspace=forecast.workspace.root)
    except KgdriveError as error:
        raise HTTPException(404, str(error)) from None


def _snapshot(request: Request) -> Snapshot:
    """A program sees no banner, so it is refused rather than given an old state that will stay old."""
    live = live_of(request)
    if (now := live.snapshot()) and not live.problem:
        return now
    raise HTTPException(503, live.problem or "The workspace holds no readings yet. Add some with `kgdrive build-kg`.")
