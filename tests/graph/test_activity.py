import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.graph.activity import Activity
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.timeline import InputTraits, Timeline

RECIPE = FeatureSettings(counters=("smart5", "smart188"), half_lives=(2,))
TRAITS = InputTraits(not_damage=["smart188"])


def activity(days, smart5, entity=None, **others):
    values = {name: np.array(column, np.float32) for name, column in (others | {"smart5": smart5}).items()}
    timeline = Timeline(
        np.array(entity or [0] * len(days)), np.array(days), np.zeros(len(days), bool), values, {}, TRAITS
    )
    return Activity.of(timeline, np.arange(len(days)), RECIPE)


def test_growth_fades_by_half_and_a_fall_is_no_growth():
    found = activity([0, 1, 3, 5, 60], [8, 24, 24, 0, 0])
    assert found.growth[:, 0, 0] == pytest.approx([0, 16, 8, 4, 0], abs=1e-5)
    assert found.bad_days[:, 0] == pytest.approx([0, 1, 0.5, 0.25, 0], abs=1e-5)


def test_growth_across_a_gap_is_what_steady_growth_would_have_left():
    steady, gapped = activity(list(range(11)), range(0, 110, 10)), activity([0, 10], [0, 100])
    assert gapped.growth[-1] == pytest.approx(steady.growth[-1], rel=1e-5)


def test_a_first_reading_is_no_growth_but_its_past_is_unseen():
    found = activity([0, 2, 2, 2], [0, 0, 500, 0], entity=[0, 0, 1, 2])
    assert not found.growth.any()
    assert (found.unseen[:, 0] > 0).tolist() == [False, False, True, False]


def test_timeouts_are_no_bad_days():
    found = activity([0, 1], [0, 0], smart188=[0, 3])
    assert (found.growth[1, 1, 0], found.bad_days[1, 0]) == (3, 0)


@given(st.lists(st.tuples(st.integers(1, 70), st.integers(0, 9)), min_size=2, max_size=12))
def test_no_later_row_changes_an_earlier_one(steps):
    days, counts = np.cumsum([gap for gap, _ in steps]), [count for _, count in steps]
    np.testing.assert_array_equal(activity(days, counts).columns()[:-1], activity(days[:-1], counts[:-1]).columns())
