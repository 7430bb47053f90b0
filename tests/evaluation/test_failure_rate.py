import numpy as np
import pytest
from helpers import timeline_of

from kgdrive import KgdriveError
from kgdrive.evaluation.failure_rate import FailureCount, reading_interval, row_weights
from kgdrive.evaluation.labels import Outcomes


def test_the_rate_counts_days_in_service_and_not_readings(fleet):
    daily = timeline_of(fleet)
    weekly = daily.select((daily.day % 7 == 0) | daily.failed)
    assert (reading_interval(daily), reading_interval(weekly)) == (1, 7)
    assert FailureCount.of(daily).rate == pytest.approx(36_500 * fleet["failure"].sum() / len(fleet), rel=0.1)
    assert FailureCount.of(weekly).rate == pytest.approx(FailureCount.of(daily).rate, rel=0.15)


@pytest.mark.parametrize(
    ("drives", "failures", "days_each", "verdict"),
    [
        (30_000, 300, 180, "believable"),
        (20, 4, 40, "believable"),  # bad luck
        (8, 3, 60, "believable"),
        (200, 0, 365, "believable"),
        (4, 4, 300, "high"),
        (12, 9, 20, "high"),
        (336, 84, 32, "high"),
        (100, 95, 1500, "high"),  # the whole lives of failed drives
        (30_000, 2, 180, "low"),
    ],
)
def test_which_rates_are_believed(drives, failures, days_each, verdict):
    count = FailureCount(drives, failures, drives * days_each)
    assert (count.is_too_high, count.is_too_low) == (verdict == "high", verdict == "low")


@pytest.mark.parametrize("rate", [0.5, 14, 60])
def test_weighted_rows_fail_at_the_stated_rate(fleet, rate):
    outcomes = Outcomes.of(timeline := timeline_of(fleet))
    weights = row_weights(timeline, outcomes, 30, rate)
    assert np.array_equal(weights > 0, outcomes.days_left > 0)
    assert 36_500 * (weights @ outcomes.positive(30)) / (weights @ np.minimum(outcomes.days_left, 30)) == pytest.approx(
        rate, rel=1e-3
    )
    with pytest.raises(KgdriveError, match="even the drives that failed lasted longer"):
        row_weights(timeline, outcomes, 30, 5000)
