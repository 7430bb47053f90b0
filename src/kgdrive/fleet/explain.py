"""`explain`: gathers why one drive has its risk, from its facts, its history and drives that were like it."""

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
from kgdrive.sources.attributes import TEMPERATURE
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.one_drive import SingleDriveView
from kgdrive.workspace.selection import drive_nodes, reporting_days

HISTORY_DAYS = 90


class DriveHistory(BaseModel):
    """A drive's last days. `risk` and each list in `values` have an entry for each of the `dates`."""

    dates: list[datetime.date]
    risk: list[float | None]
    values: dict[str, list[float | None]]


class Explanation(BaseModel):
    """One drive on one day.

    Attributes:
        serial_number: The drive's serial number.
        model: The drive's model.
        date: The day of the reading that is explained.
        risk: The chance of failure within `horizon` days. None for a drive that no model scores.
        verdict: "replace", "watch", "unknown" or "ok".
        reason: The verdict's reason, in words.
        failed_on: The day of its first failure, if it has failed.
        place: Its data centre, pod, host and device, as far as they are known.
        predictor: The name of the saved model that gave the risk.
        horizon: The days that the risk looks ahead.
        is_probability: False if `risk` is a rule's score, which only ranks.
        simulated: Whether the workspace's drives are simulated.
        notes: Reasons to doubt the model.
        facts: The model's inputs, sorted by how much they raise the risk.
        rules: The names and descriptions of the rules that fired.
        rules_run: Whether the workspace has any rules.
        similar: Past drives with similar counters, and what became of them.
        history: Its risk and values over the last 90 days.
    """

    serial_number: str
    model: str | None
    date: datetime.date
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
    facts: list[Fact]
    rules: list[str]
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
    """Explains one drive's risk and verdict.

    Args:
        serial: The drive's serial number.
        date: The day to explain, by default the newest. Nothing dated later is read.
        model: The name of a saved model. The default is the workspace's "rgcn", or else the starter model.
        device: "cpu", "cuda", or "auto" for CUDA where there is a GPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The verdict, the facts behind the risk, the drive's history and similar drives.
    """
    folder, asked = Workspace(workspace), as_date(date, "date")
    manifest = folder.manifest()
    require_readings(folder, manifest)
    drives = drive_nodes(folder, manifest, [serial])
    last = next((day for day in reporting_days(folder, manifest, serial) if day <= (asked or day)), None)
    if last is None:
        raise _no_reading(serial, asked)
    card, predictor = load_predictor(folder, model, device)
    first = days_before(last, max(HISTORY_DAYS + predictor.memory_days, LOOKBACK_DAYS))
    if predictor.settings and predictor.settings.peers:
        fleet = FleetHistory.load(folder, manifest, first, last).with_peers(predictor.settings)
    else:
        fleet = FleetHistory.load(
            SingleDriveView(folder, manifest, drives, searched_days(manifest, last)), manifest, first, last
        )
    return explain_drive(ScoredFleet(folder, manifest, card, predictor, fleet), serial, asked)


def explain_drive(scored_fleet: ScoredFleet, serial: str, day: datetime.date | None = None) -> Explanation:
    """Does what `explain` does, for a fleet that is already loaded."""
    manifest, card, timeline = scored_fleet.manifest, scored_fleet.card, scored_fleet.fleet.timeline
    today, rows = day or max(manifest.days), scored_fleet.fleet.rows_of(serial)
    if not (rows := rows[timeline.day[rows] <= day_number(today)]).size:
        raise _no_reading(serial, day)
    alone = replace(scored_fleet, fleet=FleetHistory(timeline.take(rows)))
    state: dict[Any, Any] = alone.latest_verdicts(np.array([len(rows) - 1]), today).to_dict("records")[0]
    state = {name: value for name, value in state.items() if not pd.isna(value)}
    read, last = state["date"].date(), day_date(timeline.day[rows[-1]])  # these differ if it has slept since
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
        notes=scored_fleet.notes if scored else [],
        facts=weigh_facts(card, scored_fleet.predictor, alone.disks, alone.disk_rows(row))[0] if scored else [],
        rules=[f"{rule.name}: {rule.description}" for rule in fired(scored_fleet.workspace, manifest, serial, read)],
        rules_run=bool(manifest.derived.rules),
        similar=similar_drives(scored_fleet, int(scored_fleet.disk_rows(rows[row])[0]), last) if scored else [],
        history=_history(alone, read),
    )


def _no_reading(serial: str, day: datetime.date | None) -> KgdriveError:
    if day is None:
        return KgdriveError(f"No drive has the serial number {serial!r}. Check its spelling.")
    return KgdriveError(f"The drive {serial!r} has no reading up to {day}. Give a later --date.")


def _history(alone: ScoredFleet, last: datetime.date) -> DriveHistory:
    timeline = alone.fleet.timeline
    rows = np.flatnonzero((timeline.day > day_number(last) - HISTORY_DAYS) & (timeline.day <= day_number(last)))
    names = dict.fromkeys([*COUNTERS, TEMPERATURE, *alone.card.inputs])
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
