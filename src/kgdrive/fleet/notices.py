"""Words what an operator should know beside the verdicts: drives that went or came back, and doubtful dates."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from kgdrive._common.arrays import Ints
from kgdrive._common.days import day_date, day_number
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.state import GONE, DriveStates
from kgdrive.fleet.verdicts import UNKNOWN, VERDICTS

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
    if census.strays:
        yield (
            f"The readings dated {_some([str(day) for day in census.strays])} are far ahead of the others, so they end "
            f"no alarm. If their date is wrong, run `kgdrive remove --since {census.strays[0]}`."
        )


def drive_notices(census: Census, states: DriveStates) -> Iterator[str]:
    """Yields sentences about the drives that have gone with an alarm, or that report although they should not."""
    drives, judged = states.drives, states.judged
    is_gone = states.state == GONE
    alarms = np.flatnonzero(is_gone & (judged.verdict < UNKNOWN))
    if (alarms := alarms[np.lexsort((-census.tables.gone_on[drives[alarms]], judged.verdict[alarms]))]).size:
        serials = _serials(census, drives[alarms])
        named = [f"{serial} ({VERDICTS[level]})" for serial, level in zip(serials, judged.verdict[alarms], strict=True)]
        advice = "Say what happened with `kgdrive record-failure` or `kgdrive retire`."
        yield f"Gone from the tables with an alarm: {_some(named)}. {advice}"
    reporting = drives[~is_gone & ~census.is_out[drives]]
    for days, event, command in ((census.failed, "failed", "record-failure"), (census.retired, "retired", "retire")):
        if (back := reporting[days[reporting] != NEVER]).size:
            named = [
                f"{serial} ({event} on {day_date(day)})"
                for serial, day in zip(_serials(census, back), days[back], strict=True)
            ]
            yield f"Reporting again: {_some(named)}. If that record is wrong, run `kgdrive {command} SERIAL --undo`."


def gone_this_week(census: Census) -> int:
    """Counts the drives that went from their tables in the last 7 days of readings, with no event since."""
    return int(((census.tables.gone_on > day_number(census.newest) - 7) & ~census.is_out).sum())


def _serials(census: Census, drives: Ints) -> list[str]:
    serials: list[str] = census.serials.take(drives).to_pylist()
    return serials


def _some(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + more
