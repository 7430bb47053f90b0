"""The honest comparison: learn up to a day, and score the days after it."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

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
from kgdrive.experiments.compare_setup import forward_split, keep_predictor
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import make_card, new_predictor
from kgdrive.forecast.train import score_period
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_RULES = ("rule", "counters")  # these learn nothing, so no seed changes them


class ForwardScores(ConfidenceIntervals):
    """A line of the table. Its figures are means over seeds; `curves` and the saved model are seed 0's."""

    average_precision: float
    caught_at_0_2_percent: float | None
    caught_at_1_percent: float | None
    median_warning_days: float | None  # of the drives caught at 1%
    training_seconds: float
    saved_as: str
    seeds: list[Quality]
    curves: InstanceOf[Curves] = Field(exclude=True, repr=False)


class Comparison(BaseModel):
    protocol: str = "forward"
    simulated: bool
    horizon: int
    trained_until: date
    first_day: date  # of those scored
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
    """What one kind's seeds gave."""

    saved_as: str
    curves: Curves
    leaderboard: list[LeaderboardEntry]
    qualities: list[Quality] = field(default_factory=list)
    draws: list[Floats] = field(default_factory=list)
    warnings: list[float | None] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def add(self, scored: ScoredRows, risk: Floats, seconds: float) -> None:
        days = scored.warning_days(risk, 0.01)
        self.qualities.append(scored.quality(risk))
        self.draws.append(resampled_ap(scored.drive, scored.positive, risk))
        self.warnings.append(float(np.median(days)) if len(days) else None)
        self.seconds.append(seconds)

    @property
    def average_precision(self) -> float:
        return float(np.mean([quality.average_precision for quality in self.qualities]))

    def contender(self, standing: ConfidenceIntervals) -> ForwardScores:
        return ForwardScores(
            **dict(standing),
            average_precision=self.average_precision,
            caught_at_0_2_percent=_mean([quality.caught_at_0_2_percent for quality in self.qualities]),
            caught_at_1_percent=_mean([quality.caught_at_1_percent for quality in self.qualities]),
            median_warning_days=_mean(self.warnings),
            training_seconds=float(np.mean(self.seconds)),
            saved_as=self.saved_as,
            seeds=self.qualities,
            curves=self.curves,
        )


def compare_forward(
    workspace: Workspace,
    kinds: Sequence[str],
    skipped: dict[str, str],
    until: date | None,
    since: date | None,
    horizon: int,
    seeds: int,
    time_limit: int | None,
    device: str,
) -> Comparison:
    new_predictor("rule", horizon=horizon)  # refuses a bad horizon before the wait for the data
    manifest = workspace.manifest()
    timeline = FleetHistory.load(workspace, manifest).hard_disks()
    until, since, scored = forward_split(timeline, until, since, horizon)
    past = timeline.until(until)
    if set(kinds) - set(_RULES):
        splits.check_learnable(past, horizon)
    runs: dict[str, _Runs] = {}
    for kind in kinds:
        for seed in range(1 if kind in _RULES else seeds):
            log.info("%s%s: training up to %s.", kind, f", seed {seed}" * (seeds > 1 and kind not in _RULES), until)
            predictor = new_predictor(kind, horizon=horizon, seed=seed, device=device, time_limit=time_limit)
            start = time.perf_counter()
            try:
                predictor.fit(past, until)
                seconds, everywhere = time.perf_counter() - start, predictor.risk(timeline, since)
            except KgdriveError as error:
                runs.pop(kind, None)
                if not runs and kind == kinds[-1]:
                    raise
                log.warning("Leaving out %s. %s", kind, error)
                skipped[kind] = str(error)
                break
            risk = scored.risks(everywhere)
            if seed == 0:
                card = make_card(manifest, kind, kind, predictor, past, horizon)
                card.backtest = score_period(timeline, everywhere, day_number(since), horizon)
                curves = Curves.of(scored, risk, card.is_probability)
                runs[kind] = _Runs(
                    keep_predictor(workspace, card, predictor), curves, getattr(predictor, "leaderboard", [])
                )
            runs[kind].add(scored, risk, seconds)
    best = max(runs, key=lambda kind: runs[kind].average_precision)
    ranks, quality = (
        confidence_intervals({kind: run.draws for kind, run in runs.items()}, best),
        runs[best].qualities[0],
    )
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
        models={kind: run.contender(ranks[kind]) for kind, run in runs.items()},
        skipped=skipped,
        leaderboard=runs["automl"].leaderboard if "automl" in runs else [],
    )


def _mean(figures: Sequence[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return float(np.mean(known)) if known else None
