import numpy as np
import pytest

from kgdrive.tabular.regressors import cross_validate, grouped_folds


def test_each_row_is_tested_once_and_no_drive_is_on_both_sides():
    drive = np.random.default_rng(0).integers(30, size=200)
    folds = grouped_folds(drive, seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    assert not any(set(drive[train]) & set(drive[test]) for train, test in folds)


def test_the_seed_chooses_the_folds():
    first, again, other = (grouped_folds(np.arange(50), seed)[0][1].tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_only_the_test_rows_are_predicted_and_scored():
    days = np.array([1.0, 3, 4, 8, 100])
    fit = cross_validate("mean", days[:, None], days, [(np.array([0, 1]), np.array([2, 3]))], seed=0)
    np.testing.assert_equal(fit.predictions.days, [np.nan, np.nan, 2, 2, np.nan])
    assert (fit.mse, fit.mae, fit.r2) == pytest.approx((20, 4, -4))


def test_a_prediction_stays_within_the_range_seen_in_training():
    days = np.arange(40.0)
    fit = cross_validate("svr_polynomial", days[:, None], days, [(np.arange(20), np.arange(20, 40))], seed=0)
    assert np.nanmax(fit.predictions.days) == 19
