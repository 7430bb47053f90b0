"""Works out when smartctl ran, and does not believe a host's clock where it cannot be right.

A clock with a flat battery starts at a date such as 1970 or 2000, and a faulty one jumps to 2036. A reading dated in
the future would hide all later ones, and a reading dated in the past would itself be hidden.
"""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from kgdrive.sources.merging import TIME
from kgdrive.sources.smartctl.lookup import Values, number, text

HOUR, DAY = 3600, 24 * 3600

_FIRST_DAY = date(2003, 1, 1)  # smartmontools was first released at the end of 2002


class Moment(NamedTuple):
    """A time in seconds since 1970, and the date that the host's calendar showed then."""

    time: int
    day: date

    @classmethod
    def at(cls, time: int) -> "Moment":
        """Returns the moment of a time, with the date in this machine's time zone."""
        return cls(time, date.fromtimestamp(time))


def now() -> int:
    return int(datetime.now().timestamp())


def is_possible(day: date) -> bool:
    """Tells whether smartctl can have run on a day. Tomorrow has already begun in some time zones."""
    return _FIRST_DAY <= day <= date.today() + timedelta(1)


def possible_or_now(time: int) -> Moment:
    """Returns the moment of a time such as a file's, or the present moment if that time cannot be true."""
    return Moment.at(time if 0 <= time <= now() + DAY and is_possible(date.fromtimestamp(time)) else now())


def local_time(time: datetime) -> Values:
    """Returns a time as smartctl's JSON states it. A time without a zone is in this machine's.

    A host further east would then seem to be in the future, and hide the readings that follow. So that is cut off.
    """
    seconds = int(time.timestamp())
    return {"time_t": now() if not time.tzinfo and 0 < seconds - now() < DAY else seconds, "asctime": time.ctime()}


def stated_time(output: object) -> int | None:
    """Returns the time that an output states. `collect` adds its own time where a host's clock is wrong."""
    time = number(output, TIME) or number(output, "local_time", "time_t")
    return time // 1000 if time and 10**12 <= time < 10**13 else time  # Another tool may have written milliseconds.


def believed_moment(output: object) -> Moment | None:
    """Returns the moment that an output states, or None if it states none or one that cannot be true.

    The output gives no UTC offset, so the day of the month is taken from the local time's text. That is trusted only if
    some time zone (UTC-12 to UTC+14) would give it. Otherwise the date is that in UTC.
    """
    time = stated_time(output)
    if time is None or not 0 <= time <= now() + 2 * DAY:
        return None
    utc = datetime.fromtimestamp(time, UTC)
    shown = re.search(r" (\d\d?) \d\d:", text(output, "local_time", "asctime") or "")
    days = [(utc + timedelta(hours=hours)).date() for hours in (-12, 0, 14)]
    day = next((day for day in days if shown and day.day == int(shown[1])), utc.date())
    moment = Moment.at(time) if number(output, TIME) else Moment(time, day)
    return moment if is_possible(moment.day) else None


def moments_in_file(outputs: list[object], modified: int) -> list[Moment]:
    """Returns a moment for each of a file's outputs, given the time at which the file was `modified`.

    An output without a time gets that of the output before it. One whose time cannot be true gets the latest that it
    can have had, just before the next believable output. The file's own time stands in where there is no such output.
    """
    believed = [believed_moment(output) for output in outputs]
    previous = following = possible_or_now(modified)
    for position in reversed(range(len(outputs))):
        if believed[position] is None and stated_time(outputs[position]) is not None:
            believed[position] = following._replace(time=following.time - 1)
        following = believed[position] or following
    moments = []
    for moment in believed:
        previous = moment or previous
        moments.append(previous)
    return moments
