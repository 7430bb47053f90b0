"""Checks that a history is long enough to train on, and chooses the day that separates training from test days."""

import numpy as np

from kgdrive._common.days import day_date
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.labels import learnable_failures
from kgdrive.graph.timeline import Timeline

MIN_FAILURES = 20
MIN_BACKTEST_FAILURES = 5
_MIN_DRIVES = 4
_SCORED_DAYS = 7


def days_needed(horizon: int) -> int:
    """Returns the fewest days to train on. At least one reading must be followed by a whole horizon."""
    return horizon + 1


def check_learnable(timeline: Timeline, horizon: int, is_fine_tuning: bool = False) -> None:
    """Raises an error if the history has too few days or failures to train on.

    `is_fine_tuning` says that training continues from another model. Then it needs enough days, but no failures.
    """
    first, last = timeline.day.min(), timeline.day.max()
    days, failures = last - first + 1, len(learnable_failures(timeline))
    if is_fine_tuning:
        if np.count_nonzero(timeline.lengths > 1) < _MIN_DRIVES or days < days_needed(horizon):
            raise KgdriveError(
                f"Too little to learn from: it takes {_MIN_DRIVES} drives, followed for {days_needed(horizon)} days. "
                "Until then, `kgdrive predict` needs no training."
            )
    elif days < days_needed(horizon) or failures < MIN_FAILURES:
        raise KgdriveError(
            f"Too little to learn from: {day_date(first)} to {day_date(last)} is {days} day(s), with {failures} "
            f"failure(s) that follow a reading. Training needs at least {days_needed(horizon)} days and "
            f"{MIN_FAILURES} failures. Add more history with `kgdrive build-kg`, or use "
            "`train-rgcn --start-from starter`."
        )


def backtest_cut(timeline: Timeline, horizon: int) -> int | None:
    """Returns the last day to train on, which leaves about a third of the history to score.

    The cut moves as far as it must to give each side enough days and failures. Returns None if no cut does.
    """
    first, last, failures = int(timeline.day.min()), int(timeline.day.max()), learnable_failures(timeline)
    if len(failures) < MIN_FAILURES + MIN_BACKTEST_FAILURES:
        return None
    earliest = max(first + days_needed(horizon) - 1, int(failures[MIN_FAILURES - 1]))
    latest = min(last - horizon - _SCORED_DAYS, int(failures[-MIN_BACKTEST_FAILURES]) - 2)
    return min(max(last - (last - first) // 3, earliest), latest) if earliest <= latest else None


def backtest_needs(horizon: int) -> str:
    """Returns the part of a message that says how much history `backtest_cut` needs."""
    return (
        f"it needs {days_needed(horizon)} days with {MIN_FAILURES} failures to train on, "
        f"then {horizon + _SCORED_DAYS} days with {MIN_BACKTEST_FAILURES} failures to score"
    )
