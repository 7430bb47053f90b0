"""A summary of the fleet on one day, which holds just enough to tell later what has changed (`changes.py`)."""

from datetime import date

import numpy as np
import pandas as pd
from pydantic import BaseModel

from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.groups import GroupRisk
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.state import FAILED, GONE, RETIRED, STATES
from kgdrive.fleet.verdicts import UNKNOWN, VERDICTS

_DETAILS = ("model", "datacenter", "pod", "host", "device", "bay", "group")


class DriveStanding(BaseModel):
    """One listed drive.

    Attributes:
        is_silent: Whether it has given no reading for more than the stale days.
        verdict: The verdict that it would have without an acknowledgement.
        is_acknowledged: Whether a person has accepted that verdict.
        reports_failure: Whether the drive itself says that it is failing.
        reason: The verdict's reason.
        details: Its model and where to find it, in words.
    """

    is_silent: bool
    verdict: str
    is_acknowledged: bool
    reports_failure: bool
    reason: str
    details: str


class FleetStanding(BaseModel):
    """The fleet on one day. Drives and groups are keyed by their names.

    Attributes:
        day: That day.
        drives: The listed drives.
        groups: The pools and arrays.
        unlisted: The state of each drive that is no longer listed.
        gone_with_alarm: The verdict and reason of each drive that had an alarm when it went from its table.
    """

    day: date
    drives: dict[str, DriveStanding]
    groups: dict[str, GroupRisk]
    unlisted: dict[str, str]
    gone_with_alarm: dict[str, tuple[str, str]] = {}


def standing_of(scored: ScoredFleet, today: date) -> FleetStanding:
    census, ranker = scored.census, Ranker(scored)
    ranked, states = ranker.drives(today), ranker.states(today)
    positions = {serial: row for row, serial in enumerate(census.serials.take(states.drives).to_pylist())}
    drives = {}
    for row in ranked.filter(["serial_number", "state", "verdict", "reason", *_DETAILS]).to_dict("records"):
        position, is_acknowledged = positions.get(row["serial_number"]), row["verdict"] == "acknowledged"
        stated = [name for name in _DETAILS if not pd.isna(row.get(name))]
        drives[row["serial_number"]] = DriveStanding(
            is_silent=row["state"] == "silent",
            verdict=VERDICTS[states.unacknowledged[position]] if is_acknowledged else row["verdict"],
            is_acknowledged=is_acknowledged,
            reports_failure=position is not None and bool(states.judged.alarmed[position]),
            reason=row["reason"],
            details=", ".join(f"{name} {row[name]}" if name in ("bay", "group") else row[name] for name in stated),
        )
    ends = np.where(census.is_out, np.where(census.failed == NEVER, RETIRED, FAILED), GONE)
    known = zip(census.serials.to_pylist(), ends, census.shown != NEVER, strict=True)
    unlisted = {serial: STATES[end] for serial, end, has_rows in known if has_rows and serial not in drives}
    groups = {group["group"]: GroupRisk(**group) for group in ranked.attrs["groups"]}
    alarms = {
        serial: (VERDICTS[states.judged.verdict[row]], states.judged.reason[row])
        for serial, row in positions.items()
        if states.state[row] == GONE and states.judged.verdict[row] < UNKNOWN
    }
    return FleetStanding(day=today, drives=drives, groups=groups, unlisted=unlisted, gone_with_alarm=alarms)
