"""Corrects the time of a reading by its drive's power-on hours, where the host's clock was wrong."""

from collections.abc import Sequence

from kgdrive.sources.merging import is_time_column
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.clock import DAY, HOUR, Moment
from kgdrive.sources.smartctl.reading import SmartctlReading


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
    earliest = newest.time + (reading.hours - newest.hours) * HOUR
    if not newest.time < earliest <= clock.now() + DAY:
        return False
    _set_time(reading, max(min(earliest, clock.now()), newest.time + 1))
    return True


def _set_time(reading: SmartctlReading, time: int) -> None:
    reading.time, reading.day = Moment.at(time)
    reading.values = {column: value for column, value in reading.values.items() if not is_time_column(column)}
