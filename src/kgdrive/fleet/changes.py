"""`predict --changes`: compares the fleet with how it stood before, and says what is new about each drive and group."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta

import pandas as pd
from pydantic import BaseModel

from kgdrive._common.files import PathLike, output_path
from kgdrive._common.options import DateLike, as_date
from kgdrive.fleet.census import Census
from kgdrive.fleet.clock import last_day_known, shown_day
from kgdrive.fleet.groups import GroupRisk
from kgdrive.fleet.notices import fleet_notices
from kgdrive.fleet.predict import as_table
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.standing import DriveStanding, FleetStanding, standing_of
from kgdrive.formats.writing import SUFFIXES, write_table
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

# The kinds of change that call for action, then the others. Changes are listed in this order.
URGENT = ("degraded", "several alarms", "worse", "new alarm", "failed")
KINDS = (*URGENT, "silent", "unknown", "gone", "retired", "eased", "cleared", "whole", "back", "came")

_ALARM_LEVELS = {"watch": 1, "replace": 2}


class Change(BaseModel):
    """Something new about a drive or a group.

    Attributes:
        date: The day on which it was found.
        change: One of `KINDS`.
        name: The drive's serial number, or the group's name.
        was: The drive's verdict before, if it was listed.
        verdict: Its verdict now, if it is listed.
        details: Its model and where to find it.
        reason: The reason for its verdict, or what has happened to the group.
    """

    date: date
    change: str
    name: str
    was: str | None = None
    verdict: str | None = None
    details: str = ""
    reason: str


def changes(
    *,
    model: str | None = None,
    output: PathLike | None = None,
    today: DateLike | None = None,
    stale_days: int | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> pd.DataFrame:
    """Lists what is new since the day before: new, worse and cleared alarms, and drives that came, went or fell silent.

    Args:
        model: As for `predict`.
        output: A .csv or .parquet file to write the changes to.
        today: The day to compare with the day before it. The default is that of `predict`.
        stale_days: As for `predict`.
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        A row for each change, the most urgent first: `date`, `change`, `name` (of the drive or group), its verdict
        before (`was`) and its `verdict` now, `details` and `reason`. `attrs` has the two days, `since` and `today`.
    """
    asked, folder = as_date(today, "today"), Workspace(workspace)
    path, manifest = None if output is None else output_path(output, SUFFIXES), folder.manifest()
    census = Census(folder, manifest, last_day_known(asked), stale_days)
    day = asked or shown_day(census.newest)
    for notice in fleet_notices(census, day):
        log.warning("%s", notice)
    now = standing_of(ScoredFleet.load(folder, manifest, model, device, census=census), day)
    # Daily tables often arrive a day late. The newest one is then still news, so the earlier fleet must lack it.
    is_late = not asked and 0 < (day - census.newest).days <= census.stale_days
    since, before = (census.newest if is_late else day) - timedelta(1), None
    if since >= min(manifest.days):
        earlier = ScoredFleet.load(folder, manifest, model, device, census=Census(folder, manifest, since, stale_days))
        before = standing_of(earlier, day - timedelta(1))
    found = pd.DataFrame([each.model_dump() for each in changes_between(before, now)], columns=[*Change.model_fields])
    found = found.astype("string").assign(date=pd.to_datetime(found["date"]))
    found.attrs = {"since": str(since), "today": str(day), "simulated": manifest.simulated}
    if path:
        write_table(as_table(found), path)
    return found


def changes_between(before: FleetStanding | None, now: FleetStanding) -> list[Change]:
    """Returns at most one change for each drive. With no `before`, only what needs attention counts as a change."""
    drives, groups = (before.drives, before.groups) if before else ({}, {})
    found = [
        Change(date=now.day, change=kind, name=name, reason=reason)
        for name, group in now.groups.items()
        for kind, reason in _group_changes(groups.get(name), group)
    ]
    for name, drive in now.drives.items():
        old = drives.get(name)
        if (kind := _drive_change(old, drive) if old else _first_sight(drive)) and (before or kind != "came"):
            was, verdict = _shown_verdict(old) if old else None, _shown_verdict(drive)
            about = {"name": name, "details": drive.details, "reason": drive.reason}
            found.append(Change(date=now.day, change=kind, was=was, verdict=verdict, **about))
    found += _departures(before, now) if before else []
    return sorted(found, key=lambda each: (KINDS.index(each.change), -_level(each.verdict or each.was), each.name))


def _departures(before: FleetStanding, now: FleetStanding) -> Iterator[Change]:
    """Yields the drives that have left the list. One may have got its alarm, or even come, since `before`."""
    for name, state in now.unlisted.items():  # A drive whose readings were removed is not among them.
        old = before.drives.get(name)
        if name in now.gone_with_alarm and name not in before.unlisted:
            was, reason = now.gone_with_alarm[name]
        elif old:
            was, reason = _shown_verdict(old), f"as of {before.day}, {old.reason}"
        else:
            continue
        yield Change(date=now.day, change=state, name=name, was=was, details=old.details if old else "", reason=reason)


def _first_sight(drive: DriveStanding) -> str:
    if drive.is_acknowledged:
        return "came"
    return "new alarm" if _level(drive.verdict) else "silent" if drive.is_silent else "came"


def _drive_change(old: DriveStanding, new: DriveStanding) -> str | None:
    if new.is_acknowledged:  # A person knows of it.
        return "back" if old.is_silent and not new.is_silent else None
    before, level = _level(old.verdict), _level(new.verdict)
    if level > before:
        return "worse" if before else "new alarm"
    if new.is_silent and not old.is_silent:
        return "silent"
    if level and (old.is_acknowledged or (new.reports_failure and not old.reports_failure)):
        return "worse"
    if new.verdict == "unknown" and old.verdict != "unknown":
        return "unknown"
    if level < before and not old.is_acknowledged:
        return "eased" if level else "cleared"
    if (old.is_silent and not new.is_silent) or (old.verdict, new.verdict) == ("unknown", "ok"):
        return "back"
    return None


def _group_changes(old: GroupRisk | None, new: GroupRisk) -> Iterator[tuple[str, str]]:
    lost, alarmed = (old.lost if old.is_degraded else 0, old.alarmed) if old else (0, [])
    survives = "" if new.redundancy is None else f", and it survives the loss of {new.redundancy}"
    if new.is_degraded and new.lost > lost:
        yield "degraded", f"it has lost {new.lost} of its {new.lost + new.drives} drives{survives}"
    if lost and not new.lost:
        yield "whole", f"all of its {new.drives} drives work again"
    if new.has_several_alarms and set(new.alarmed) - set(alarmed):
        yield "several alarms", f"{', '.join(new.alarmed)} have alarms{survives}"


def _level(verdict: str | None) -> int:
    return _ALARM_LEVELS.get(verdict or "", 0)


def _shown_verdict(drive: DriveStanding) -> str:
    return "acknowledged" if drive.is_acknowledged else drive.verdict
