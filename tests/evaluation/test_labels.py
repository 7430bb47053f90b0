import numpy as np

from kgdrive.evaluation.labels import Outcomes, learnable_failures, scored_rows
from kgdrive.graph.timeline import Timeline


def test_the_first_failure_is_the_label_and_leaving_is_censored():
    failed = np.array([0, 0, 0, 1, 0, 1, 0, 0, 0, 0], bool)
    outcomes = Outcomes.of(Timeline(np.repeat([0, 1], [6, 4]), np.r_[0:6, 0:4], failed, {}, {}))
    assert outcomes.positive(2).astype(int).tolist() == [0, 1, 1, 0, 0, 0, 0, 0, 0, 0]
    assert outcomes.known(2).astype(int).tolist() == [1, 1, 1, 0, 0, 0, 1, 1, 0, 0]


def test_the_last_horizon_is_not_scored_even_where_a_failure_is_known():
    entity, day = np.repeat([0, 1], 5), np.r_[0:5, 0:5]
    timeline = Timeline(entity, day, (entity == 0) & (day == 4), {}, {})
    assert day[scored_rows(timeline, Outcomes.of(timeline), since=1, horizon=2)].tolist() == [1, 2, 1, 2]


def test_a_failure_on_a_drives_first_reading_cannot_be_learned_from():
    failed = np.array([0, 0, 1, 1, 0, 1, 1], bool)
    timeline = Timeline(np.repeat([0, 1, 2], [3, 1, 3]), np.r_[5:8, 4, 0:3], failed, {}, {})
    assert learnable_failures(timeline).tolist() == [1, 7]
