"""Why one drive has its risk."""

import datetime
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from kgdrive._common.days import day_date, day_number, days_before
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.fleet.ranking import ScoredFleet
from kgdrive.fleet.similar import LOOKBACK_DAYS, Similar, first_failures, searched_days, similar_drives
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.history import PLACES, FleetHistory
from kgdrive.forecast.occlusion import Fact, weigh_facts
from kgdrive.forecast.predictors import load_predictor
from kgdrive.reasoning.rules.fired import fired
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.one_drive import OneDrive
from kgdrive.workspace.selection import days_of, drive_nodes

HISTORY_DAYS = 90


class DriveHistory(BaseModel):
    dates: list[datetime.date]
    risk: list[float | None]
    values: dict[str, list[float | None]]


class Explanation(BaseModel):
    serial_number: str
    model: str | None
    date: datetime.date  # of the reading that is explained
    risk: float | None
    verdict: str
    reason: str
    failed_on: datetime.date | None
    place: dict[str, str]
    predictor: str
    horizon: int
    is_probability: bool
    simulated: bool
    notes: list[str]
    facts: list[Fact]  # those that raise the risk most first
    rules: list[str]  # those that fired
    rules_run: bool
    similar: list[Similar]
    history: DriveHistory


def explain(
    serial: str,
    *,
    date: DateLike | None = None,
    model: str | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> Explanation:
    """A drive as it stood on a day, by default the newest. Nothing of a later day is read."""
    folder, asked = Workspace(workspace), as_date(date, "date")
    manifest = folder.manifest()
    require_readings(folder, manifest)
    drives = drive_nodes(folder, manifest, [serial])
    last = next((day for day in days_of(folder, manifest, serial) if day <= (asked or day)), None)
    if last is None:
        raise _no_reading(serial, asked)
    card, predictor = load_predictor(folder, model, device)
    first = days_before(last, max(HISTORY_DAYS + predictor.memory_days, LOOKBACK_DAYS))
    if predictor.settings and predictor.settings.peers:
        fleet = FleetHistory.load(folder, manifest, first, last).with_peers(predictor.settings)
    else:
        fleet = FleetHistory.load(
            OneDrive(folder, manifest, drives, searched_days(manifest, last)), manifest, first, last
        )
    return explain_drive(ScoredFleet(folder, manifest, card, predictor, fleet), serial, asked)


def explain_drive(forecast: ScoredFleet, serial: str, day: datetime.date | None = None) -> Explanation:
    """The same, from a fleet that is already loaded."""
    manifest, card, timeline = forecast.manifest, forecast.card, forecast.fleet.timeline
    today, rows = day or max(manifest.days), forecast.fleet.rows_of(serial)
    if not (rows := rows[timeline.day[rows] <= day_number(today)]).size:
        raise _no_reading(serial, day)
    alone = replace(forecast, fleet=FleetHistory(timeline.take(rows)))
    state: dict[Any, Any] = alone.standing(np.array([len(rows) - 1]), today).to_dict("records")[0]
    state = {name: value for name, value in state.items() if not pd.isna(value)}
    read, last = state["date"].date(), day_date(timeline.day[rows[-1]])  # they differ after days asleep
    if failed_on := first_failures(manifest, today).get(serial):
        state |= {"verdict": "replace", "reason": f"failed on {failed_on}"}

    row = np.flatnonzero(timeline.day[rows] == day_number(read))
    scored = "risk" in state
    return Explanation(
        serial_number=serial,
        model=state.get("model"),
        date=read,
        risk=state.get("risk"),
        verdict=state["verdict"],
        reason=state["reason"],
        failed_on=failed_on,
        place={name: state[name] for name in PLACES if name in state},
        predictor=card.name,
        horizon=card.horizon,
        is_probability=card.is_probability,
        simulated=manifest.simulated,
        notes=forecast.notes if scored else [],
        facts=weigh_facts(card, forecast.predictor, alone.disks, alone.disk_rows(row))[0] if scored else [],
        rules=_fired(forecast, serial, read),
        rules_run=bool(manifest.derived.rules),
        similar=similar_drives(forecast, int(forecast.disk_rows(rows[row])[0]), last) if scored else [],
        history=_history(alone, read),
    )


def _no_reading(serial: str, day: datetime.date | None) -> KgdriveError:
    if day is None:
        return KgdriveError(f"No drive has the serial number {serial!r}. Check its spelling.")
    return KgdriveError(f"The drive {serial!r} has no reading up to {day}. Give a later --date.")


def _fired(forecast: ScoredFleet, serial: str, day: datetime.date) -> list[str]:
    return [f"{rule.name}: {rule.description}" for rule in fired(forecast.workspace, forecast.manifest, serial, day)]


def _history(alone: ScoredFleet, last: datetime.date) -> DriveHistory:
    timeline = alone.fleet.timeline
    rows = np.flatnonzero((timeline.day > day_number(last) - HISTORY_DAYS) & (timeline.day <= day_number(last)))
    names = dict.fromkeys([*COUNTERS, "smart194", *alone.card.inputs])
    columns = {name: timeline.values[name][rows] for name in names if name in timeline.values}
    return DriveHistory(
        dates=[day_date(day) for day in timeline.day[rows]],
        risk=[None if np.isnan(risk) else float(risk) for risk in alone.risk(rows)],
        values={
            name: [None if np.isnan(value) else float(value) for value in column]
            for name, column in columns.items()
            if not np.isnan(column).all()
        },
    )
