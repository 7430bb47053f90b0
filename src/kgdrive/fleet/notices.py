"""Words what an operator should know beside the verdicts: drives that went or came back, and doubtful dates."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from kgdrive._common.days import day_date, day_number
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.groups import GroupRisk
from kgdrive.fleet.scored import RECENT_DAYS
from kgdrive.fleet.state import GONE, DriveStates, has_old_counters
from kgdrive.fleet.verdicts import OK, UNKNOWN, VERDICTS

_MOST_NAMED = 5


def fleet_notices(census: Census, today: date) -> Iterator[str]:
    """Yields sentences about the workspace's dates, for a fleet that is shown as it stood on `today`."""
    if census.has_ended(today):
        yield (
            f"These readings ended on {today}, so the drives are shown as they stood then. "
            "The check and the metrics count from today, and find them all silent."
        )
    elif (age := (today - census.newest).days) > census.stale_days:
        yield f"The newest reading is {age:,} days old. Check that `kgdrive collect` or `build-kg` still runs."
    if census.misdated:
        yield (
            f"The readings dated {_some([str(day) for day in census.misdated])} are far ahead of the others, so they "
            f"end no alarm. If their date is wrong, run `kgdrive remove --since {census.misdated[0]}`."
        )


def drive_notices(census: Census, states: DriveStates) -> Iterator[str]:
    """Yields sentences about the drives that have gone lately, or that report although they should not."""
    drives, verdict, is_gone = states.drives, states.judged.verdict, states.state == GONE
    gone_on = np.maximum.reduce([states.left_on, census.paths.taken_on[drives], census.tried[drives]])
    gone = np.flatnonzero(is_gone & (gone_on >= day_number(census.newest) - RECENT_DAYS))
    gone = gone[np.lexsort((-gone_on[gone], verdict[gone]))]
    if (alarms := gone[verdict[gone] < UNKNOWN]).size:
        named = [f"{_serial(census, drives[row])} ({VERDICTS[verdict[row]]})" for row in alarms]
        yield f"Gone with an alarm: {_some(named)}. Say what happened with `kgdrive record-failure` or `retire`."
    if (others := gone[verdict[gone] >= UNKNOWN]).size:
        yield f"Gone in the last {RECENT_DAYS} days: {_some([_serial(census, drive) for drive in drives[others]])}."
    if (old := drives[has_old_counters(census, drives) & (verdict == OK) & (states.state < GONE)]).size:
        named = [f"{_serial(census, drive)} (since {day_date(census.counted[drive])})" for drive in old]
        yield f"Read without error counters: {_some(named)}. A SMART status alone misses most failures."
    reporting = drives[~is_gone & ~census.is_out[drives]]
    for days, event, command in ((census.failed, "failed", "record-failure"), (census.retired, "retired", "retire")):
        if (back := reporting[days[reporting] != NEVER]).size:
            named = [f"{_serial(census, drive)} ({event} on {day_date(days[drive])})" for drive in back]
            yield f"Reporting again: {_some(named)}. If that record is wrong, run `kgdrive {command} SERIAL --undo`."


def group_notices(groups: Sequence[GroupRisk]) -> Iterator[str]:
    """Yields sentences about the pools and arrays that have several alarms, or that have lost drives."""
    if shared := [group for group in groups if group.has_several_alarms]:
        named = [f"{escaped(each.group)} ({_some([escaped(serial) for serial in each.alarmed])})" for each in shared]
        yield f"Two or more alarms in one group: {_some(named)}. Check its backups, and replace one drive at a time."
    if degraded := [group for group in groups if group.lost]:
        named = [f"{escaped(each.group)} ({each.lost} of {each.drives + each.lost})" for each in degraded]
        yield f"Groups that have lost drives: {_some(named)}."


def gone_this_week(census: Census, states: DriveStates) -> int:
    """Counts the drives that went from their tables in the last 7 days of readings, with no event since."""
    return int(((states.left_on > day_number(census.newest) - 7) & (states.state == GONE)).sum())


def _serial(census: Census, drive: int) -> str:
    return escaped(census.serials[drive].as_py())


def escaped(name: str) -> str:
    """Escapes a name that has control characters, which could break a line or move a terminal's cursor."""
    return name if name.isprintable() else repr(name)


def _some(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + more
