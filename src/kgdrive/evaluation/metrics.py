"""How good a ranking of drive-days is."""

from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.graph.timeline import Timeline


@dataclass(frozen=True)
class Quality:
    drive_days: int
    failing_drives: int
    average_precision: float
    caught_at_0_2_percent: float | None  # of failing drives, when that share of healthy ones ever raises an alarm
    caught_at_1_percent: float | None
    mean_risk: float
    observed_rate: float


@dataclass(frozen=True)
class ScoredRows:
    """The drive-days on which predictors are judged. Its methods take a risk for each of them: see `risks`."""

    rows: Mask  # of the timeline
    drive: Ints  # counted from 0
    positive: Mask
    healthy: Mask  # the drive never fails
    days_left: Ints

    @classmethod
    def of(cls, timeline: Timeline, since: int, horizon: int) -> "ScoredRows | None":
        """The days from `since`, or None where no failure can be scored."""
        outcomes = Outcomes.of(timeline)
        rows = scored_rows(timeline, outcomes, since, horizon)
        if not (positive := outcomes.positive(horizon)[rows]).any():
            return None
        drive = np.cumsum(np.diff(timeline.entity[rows], prepend=-1) != 0, dtype=np.int32) - 1
        return cls(rows, drive, positive, ~outcomes.fails[rows], outcomes.days_left[rows])

    def risks(self, timeline_risks: Floats) -> Floats:
        """The scored rows' risks. A day with none counts as the least risky."""
        return np.where(np.isnan(risk := timeline_risks[self.rows]), -np.inf, risk)

    def peaks(self, risk: Floats) -> tuple[Floats, Floats]:
        """(each failing drive's highest risk within the horizon, each healthy drive's highest on any day)."""
        failing, healthy = (_peaks(self.drive[rows], risk[rows]) for rows in (self.positive, self.healthy))
        return failing, healthy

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
        """For each drive that is caught, the days from its first alarm within the horizon to its failure."""
        healthy = self.peaks(risk)[1]
        alarms = self.positive & (risk > (alarm_level(healthy, false_alarms) if len(healthy) else np.inf))
        return self.days_left[alarms][np.diff(self.drive[alarms], prepend=-1) != 0]


def measure(timeline: Timeline, risk: Floats, since: int, horizon: int) -> Quality | None:
    """The quality of `risk` on the days from `since`, or None where no failure can be scored."""
    scored = ScoredRows.of(timeline, since, horizon)
    return scored.quality(scored.risks(risk)) if scored else None


def alarm_level(healthy_peaks: Floats, false_alarms: float) -> float:
    """The risk that at most this share of healthy drives ever pass."""
    return float(np.quantile(healthy_peaks, 1 - false_alarms, method="higher"))


def average_precision(positive: Mask, risk: Floats) -> float:
    """The mean, over positives, of the precision among all rows at least as risky."""
    thresholds = np.sort(risk[positive])
    hits = len(thresholds) - np.searchsorted(thresholds, thresholds)
    flagged = len(risk) - np.searchsorted(np.sort(risk), thresholds)
    return float(np.mean(hits / flagged))


def _peaks(drive: Ints, risk: Floats) -> Floats:
    return np.maximum.reduceat(risk, np.flatnonzero(np.diff(drive, prepend=-1)))


def _caught(failing_peaks: Floats, healthy_peaks: Floats, false_alarms: float) -> float | None:
    return float(np.mean(failing_peaks > alarm_level(healthy_peaks, false_alarms))) if len(healthy_peaks) else None
