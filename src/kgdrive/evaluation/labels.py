"""Labels each row of a timeline by whether its drive fails within the horizon. Training and scoring both use this.

A drive that is retired, or stops reporting without failing, is censored: its last days count as neither healthy
nor failing.
"""

from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Ints, Mask
from kgdrive.graph.timeline import Timeline

_NEVER = 2**30


@dataclass(frozen=True)
class Outcomes:
    """What later happened to the drive of each row of a timeline.

    Attributes:
        fails: Whether the drive ever fails.
        days_left: The days until its first failure or, if it never fails, until its last reading. This is zero on that
            day, and negative after it.
    """

    fails: Mask
    days_left: Ints

    @classmethod
    def of(cls, timeline: Timeline) -> "Outcomes":
        failure = np.minimum.reduceat(np.where(timeline.failed, timeline.failure_day, _NEVER), timeline.starts)
        end = np.where(failure < _NEVER, failure, np.maximum.reduceat(timeline.day, timeline.starts))
        return cls(timeline.per_row(failure < _NEVER), timeline.per_row(end) - timeline.day)

    @property
    def before_the_end(self) -> Mask:
        """Marks the rows to train on, which are those before a drive's first failure or last reading."""
        return self.days_left > 0

    def positive(self, horizon: int) -> Mask:
        """Marks the rows whose drive first fails 1 to `horizon` days later."""
        return self.fails & (self.days_left >= 1) & (self.days_left <= horizon)

    def known(self, horizon: int) -> Mask:
        """Marks the rows whose drive still works, and for which we know whether it fails within `horizon` days."""
        return self.days_left >= np.where(self.fails, 1, horizon)


def scored_rows(timeline: Timeline, outcomes: Outcomes, since: int, horizon: int) -> Mask:
    """Marks the rows from the day `since` on whose label is known.

    The last `horizon` days are left out. Only their positive labels are known, which would bias every score.
    """
    return outcomes.known(horizon) & (timeline.day >= since) & (timeline.day <= timeline.day.max() - horizon)


def learnable_failures(timeline: Timeline) -> Ints:
    """Returns the sorted days of the drives' first failures, without those that come on a drive's first reading."""
    outcomes, first_rows = Outcomes.of(timeline), timeline.starts
    days_left = outcomes.days_left[first_rows]
    is_learnable = outcomes.fails[first_rows] & (days_left > 0)
    return np.sort((timeline.day[first_rows] + days_left)[is_learnable])
