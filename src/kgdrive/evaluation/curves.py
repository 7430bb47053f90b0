"""Works out the points of the precision-recall, detection and calibration curves in a comparison's report."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.evaluation.metrics import ScoredRows

_POINTS = 300
_RISK_BINS = (0, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, np.inf)
_FEWEST_DRIVES_PER_BIN = 10


@dataclass(frozen=True)
class Curves:
    """One predictor's curves. The first four arrays run from the strictest threshold to the loosest.

    Attributes:
        recall: The share of positive drive-days that reach each threshold.
        precision: The share of the drive-days that reach it that are positive.
        false_alarms: The share of healthy drives that ever reach each of a second set of thresholds.
        caught: The share of failing drives that reach it within the horizon.
        mean_risk: The mean risk in each bin of the calibration curve. Empty if the score is not a probability.
        observed_rate: The share of positive drive-days in each of those bins.
        warning_days: The days of warning for each drive that is caught at 1% false alarms.
    """

    recall: Floats
    precision: Floats
    false_alarms: Floats
    caught: Floats
    mean_risk: Floats
    observed_rate: Floats
    warning_days: Ints

    @classmethod
    def of(cls, scored: ScoredRows, risk: Floats, is_probability: bool) -> Self:
        failing, healthy = scored.peaks(risk)
        row_thresholds, drive_thresholds = _thresholds(risk[scored.positive]), _thresholds(failing)
        hits = _count_reaching(risk[scored.positive], row_thresholds)
        bins = _calibration_bins(scored, risk) if is_probability else []
        return cls(
            recall=hits / scored.positive.sum(),
            precision=hits / _count_reaching(risk, row_thresholds),
            false_alarms=_count_reaching(healthy, drive_thresholds) / max(len(healthy), 1),
            caught=_count_reaching(failing, drive_thresholds) / len(failing),
            mean_risk=np.array([risk[rows].mean() for rows in bins]),
            observed_rate=np.array([scored.positive[rows].mean() for rows in bins]),
            warning_days=scored.warning_days(risk, 0.01),
        )


def _thresholds(risk: Floats) -> Floats:
    """Returns at most `_POINTS` of the risks, evenly spaced by rank, from the highest down."""
    return np.unique(np.quantile(risk, np.linspace(0, 1, _POINTS), method="lower"))[::-1]


def _count_reaching(risk: Floats, thresholds: Floats) -> Ints:
    return len(risk) - np.searchsorted(np.sort(risk), thresholds)


def _calibration_bins(scored: ScoredRows, risk: Floats) -> list[Mask]:
    """Marks the rows of each bin of risk. A bin with few drives is left out, as its rate would be noise."""
    bins = ((low <= risk) & (risk < high) for low, high in pairwise(np.array(_RISK_BINS)))
    return [rows for rows in bins if len(np.unique(scored.drive[rows])) >= _FEWEST_DRIVES_PER_BIN]
