from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from kgdrive.evaluation.confusion import Confusion


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=30))
def test_the_scores_equal_scikit_learns(pairs):
    failed, flagged = np.array(pairs).T
    found, both = Confusion.of(failed, flagged), {"labels": [False, True], "zero_division": 0}
    assert found.matrix == metrics.confusion_matrix(failed, flagged, labels=[False, True]).tolist()
    assert found.accuracy == pytest.approx(metrics.accuracy_score(failed, flagged))
    *each, support = metrics.precision_recall_fscore_support(failed, flagged, **both)
    f2, f_half = (metrics.fbeta_score(failed, flagged, beta=beta, average=None, **both) for beta in (2, 0.5))
    expected = np.array([*each, np.sqrt(f2 * f_half[::-1])])
    assert list(vars(found.failed).values()) == pytest.approx(expected[:, 1])
    assert list(vars(found.weighted).values()) == pytest.approx(expected @ support / len(failed))


def test_the_scores_of_a_small_matrix():
    found = Confusion(true_negatives=6, false_positives=2, false_negatives=1, true_positives=1)
    f2_of_failed, f_half_of_good = 5 / 11, 7.5 / 9
    assert found.accuracy == pytest.approx(0.7)
    assert astuple(found.failed) == pytest.approx((1 / 3, 1 / 2, 0.4, (f2_of_failed * f_half_of_good) ** 0.5))
    assert found.weighted.precision == pytest.approx(0.8 * 6 / 7 + 0.2 / 3)


def test_answering_good_to_the_papers_quarter_rounds_to_100_percent():
    trivial = Confusion(13_553_000, 442, 67, 300).always_good()
    assert trivial.matrix == [[13_553_442, 0], [367, 0]]
    assert min(trivial.accuracy, trivial.weighted.precision, trivial.weighted.recall) > 0.9999
    assert trivial.failed.recall == trivial.failed.agf == 0
