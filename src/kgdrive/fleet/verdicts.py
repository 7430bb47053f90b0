"""What to do about a drive, and why. docs/predict.md gives the same checks in words, with what they catch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.forecast.words import counted
from kgdrive.graph.timeline import Timeline

VERDICTS = ("replace", "watch", "unknown", "ok")  # the worst first
REPLACE, WATCH, UNKNOWN, OK = range(4)

# Chances of failure within 30 days, chosen with benchmarks/verdicts.py.
REPLACE_RISK, WATCH_RISK = 0.10, 0.02
GROWTH_DAYS = 7
NO_ERRORS_AT_RISK = "high risk, though no errors are counted"

_SURFACE = ("smart197", "smart187", "smart5", "smart198")  # the gravest first
_DISK_ERRORS = (*_SURFACE, "smart188")
_ERRORS = (*_DISK_ERRORS, "mediaErrors", "uncorrectedErrors", "grownDefects")
COUNTERS = (*_ERRORS, "smart199", "percentageUsed")  # all that the checks count
_FILL_DAYS = 14
_MANY_REALLOCATED = 100
_WORN_PERCENT = 90
_TOO_HOT = 2
_NVME_WARNINGS = {
    1: "few spare blocks",
    _TOO_HOT: "temperature",
    4: "degraded reliability",
    8: "read-only",
    16: "backup power failed",
    32: "persistent memory read-only",
}

Check = tuple[int, Mask, Callable[[int], str]]  # a verdict, the rows that get it, and a row's reason


@dataclass(frozen=True)
class Verdicts:
    verdict: Ints  # places in VERDICTS
    reason: NDArray[np.object_]
    alarmed: Mask  # the drive itself says that it is failing


def over_days(risk: float, days: int) -> float:
    """The chance within some `days` that matches a `risk` within 30."""
    return 1 - (1 - risk) ** (days / 30)


def judge(timeline: Timeline, rows: Ints, risk: Floats, horizon: int) -> Verdicts:
    """`timeline` holds no unread day. `risk` is a probability for each of `rows`, or NaN."""
    facts = _RecentValues(timeline, rows)
    verdict = np.full(len(rows), OK)
    reason = np.full(len(rows), "no errors counted", object)
    reason[facts.any(_ERRORS, lambda now: now > 0)] = "some errors, no growth seen"
    blank = ~facts.any(_ERRORS, np.isfinite)
    reason[blank] = "SMART status passed; no error counters"
    blank &= facts.now("smartPassed") != 1
    verdict[blank], reason[blank] = UNKNOWN, "no error counters and no SMART status"

    reasons: dict[int, dict[str, None]] = {}
    for level, where, why in sorted(_checks(facts, risk, horizon), key=lambda check: check[0]):
        verdict[where] = np.minimum(verdict[where], level)
        for row in np.flatnonzero(where).tolist():
            reasons.setdefault(row, {})[why(row)] = None
    for row, texts in reasons.items():
        reason[row] = "; ".join(texts)
    return Verdicts(verdict, reason, (facts.now("smartPassed") == 0) | (facts.now("criticalWarning") > 0))


def filled_at(timeline: Timeline, name: str, rows: Ints, within: int) -> Floats:
    """`timeline.filled(name, within)[rows]`, without a pass over the whole history where few rows lack the value."""
    found = timeline.values[name][rows]
    gaps = np.flatnonzero(np.isnan(found))
    if len(gaps) * within > len(timeline):
        return timeline.filled(name, within)[rows]
    oldest = timeline.oldest_within(rows[gaps], within)
    for back in range(1, within + 1):
        before = timeline.values[name][np.maximum(rows[gaps] - back, oldest)]
        found[gaps] = np.where(np.isnan(found[gaps]), before, found[gaps])
    return found


class _RecentValues:
    def __init__(self, timeline: Timeline, rows: Ints) -> None:
        self.timeline, self.rows = timeline, rows
        # A drive that is read less often than weekly is compared with its reading before.
        previous = timeline.earlier(rows, 1, slack=2**20)
        self.base = np.minimum(timeline.oldest_within(rows, GROWTH_DAYS), np.where(previous < 0, rows, previous))
        self._ends = cache(self._read_ends)

    def _read_ends(self, name: str) -> tuple[Floats, Floats]:
        if name not in self.timeline.values:
            return (absent := np.broadcast_to(np.float32(np.nan), len(self.rows))), absent
        return filled_at(self.timeline, name, self.rows, _FILL_DAYS), filled_at(
            self.timeline, name, self.base, _FILL_DAYS
        )

    def now(self, name: str) -> Floats:
        return self._ends(name)[0]

    def grew(self, name: str) -> Mask:
        return np.greater(*self._ends(name))

    def any(self, names: tuple[str, ...], test: Callable[[Floats], Mask]) -> Mask:
        return np.logical_or.reduce([test(self.now(name)) for name in names])

    def count(self, name: str, row: int) -> str:
        now, before = (column[row] for column in self._ends(name))
        if not now > before:
            return counted(now, name)
        days = self.timeline.day[self.rows[row]] - self.timeline.day[self.base[row]]
        return f"{counted(now, name)} (+{now - before:,.0f} in {counted(days, 'days')})"

    def disk_errors(self, row: int) -> str:
        """The two counters that say most. Seagate's 198 only repeats its 197."""
        values = {name: self._ends(name) for name in _DISK_ERRORS if self.now(name)[row] > 0}
        if self.now("smart198")[row] == self.now("smart197")[row]:
            values.pop("smart198", None)
        growing_first = sorted(values, key=lambda name: not values[name][0][row] > values[name][1][row])
        return ", ".join(self.count(name, row) for name in growing_first[:2]) or NO_ERRORS_AT_RISK


def _checks(facts: _RecentValues, risk: Floats, horizon: int) -> Iterator[Check]:
    now, grew, count = facts.now, facts.grew, facts.count
    warning = now("criticalWarning")

    def warned(row: int) -> str:
        meanings = [meaning for bit, meaning in _NVME_WARNINGS.items() if int(warning[row]) & bit]
        return f"NVMe critical warning: {', '.join(meanings) or int(warning[row])}"

    # Heat alone fails an NVMe drive's status, and calls for a fan.
    yield REPLACE, (now("smartPassed") == 0) & (warning != _TOO_HOT), lambda _: "SMART status failed"
    yield REPLACE, (warning > 0) & (warning != _TOO_HOT), warned
    yield WATCH, warning == _TOO_HOT, warned
    yield WATCH, now("failingAttribute") > 0, lambda row: f"SMART {now('failingAttribute')[row]:.0f} is failing"
    yield WATCH, now("selfTestPassed") == 0, lambda _: "the last self-test failed"

    damaged = facts.any(_SURFACE, lambda value: value > 0)
    yield REPLACE, (risk >= over_days(REPLACE_RISK, horizon)) & damaged, facts.disk_errors
    yield WATCH, risk >= over_days(WATCH_RISK, horizon), facts.disk_errors
    yield WATCH, np.logical_or.reduce([grew(name) for name in _SURFACE]), facts.disk_errors
    # Even when steady, these failed several times as often as the rest. And one reading cannot show that they are.
    yield WATCH, (now("smart197") > 0) | (now("smart5") >= _MANY_REALLOCATED), facts.disk_errors
    yield WATCH, grew("smart199"), lambda row: f"{count('smart199', row)}: check the cable"

    yield REPLACE, grew("uncorrectedErrors"), lambda row: count("uncorrectedErrors", row)
    yield WATCH, now("uncorrectedErrors") > 0, lambda row: count("uncorrectedErrors", row)
    yield WATCH, grew("grownDefects"), lambda row: count("grownDefects", row)
    yield WATCH, grew("mediaErrors"), lambda row: count("mediaErrors", row)
    worn = now("percentageUsed")
    yield WATCH, worn >= _WORN_PERCENT, lambda row: f"{worn[row]:.0f}% of its rated writes used"
