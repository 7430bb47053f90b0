"""Judges rows of a fleet's history so that verdicts do not flap: an alarm eases only after the better state has held.

An alarm outlasts its last reading by `HOLD_DAYS` if the risk raised it, or if it had already eased and come back within
`PAST_VERDICT_DAYS`. A `replace` that the risk raised is held only while the risk stays near its threshold, and `watch`
after that. The earlier verdicts are worked out again from the history and its risks.
"""

from dataclasses import fields, replace

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask, ranges
from kgdrive._common.days import day_date
from kgdrive._common.parallel import in_threads
from kgdrive.fleet.health_columns import rows_with_health
from kgdrive.fleet.recent_values import ZERO_ROWS
from kgdrive.fleet.scored import PAST_VERDICT_DAYS, ScoredFleet
from kgdrive.fleet.verdicts import (
    COUNTERS,
    GROWTH_DAYS,
    REPLACE,
    REPLACE_RISK,
    UNKNOWN,
    WATCH,
    WATCH_RISK,
    Verdicts,
    alarm_levels,
    judge,
    over_days,
)
from kgdrive.graph.timeline import ANY_AGE, Timeline

# Both were chosen with benchmarks/verdicts.py.
HOLD_DAYS = 7
HOLD_REPLACE_RISKS = (0.095, 0.06)  # the least risk that holds a first `replace`, and one that has come back
_BATCH_ROWS = 100_000  # Judging more rows at once only takes more memory.
_LOW_RISK = WATCH_RISK / 4  # Below this, a drive with no other sign is not worth scoring on earlier days.


def take(verdicts: Verdicts, rows: Ints) -> Verdicts:
    return Verdicts(*(getattr(verdicts, field.name)[rows] for field in fields(Verdicts)))


def put(verdicts: Verdicts, rows: Ints | Mask, others: Verdicts) -> None:
    for field in fields(Verdicts):
        getattr(verdicts, field.name)[rows] = getattr(others, field.name)


def dated(verdicts: Verdicts, days: Ints) -> Verdicts:
    """Adds to each reason the day of the reading that it comes from, unless it names a day already."""
    for row, day in enumerate(days):
        if ", as read on " not in verdicts.reason[row]:
            verdicts.reason[row] += f", as read on {day_date(day)}"
    return verdicts


class SteadyJudge:
    """Gives rows of a `ScoredFleet` their risks and their steady verdicts."""

    def __init__(self, scored: ScoredFleet) -> None:
        self._scored, self._timeline = scored, scored.fleet.timeline
        kinds = {path: link for path, link in self._timeline.links.items() if path == "drive/kind"}
        self._read_by_rules = replace(self._timeline, links=kinds)
        self._is_unread = scored.fleet.has("unread")
        self.is_reading = rows_with_health(self._timeline) & ~self._is_unread

    def __call__(self, rows: Ints) -> tuple[Floats, Verdicts]:
        risk = self._scored.risk(rows)
        own = np.flatnonzero(self.is_reading[rows])
        past, starts, ends = self._recent_readings(rows[own])
        # Scoring every drive on every recent day would take too long, so drives without a sign are left out.
        has_sign = self._alarm_levels(past, np.full(len(past), np.nan, np.float32)) < UNKNOWN
        may_hold = (_count(has_sign, starts, ends) > 0) | (self._chance(risk[own]) >= self._threshold(_LOW_RISK))
        own = own[may_hold]
        past, starts, ends = self._recent_readings(rows[own])

        result, past_risk, days = self._each_alone(rows, risk), self._scored.risk(past), self._timeline.day[past]
        levels, chance = self._alarm_levels(past, past_risk), self._chance(past_risk)
        for level, threshold in ((WATCH, WATCH_RISK), (REPLACE, REPLACE_RISK)):
            is_alarm = levels <= level
            last = np.maximum.accumulate(np.where(is_alarm, np.arange(len(past)), -1))[ends - 1]
            is_recent = (last >= starts) & (days[ends - 1] - days[last] <= HOLD_DAYS)
            was_by_risk = chance[last] >= self._threshold(threshold)
            begins = is_alarm & ~np.roll(is_alarm, 1)
            came_back = is_alarm[starts] + _count(begins, starts + 1, ends) > 1
            held = (result.verdict[own] > level) & is_recent & (was_by_risk | came_back)
            alarms, places = np.unique(last[held], return_inverse=True)
            earlier = dated(take(self._each_alone(past[alarms], past_risk[alarms]), places), days[last[held]])
            if level == REPLACE:
                lows = [_count(chance < self._threshold(risk), last + 1, ends) for risk in HOLD_REPLACE_RISKS]
                stayed_high = np.where(came_back, lows[1], lows[0]) == 0
                stays = (~was_by_risk | stayed_high)[held] | earlier.alarmed
                held[held], earlier = stays, take(earlier, np.flatnonzero(stays))
            earlier.verdict[:] = level
            earlier.alarmed[:] &= level == REPLACE
            for row, signs in enumerate(result.signs[own[held]]):  # The counters stay those of the row itself.
                earlier.signs[row] = {
                    name: size for name, size in earlier.signs[row].items() if name not in COUNTERS
                } | signs
            put(result, own[held], earlier)
        return risk, result

    def without_risk(self, rows: Ints) -> Verdicts:
        """Judges the ascending `rows` by their values alone, with no risk and no earlier verdict."""
        return self._each_alone(rows, np.full(len(rows), np.nan, np.float32))

    def _recent_readings(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """Returns the readings of the `PAST_VERDICT_DAYS` up to each of `rows`, and each row's slice of those."""
        oldest = self._timeline.oldest_within(rows, PAST_VERDICT_DAYS)
        depth = np.zeros(len(self._timeline) + 1, np.int32)
        np.add.at(depth, oldest, 1)
        np.add.at(depth, rows + 1, -1)
        past = np.flatnonzero((np.cumsum(depth, out=depth)[:-1] > 0) & self.is_reading)
        return past, np.searchsorted(past, oldest), np.searchsorted(past, rows, side="right")

    def _each_alone(self, rows: Ints, risk: Floats) -> Verdicts:
        """Judges the ascending `rows` by the rules of `verdicts.py`, without regard to earlier verdicts."""
        fleet, is_unread, size = self._scored.fleet, self._is_unread[rows], len(rows)
        judged = Verdicts(np.full(size, UNKNOWN), np.empty(size, object), np.zeros(size, bool), np.full(size, {}))
        judged.reason[is_unread] = fleet.names(self._timeline.links.get("unread"), rows[is_unread]).to_pylist()
        if (answered := rows[~is_unread]).size:
            chance = self._chance(risk[~is_unread])
            put(judged, ~is_unread, judge(*self._for_rules(answered), chance, self._scored.card.horizon))
        return judged

    def _alarm_levels(self, rows: Ints, risk: Floats) -> Ints:
        """Returns the `alarm_levels` of the ascending `rows`, which must be readings."""
        horizon, chance = self._scored.card.horizon, self._chance(risk)
        batches = np.array_split(np.arange(len(rows)), len(rows) // _BATCH_ROWS + 1)
        levels = in_threads(lambda some: alarm_levels(*self._for_rules(rows[some]), chance[some], horizon), batches)
        return np.concatenate(list(levels))

    def _for_rules(self, rows: Ints) -> tuple[Timeline, Ints]:
        """Returns the history that the rules read to judge the ascending `rows`, and the places of those in it.

        That is the week before them, and all of a drive's past if it has gaps.
        """
        timeline = self._timeline
        firsts, lasts = timeline.first_and_last(rows)
        oldest = timeline.oldest_within(firsts, ANY_AGE)
        starts = np.maximum(np.minimum(timeline.oldest_within(firsts, GROWTH_DAYS), firsts - 1) - ZERO_ROWS, oldest)
        counts = lasts + 1 - starts
        recent = ranges(starts, counts)
        has_gap = self._is_unread[recent]
        for column in timeline.values.values():
            has_gap |= np.isnan(column[recent])
        starts = np.where(_count(has_gap, np.cumsum(counts) - counts, np.cumsum(counts)) > 0, oldest, starts)
        needed = ranges(starts, lasts + 1 - starts)
        needed = needed[~self._is_unread[needed]]
        return self._read_by_rules.take(needed), np.searchsorted(needed, rows)

    def _chance(self, risk: Floats) -> Floats:
        """Returns the risks, or NaN for the scores of a model that only ranks."""
        return risk if self._scored.card.is_probability else np.full(len(risk), np.nan, np.float32)

    def _threshold(self, risk: float) -> float:
        return over_days(risk, self._scored.card.horizon)


def _count(marks: Mask, starts: Ints, ends: Ints) -> Ints:
    """Counts the marks in each slice."""
    totals = np.append(0, np.cumsum(marks))
    counts: Ints = totals[ends] - totals[starts]
    return counts
