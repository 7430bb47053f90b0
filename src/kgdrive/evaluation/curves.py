"""What the figures of a comparison show, in few enough points to keep."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive.evaluation.metrics import ScoredRows

_POINTS = 300
_RISK_BINS = (0, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, np.inf)
_FEWEST_DRIVES_PER_BIN = 10


@dataclass(frozen=True)
class Curves:
    """Each pair of arrays runs from the strictest threshold to the loosest, but the last, which is by bin of risk."""

    recall: Floats
    precision: Floats
    false_alarms: Floats
    caught: Floats
    mean_risk: Floats  # empty where the score is no probability
    observed_rate: Floats
    warning_days: Ints  # of each drive caught at 1% false alarms

    @classmethod
    def of(cls, scored: ScoredRows, risk: Floats, is_probability: bool) -> Self:
        levels, (failing, healthy) = _levels(risk[scored.positive]), scored.peaks(risk)
        hits, alarms = _at_least(risk[scored.positive], levels), _levels(failing)
        mean_risk, observed_rate = _calibration(scored, risk) if is_probability else (np.zeros(0), np.zeros(0))
        return cls(
            recall=hits / scored.positive.sum(),
            precision=hits / _at_least(risk, levels),
            false_alarms=_at_least(healthy, alarms) / max(len(healthy), 1),
            caught=_at_least(failing, alarms) / len(failing),
            mean_risk=mean_risk,
            observed_rate=observed_rate,
            warning_days=scored.warning_days(risk, 0.01),
        )


def _levels(risk: Floats) -> Floats:
    return np.unique(np.quantile(risk, np.linspace(0, 1, _POINTS), method="lower"))[::-1]


def _at_least(risk: Floats, levels: Floats) -> Ints:
    return len(risk) - np.searchsorted(np.sort(risk), levels)


def _calibration(scored: ScoredRows, risk: Floats) -> tuple[Floats, Floats]:
    bins = np.digitize(risk, _RISK_BINS)
    members = [bins == number for number in range(1, len(_RISK_BINS))]
    members = [rows for rows in members if len(np.unique(scored.drive[rows])) >= _FEWEST_DRIVES_PER_BIN]
    return np.array([risk[rows].mean() for rows in members]), np.array(
        [scored.positive[rows].mean() for rows in members]
    )
