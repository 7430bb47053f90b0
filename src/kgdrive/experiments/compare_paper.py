"""`compare --protocol paper`: the RGCN paper's comparison of its network with H2O AutoML, beside two simple baselines.

The readings are split at random, and each predictor tells a reading's status on its own day. This is no forecast.
"""

import logging
import time
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, InstanceOf, model_serializer

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.bootstrap import ConfidenceIntervals, confidence_intervals, resampled_f1
from kgdrive.evaluation.confusion import Confusion
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.experiments.compare_setup import ComparisonPlan
from kgdrive.experiments.paper import TEST_FROM, VALIDATION_FROM, paper_rows, row_positions
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.paper import PaperRGCN, TrainingHistory
from kgdrive.sources.attributes import ERROR_COUNTERS, PAPER_ATTRIBUTES
from kgdrive.tabular import h2o_jobs

log = logging.getLogger(__name__)

PAPER_KINDS = ("rule", "automl", "rgcn")
ALWAYS_GOOD = "always_good"
SEED = 123589389
# H2O chooses its threshold on the first half of the paper's test rows, so every predictor is scored on the second half.
_SCORED_FROM = 0.85
_H2O_SETTINGS = {"include_algos": ["StackedEnsemble", "GLM", "DRF", "XGBoost"], "nfolds": 6}
_ONE_HOUR = 3600


class StatusScores(ConfidenceIntervals):
    """One predictor's scores under the paper's protocol. The inherited intervals are those of the failed class's F1.

    Attributes:
        test: The confusion matrix of the test rows, added up over the seeds.
        training_seconds: The wall-clock time to train and test it with one seed.
    """

    test: Confusion = Field(exclude=True)
    training_seconds: float

    @model_serializer(mode="wrap")
    def _with_scores(self, serialize: Any) -> dict[str, Any]:
        return self.test.as_dict() | serialize(self)


class PaperComparison(BaseModel):
    """The result of `compare` under the paper's protocol.

    Attributes:
        protocol: Always "paper".
        simulated: Whether the workspace holds simulated drives.
        readings: How many readings were split into training and test rows.
        failures: How many of them have the status "failed".
        attributes: Those of the paper's nine attributes that some reading has.
        missing: Those that no reading has.
        seeds: The seed of each split.
        best: The kind of predictor with the highest F1 for the failed class.
        models: The scores of each kind, and of "always_good", which calls every reading good.
        skipped: The reason for each kind that could not be run.
        leaderboard: The models that AutoML tried with the first seed, if it ran.
        history: The RGCN's losses by epoch with the first seed, if it ran.
    """

    protocol: str = "paper"
    simulated: bool
    readings: int
    failures: int
    attributes: list[str]
    missing: list[str]
    seeds: list[int]
    best: str
    models: dict[str, StatusScores]
    skipped: dict[str, str]
    leaderboard: list[LeaderboardEntry]
    history: InstanceOf[TrainingHistory] | None = Field(exclude=True, repr=False)


@dataclass
class _Experiment:
    """Trains predictors on the readings, and keeps the first seed's leaderboard and training history for the report."""

    plan: ComparisonPlan
    values: dict[str, Floats]
    failed: Mask
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    history: TrainingHistory | None = None

    def answers(self, kind: str, position: Floats, seed: int) -> Mask:
        """Trains one kind of predictor on the split that `position` gives, and marks the test rows it calls failed."""
        test, training = position >= _SCORED_FROM, position < TEST_FROM
        if kind == "rgcn":
            network = PaperRGCN(seed, choose_device(self.plan.device))
            validation = training & (position >= VALIDATION_FROM)
            history = network.fit(self.values, self.failed, training & ~validation, validation)
            self.history = self.history or history
            return network.probability(self.values)[test] > 0.5
        if kind == "automl":
            columns = self.values | {h2o_jobs.LABEL: self.failed}
            parts = {"training": training, "validation": ~training & ~test}
            tables = {part: {name: cells[rows] for name, cells in columns.items()} for part, rows in parts.items()}
            tables["scored"] = {name: cells[test] for name, cells in self.values.items()}
            seconds = self.plan.time_limit or _ONE_HOUR
            found = h2o_jobs.search(tables, categorical=(), time_limit=seconds, seed=seed, **_H2O_SETTINGS)
            self.leaderboard = self.leaderboard or found.leaderboard
            return found.flagged
        flagged = np.zeros(test.sum(), bool)
        if kind == "rule":
            for name in self.values.keys() & ERROR_COUNTERS:
                flagged |= self.values[name][test] > 0
        return flagged


def compare_paper(plan: ComparisonPlan, until: date | None) -> PaperComparison:
    """Trains and scores each kind of predictor. One that fails is skipped, unless it is the only one."""
    manifest = plan.workspace.manifest()
    values, failed = paper_rows(plan.workspace, manifest, until or date.max)
    positions = {seed: row_positions(len(failed), seed) for seed in range(SEED, SEED + plan.seeds)}
    truths = [failed[position >= _SCORED_FROM] for position in positions.values()]
    if not any(truth.any() for truth in truths):
        raise KgdriveError(
            f"None of the {failed.sum():,} failed reading(s) fell among the 15% that are tested. "
            "Add more history with `kgdrive build-kg`, or more splits with --seeds."
        )
    experiment = _Experiment(plan, values, failed)
    answers, seconds = {}, {}
    for kind in (ALWAYS_GOOD, *plan.kinds):
        if kind in ("automl", "rgcn"):
            log.info("%s: training on 70%% of %s readings.", kind, f"{len(failed):,}")
        start = time.perf_counter()
        try:
            answers[kind] = [experiment.answers(kind, position, seed) for seed, position in positions.items()]
        except KgdriveError as error:
            if len(plan.kinds) == 1:
                raise
            plan.skip(kind, str(error))
        seconds[kind] = (time.perf_counter() - start) / plan.seeds
    tests = {kind: Confusion.of(np.concatenate(truths), np.concatenate(flags)) for kind, flags in answers.items()}
    best = max(tests, key=lambda kind: tests[kind].failed.f1)
    intervals = confidence_intervals(_resampled_scores(truths, answers), best)
    models = {
        kind: StatusScores(**dict(intervals[kind]), test=tests[kind], training_seconds=seconds[kind]) for kind in tests
    }
    return PaperComparison(
        simulated=manifest.simulated,
        readings=len(failed),
        failures=int(failed.sum()),
        attributes=list(values),
        missing=[name for name in PAPER_ATTRIBUTES if name not in values],
        seeds=list(positions),
        best=best,
        models=models,
        skipped=plan.skipped,
        leaderboard=experiment.leaderboard,
        history=experiment.history,
    )


def _resampled_scores(truths: list[Mask], answers: dict[str, list[Mask]]) -> dict[str, list[Floats]]:
    """Bootstraps each kind's F1, from the labels and answers of each seed's test rows.

    The seeds' resamples are pooled, not averaged. Their test sets overlap, so more seeds must not narrow the interval.
    """
    draws: dict[str, list[Floats]] = {kind: [] for kind in answers}
    for run, truth in enumerate(truths):
        if truth.any():
            # A good row that no predictor flags changes no F1, and leaving those out makes this far quicker.
            rows = np.logical_or.reduce([truth, *(flags[run] for flags in answers.values())])
            for kind, flags in answers.items():
                draws[kind].append(resampled_f1(truth[rows], flags[run][rows]))
    return {kind: [np.concatenate(parts)] for kind, parts in draws.items()}
