"""The rules that give a drive its verdict (replace, watch, unknown or ok) and the reason for it.

To add a rule, yield it in `_checks`, and describe it in docs/predict.md.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.forecast.words import counted
from kgdrive.graph.features import FILL_DAYS
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import (
    CABLE_ERRORS,
    DAMAGE_COUNTERS,
    OFFLINE_BAD,
    PENDING,
    REALLOCATED,
    TIMEOUTS,
    UNCORRECTED,
)

VERDICTS = ("replace", "watch", "unknown", "ok")  # the worst first
REPLACE, WATCH, UNKNOWN, OK = range(4)

# Chances of failure within 30 days, chosen with benchmarks/verdicts.py.
REPLACE_RISK, WATCH_RISK = 0.10, 0.02
GROWTH_DAYS = 7
NO_ERRORS_AT_RISK = "high risk, though no errors are counted"

_DISK_ERRORS = (PENDING, UNCORRECTED, REALLOCATED, OFFLINE_BAD, TIMEOUTS)  # in the order in which reasons name them
_ERRORS = (*_DISK_ERRORS, "mediaErrors", "uncorrectedErrors", "grownDefects")
COUNTERS = (*_ERRORS, CABLE_ERRORS, "percentageUsed")  # every counter that a check reads
_MANY_REALLOCATED = 100
_WORN_PERCENT = 90
_TOO_HOT = 2  # a bit of the NVMe critical warning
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
    verdict: Ints  # positions in VERDICTS
    reason: NDArray[np.object_]
    alarmed: Mask  # the drive itself says that it is failing
    # For each row, a dict from a sign's name to its size, such as {"smart197": 40, "smart_status": 1}. Larger is worse.
    # It holds each sign that raised the verdict and each error counter above zero. Treat the dicts as read-only.
    signs: NDArray[np.object_] = field(default_factory=lambda: np.empty(0, object))


def over_days(risk: float, days: int) -> float:
    """Converts a chance of failure within 30 days to the matching chance within `days`."""
    return 1 - (1 - risk) ** (days / 30)


def judge(timeline: Timeline, rows: Ints, risk: Floats, horizon: int) -> Verdicts:
    """Gives each of `rows` the worst verdict among the checks that it meets, and all of their reasons.

    `timeline` must hold only days on which the drive was read. `risk` is a probability for each of `rows`, or NaN.
    """
    recent = _RecentValues(timeline, rows)
    verdict = np.full(len(rows), OK)
    reason = np.full(len(rows), "no errors counted", object)
    reason[recent.any(_ERRORS, lambda now: now > 0)] = "some errors, no growth seen"
    blank = ~recent.any(_ERRORS, np.isfinite)
    reason[blank] = "SMART status passed; no error counters"
    blank &= recent.now("smartPassed") != 1
    verdict[blank], reason[blank] = UNKNOWN, "no error counters and no SMART status"

    reasons: dict[int, dict[str, None]] = {}
    for level, where, why in sorted(_checks(recent, risk, horizon), key=lambda check: check[0]):
        verdict[where] = np.minimum(verdict[where], level)
        for row in np.flatnonzero(where).tolist():
            reasons.setdefault(row, {})[why(row)] = None
    for row, texts in reasons.items():
        reason[row] = "; ".join(texts)
    sizes = {name: recent.now(name) for name in COUNTERS} | {
        "smart_status": recent.now("smartPassed") == 0,
        "critical_warning": recent.now("criticalWarning") > 0,
        "failing_attribute": recent.now("failingAttribute") > 0,
        "self_test": recent.now("selfTestPassed") == 0,
        "percentageUsed": recent.now("percentageUsed") * (recent.now("percentageUsed") >= _WORN_PERCENT),
        "risk": risk >= over_days(WATCH_RISK, horizon),
    }
    signs = np.full(len(rows), {}, object)
    for name, size in sizes.items():
        for row in np.flatnonzero(size > 0).tolist():
            signs[row] = signs[row] | {name: int(size[row])}
    return Verdicts(verdict, reason, (recent.now("smartPassed") == 0) | (recent.now("criticalWarning") > 0), signs)


def filled_at(timeline: Timeline, name: str, rows: Ints, within: int) -> Floats:
    """Returns `timeline.filled(name, within)[rows]`, but more quickly where few of `rows` lack the value."""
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
    """The values of some rows, each beside its value about a week before."""

    def __init__(self, timeline: Timeline, rows: Ints) -> None:
        self.timeline, self.rows = timeline, rows
        # A drive that is read less often than weekly is compared with its reading before.
        previous = timeline.earlier(rows, 1, slack=2**20)
        self.base = np.minimum(timeline.oldest_within(rows, GROWTH_DAYS), np.where(previous < 0, rows, previous))
        self.now_and_before = cache(self._read)

    def _read(self, name: str) -> tuple[Floats, Floats]:
        if name not in self.timeline.values:
            return (absent := np.broadcast_to(np.float32(np.nan), len(self.rows))), absent
        now, before = (filled_at(self.timeline, name, rows, FILL_DAYS) for rows in (self.rows, self.base))
        return now, before

    def now(self, name: str) -> Floats:
        return self.now_and_before(name)[0]

    def grew(self, name: str) -> Mask:
        return np.greater(*self.now_and_before(name))

    def any(self, names: tuple[str, ...], test: Callable[[Floats], Mask]) -> Mask:
        return np.logical_or.reduce([test(self.now(name)) for name in names])

    def count(self, name: str, row: int) -> str:
        now, before = (column[row] for column in self.now_and_before(name))
        if not now > before:
            return counted(now, name)
        days = self.timeline.day[self.rows[row]] - self.timeline.day[self.base[row]]
        return f"{counted(now, name)} (+{now - before:,.0f} in {counted(days, 'days')})"

    def disk_errors(self, row: int) -> str:
        """Describes the two counters that say most, growing ones first. On a Seagate, 198 only repeats 197."""
        values = {name: self.now_and_before(name) for name in _DISK_ERRORS if self.now(name)[row] > 0}
        if self.now(OFFLINE_BAD)[row] == self.now(PENDING)[row]:
            values.pop(OFFLINE_BAD, None)
        growing_first = sorted(values, key=lambda name: not values[name][0][row] > values[name][1][row])
        return ", ".join(self.count(name, row) for name in growing_first[:2]) or NO_ERRORS_AT_RISK


def _checks(recent: _RecentValues, risk: Floats, horizon: int) -> Iterator[Check]:
    now, grew, count = recent.now, recent.grew, recent.count
    warning = now("criticalWarning")

    def warned(row: int) -> str:
        meanings = [meaning for bit, meaning in _NVME_WARNINGS.items() if int(warning[row]) & bit]
        return f"NVMe critical warning: {', '.join(meanings) or int(warning[row])}"

    # Heat alone makes an NVMe drive's status fail. That drive needs cooling, not replacing.
    yield REPLACE, (now("smartPassed") == 0) & (warning != _TOO_HOT), lambda _: "SMART status failed"
    yield REPLACE, (warning > 0) & (warning != _TOO_HOT), warned
    yield WATCH, warning == _TOO_HOT, warned
    yield WATCH, now("failingAttribute") > 0, lambda row: f"SMART {now('failingAttribute')[row]:.0f} is failing"
    yield WATCH, now("selfTestPassed") == 0, lambda _: "the last self-test failed"

    damaged = recent.any(DAMAGE_COUNTERS, lambda value: value > 0)
    yield REPLACE, (risk >= over_days(REPLACE_RISK, horizon)) & damaged, recent.disk_errors
    yield WATCH, risk >= over_days(WATCH_RISK, horizon), recent.disk_errors
    yield WATCH, np.logical_or.reduce([grew(name) for name in DAMAGE_COUNTERS]), recent.disk_errors
    # Such drives fail several times as often as others even if nothing grows, and one reading cannot show growth.
    yield WATCH, (now(PENDING) > 0) | (now(REALLOCATED) >= _MANY_REALLOCATED), recent.disk_errors
    yield WATCH, grew(CABLE_ERRORS), lambda row: f"{count(CABLE_ERRORS, row)}: check the cable"

    yield REPLACE, grew("uncorrectedErrors"), lambda row: count("uncorrectedErrors", row)
    yield WATCH, now("uncorrectedErrors") > 0, lambda row: count("uncorrectedErrors", row)
    yield WATCH, grew("grownDefects"), lambda row: count("grownDefects", row)
    yield WATCH, grew("mediaErrors"), lambda row: count("mediaErrors", row)
    worn = now("percentageUsed")
    yield WATCH, worn >= _WORN_PERCENT, lambda row: f"{worn[row]:.0f}% of its rated writes used"
