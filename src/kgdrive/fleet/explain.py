"""`explain`: gathers why one drive has its risk, from its facts, its history and drives that were like it."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from kgdrive._common.days import day_date, day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.fleet.census import Census
from kgdrive.fleet.clock import last_day_known, shown_day
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.drive_context import DriveContext, as_texts
from kgdrive.fleet.groups import DriveGroups, GroupRisk, assumption
from kgdrive.fleet.notices import drive_notices, fleet_notices, group_notices
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.similar import Similar, searched_days, similar_drives
from kgdrive.fleet.state import FAILED, STATES, VERDICT_NAMES, LastReadings
from kgdrive.fleet.unseen import drive_notes
from kgdrive.fleet.verdicts import COUNTERS, REPLACE
from kgdrive.forecast.history import PLACES, FleetHistory
from kgdrive.forecast.occlusion import Fact, weigh_facts
from kgdrive.reasoning.rules.fired import fired
from kgdrive.sources.attributes import POWER_ON_HOURS, TEMPERATURE
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.selection import drive_nodes

HISTORY_DAYS = 90
# What a drive says of itself, whatever its kind and whichever of these a model reads.
OWN_VALUES = (
    "smartPassed", "criticalWarning", *COUNTERS, "availableSpare", "spareThreshold", "failedSelfTests", TEMPERATURE,
    POWER_ON_HOURS,
)  # fmt: skip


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
        state: "in service", "silent", "gone", "retired" or "failed".
        verdict: "replace", "watch", "unknown", "acknowledged" or "ok".
        reason: The verdict's reason, in words.
        failed_on: The day of its first failure, if it has failed.
        place: Its data centre, pod, host and device, as far as they are known.
        context: What the contexts say about it, such as its `bay`, `group` and `firmware`.
        groups: The pools or arrays that it is in, each with its chance of losing its redundancy.
        group_assumption: What those chances take for granted.
        predictor: The name of the saved model that gave the risk.
        horizon: The days that the risk looks ahead.
        is_probability: False if `risk` is a rule's score, which only ranks.
        simulated: Whether the workspace's drives are simulated.
        notes: Reasons to doubt the model.
        notices: What else an operator should know, such as that a failed drive reports again.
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
    state: str
    verdict: str
    reason: str
    failed_on: datetime.date | None
    place: dict[str, str]
    context: dict[str, str]
    groups: list[GroupRisk]
    group_assumption: str
    predictor: str
    horizon: int
    is_probability: bool
    simulated: bool
    notes: list[str]
    notices: list[str]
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
    stale_days: int | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> Explanation:
    """Explains one drive's risk and verdict.

    Args:
        serial: The drive's serial number.
        date: The day on which to show the drive. Nothing dated later is used. The default is that of `predict`.
        model: The name of a saved model. The default is the workspace's "rgcn", or else the starter model.
        stale_days: As for `predict`.
        device: "cpu", "cuda", or "auto" for CUDA where there is a GPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The verdict, the facts behind the risk, the drive's history and similar drives.
    """
    folder, asked = Workspace(workspace), as_date(date, "date")
    manifest = folder.manifest()
    require_readings(folder, manifest)
    drive_nodes(folder, manifest, [serial])
    if asked and asked < min(manifest.days):
        raise _no_reading(serial, asked)
    census = Census(folder, manifest, last_day_known(asked), stale_days)
    drive = _find(census, serial, asked)
    searched = searched_days(manifest, day_date(census.shown[drive]))
    fellows = DriveGroups(DriveContext.load(folder, manifest, census), census).with_fellows(drive)
    scored = ScoredFleet.load(
        folder, manifest, model, device, HISTORY_DAYS, census=census, only=fellows, full_days=searched
    )
    return explain_drive(scored, serial, asked)


def explain_drive(scored: ScoredFleet, serial: str, today: datetime.date | None = None) -> Explanation:
    """Does what `explain` does, for a fleet that is already loaded with no day after `today`."""
    census, manifest, card = scored.census, scored.manifest, scored.card
    drive, rows = _find(census, serial, today), scored.fleet.rows_of(serial)
    today = today or shown_day(census.newest)
    alone = replace(scored, fleet=FleetHistory(scored.fleet.timeline.take(rows)))
    states, fleet = LastReadings(alone, np.array([drive])).on(today), alone.fleet
    row, state, risk = states.rows, states.state[0], None if np.isnan(states.risk[0]) else float(states.risk[0])
    read, verdict, reason = day_date(fleet.timeline.day[row[0]]), states.judged.verdict[0], states.judged.reason[0]
    failed_on = census.failures.get(serial, [None])[0]
    if state == FAILED:
        verdict, reason = REPLACE, f"failed on {failed_on}"
    place = {name: fleet.names(fleet.timeline.links.get(path), row)[0].as_py() for name, path in PLACES.items()}
    context = DriveContext.load(scored.workspace, manifest, census)
    model = fleet.names(fleet.models, row)[0].as_py()
    columns = context.columns(pd.DataFrame([place | {"serial_number": serial, "model": model}]))
    groups = DriveGroups(context, census).of_drive(drive, scored, today)
    return Explanation(
        serial_number=serial,
        model=model,
        date=read,
        risk=risk,
        state=STATES[state],
        verdict=VERDICT_NAMES[verdict],
        reason=reason,
        failed_on=failed_on,
        place={name: text for name, text in place.items() if text is not None},
        context=as_texts(columns),
        groups=groups,
        group_assumption=assumption(card.horizon),
        predictor=card.name,
        horizon=card.horizon,
        is_probability=card.is_probability,
        simulated=manifest.simulated,
        notes=[] if risk is None else [*drive_notes(card, fleet, row), *scored.notes],
        notices=[*fleet_notices(census, today), *drive_notices(census, states), *group_notices(groups)],
        facts=[] if risk is None else weigh_facts(card, scored.predictor, alone.disks, alone.disk_rows(row))[0],
        rules=[f"{rule.name}: {rule.description}" for rule in fired(scored.workspace, manifest, serial, read)],
        rules_run=bool(manifest.derived.rules),
        similar=[] if risk is None else similar_drives(scored, int(scored.disk_rows(rows[row])[0]), read),
        history=_history(alone, read),
    )


def _find(census: Census, serial: str, day: datetime.date | None) -> int:
    """Returns a drive's position in the census."""
    drive = int(census.find([serial])[0])
    if drive < 0 or census.shown[drive] == NEVER:
        raise _no_reading(serial, day)
    return drive


def _no_reading(serial: str, day: datetime.date | None) -> KgdriveError:
    if day is None:
        return KgdriveError(f"No drive has the serial number {serial!r}. Check its spelling.")
    return KgdriveError(f"The drive {serial!r} has no reading up to {day}. Choose a later day.")


def _history(alone: ScoredFleet, last: datetime.date) -> DriveHistory:
    timeline = alone.fleet.timeline
    rows = np.flatnonzero((timeline.day > day_number(last) - HISTORY_DAYS) & (timeline.day <= day_number(last)))
    names = dict.fromkeys([*OWN_VALUES, *alone.card.inputs])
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
