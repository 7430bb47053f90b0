"""The default protocol of `compare`: each predictor is trained up to one day, and scored on the days after it."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np
from pydantic import BaseModel, Field, InstanceOf

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_date, day_number
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation import splits
from kgdrive.evaluation.bootstrap import ConfidenceIntervals, confidence_intervals, resampled_ap
from kgdrive.evaluation.curves import Curves
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.evaluation.metrics import Quality, ScoredRows
from kgdrive.experiments.compare_setup import ComparisonPlan, forward_split, save_compared
from kgdrive.forecast.fitting import check_history, fit, note_origin, require_unseen
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import make_card, new_predictor
from kgdrive.forecast.train import score_period
from kgdrive.workspace.context_leaks import refuse_leaks
from kgdrive.workspace.models import RULE_KINDS

log = logging.getLogger(__name__)


class ForwardScores(ConfidenceIntervals):
    """One predictor's scores, as means over its seeds. The inherited intervals are those of the average precision.

    Attributes:
        average_precision: The area under the precision-recall curve of the drive-days.
        caught_at_0_2_percent: The share of failing drives that get an alarm, when 0.2% of healthy drives do.
        caught_at_1_percent: The same at 1%.
        median_warning_days: The median days from the first alarm to the failure, among the drives caught at 1%.
        training_seconds: The wall-clock time of one training.
        saved_as: The name in the workspace of the model that seed 0 gave.
        seeds: The scores of each seed.
        curves: The points of the report's figures, for seed 0.
    """

    average_precision: float
    caught_at_0_2_percent: float | None
    caught_at_1_percent: float | None
    median_warning_days: float | None
    training_seconds: float
    saved_as: str
    seeds: list[Quality]
    curves: InstanceOf[Curves] = Field(exclude=True, repr=False)


class Comparison(BaseModel):
    """The result of `compare` under the forward protocol.

    Attributes:
        protocol: Always "forward".
        simulated: Whether the workspace holds simulated drives.
        horizon: How many days ahead failures were predicted.
        trained_until: The last day that was trained on.
        first_day: The first day that was scored.
        last_day: The last day that was scored.
        drive_days: How many rows were scored.
        failing_drives: How many drives fail within the horizon of a scored row.
        observed_rate: The share of scored rows that are positive, which is the average precision of guessing.
        best: The kind of predictor with the highest average precision.
        models: The scores of each kind.
        skipped: The reason for each kind that could not be run.
        leaderboard: The models that AutoML tried with seed 0, if it ran.
    """

    protocol: str = "forward"
    simulated: bool
    horizon: int
    trained_until: date
    first_day: date
    last_day: date
    drive_days: int
    failing_drives: int
    observed_rate: float
    best: str
    models: dict[str, ForwardScores]
    skipped: dict[str, str]
    leaderboard: list[LeaderboardEntry]


@dataclass
class _Runs:
    """Collects the results of one kind of predictor. Each list but the leaderboard has an entry for each seed."""

    saved_as: str
    curves: Curves
    leaderboard: Sequence[LeaderboardEntry]
    qualities: list[Quality] = field(default_factory=list)
    draws: list[Floats] = field(default_factory=list)
    warning_days: list[float | None] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def add(self, scored: ScoredRows, risk: Floats, seconds: float) -> None:
        days = scored.warning_days(risk, 0.01)
        self.qualities.append(scored.quality(risk))
        self.draws.append(resampled_ap(scored.drive, scored.positive, risk))
        self.warning_days.append(float(np.median(days)) if len(days) else None)
        self.seconds.append(seconds)

    @property
    def average_precision(self) -> float:
        return float(np.mean([quality.average_precision for quality in self.qualities]))

    def mean_scores(self, intervals: ConfidenceIntervals) -> ForwardScores:
        return ForwardScores(
            **dict(intervals),
            average_precision=self.average_precision,
            caught_at_0_2_percent=_mean([quality.caught_at_0_2_percent for quality in self.qualities]),
            caught_at_1_percent=_mean([quality.caught_at_1_percent for quality in self.qualities]),
            median_warning_days=_mean(self.warning_days),
            training_seconds=float(np.mean(self.seconds)),
            saved_as=self.saved_as,
            seeds=self.qualities,
            curves=self.curves,
        )


def compare_forward(plan: ComparisonPlan, until: date | None, since: date | None, horizon: int) -> Comparison:
    """Trains, scores and saves each kind of predictor. One that fails is skipped, unless all of them fail."""
    make = partial(
        new_predictor, horizon=horizon, device=plan.device, time_limit=plan.time_limit, failure_rate=plan.failure_rate
    )
    make("rule")  # rejects a bad option before the slow work
    manifest = plan.workspace.manifest()
    timeline = FleetHistory.load(plan.workspace, manifest).hard_disks()
    until, since, scored = forward_split(timeline, until, since, horizon)
    past = timeline.until(until)
    if set(plan.kinds) - set(RULE_KINDS):
        refuse_leaks(plan.workspace, manifest)
        splits.check_learnable(past, horizon)
        check_history(past, horizon, plan.failure_rate)
    runs: dict[str, _Runs] = {}
    for kind in plan.kinds:
        seeds = 1 if kind in RULE_KINDS else plan.seeds  # a rule learns nothing, so no seed changes it
        for seed in range(seeds):
            log.info("%s: training up to %s.", f"{kind}, seed {seed}" if seeds > 1 else kind, until)
            predictor = make(kind, seed=seed)
            start = time.perf_counter()
            try:
                if copied := fit(predictor, past, until, plan.failure_rate):
                    require_unseen(copied, until)
                seconds = time.perf_counter() - start
                timeline_risks = predictor.risk(timeline, since)
            except KgdriveError as error:
                runs.pop(kind, None)
                if not runs and kind == plan.kinds[-1]:
                    raise
                plan.skip(kind, str(error))
                break
            risk = scored.risks(timeline_risks)
            if seed == 0:
                card = make_card(manifest, kind, kind, predictor, past, horizon)
                note_origin(card, plan.failure_rate, copied, is_copy=True)
                card.backtest = score_period(timeline, timeline_risks, day_number(since), horizon)
                curves = Curves.of(scored, risk, card.is_probability)
                runs[kind] = _Runs(save_compared(plan.workspace, card, predictor), curves, predictor.leaderboard)
            runs[kind].add(scored, risk, seconds)
    best = max(runs, key=lambda kind: runs[kind].average_precision)
    intervals = confidence_intervals({kind: run.draws for kind, run in runs.items()}, best)
    quality = runs[best].qualities[0]
    return Comparison(
        simulated=manifest.simulated,
        horizon=horizon,
        trained_until=until,
        first_day=since,
        last_day=day_date(timeline.day.max() - horizon),
        drive_days=quality.drive_days,
        failing_drives=quality.failing_drives,
        observed_rate=quality.observed_rate,
        best=best,
        models={kind: run.mean_scores(intervals[kind]) for kind, run in runs.items()},
        skipped=plan.skipped,
        leaderboard=[entry for run in runs.values() for entry in run.leaderboard],
    )


def _mean(figures: Sequence[float | None]) -> float | None:
    """Returns the mean of the figures that are not None, if there are any."""
    known = [figure for figure in figures if figure is not None]
    return float(np.mean(known)) if known else None
