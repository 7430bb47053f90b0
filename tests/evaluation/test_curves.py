import numpy as np

from kgdrive.evaluation.curves import Curves
from kgdrive.evaluation.metrics import ScoredRows
from kgdrive.graph.timeline import Timeline


def test_the_curves_of_a_fleet_worked_out_on_paper():
    """Drives 0 and 1 fail on day 5, and 2 and 3 never do. The horizon is 3 days, so days 0 to 4 are scored."""
    lengths = [6, 6, 8, 8]
    entity, days = np.repeat(np.arange(4), lengths), np.concatenate([np.arange(length) for length in lengths])
    scored = ScoredRows.of(Timeline(entity, days, (entity < 2) & (days == 5), {}, {}), since=0, horizon=3)
    everywhere = np.ones(len(days))
    everywhere[[0, 3, 4]] = 9, 5, 5  # the first is too early to count as a warning
    everywhere[[12, 20]] = 2, np.nan
    curves = Curves.of(scored, scored.risks(everywhere), is_probability=False)
    assert curves.warning_days.tolist() == [2]
    assert (curves.recall.tolist(), curves.precision.tolist()) == ([2 / 6, 1], [2 / 3, 6 / 19])
    assert (curves.false_alarms.tolist(), curves.caught.tolist()) == ([0, 1], [0.5, 1])


def test_calibration_finds_risks_that_are_half_what_they_should_be():
    random = np.random.default_rng(0)
    risk = random.choice([0.03, 0.3], 20_000)
    positive, rows = random.random(20_000) < 2 * risk, np.arange(20_000)
    curves = Curves.of(ScoredRows(rows >= 0, rows, positive, ~positive, rows), risk, is_probability=True)
    np.testing.assert_allclose([curves.mean_risk, curves.observed_rate], [[0.03, 0.3], [0.06, 0.6]], rtol=0.1)
