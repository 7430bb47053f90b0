"""Gives each drive its verdict (replace, watch, unknown or ok), the reason for it, and the signs behind it.

The rules are in `verdict_rules`. This module applies them, and puts what they find into words.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from string import Formatter

import numpy as np
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date
from kgdrive.fleet.recent_values import GROWTH_DAYS, RecentValues
from kgdrive.fleet.verdict_rules import OK, REPLACE, REPLACE_RISK, RULES, UNKNOWN, VERDICTS, WATCH, WATCH_RISK
from kgdrive.forecast.words import counted
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import (
    CABLE_ERRORS,
    END_TO_END,
    OFFLINE_BAD,
    PENDING,
    REALLOCATED,
    SPIN_RETRIES,
    TEMPERATURE,
    TIMEOUTS,
    UNCORRECTED,
)

__all__ = [
    "COUNTERS",
    "GROWTH_DAYS",
    "NO_ERRORS_AT_RISK",
    "OK",
    "REPLACE",
    "REPLACE_RISK",
    "UNKNOWN",
    "VERDICTS",
    "WATCH",
    "WATCH_RISK",
    "Verdicts",
    "alarm_levels",
    "filled_at",
    "judge",
    "over_days",
]  # fmt: skip

NO_ERRORS_AT_RISK = "no errors of its own, but drives like it fail often"

_DISK_ERRORS = (PENDING, UNCORRECTED, REALLOCATED, OFFLINE_BAD, TIMEOUTS)  # in the order in which reasons name them
_MAIN_ERRORS = (*_DISK_ERRORS, "mediaErrors", "uncorrectedErrors", "grownDefects")  # One of these is needed for `ok`.
_ERRORS = (*_MAIN_ERRORS, END_TO_END, SPIN_RETRIES, "pendingDefects", "errorLogEntries")
COUNTERS = (*_ERRORS, CABLE_ERRORS, "percentageUsed")  # the counters that are worth showing beside a verdict
_NVME_WARNINGS = {
    1: "few spare blocks",
    2: "temperature",
    4: "degraded reliability",
    8: "read-only",
    16: "backup power failed",
    32: "persistent memory read-only",
}


@dataclass(frozen=True)
class Verdicts:
    verdict: Ints  # positions in VERDICTS
    reason: NDArray[np.object_]
    alarmed: Mask  # the drive itself says that it is failing
    # For each row, a dict from a sign's name to its size, such as {"smart197": 40, "smart_status": 1}. Larger is worse.
    # It holds each sign that raised the verdict and each error counter above zero. Treat the dicts as read-only.
    signs: NDArray[np.object_]


def over_days(risk: float, days: int) -> float:
    """Converts a chance of failure within 30 days to the matching chance within `days`."""
    return 1 - (1 - risk) ** (days / 30)


def judge(timeline: Timeline, rows: Ints, risk: Floats, horizon: int) -> Verdicts:
    """Gives each of `rows` the worst verdict among the rules that apply to it, and all of their reasons.

    Args:
        timeline: The readings, with what `with_stored_values` adds. It must hold only days on which a drive was read.
        rows: The rows to judge.
        risk: For each of `rows`, the chance of failure within `horizon` days, or NaN.
        horizon: The model's number of days.
    """
    values = _values(timeline, rows, risk, horizon)
    verdict = np.full(len(rows), OK)
    reason = np.full(len(rows), "no errors counted", object)
    blank = ~values.any(_MAIN_ERRORS, np.isfinite)
    reason[blank] = "SMART status passed; no error counters"
    reason[values.any(_ERRORS, lambda count: count > 0)] = "some errors, no growth seen"
    blank &= values.now("smartPassed") != 1
    verdict[blank], reason[blank] = UNKNOWN, "no error counters and no SMART status"

    signs = np.full(len(rows), {}, object)

    def add_sign(name: str, where: Mask, sizes: Floats) -> None:
        for row, size in zip(np.flatnonzero(where).tolist(), sizes[where].tolist(), strict=True):
            signs[row] = signs[row] | {name: int(size)}

    for name in (*_ERRORS, CABLE_ERRORS):
        add_sign(name, values.now(name) > 0, values.now(name))
    reasons: dict[int, dict[str, int]] = {}  # for each row, its reasons and the days of their values
    for rule in sorted(RULES, key=lambda rule: rule.verdict):
        if not (where := rule.applies(values)).any():
            continue
        verdict[where] = np.minimum(verdict[where], rule.verdict)
        add_sign(rule.sign, where, np.fmax(values.now(rule.sign), 1) if rule.can_grow else np.ones(len(rows), "f"))
        fields = [name for _, name, _, _ in Formatter().parse(rule.wording) if name]
        for row in np.flatnonzero(where).tolist():
            words = {name: _FIELDS[name](values, rule.sign, row) for name in fields}
            texts, text, day = (
                reasons.setdefault(row, {}),
                rule.wording.format(**words),
                values.day_read(rule.sign, row),
            )
            texts[text] = min(day, texts.get(text, day))
    for row, texts in reasons.items():
        parts = []
        for day, same_day in groupby(texts, texts.__getitem__):
            parts.append(
                "; ".join(same_day) + ("" if day == timeline.day[rows[row]] else f", as read on {day_date(day)}")
            )
        reason[row] = "; ".join(parts)
    return Verdicts(verdict, reason, (values.now("smartPassed") == 0) | (values.now("criticalWarning") > 0), signs)


def alarm_levels(timeline: Timeline, rows: Ints, risk: Floats, horizon: int) -> Ints:
    """Returns the verdicts of `judge` where they are alarms, and OK elsewhere. It words no reasons, so is quick."""
    values, levels = _values(timeline, rows, risk, horizon), np.full(len(rows), OK, np.int8)
    for rule in sorted(RULES, key=lambda rule: -rule.verdict):
        levels[rule.applies(values)] = rule.verdict
    return levels


def _values(timeline: Timeline, rows: Ints, risk: Floats, horizon: int) -> RecentValues:
    return RecentValues(timeline, rows, 1 - (1 - np.asarray(risk, np.float64)) ** (30 / horizon))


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


def _count(values: RecentValues, name: str, row: int) -> str:
    now, before = values.now(name)[row], values.before(name)[row]
    if not now > before:
        return counted(now, name)
    return f"{counted(now, name)} (+{now - before:,.0f} in {counted(values.days_of_growth(name, row), 'days')})"


def _disk_errors(values: RecentValues, _: str, row: int) -> str:
    """Describes the two counters that say most, growing ones first. On a Seagate, 198 only repeats 197."""
    names = [name for name in _DISK_ERRORS if values.now(name)[row] > 0]
    if OFFLINE_BAD in names and values.now(OFFLINE_BAD)[row] == values.now(PENDING)[row]:
        names.remove(OFFLINE_BAD)
    names.sort(key=lambda name: not values.now(name)[row] > values.before(name)[row])
    return ", ".join(_count(values, name, row) for name in names[:2]) or NO_ERRORS_AT_RISK


def _warnings(values: RecentValues, _: str, row: int) -> str:
    mask = int(values.now("criticalWarning")[row])
    return ", ".join(meaning for bit, meaning in _NVME_WARNINGS.items() if mask & bit) or str(mask)


def _attribute(values: RecentValues, _: str, row: int) -> str:
    if not (number := values.now("failingAttribute")[row]) > 0:
        return "a SMART attribute"
    return f"SMART {number:.0f}"


def _self_test(values: RecentValues, _: str, row: int) -> str:
    if values.now("selfTestPassed")[row] == 0:
        return "the last self-test failed"
    return "a self-test failed, and no extended one has passed since"


# The parts in braces of a rule's wording. Each is made from the values, the rule's sign, and a position in the rows.
_FIELDS: dict[str, Callable[[RecentValues, str, int], str]] = {
    "count": _count,
    "disk_errors": _disk_errors,
    "warnings": _warnings,
    "attribute": _attribute,
    "self_test": _self_test,
    "size": lambda values, sign, row: f"{values.now(sign)[row]:.0f}",
    "spare": lambda values, _, row: f"{values.now('availableSpare')[row]:.0f}",
    "degrees": lambda values, _, row: f"{values.now(TEMPERATURE)[row]:.0f}",
    "limit": lambda values, _, row: f"{values.temperature_limit[row]:.0f}",
}
