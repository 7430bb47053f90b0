"""Which drive a call is of. A serial can be a placeholder or another drive's too, and a path can change."""

import re
from collections import defaultdict
from collections.abc import Hashable
from itertools import count

from kgdrive.sources.smartctl.reading import SmartctlReading

_PLACEHOLDER = re.compile(
    r"\W*(redacted|removed|hidden|masked|unknown|none|null|n/a|not (available|specified|applicable)|default string"
    r"|no information found|to be filled.*|serial( ?number)?|volume\d*|(?P<same>.)(?P=same){3,}|0{8,}\w{0,2}"
    r"|0?12345678(9(0|0?a(b(c(d(ef?)?)?)?)?)?)?)?\W*",
    re.IGNORECASE,
)
_COUNTERS = ("smart_5_raw", "smart_187_raw", "smart_193_raw", "smart_197_raw", "smart_198_raw", "smart_199_raw",
             "media_errors", "percentage_used", "grown_defects", "uncorrected_errors")  # fmt: skip
_HOUR, _DAY, _MOMENT = 3600, 24 * 3600, 60


def is_placeholder(serial: str | None) -> bool:
    return not serial or _PLACEHOLDER.fullmatch(serial) is not None


class DriveRegistry:
    """The drives known so far, each by its last call at each place."""

    def __init__(self) -> None:
        self._sightings: dict[str, dict[str, SmartctlReading]] = {}
        self._names: dict[Hashable, dict[str, None]] = defaultdict(dict)

    def __contains__(self, name: str) -> bool:
        return name in self._sightings

    def add(self, call: SmartctlReading) -> None:
        self._sightings.setdefault(call.name, {})[call.place] = call
        for key in [*_keys(call), call.place]:
            self._names[key][call.name] = None

    def name(self, call: SmartctlReading) -> str:
        """The known drive that fits the call best, or else a name that no drive has."""
        fits = {}
        for name in (name for key in _keys(call) for name in self._names[key]):
            seen = min(self._sightings[name].values(), key=lambda other: _apart(other, call))
            was_here = call.place in self._sightings[name]
            if _is_same_drive(seen, call, was_here):
                fits[name] = (not _ages_agree(seen, call), not was_here, abs(_hours_between(seen, call) or 0))
        if fits:
            return min(fits, key=fits.__getitem__)
        if call.serial and not is_placeholder(call.serial) and call.serial not in self:
            return call.serial
        told_by = " at ".join(filter(None, (call.model, call.place)))
        stem = f"{call.serial} ({told_by})" if call.serial and told_by else call.serial or told_by
        return next(name for n in count(1) if (name := stem if n == 1 else f"{stem} #{n}") not in self)

    def occupant(self, call: SmartctlReading) -> str | None:
        """The drive last seen where a call got no answer. With no host, a path may be that of many machines."""
        seen = [self._sightings[name][call.place] for name in self._names[call.place]]
        if not seen or (not call.host and len({other.day for other in seen}) < len(seen)):
            return None
        return min(seen, key=lambda other: _apart(other, call)).name


def _keys(call: SmartctlReading) -> list[Hashable]:
    if not is_placeholder(call.serial):
        return [("serial", call.serial)]
    return [("place", call.place, call.model), *([("wwn", call.wwn, call.model)] if call.wwn else [])]


def _is_same_drive(seen: SmartctlReading, call: SmartctlReading, was_here: bool) -> bool:
    """For two calls that share a key."""
    if seen.wwn and call.wwn and seen.wwn != call.wwn:
        return False
    if is_placeholder(call.serial):
        return _ages_agree(seen, call) and _counters_agree(seen, call)
    same_wwn = call.wwn is not None and call.wwn == seen.wwn
    if not same_wwn and seen.model and call.model and not _models_agree(seen.model, call.model):
        return False
    # Hours can wrap round or be reset, so they part two calls with a real serial only in two places at once.
    if was_here or _apart(seen, call) > _DAY:
        return True
    return _ages_agree(seen, call) and (same_wwn or _counters_agree(seen, call))


def _models_agree(one: str, other: str) -> bool:
    """SCSI cuts a SATA drive's name off after 16 characters."""
    return one[:16].strip() == other[:16].strip()


def _apart(one: SmartctlReading, other: SmartctlReading) -> int:
    return abs((one.time or 0) - (other.time or 0))


def _hours_between(one: SmartctlReading, other: SmartctlReading) -> int | None:
    """Power-on hours from the earlier call to the later."""
    earlier, later = (call.values.get("smart_9_raw") for call in sorted((one, other), key=lambda c: c.time or 0))
    return None if earlier is None or later is None else int(later - earlier)


def _ages_agree(one: SmartctlReading, other: SmartctlReading) -> bool:
    """A drive grows no younger, and ages no faster than the clock. Both clocks are rough."""
    hours = _hours_between(one, other)
    return hours is None or -3 <= hours <= 3 + 1.1 * _apart(one, other) / _HOUR


def _counters_agree(one: SmartctlReading, other: SmartctlReading) -> bool:
    shared = (name for name in _COUNTERS if name in one.values and name in other.values)
    return _apart(one, other) > _MOMENT or all(int(one.values[name]) == int(other.values[name]) for name in shared)
