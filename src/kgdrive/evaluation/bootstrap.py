"""How much of a score is luck. Drives are resampled, not rows, as a drive's days are far from independent.

Every function draws the same fleets for the same number of drives, so that two predictors' draws can be subtracted.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from kgdrive._common.arrays import Floats, Ints, Mask

DRAWS = 1000
_AT_ONCE = 50


class ConfidenceIntervals(BaseModel):
    interval: tuple[float, float]  # 95%, of the score
    against_best: tuple[float, float]  # 95%, of the score less the best predictor's, on the same fleets
    within_noise: bool  # of the best


def resampled_ap(drive: Ints, positive: Mask, risk: Floats) -> Floats:
    """The average precision of each resampled fleet. `drive` counts from 0.

    Only the positives' risks are thresholds, so rows are tallied once, by drive and by the thresholds that they pass.
    """
    thresholds = np.unique(risk[positive])
    step = len(thresholds) - np.searchsorted(thresholds, risk, side="right")  # 0 for the riskiest
    shape = len(thresholds) + 1, int(drive.max()) + 1
    flagged, hits = _tally(step, drive, shape), _tally(step[positive], drive[positive], shape)
    draws = []
    for weights in _fleets(shape[1]):
        found = hits @ weights
        precision = found.cumsum(0) / np.maximum((flagged @ weights).cumsum(0), 1)
        draws.append(_ratio((found * precision).sum(0), found.sum(0)))
    return np.concatenate(draws)


def resampled_f1(failed: Mask, flagged: Mask) -> Floats:
    """The failed class's F1 for each draw. This one resamples rows, as the papers' split does."""
    counts = _tally(2 * failed.astype(np.int8) + flagged, np.arange(len(failed)), (4, len(failed)))
    _, false_alarms, misses, hits = np.hstack([counts @ weights for weights in _fleets(counts.shape[1])])
    return np.where(hits + misses > 0, _ratio(2 * hits, 2 * hits + misses + false_alarms), np.nan)


def confidence_intervals(draws: Mapping[str, Sequence[Floats]], best: str) -> dict[str, ConfidenceIntervals]:
    """From each predictor's draws for each of its seeds. The score that is judged is the mean over the seeds."""
    means, result = {name: np.mean(seeds, axis=0) for name, seeds in draws.items()}, {}
    for name, mean in means.items():
        low, high = _interval(mean - means[best])
        result[name] = ConfidenceIntervals(
            interval=_interval(mean), against_best=(low, high), within_noise=low <= 0 <= high
        )
    return result


def _interval(draws: Floats) -> tuple[float, float]:
    """The middle 95% of the draws that held a failure."""
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return float(low), float(high)


def _tally(kind: Ints, drive: Ints, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(drive)), (kind, drive)), shape=shape)


def _fleets(drives: int) -> Iterator[Floats]:
    """How many times each drive was drawn, with a column for each fleet."""
    random = np.random.default_rng(0)
    for _ in range(DRAWS // _AT_ONCE):
        counts = [np.bincount(random.integers(drives, size=drives), minlength=drives) for _ in range(_AT_ONCE)]
        yield np.stack(counts, axis=1).astype(np.float64)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
