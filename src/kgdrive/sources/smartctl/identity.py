"""Works out which drive a smartctl reading describes, so that each drive keeps one name in the graph.

A serial number alone is not enough: it can be missing, a placeholder, or shared by two drives. Nor is a device path,
which can change at a reboot. So a reading is matched to the known drives by its serial number, World Wide Name (WWN),
model and place (host and path), and by whether its power-on hours and counters fit theirs.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from itertools import count

from kgdrive.sources.smartctl.clock import DAY, HOUR
from kgdrive.sources.smartctl.reading import FIELD_COLUMNS, SMARTD, UNDATED, SmartctlReading

_PLACEHOLDER = re.compile(
    r"\W*(redacted|removed|hidden|masked|unknown|none|null|n/a|not (available|specified|applicable)|default string"
    r"|no information found|to be filled.*|serial( ?number)?|volume\d*|(?P<same>.)(?P=same){3,}|0{8,}\w{0,2}"
    r"|.*(x{5}|\*{3}|\.{3}).*|0?12345678(9(0|0?a(b(c(d(ef?)?)?)?)?)?)?)?\W*",
    re.IGNORECASE,
)
_COUNTERS = ("smart_5_raw", "smart_187_raw", "smart_193_raw", "smart_197_raw", "smart_198_raw", "smart_199_raw",
             "media_errors", "percentage_used", "grown_defects", "uncorrected_errors")  # fmt: skip
# These count over a drive's whole life, so they never fall. Attributes 4 and 12 count starts and power cycles.
_LIFETIME_COUNTERS = ("smart_4_raw", "smart_5_raw", "smart_12_raw", "smart_187_raw", "smart_193_raw", "smart_199_raw",
                      "media_errors", "grown_defects", "uncorrected_errors")  # fmt: skip
# All the columns that are compared.
IDENTIFYING_COLUMNS = (*FIELD_COLUMNS.values(), "reported_serial", "smart_9_raw", "smart_passed", "drive_kind", UNDATED,
                       "error_log_entries", *_COUNTERS, *_LIFETIME_COUNTERS)  # fmt: skip
_MINUTE = 60


@lru_cache(maxsize=4096)
def is_placeholder(serial: str | None) -> bool:
    """Tells whether a serial number is missing, or is a filler such as "REDACTED" or "0000000000"."""
    return not serial or _PLACEHOLDER.fullmatch(serial) is not None


class DriveRegistry:
    """The drives that are known so far, each with its latest reading from every place and source."""

    def __init__(self) -> None:
        self._latest: dict[str, dict[tuple[str, str | None], SmartctlReading]] = {}
        self._names_by_key: dict[Hashable, dict[str, None]] = defaultdict(dict)

    def __contains__(self, name: str) -> bool:
        return name in self._latest

    def add(self, reading: SmartctlReading) -> None:
        """Records a reading whose `name` has been set."""
        self._latest.setdefault(reading.name, {})[reading.place, reading.imported_from] = reading
        for key in [*_lookup_keys(reading), reading.place]:
            self._names_by_key[key][reading.name] = None

    def latest(self, name: str) -> list[SmartctlReading]:
        """Returns a drive's latest reading from each place and source. The list is empty for an unknown drive."""
        return list(self._latest.get(name, {}).values())

    def name(self, reading: SmartctlReading) -> str:
        """Returns the name of the known drive that fits the reading best, or else a new name that no drive has."""
        mismatches = {}
        for name in (name for key in _lookup_keys(reading) for name in self._names_by_key[key]):
            seen = min(self._latest[name].values(), key=lambda other: _seconds_apart(other, reading))
            was_here = any(other.place == reading.place for other in self.latest(name))
            if _is_same_drive(seen, reading, was_here):
                hours = abs(_hours_between(seen, reading) or 0)
                mismatches[name] = (not _ages_agree(seen, reading), not was_here, _cycles_apart(seen, reading), hours)
        if mismatches:
            return min(mismatches, key=mismatches.__getitem__)
        if reading.serial and not is_placeholder(reading.serial) and reading.serial not in self:
            return reading.serial
        description = " at ".join(filter(None, (reading.model, reading.place)))
        stem = f"{reading.serial} ({description})" if reading.serial and description else reading.serial or description
        return next(name for n in count(1) if (name := stem if n == 1 else f"{stem} #{n}") not in self)

    def occupant(self, reading: SmartctlReading) -> str | None:
        """Returns the name of the drive that was seen at the reading's place nearest in time, or None.

        This identifies a drive that did not answer. If there is no host and two drives had the path on the same day,
        the path belongs to several machines, and no guess is made.
        """
        names = self._names_by_key[reading.place]
        seen = [other for name in names for other in self.latest(name) if other.place == reading.place]
        days = {(other.name, other.day) for other in seen}
        if not seen or (not reading.host and len({day for _, day in days}) < len(days)):
            return None
        return min(seen, key=lambda other: _seconds_apart(other, reading)).name


def _lookup_keys(reading: SmartctlReading) -> list[Hashable]:
    """Returns the keys under which to look for the same drive: its serial number, or else its place and its WWN."""
    if not is_placeholder(reading.serial):
        return [("serial", _letters_and_digits(reading.serial or ""))]
    by_place = ("place", reading.place, reading.model)
    return [by_place, ("wwn", reading.wwn, reading.model)] if reading.wwn else [by_place]


def _is_same_drive(seen: SmartctlReading, reading: SmartctlReading, was_here: bool) -> bool:
    """Tells whether two readings that share a lookup key come from the same drive.

    `was_here` says that the drive of `seen` has been at the new reading's place before.
    """
    if seen.wwn and reading.wwn and seen.wwn != reading.wwn:
        return False
    same_wwn = reading.wwn is not None and reading.wwn == seen.wwn
    if is_placeholder(reading.serial):
        fits = _ages_agree(seen, reading) and _counters_agree(seen, reading)
        if not (reading.place or same_wwn):
            fits = fits and _ran_on(seen, reading)
        return fits and (same_wwn or not _a_counter_fell(seen, reading))
    if seen.serial != reading.serial and SMARTD not in (seen.imported_from, reading.imported_from):
        return False
    if not same_wwn and seen.model and reading.model and not _models_agree(seen.model, reading.model):
        return False
    # Power-on hours can wrap round or be reset, so they overrule a real serial only for two places within a day.
    # An import names a place in its own way, or not at all.
    if was_here or seen.imported_from != reading.imported_from or _seconds_apart(seen, reading) > DAY:
        return True
    return _ages_agree(seen, reading) and (same_wwn or _counters_agree(seen, reading))


def _models_agree(one: str, other: str) -> bool:
    """Compares only the first 16 characters, since SCSI cuts a SATA drive's model name off there."""
    pairs = (one, other), (other, one)
    return all(_letters_and_digits(whole).startswith(_letters_and_digits(cut[:16])) for whole, cut in pairs)


@lru_cache(maxsize=4096)
def _letters_and_digits(name: str) -> str:
    """Leaves out the punctuation, which smartd does not keep in the name of a log."""
    return re.sub(r"[\W_]", "", name)


def _ran_on(one: SmartctlReading, other: SmartctlReading) -> bool:
    """Tells whether two readings with no serial number and no place can only be of one drive that kept running.

    Without this check, the report of a healthy drive could end the alarm of another drive of its model.
    """
    earlier, later = sorted((one, other), key=lambda each: each.time)
    hours, passed = _hours_between(one, other), _seconds_apart(one, other) / HOUR
    if hours is None or abs(hours - passed) > 3 or (earlier.has_failed and not later.has_failed):
        return False
    # On one day, these may be twins from one machine. So only the very same report counts, when it is read again.
    shared = one.values.keys() & other.values.keys()
    is_same = all(str(one.values[name]).lower() == str(other.values[name]).lower() for name in shared)
    return earlier.day != later.day or (is_same and not passed)


def is_worse(reading: SmartctlReading, other: SmartctlReading) -> bool:
    """Tells whether a reading has any counter above the other's, or a failed status that the other lacks."""
    shared = reading.values.keys() & other.values.keys() & {*_COUNTERS, *_LIFETIME_COUNTERS}
    is_higher = any(int(reading.values[name]) > int(other.values[name]) for name in shared)
    return is_higher or (reading.has_failed and not other.has_failed)


def _seconds_apart(one: SmartctlReading, other: SmartctlReading) -> int:
    return abs(one.time - other.time)


def _cycles_apart(one: SmartctlReading, other: SmartctlReading) -> int:
    """Returns by how many power cycles two readings differ, or 0 if either lacks the count."""
    first, second = (each.values.get("smart_12_raw") for each in (one, other))
    return 0 if first is None or second is None else abs(int(first) - int(second))


def _hours_between(one: SmartctlReading, other: SmartctlReading) -> int | None:
    """Returns the power-on hours gained from the earlier reading to the later, or None if either lacks them."""
    earlier, later = (each.hours for each in sorted((one, other), key=lambda each: each.time))
    return None if earlier is None or later is None else later - earlier


def _ages_agree(one: SmartctlReading, other: SmartctlReading) -> bool:
    """Checks that the power-on hours neither fell nor rose faster than time passed, allowing for inexact clocks."""
    hours = _hours_between(one, other)
    return hours is None or -3 <= hours <= 3 + 1.1 * _seconds_apart(one, other) / HOUR


def _a_counter_fell(one: SmartctlReading, other: SmartctlReading) -> bool:
    earlier, later = (each.values for each in sorted((one, other), key=lambda each: each.time))
    return any(
        int(later[name]) < int(earlier[name]) for name in _LIFETIME_COUNTERS if name in earlier and name in later
    )


def _counters_agree(one: SmartctlReading, other: SmartctlReading) -> bool:
    """Checks that two readings have the same counters, if they were taken within a minute of each other."""
    shared = (name for name in _COUNTERS if name in one.values and name in other.values)
    equal = (int(one.values[name]) == int(other.values[name]) for name in shared)
    return _seconds_apart(one, other) > _MINUTE or all(equal)
