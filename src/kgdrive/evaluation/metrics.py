"""How good a ranking of drive-days is."""

from dataclasses import dataclass

import numpy as np

from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.timeline import Floats, Ints, Mask, Timeline


@dataclass(frozen=True)
class Quality:
    drive_days: int
    failing_drives: int
    average_precision: float
    caught_at_0_2_percent: float | None  # of failing drives, when that share of healthy ones ever raises an alarm
    caught_at_1_percent: float | None
    mean_risk: float
    observed_rate: float


def measure(timeline: Timeline, risk: Floats, since: int, horizon: int) -> Quality | None:
    """The quality of `risk` on the days from `since`, or None where no failure can be scored."""
    outcomes = Outcomes.of(timeline)
    rows = scored_rows(timeline, outcomes, since, horizon)
    risk, drive = risk[rows], timeline.entity[rows]
    positive, healthy = outcomes.positive(horizon)[rows], ~outcomes.fails[rows]
    if not positive.any():
        return None
    failing_peaks, healthy_peaks = _peaks(drive[positive], risk[positive]), _peaks(drive[healthy], risk[healthy])
    return Quality(
        drive_days=len(risk),
        failing_drives=len(failing_peaks),
        average_precision=average_precision(positive, risk),
        caught_at_0_2_percent=_caught(failing_peaks, healthy_peaks, 0.002),
        caught_at_1_percent=_caught(failing_peaks, healthy_peaks, 0.01),
        mean_risk=float(risk.mean(dtype=np.float64)),
        observed_rate=float(positive.mean()),
    )


def average_precision(positive: Mask, risk: Floats) -> float:
    """The mean, over positives, of the precision among all rows at least as risky."""
    thresholds = np.sort(risk[positive])
    hits = len(thresholds) - np.searchsorted(thresholds, thresholds)
    flagged = len(risk) - np.searchsorted(np.sort(risk), thresholds)
    return float(np.mean(hits / flagged))


def _peaks(drive: Ints, risk: Floats) -> Floats:
    return np.maximum.reduceat(risk, np.flatnonzero(np.diff(drive, prepend=-1)))


def _caught(failing_peaks: Floats, healthy_peaks: Floats, false_alarms: float) -> float | None:
    if not len(healthy_peaks):
        return None
    return float(np.mean(failing_peaks > np.quantile(healthy_peaks, 1 - false_alarms, method="higher")))
