"""Measures how often a history's drives fail, and weights its rows to the failure rate that a user states.

A failure rate is in percent a year: the failures for each 100 years that drives were in service.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.labels import Outcomes
from kgdrive.evaluation.splits import MIN_FAILURES
from kgdrive.graph.timeline import Timeline

DAYS_IN_100_YEARS = 36_500
_HIGHEST_RATE, _LOWEST_RATE = 50, 0.1  # A rate beyond these is not believed, unless it may be chance.
_GOOD_RATE = 1  # of a fleet that does well
_CHANCE = 1e-4  # A count of failures that is less likely than this is not put down to luck.


@dataclass(frozen=True)
class FailureCount:
    """How many drives a history follows, how many of them fail, and their days in service together."""

    drives: int
    failures: int
    days: float

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        """A drive is in service from its first reading to its failure or last reading, however seldom it is read."""
        outcomes = Outcomes.of(timeline)
        days, fails = outcomes.days_left[timeline.starts], outcomes.fails[timeline.starts]
        return cls(int(np.sum(days > 0)), int(np.sum(fails & (days > 0))), float(days.sum()))

    @property
    def rate(self) -> float:
        return DAYS_IN_100_YEARS * self.failures / max(self.days, 1)

    @property
    def is_too_high(self) -> bool:
        """Whether healthy drives seem to be left out: drives fail too fast, or most of them fail in the end."""
        is_fast, is_most = self.rate > _HIGHEST_RATE, self.failures > self.drives / 2
        if not (is_fast or is_most):
            return False
        if self.failures >= min(MIN_FAILURES, self.drives):
            return True
        from scipy.stats import poisson  # slow to import, and `predict` rarely needs it

        return bool(poisson.sf(self.failures - 1, _HIGHEST_RATE * self.days / DAYS_IN_100_YEARS) < _CHANCE)

    @property
    def is_too_low(self) -> bool:
        """Whether failures seem to go unrecorded."""
        if self.rate >= _LOWEST_RATE:
            return False
        from scipy.stats import poisson

        return bool(poisson.cdf(self.failures, _GOOD_RATE * self.days / DAYS_IN_100_YEARS) < _CHANCE)

    def __str__(self) -> str:
        return f"{self.failures:,} of {self.drives:,} drives fail, at {describe_rate(self.failures, self.days)}"


def failures_interval(failures: ArrayLike) -> tuple[Floats, Floats]:
    """Returns the exact 95% confidence interval of the mean of a Poisson count. Scaled, it is that of a rate."""
    from scipy.special import gammaincinv  # slow to import

    counts = np.asarray(failures, float)
    return np.where(counts > 0, gammaincinv(counts, 0.025), 0), gammaincinv(counts + 1, 0.975)


def describe_rate(failures: int, days: float) -> str:
    """Puts a failure rate into words, such as "2.1% a year (95% interval 1.8% to 2.4%)"."""
    rates = [DAYS_IN_100_YEARS * float(count) / max(days, 1) for count in (failures, *failures_interval(failures))]
    rate, low, high = (f"{each:,.0f}%" if each >= 10 else f"{each:.2g}%" for each in rates)
    return f"{rate} a year (95% interval {low} to {high})"


def reading_interval(timeline: Timeline, rows: Mask | None = None) -> int:
    """Returns the usual number of days from one of a drive's readings to the next, such as 7 for weekly readings.

    With `rows`, only the gaps before the marked rows count.
    """
    follows = timeline.entity[1:] == timeline.entity[:-1]
    gaps = np.diff(timeline.day)[follows if rows is None else follows & rows[1:]]
    return int(np.median(gaps)) if len(gaps) else 1


def row_weights(timeline: Timeline, outcomes: Outcomes, horizon: int, failure_rate: float | None) -> Floats:
    """Returns how many of the real fleet's drive-days each row stands for, which is 0 from its drive's end on.

    With a `failure_rate`, the drives that do not fail are weighted so that the rows as a whole fail at that rate.
    """
    learned = outcomes.before_the_end
    weights = learned * np.float32(reading_interval(timeline, learned))
    if failure_rate is not None:
        followed = outcomes.days_left.clip(0, horizon)
        days_needed = outcomes.positive(horizon).sum() * DAYS_IN_100_YEARS / failure_rate
        if (healthy_days := days_needed - followed[outcomes.fails].sum()) <= 0:
            raise KgdriveError(
                f"--failure-rate {failure_rate:g} is too high: even the drives that failed lasted longer than that."
            )
        weights[~outcomes.fails] *= healthy_days / followed[~outcomes.fails].sum()
    return weights
