"""The one clock by which the list, the check, the metrics, the pages and `explain` count a drive's silence."""

import os
from collections.abc import Collection, Mapping
from datetime import date, timedelta

from kgdrive._common.errors import KgdriveError

STALE_DAYS = 2
HISTORY_AFTER_DAYS = 180  # Readings that ended longer ago than this are a record of the past, not a running fleet.
_GAP_DAYS = 7
_FAR_DAYS = 28


def current_day() -> date:
    return date.today()


def shown_day(newest: date) -> date:
    """Returns the day on which a fleet is shown: today or, for a record of the past, its `newest` day.

    The check and the metrics raise alerts, so they do not call this. They always count from today.
    """
    return newest if (current_day() - newest).days > HISTORY_AFTER_DAYS else current_day()


def last_day_known(day: date | None) -> date:
    """Returns the last day of readings and events that count on `day`. A site to the east may be ahead of today."""
    return day if day and day < current_day() else date.max


def allowed_silence(stale_days: int | None) -> int:
    """Returns `stale_days` or, for None, `$KGDRIVE_STALE_DAYS`, or else the default."""
    given = str(os.environ.get("KGDRIVE_STALE_DAYS") or STALE_DAYS if stale_days is None else stale_days)
    if not given.isdecimal():
        raise KgdriveError(f"--stale-days or $KGDRIVE_STALE_DAYS is {given!r}. Give a whole number of days, such as 2.")
    return int(given)


def latest_possible_day() -> date:
    return current_day() + timedelta(1)


def stray_days(readings: Mapping[date, int]) -> list[date]:
    """Returns the newest days whose dates are in doubt, given each day's number of readings.

    Those are the days after tomorrow, and a last day that comes over a week after the others with at most half as
    many readings.
    """
    days = sorted(day for day in readings if day <= latest_possible_day())
    while len(days) > 1 and (days[-1] - days[-2]).days > _GAP_DAYS:
        if 2 * readings[days[-1]] > max(readings[day] for day in days[-1 - _GAP_DAYS : -1]):
            break
        days.pop()
    return sorted(readings.keys() - set(days))


def far_ahead(strays: Collection[date], days: Collection[date]) -> list[date]:
    """Returns those of the `strays` that are probably misdated: four weeks after the other `days`, and not today."""
    believed = max(set(days) - set(strays), default=date.min)
    far = [day for day in strays if (day - believed).days >= _FAR_DAYS and day != current_day()]
    return sorted({*far, *(day for day in strays if day > latest_possible_day())})
