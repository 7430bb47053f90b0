"""Serves the routes for programs: the JSON API under /api, and the Prometheus metrics at /metrics."""

import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from kgdrive._common.errors import KgdriveError
from kgdrive.experiments.backtest import newest_backtest
from kgdrive.fleet.explain import Explanation, explain, explain_drive
from kgdrive.fleet.plan import DEFAULT_DAYS, Plan
from kgdrive.report.ranking import expected_failures, verdict_counts
from kgdrive.web.drive_list import DriveSearch, page_of, records
from kgdrive.web.live_workspace import FleetSnapshot
from kgdrive.web.rendering import live_of

router = APIRouter()


@router.get("/metrics")
def metrics(request: Request) -> Response:
    return Response(_snapshot(request).metrics, media_type="text/plain; version=0.0.4")


@router.get("/api/fleet")
def fleet(request: Request) -> dict[str, Any]:
    snapshot = _snapshot(request)
    ranked = snapshot.drives.ranked
    return {
        **{name: ranked.attrs[name] for name in ("day", "today", "model", "horizon", "simulated")},
        **{name: ranked.attrs[name] for name in ("notes", "notices", "states", "groups", "group_assumption")},
        "drives": len(ranked),
        "expected_failures": expected_failures(ranked),
        "verdicts": verdict_counts(ranked),
        "failure_rates": {by: records(rates) for by, rates in snapshot.rates.items()},
    }


@router.get("/api/drives")
def list_drives(request: Request, search: Annotated[DriveSearch, Query()]) -> dict[str, Any]:
    drives = _snapshot(request).drives
    found = drives.find(search)
    return {"simulated": drives.ranked.attrs["simulated"], "total": len(found), "drives": page_of(found, search)}


@router.get("/api/drive")
def drive(request: Request, serial: str, date: str | None = None) -> Explanation:
    return explain_from(_snapshot(request), serial, date)


@router.get("/api/plan")
def plan(request: Request, days: int = DEFAULT_DAYS, budget: int | None = None) -> Plan:
    return _snapshot(request).planner.plan(days, budget)


@router.get("/api/model")
def model(request: Request) -> dict[str, Any]:
    return {"card": _snapshot(request).scored.card, "backtest": newest_backtest(live_of(request).workspace)}


def explain_from(snapshot: FleetSnapshot, serial: str, date: str | None) -> Explanation:
    """Explains a drive with the census and the model that are in memory or, for a given day, with new ones."""
    scored = snapshot.scored
    try:
        day = datetime.date.fromisoformat(date) if date else None
    except ValueError:
        raise KgdriveError(f"{date!r} is not a date. Write it as 2018-01-31.") from None
    if scored.census.find([serial])[0] < 0:
        raise HTTPException(404, f"No drive has the serial number {serial!r}.")
    try:
        if not day:
            return explain_drive(scored, serial)
        model, stale_days, root = scored.card.name, scored.census.stale_days, scored.workspace.root
        return explain(serial, date=day, model=model, stale_days=stale_days, device="cpu", workspace=root)
    except KgdriveError as error:
        raise HTTPException(404, str(error)) from None


def _snapshot(request: Request) -> FleetSnapshot:
    """Returns the loaded fleet. If a reload failed, it answers 503, as a program would not see a warning banner."""
    live = live_of(request)
    if (snapshot := live.snapshot()) and not live.problem:
        return snapshot
    raise HTTPException(503, live.problem or "The workspace holds no readings yet. Add some with `kgdrive build-kg`.")
