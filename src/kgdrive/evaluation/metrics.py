"""Scores a predictor's risks against the labels: average precision, and the share of failing drives caught."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.graph.timeline import Timeline


@dataclass(frozen=True)
class Quality:
    """The scores of one predictor on some drive-days. Model cards store these.

    Attributes:
        drive_days: How many rows were scored.
        failing_drives: How many drives have a positive row among them.
        average_precision: The area under the precision-recall curve of the rows.
        caught_at_0_2_percent: The share of failing drives that get an alarm within the horizon, at the threshold that
            0.2% of healthy drives ever exceed. None if there is no healthy drive.
        caught_at_1_percent: The same at 1%.
        mean_risk: The rows' mean risk. A calibrated predictor's is close to `observed_rate`.
        observed_rate: The share of rows that are positive.
    """

    drive_days: int
    failing_drives: int
    average_precision: float
    caught_at_0_2_percent: float | None
    caught_at_1_percent: float | None
    mean_risk: float
    observed_rate: float


@dataclass(frozen=True)
class ScoredRows:
    """The drive-days on which predictors are judged. Its methods take one risk for each of them, as `risks` returns.

    Attributes:
        rows: Marks the scored rows in the timeline. The other arrays have one entry for each scored row.
        drive: The row's drive, numbered from 0 in order.
        positive: Whether the drive fails within the horizon.
        healthy: Whether the drive never fails.
        days_left: The days until the drive's first failure or last reading.
    """

    rows: Mask
    drive: Ints
    positive: Mask
    healthy: Mask
    days_left: Ints

    @classmethod
    def of(cls, timeline: Timeline, since: int, horizon: int) -> "ScoredRows | None":
        """Selects the rows with a known label from the day `since` on. Returns None if none of them is positive."""
        outcomes = Outcomes.of(timeline)
        rows = scored_rows(timeline, outcomes, since, horizon)
        if not (positive := outcomes.positive(horizon)[rows]).any():
            return None
        drive = np.cumsum(np.diff(timeline.entity[rows], prepend=-1) != 0, dtype=np.int32) - 1
        return cls(rows, drive, positive, ~outcomes.fails[rows], outcomes.days_left[rows])

    def risks(self, timeline_risks: Floats) -> Floats:
        """Picks the scored rows' risks out of the whole timeline's. A row with no risk gets -inf, so it ranks last."""
        return np.where(np.isnan(risk := timeline_risks[self.rows]), -np.inf, risk)

    def peaks(self, risk: Floats) -> tuple[Floats, Floats]:
        """Returns each failing drive's highest risk within the horizon, and each healthy drive's highest on any day."""
        return self._highest_by_drive(risk, self.positive), self._highest_by_drive(risk, self.healthy)

    def quality(self, risk: Floats) -> Quality:
        failing, healthy = self.peaks(risk)
        return Quality(
            drive_days=len(risk),
            failing_drives=len(failing),
            average_precision=average_precision(self.positive, risk),
            caught_at_0_2_percent=_caught(failing, healthy, 0.002),
            caught_at_1_percent=_caught(failing, healthy, 0.01),
            mean_risk=float(np.maximum(risk, 0).mean(dtype=np.float64)),
            observed_rate=float(self.positive.mean()),
        )

    def warning_days(self, risk: Floats, false_alarms: float) -> Ints:
        """Returns each caught drive's days of warning, when the share `false_alarms` of healthy drives get an alarm.

        The warning runs from the drive's first alarm within the horizon to its failure.
        """
        healthy = self.peaks(risk)[1]
        alarms = self.positive & (risk > (_threshold(healthy, false_alarms) if len(healthy) else np.inf))
        return self.days_left[alarms][np.diff(self.drive[alarms], prepend=-1) != 0]

    def _highest_by_drive(self, risk: Floats, rows: Mask) -> Floats:
        return np.maximum.reduceat(risk[rows], np.flatnonzero(np.diff(self.drive[rows], prepend=-1)))


def scorable_risks(
    risk_of: Callable[[Timeline], Floats], timeline: Timeline, horizon: int, rows_at_once: int = 4_000_000
) -> Floats:
    """Returns the risks that `risk_of` gives the rows, but NaN on the last `horizon` days, which are never scored.

    No risk depends on a later row, so those days are left out of the work altogether. To save memory, the drives are
    scored in batches of about `rows_at_once` rows. So the timeline must come from the predictor's `with_others`.
    """
    risk, last = np.full(len(timeline), np.nan), timeline.day.max() - horizon
    for batch in timeline.batches(rows_at_once):
        if len(rows := batch[timeline.day[batch] <= last]):
            risk[rows] = risk_of(timeline.take(rows))
    return risk


def measure(timeline: Timeline, risk: Floats, since: int, horizon: int) -> Quality | None:
    """Scores a risk for each row of `timeline`, from the day `since` on. Returns None if no failure can be scored."""
    scored = ScoredRows.of(timeline, since, horizon)
    return scored.quality(scored.risks(risk)) if scored else None


def average_precision(positive: Mask, risk: Floats) -> float:
    """Returns scikit-learn's average precision. A risk may be -inf."""
    from sklearn.metrics import average_precision_score  # slow to import, and reading a model card does not need it

    # Only the positives' risks are thresholds. Counting the rows between them first is many times quicker.
    level = np.searchsorted(np.unique(risk[positive]), risk, side="right")
    counts = np.bincount(2 * level + positive)
    levels, labels = np.divmod(np.arange(len(counts)), 2)
    return float(average_precision_score(labels, levels, sample_weight=counts))


def _threshold(healthy_peaks: Floats, false_alarms: float) -> float:
    """Returns the risk that at most the share `false_alarms` of healthy drives ever exceed."""
    return float(np.quantile(healthy_peaks, 1 - false_alarms, method="higher"))


def _caught(failing_peaks: Floats, healthy_peaks: Floats, false_alarms: float) -> float | None:
    return float(np.mean(failing_peaks > _threshold(healthy_peaks, false_alarms))) if len(healthy_peaks) else None
