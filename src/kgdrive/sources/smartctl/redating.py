"""Corrects the time of a reading by its drive's power-on hours, where the host's clock was wrong."""

from collections.abc import Sequence

from kgdrive.sources.merging import FEWEST_HOURS, is_time_column
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.clock import DAY, HOUR, Moment
from kgdrive.sources.smartctl.identity import is_worse
from kgdrive.sources.smartctl.reading import UNDATED, SmartctlReading

_MOST_AHEAD = 7 * DAY  # If the hours put a clock further ahead than this, the counter has wrapped or been reset.


def redate_impossible(reading: SmartctlReading, known: SmartctlReading | None, latest: int) -> None:
    """Gives a stored reading whose day cannot be true a time that keeps its place among the drive's other readings.

    Args:
        reading: The reading to change.
        known: A reading of the same drive whose time is believed, if there is one.
        latest: A time by which the reading had certainly been taken.
    """
    time = latest
    if known:
        has_hours = reading.hours is not None and known.hours is not None
        gained = (reading.hours or 0) - (known.hours or 0) if has_hours else 0
        time = min(known.time + gained * HOUR, max(known.time, latest))
        if time < 0 or not clock.is_possible(Moment.at(time).day):
            time = known.time
    _set_time(reading, time - 1)


def redate_if_behind(reading: SmartctlReading, others: Sequence[SmartctlReading]) -> bool:
    """Moves a reading forward if it is dated before its drive's `others`, although the drive has aged since them.

    That happens when a clock falls back to a date that looks possible, such as that of the machine's firmware. Hours
    that wrapped round or were reset look similar, but would have needed more time than has passed.

    Returns:
        Whether the reading was moved.
    """
    newest = max(others, key=lambda other: other.time, default=None)
    if newest is None or reading.hours is None or newest.hours is None or reading.time > newest.time - DAY:
        return False
    if newest.time > clock.now() and is_ahead(newest, reading):  # Then it is the other reading that has to move.
        return False
    earliest = newest.time + (reading.hours - newest.hours) * HOUR
    if not newest.time < earliest <= clock.now() + DAY:
        return False
    _set_time(reading, max(min(earliest, clock.now()), newest.time + 1))
    return True


def is_ahead(reading: SmartctlReading, other: SmartctlReading) -> bool:
    """Tells whether a reading is dated on a later day than another of its drive, although it has fewer hours.

    An import that states no time was dated by its file, which may have been copied years later. So its hours count
    however far back they put it, unless it is in any way worse than the other reading.
    """
    if UNDATED in reading.values and reading.day >= other.day and reading.hours is not None:
        is_older = reading.hours + FEWEST_HOURS <= (other.hours or 0) and not is_worse(reading, other)
        if is_older and (time := _time_by_hours(reading, other)) > 0 and clock.is_possible(Moment.at(time).day):
            return True
    if reading.day <= other.day or not FEWEST_HOURS <= (reading.hours or 0) < (other.hours or 0):
        return False
    return reading.time - _time_by_hours(reading, other) <= _MOST_AHEAD


def redate_ahead(reading: SmartctlReading, other: SmartctlReading) -> None:
    """Moves a reading for which `is_ahead` holds back to before the other, by the hours between them."""
    _set_time(reading, _time_by_hours(reading, other))
    reading.day = min(reading.day, other.day)  # The host's time zone may lie west of this machine's.


def _time_by_hours(reading: SmartctlReading, other: SmartctlReading) -> int:
    return other.time - ((other.hours or 0) - (reading.hours or 0)) * HOUR


def _set_time(reading: SmartctlReading, time: int) -> None:
    reading.time, reading.day = Moment.at(time)
    reading.values = {column: value for column, value in reading.values.items() if not is_time_column(column)}
