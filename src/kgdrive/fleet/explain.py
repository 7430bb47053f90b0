"""`explain`: gathers why one drive has its risk, from its facts, its history and drives that were like it."""

import datetime

import numpy as np
import pandas as pd
from pydantic import BaseModel

from kgdrive._common.days import day_date
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.fleet.census import Census
from kgdrive.fleet.clock import last_day_known, shown_day
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.drive_context import as_texts
from kgdrive.fleet.groups import DriveGroups, GroupRisk, assumption
from kgdrive.fleet.last_readings import LastReadings
from kgdrive.fleet.notices import drive_notices, fleet_notices, group_notices
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.similar import Similar
from kgdrive.fleet.state import FAILED, STATES, VERDICT_NAMES
from kgdrive.fleet.unseen import drive_notes
from kgdrive.fleet.verdicts import COUNTERS, REPLACE
from kgdrive.forecast.history import PLACES
from kgdrive.forecast.occlusion import Fact
from kgdrive.reasoning.rules.fired import fired
from kgdrive.sources.attributes import POWER_ON_HOURS, TEMPERATURE
from kgdrive.tabular.h2o_process import shared_h2o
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
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The verdict, the facts behind the risk, the drive's history and similar drives.
    """
    folder, asked = Workspace(workspace), as_date(date, "date")
    manifest = folder.manifest()
    require_readings(folder, manifest)
    if asked and asked < min(manifest.days):
        drive_nodes(folder, manifest, [serial])
        raise _no_reading(serial, asked)
    census = Census(folder, manifest, last_day_known(asked), stale_days)
    if census.find([serial])[0] < 0:
        drive_nodes(folder, manifest, [serial])  # raises the usual error
    return explain_drive(ScoredFleet.load(folder, manifest, model, device, census=census), serial, asked)


@shared_h2o()
def explain_drive(scored: ScoredFleet, serial: str, today: datetime.date | None = None) -> Explanation:
    """Does what `explain` does, for a fleet whose census has no day after `today`."""
    census, manifest, card = scored.census, scored.manifest, scored.card
    drive, context = _find(census, serial, today), scored.context
    today, all_groups = today or shown_day(census.newest), DriveGroups(context, census)
    few = scored.narrowed(all_groups.with_fellows(drive), HISTORY_DAYS)
    fleet, history = few.fleet, _history(few, drive)  # This scores the days that the verdict needs too.
    readings = LastReadings(few, np.array([drive]))
    row, states = readings.rows, readings.on(today)
    state, risk = states.state[0], None if np.isnan(states.risk[0]) else float(states.risk[0])
    read, verdict, reason = day_date(fleet.timeline.day[row[0]]), states.judged.verdict[0], states.judged.reason[0]
    failed_on = census.failures.get(serial, [None])[0]
    if state == FAILED:
        verdict, reason = REPLACE, f"failed on {failed_on}"
    place = {name: fleet.names(fleet.timeline.links.get(path), row)[0].as_py() for name, path in PLACES.items()}
    model = fleet.names(fleet.models, row)[0].as_py()
    columns = context.columns(pd.DataFrame([place | {"serial_number": serial, "model": model}]))
    groups = all_groups.of_drive(drive, few, today)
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
        facts=[] if risk is None else few.facts(row)[0],
        rules=[f"{rule.name}: {rule.description}" for rule in fired(scored.workspace, manifest, serial, read)],
        rules_run=bool(manifest.derived.rules),
        similar=[] if risk is None else scored.past_drives(read).like(drive, card.horizon),
        history=history,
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


def _history(few: ScoredFleet, drive: int) -> DriveHistory:
    timeline, drives = few.fleet.timeline, np.array([drive])
    last = timeline.day[few.rows_on(drives, few.census.shown[drives])]
    rows = np.flatnonzero((timeline.entity == drive) & (timeline.day > last - HISTORY_DAYS) & (timeline.day <= last))
    values = {name: column[rows] for name, column in timeline.values.items()}
    if few.risks.settings.peers and (is_disk := few.fleet.is_hard_disk[rows]).any():
        days = timeline.day[rows[is_disk]]
        disks = next(few.risks.with_inputs(drives, days[:1], days[-1:], lambda disks: disks))
        for name in disks.values.keys() - values.keys():  # These come from its peers, and not from its own rows.
            values[name] = np.full(len(rows), np.nan, np.float32)
            values[name][is_disk] = disks.values[name][np.searchsorted(disks.day, days)]
    columns = {name: values[name] for name in (*OWN_VALUES, *few.card.inputs) if name in values}
    return DriveHistory(
        dates=[day_date(day) for day in timeline.day[rows]],
        risk=[None if np.isnan(risk) else float(risk) for risk in few.risk(rows)],
        values={
            name: [None if np.isnan(value) else float(value) for value in column]
            for name, column in columns.items()
            if not np.isnan(column).all()
        },
    )
