"""Counts what acting on a backtest's risks would have achieved: failures caught, false alarms and drives replaced.

Each alarm and each replacement uses only what was known on its day.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.evaluation.metrics import average_precision
from kgdrive.graph.timeline import Timeline

ALARM_SHARE = 0.01
_DAYS_PER_WEEK = 7


@dataclass(frozen=True)
class PeriodResult:
    """The outcome of some days of a backtest. A figure is None if it is not known yet, or there is nothing to measure.

    Attributes:
        first_day: The period's first day.
        last_day: Its last day.
        drives: How many drives reported in it.
        failures: How many drives failed in it, and had been ranked within the horizon before.
        caught: How many of those had an alarm within the horizon before they failed.
        false_alarms: How many drives had an alarm in it, worked for the whole horizon after, and never failed.
        expected: The failures within the horizon that were forecast on its average day. None for the rules.
        actual: The failures that came within the horizon of its average day.
        average_precision: The average precision of its drive-days.
        replaced: How many drives the weekly plan replaced in it.
        prevented: How many of `failures` the plan had replaced within the horizon before they failed.
    """

    first_day: date
    last_day: date
    drives: int
    failures: int
    caught: int
    false_alarms: int | None
    expected: float | None
    actual: float | None
    average_precision: float | None
    replaced: int
    prevented: int


def alarm_level(timeline: Timeline, risk: Floats) -> float:
    """Returns the threshold for an alarm: the risk that `ALARM_SHARE` of the healthy drives reached.

    It is always above the median, or a score that most drives share would raise an alarm for all of them.
    """
    peaks = np.fmax.reduceat(np.where(Outcomes.of(timeline).fails, np.nan, risk), timeline.starts)
    if np.isnan(peaks).all():
        return np.inf
    median, high = np.nanquantile(peaks, [0.5, 1 - ALARM_SHARE], method="higher")
    return float(max(high, np.nextafter(median, np.inf)))


def weekly_replacements(timeline: Timeline, risk: Floats, top: int) -> Mask:
    """Marks the rows of the `top` riskiest drives that still work, which are replaced on each week's first day."""
    outcomes = Outcomes.of(timeline)
    rows = np.flatnonzero(~np.isnan(risk) & ~(outcomes.fails & (outcomes.days_left <= 0)))
    days = np.unique(timeline.day[rows])
    week_starts = days[np.unique((days - days[:1]) // _DAYS_PER_WEEK, return_index=True)[1]]
    rows = rows[np.isin(timeline.day[rows], week_starts)]
    replaced, is_removed = np.zeros(len(timeline), bool), np.zeros(timeline.entity.max() + 1, bool)
    for day in week_starts:
        present = rows[(timeline.day[rows] == day) & ~is_removed[timeline.entity[rows]]]
        chosen = present[np.argsort(-risk[present], kind="stable")[:top]]
        replaced[chosen] = is_removed[timeline.entity[chosen]] = True
    return replaced


class Replay:
    """The risks and alarms of a replayed history, which can be summed up over any of its periods.

    `risk` is NaN on the rows that were not replayed, and `alarm` marks the rows that raised an alarm.
    """

    def __init__(
        self, timeline: Timeline, risk: Floats, alarm: Mask, *, horizon: int, top: int, is_probability: bool
    ) -> None:
        outcomes, ranked = Outcomes.of(timeline), ~np.isnan(risk)
        self._timeline, self._risk, self._alarm, self._is_probability = timeline, risk, alarm, is_probability
        self._positive = outcomes.positive(horizon) & ranked
        self._scored = scored_rows(timeline, outcomes, int(timeline.day.min()), horizon) & ranked
        self._healthy = ~outcomes.fails
        self._end_day = timeline.day + outcomes.days_left
        self._replaced = weekly_replacements(timeline, risk, top)

    def summarise(self, first: int, last: int) -> PeriodResult:
        """Returns the outcome of the days from `first` to `last`, both included."""

        def within(days: Ints) -> Mask:
            return (days >= first) & (days <= last)

        def drives(rows: Mask) -> int:
            return len(np.unique(self._timeline.entity[rows]))

        in_period = within(self._timeline.day)
        failing, scored = self._positive & within(self._end_day), self._scored & in_period
        risk, positive = self._risk[scored], self._positive[scored]
        days = len(np.unique(self._timeline.day[scored]))
        return PeriodResult(
            first_day=day_date(first),
            last_day=day_date(last),
            drives=drives(in_period),
            failures=drives(failing),
            caught=drives(failing & self._alarm),
            false_alarms=drives(scored & self._healthy & self._alarm) if days else None,
            expected=float(risk.sum(dtype=np.float64)) / days if days and self._is_probability else None,
            actual=int(positive.sum()) / days if days else None,
            average_precision=average_precision(positive, risk) if positive.any() else None,
            replaced=drives(in_period & self._replaced),
            prevented=drives(failing & self._replaced),
        )
