import numpy as np
import pytest

from kgdrive import KgdriveError
from kgdrive.evaluation.splits import backtest_cut, check_learnable
from kgdrive.graph.timeline import Timeline


def history(days, failure_days):
    """One healthy drive, and one that fails on each of `failure_days`."""
    lengths = np.array([days, *(day + 1 for day in failure_days)])
    entity, day = np.repeat(np.arange(len(lengths)), lengths), np.concatenate([np.arange(n) for n in lengths])
    return Timeline(entity, day, (entity > 0) & (day == lengths[entity] - 1), {}, {})


def test_training_needs_days_and_failures_that_follow_a_reading():
    check_learnable(history(31, [5] * 20), 30)
    for days, failure_days in ((30, [5] * 20), (31, [5] * 19), (31, [0] * 50)):
        with pytest.raises(KgdriveError, match="at least 31 days and 20 failures"):
            check_learnable(history(days, failure_days), 30)


def test_the_backtest_takes_the_last_third_unless_a_side_would_be_too_thin():
    assert backtest_cut(history(181, range(1, 181)), 30) == 120
    assert backtest_cut(history(91, range(1, 91)), 30) == 53
    assert backtest_cut(history(181, [130] * 20 + [170] * 5), 30) == 130
    assert backtest_cut(history(60, range(1, 60)), 30) is None
    assert backtest_cut(history(181, range(1, 24)), 30) is None
