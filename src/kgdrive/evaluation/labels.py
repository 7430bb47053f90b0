"""What became of each row's drive. One that leaves without failing is censored, not healthy."""

from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Ints, Mask
from kgdrive.graph.timeline import Timeline

_NEVER = 2**30


@dataclass(frozen=True)
class Outcomes:
    fails: Mask  # whether the row's drive ever fails
    days_left: Ints  # to its first failure or, if it has none, to its last report; not positive from then on

    @classmethod
    def of(cls, timeline: Timeline) -> "Outcomes":
        failure = np.minimum.reduceat(np.where(timeline.failed, timeline.day, _NEVER), timeline.starts)
        end = np.minimum(failure, np.maximum.reduceat(timeline.day, timeline.starts))
        return cls(timeline.per_row(failure < _NEVER), timeline.per_row(end) - timeline.day)

    @classmethod
    def before_the_end(cls, timeline: Timeline) -> tuple[Timeline, "Outcomes"]:
        """The rows that can teach, with their outcomes: those before a drive's first failure or last report."""
        whole = cls.of(timeline)
        keep = whole.days_left > 0
        return timeline.select(keep), cls(whole.fails[keep], whole.days_left[keep])

    def positive(self, horizon: int) -> Mask:
        """The drive's first failure comes 1 to `horizon` days later."""
        return self.fails & (self.days_left >= 1) & (self.days_left <= horizon)

    def known(self, horizon: int) -> Mask:
        """The drive is working, and it is known whether it fails within `horizon` days."""
        return self.days_left >= np.where(self.fails, 1, horizon)


def scored_rows(timeline: Timeline, outcomes: Outcomes, since: int, horizon: int) -> Mask:
    """Rows with a known label. The last days are left out, as only their failures would be known."""
    return outcomes.known(horizon) & (timeline.day >= since) & (timeline.day <= timeline.day.max() - horizon)


def learnable_failures(timeline: Timeline) -> Ints:
    """The day of each first failure that has an earlier reading to learn from, in order."""
    outcomes, first = Outcomes.of(timeline), timeline.starts
    return np.sort((timeline.day + outcomes.days_left)[first][(outcomes.fails & (outcomes.days_left > 0))[first]])
