"""Bootstrap confidence intervals for the scores that `compare` and training show.

Whole drives are resampled, because one drive's days are far from independent. The seed is fixed, so every predictor
is scored on the same resamples, and the difference between two predictors gets an interval too.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csc_array

from kgdrive._common.arrays import Floats, Ints, Mask

DRAWS = 1000
_DRAWS_PER_BATCH = 50


class ConfidenceIntervals(BaseModel):
    """How certain a predictor's score is.

    Attributes:
        interval: The 95% confidence interval of the score.
        against_best: The 95% interval of the score minus the best predictor's, on the same resamples.
        within_noise: Whether that interval includes zero, so that the best predictor may be no better.
    """

    interval: tuple[float, float]
    against_best: tuple[float, float]
    within_noise: bool


def resampled_ap(drive: Ints, positive: Mask, risk: Floats) -> Floats:
    """Returns the average precision of each resample, or NaN for one with no failure. `drive` is numbered from 0.

    Scoring millions of rows a thousand times would take too long. Precision only matters at the risks of positive
    rows, so each drive's rows are counted once between those thresholds, and a resample only reweights the counts.
    """
    thresholds = np.unique(risk[positive])
    thresholds_above = len(thresholds) - np.searchsorted(thresholds, risk, side="right")
    shape = len(thresholds) + 1, int(drive.max()) + 1
    flagged = _count_pairs(thresholds_above, drive, shape)
    hits = _count_pairs(thresholds_above[positive], drive[positive], shape)
    draws = []
    for weights in _resamples(shape[1]):
        found = (hits @ weights).astype(np.float64)
        precision = found.cumsum(0) / np.maximum((flagged @ weights).cumsum(0, np.float64), 1)
        draws.append(_ratio_or_nan((found * precision).sum(0), found.sum(0)))
    return np.concatenate(draws)


def ap_interval(drive: Ints, positive: Mask, risk: Floats) -> tuple[float, float]:
    """Returns the 95% confidence interval of the average precision. The arguments are those of `resampled_ap`."""
    return _interval(resampled_ap(drive, positive, risk))


def resampled_f1(failed: Mask, flagged: Mask) -> Floats:
    """Returns the failed class's F1 for each resample. It resamples rows, as the paper's protocol splits by row."""
    cells = np.array([failed & flagged, failed & ~flagged, ~failed & flagged])
    hits, misses, false_alarms = np.hstack([cells @ weights for weights in _resamples(len(failed))], dtype=np.float64)
    return np.where(hits + misses > 0, _ratio_or_nan(2 * hits, 2 * hits + misses + false_alarms), np.nan)


def confidence_intervals(draws: Mapping[str, Sequence[Floats]], best: str) -> dict[str, ConfidenceIntervals]:
    """Returns the intervals of each predictor's mean score. `draws` has its resampled scores for each of its seeds."""
    means = {name: np.mean(seeds, axis=0) for name, seeds in draws.items()}
    result = {}
    for name, mean in means.items():
        low, high = _interval(mean - means[best])
        result[name] = ConfidenceIntervals(
            interval=_interval(mean), against_best=(low, high), within_noise=low <= 0 <= high
        )
    return result


def _interval(draws: Floats) -> tuple[float, float]:
    """Returns the range of the middle 95%. Resamples without a failure have no score, and are skipped."""
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return float(low), float(high)


def _count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csc_array:
    """Returns a sparse matrix of how often each (row, column) pair occurs.

    It is stored by column, so that a product reads the drives' weights in order. That is twice as quick.
    """
    return csc_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def _resamples(size: int) -> Iterator[Floats]:
    """Yields batches of resamples of `size` items. Each column says how many times each item was drawn."""
    random = np.random.default_rng(0)
    for _ in range(DRAWS // _DRAWS_PER_BATCH):
        counts = [np.bincount(random.integers(size, size=size), minlength=size) for _ in range(_DRAWS_PER_BATCH)]
        yield np.ascontiguousarray(np.array(counts, np.float32).T)


def _ratio_or_nan(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)
