import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.evaluation.replay import Replay, alarm_level, weekly_replacements
from kgdrive.graph.timeline import Timeline

DAYS, HORIZON = 30, 5


def timeline_of(drives):
    """Each drive is (its first day, its last day, the day on which it fails or None)."""
    rows = [(n, day, day == end) for n, (first, last, end) in enumerate(drives) for day in range(first, last + 1)]
    return Timeline(*map(np.array, zip(*rows, strict=True)), {}, {})


def test_a_small_replay_by_hand():
    # Warned in time; warned too early; healthy and warned; healthy; warned, and gone without failing.
    timeline = timeline_of([(0, 10, 10), (0, 20, 20), (0, 29, None), (0, 29, None), (0, 9, None)])
    warned = {(0, 7): 0.9, (1, 3): 0.9, (2, 14): 0.9, (4, 8): 0.9}
    risk = np.array([warned.get(key, 0.1) for key in zip(timeline.entity, timeline.day, strict=True)])
    replay = Replay(timeline, risk, risk > 0.5, horizon=HORIZON, top=1, is_probability=True)
    total, early = replay.summarise(0, 29), replay.summarise(0, 9)
    assert (total.drives, total.failures, total.caught, total.false_alarms) == (5, 2, 1, 1)
    assert (early.failures, early.false_alarms, early.actual) == (0, 0, 0.5)
    assert np.isclose(early.expected, (45 * 0.1 + 2 * 0.8) / 10)
    assert replay.summarise(25, 29).false_alarms is None


def test_each_week_replaces_the_riskiest_drives_that_are_left_and_still_work():
    timeline = timeline_of([(0, 14, None), (0, 10, 10), (0, 14, 14), (0, 14, None)])
    risk = 1 - timeline.entity / 10
    replaced = weekly_replacements(timeline, risk, 1)
    assert list(zip(timeline.entity[replaced], timeline.day[replaced], strict=True)) == [(0, 0), (1, 7), (3, 14)]
    result = Replay(timeline, risk, risk > 1, horizon=HORIZON, top=1, is_probability=False).summarise(0, 14)
    assert (result.failures, result.replaced, result.prevented, result.expected) == (2, 3, 1, None)


def test_the_alarm_level_comes_from_healthy_drives_and_is_above_the_usual_score():
    timeline = timeline_of([(0, 0, None)] * 1000 + [(0, 0, 0)] * 100)
    assert alarm_level(timeline, np.arange(1100.0)) == 990
    assert 0 < alarm_level(timeline, np.zeros(1100)) < 1e-9
    assert alarm_level(timeline, 1.0 * (np.arange(1100) < 50)) == 1


@given(st.integers(0, 2**32), st.integers(1, DAYS - 1))
def test_the_periods_add_up_to_the_whole(seed, cut):
    random = np.random.default_rng(seed)
    spans = np.sort(random.integers(DAYS, size=(30, 2)))
    timeline = timeline_of([(first, last, last if random.random() < 0.4 else None) for first, last in spans])
    risk = random.random(len(timeline))
    replay = Replay(timeline, risk, risk > 0.8, horizon=HORIZON, top=2, is_probability=True)
    whole, parts = replay.summarise(0, DAYS), (replay.summarise(0, cut - 1), replay.summarise(cut, DAYS))
    for name in ("failures", "caught", "replaced", "prevented"):
        assert getattr(whole, name) == sum(getattr(part, name) for part in parts)
    assert whole.failures == np.count_nonzero(timeline.failed & (timeline.per_row(timeline.lengths) > 1))
