"""The default protocol of `compare`: each predictor is trained up to one day, and scored on the days after it."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_date, day_number
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation import splits
from kgdrive.evaluation.bootstrap import ConfidenceIntervals, confidence_intervals, resampled_ap
from kgdrive.evaluation.curves import Curves
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.evaluation.metrics import Quality, ScoredRows, scorable_risks
from kgdrive.experiments.compare_setup import ComparisonPlan, forward_dates, rows_to_score, save_compared
from kgdrive.experiments.comparison import Comparison, ForwardScores
from kgdrive.experiments.given_scores import GivenScores
from kgdrive.forecast.card_scores import score_period
from kgdrive.forecast.fitting import check_history, fit, note_origin, require_unseen
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import make_card, new_predictor
from kgdrive.tabular.h2o_process import shared_h2o
from kgdrive.workspace.context_leaks import refuse_leaks
from kgdrive.workspace.models import RULE_KINDS

log = logging.getLogger(__name__)


@dataclass
class _Runs:
    """Collects the results of one kind of predictor. Each list but the leaderboard has an entry for each seed."""

    saved_as: str | None
    curves: Curves
    leaderboard: Sequence[LeaderboardEntry]
    qualities: list[Quality] = field(default_factory=list)
    draws: list[Floats] = field(default_factory=list)
    warning_days: list[float | None] = field(default_factory=list)
    seconds: list[float | None] = field(default_factory=list)
    missing_rows: int = 0

    def add(self, scored: ScoredRows, risk: Floats, seconds: float | None) -> None:
        self.missing_rows = int(np.isneginf(risk).sum())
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
            training_seconds=_mean(self.seconds),
            missing_rows=self.missing_rows,
            saved_as=self.saved_as,
            seeds=self.qualities,
            curves=self.curves,
        )


@shared_h2o()
def compare_forward(
    plan: ComparisonPlan, until: date | None, since: date | None, horizon: int, given: Mapping[str, GivenScores]
) -> Comparison:
    """Trains, scores and saves each kind of predictor. One that fails is skipped, unless all of them fail."""
    make = partial(
        new_predictor, horizon=horizon, device=plan.device, time_limit=plan.time_limit, failure_rate=plan.failure_rate
    )
    make("rule")  # rejects a bad option before the slow work
    manifest = plan.workspace.manifest()
    fleet = FleetHistory.load(plan.workspace, manifest)
    timeline = fleet.hard_disks()
    serials = fleet.names(fleet.serials, fleet.hard_disk_rows[timeline.starts])
    del fleet
    until, since = forward_dates(timeline, until, since, horizon)
    scored = rows_to_score(timeline, since, horizon)
    given_runs = {name: _given_run(name, scored, scores.risks(timeline, serials)) for name, scores in given.items()}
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
                risk_of = partial(predictor.risk, since=since)
                timeline_risks = scorable_risks(risk_of, predictor.with_others(timeline), horizon)
            except KgdriveError as error:
                runs.pop(kind, None)
                if not (runs or given) and kind == plan.kinds[-1]:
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
    runs |= given_runs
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


def _given_run(name: str, scored: ScoredRows, timeline_risks: Floats) -> _Runs:
    """Scores risks from outside. They count as probabilities if all are from 0 to 1."""
    risk = scored.risks(timeline_risks)
    if not (found := risk[np.isfinite(risk)]).size:
        raise KgdriveError(
            f"--scores {name} has no risk for any drive and day that is scored. Check its serial numbers, and give "
            "the --until that the model was trained to."
        )
    run = _Runs(None, Curves.of(scored, risk, found.min() >= 0 and found.max() <= 1), ())
    run.add(scored, risk, None)
    return run


def _mean(figures: Sequence[float | None]) -> float | None:
    """Returns the mean of the figures that are not None, if there are any."""
    known = [figure for figure in figures if figure is not None]
    return float(np.mean(known)) if known else None
