"""What acting on a replay's risks would have come to. Each decision uses only what was known on its day."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.evaluation.metrics import average_precision
from kgdrive.graph.timeline import Timeline

ALARM_SHARE = 0.01
_WEEK = 7


@dataclass(frozen=True)
class PeriodResult:
    """Some days of a replay. None means that their outcome is not known yet, or that there is nothing to measure."""

    first_day: date
    last_day: date
    drives: int
    failures: int  # on these days, of drives that were ranked within the horizon before
    caught: int  # of those, the ones with an alarm in that time
    false_alarms: int | None  # drives with an alarm on these days that worked for the whole horizon, and never failed
    expected: float | None  # failures within the horizon, as forecast on the average day
    actual: float | None  # and as they came
    average_precision: float | None
    replaced: int  # under the weekly plan
    prevented: int  # of `failures`, the ones replaced within the horizon before


def alarm_level(timeline: Timeline, risk: Floats) -> float:
    """The risk that ALARM_SHARE of the healthy drives reached. A score that most drives share is no alarm."""
    peaks = np.fmax.reduceat(np.where(Outcomes.of(timeline).fails, np.nan, risk), timeline.starts)
    if np.isnan(peaks).all():
        return np.inf
    usual, high = np.nanquantile(peaks, [0.5, 1 - ALARM_SHARE], method="higher")
    return float(max(high, np.nextafter(usual, np.inf)))


def weekly_replacements(timeline: Timeline, risk: Floats, top: int) -> Mask:
    """The rows on which a drive is replaced: the `top` riskiest that still work, on each week's first day of data."""
    outcomes = Outcomes.of(timeline)
    rows = np.flatnonzero(~np.isnan(risk) & ~(outcomes.fails & (outcomes.days_left <= 0)))
    days = np.unique(timeline.day[rows])
    mornings = days[np.unique((days - days[:1]) // _WEEK, return_index=True)[1]]
    rows = rows[np.isin(timeline.day[rows], mornings)]
    replaced, is_gone = np.zeros(len(timeline), bool), np.zeros(timeline.entity.max() + 1, bool)
    for day in mornings:
        present = rows[(timeline.day[rows] == day) & ~is_gone[timeline.entity[rows]]]
        chosen = present[np.argsort(-risk[present], kind="stable")[:top]]
        replaced[chosen] = is_gone[timeline.entity[chosen]] = True
    return replaced


class Replay:
    """`risk` is NaN on the days that were not replayed, and `alarm` marks the rows that raised one."""

    def __init__(
        self, timeline: Timeline, risk: Floats, alarm: Mask, *, horizon: int, top: int, is_probability: bool
    ) -> None:
        outcomes, ranked = Outcomes.of(timeline), ~np.isnan(risk)
        self._timeline, self._risk, self._alarm, self._is_probability = timeline, risk, alarm, is_probability
        self._doomed = outcomes.positive(horizon) & ranked
        self._scored = scored_rows(timeline, outcomes, int(timeline.day.min()), horizon) & ranked
        self._healthy = ~outcomes.fails
        self._end = timeline.day + outcomes.days_left
        self._replaced = weekly_replacements(timeline, risk, top)

    def tally(self, first: int, last: int) -> PeriodResult:
        def within(days: Ints) -> Mask:
            return (days >= first) & (days <= last)

        def drives(rows: Mask) -> int:
            return len(np.unique(self._timeline.entity[rows]))

        now = within(self._timeline.day)
        failing, scored = self._doomed & within(self._end), self._scored & now
        risk, positive, days = self._risk[scored], self._doomed[scored], len(np.unique(self._timeline.day[scored]))
        return PeriodResult(
            first_day=day_date(first),
            last_day=day_date(last),
            drives=drives(now),
            failures=drives(failing),
            caught=drives(failing & self._alarm),
            false_alarms=drives(scored & self._healthy & self._alarm) if days else None,
            expected=float(risk.sum(dtype=np.float64)) / days if days and self._is_probability else None,
            actual=int(positive.sum()) / days if days else None,
            average_precision=average_precision(positive, risk) if positive.any() else None,
            replaced=drives(now & self._replaced),
            prevented=drives(failing & self._replaced),
        )
