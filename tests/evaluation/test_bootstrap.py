import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from kgdrive.evaluation.bootstrap import _resamples, confidence_intervals, resampled_ap, resampled_f1


@pytest.mark.parametrize("seed", range(3))
def test_a_draw_is_the_score_of_the_drives_drawn(seed):
    random = np.random.default_rng(seed)
    drive, positive = np.repeat(np.arange(40), 5), random.random(200) < 0.2
    risk = (positive + random.normal(0, 1, 200)).round(1)
    expected = [average_precision_score(positive, risk, sample_weight=w[drive]) for w in next(_resamples(40)).T[:5]]
    assert resampled_ap(drive, positive, risk)[:5] == pytest.approx(expected)
    expected = [f1_score(positive, risk > 1, sample_weight=weights) for weights in next(_resamples(200)).T[:5]]
    assert resampled_f1(positive, risk > 1)[:5] == pytest.approx(expected)


def test_noise_is_told_from_a_real_difference():
    random = np.random.default_rng(0)
    drive, positive = np.arange(2000), random.random(2000) < 0.1
    risks = {name: skill * positive + random.normal(0, 1, 2000) for name, skill in (("a", 2), ("twin", 2), ("weak", 1))}
    result = confidence_intervals({name: [resampled_ap(drive, positive, risk)] for name, risk in risks.items()}, "a")
    assert {name: standing.within_noise for name, standing in result.items()} == {
        "a": True,
        "twin": True,
        "weak": False,
    }
    assert result["a"].interval[0] < average_precision_score(positive, risks["a"]) < result["a"].interval[1]


def test_draws_without_the_only_failing_drive_are_left_out():
    draws = resampled_ap(np.arange(9), np.arange(9) == 0, -np.arange(9.0))
    assert confidence_intervals({"a": [draws]}, "a")["a"].interval == (1, 1)
