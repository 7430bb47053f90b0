"""`compare --protocol paper`: the RGCN paper's comparison of its network with H2O AutoML.

The weighted network and two simple baselines are scored beside those. The readings are split at random, and each
predictor tells a reading's status on its own day. This is no forecast.
"""

import logging
import time
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, InstanceOf, model_serializer

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.bootstrap import ConfidenceIntervals, confidence_intervals, resampled_f1
from kgdrive.evaluation.confusion import Confusion
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.experiments.compare_setup import ComparisonPlan
from kgdrive.experiments.status_task import (
    ALWAYS_GOOD,
    TEST_FROM,
    VALIDATION_FROM,
    WEIGHTED,
    StatusRows,
    ranking_score,
    row_positions,
    scores_frame,
    weighted_answers,
)
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.paper import TrainingHistory, fit_paper_network
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.tabular import h2o_jobs

log = logging.getLogger(__name__)

PAPER_KINDS = ("rule", "automl", "rgcn")
SEED = 123589389
# H2O chooses its threshold on the first half of the paper's test rows, so every predictor is scored on the second half.
_SCORED_FROM = 0.85
_H2O_SETTINGS = {"include_algos": ["StackedEnsemble", "GLM", "DRF", "XGBoost"], "nfolds": 6}
_ONE_HOUR = 3600


class StatusScores(ConfidenceIntervals):
    """One predictor's scores under the paper's protocol. The inherited intervals are those of the failed class's F1.

    Attributes:
        test: The confusion matrix of the test rows, added up over the seeds.
        average_precision: The AP of the failed class, as the mean over the seeds whose test rows hold a failure.
        average_precision_by_seed: Each seed's AP, or None where no test row failed.
        training_seconds: The wall-clock time to train and test it with one seed.
    """

    test: Confusion = Field(exclude=True)
    average_precision: float
    average_precision_by_seed: list[float | None]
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
        models: The scores of each kind, and of "always_good", which calls every reading good. With "rgcn", the
            paper's network, comes "weighted_rgcn".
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

    def to_pandas(self) -> pd.DataFrame:
        """Returns a row for each predictor, with its confusion matrix, its accuracy and the failed class's scores."""
        tests = {name: model.test for name, model in self.models.items()}
        return scores_frame(tests, {name: model.average_precision for name, model in self.models.items()})

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {model.average_precision:.3f}" for name, model in self.models.items())
        return f"<PaperComparison: {self.readings:,} readings; AP of {scores}>"

    __str__ = __repr__


@dataclass
class _Experiment:
    """Trains predictors on the readings, and keeps the first seed's leaderboard and training history for the report."""

    plan: ComparisonPlan
    rows: StatusRows
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    history: TrainingHistory | None = None

    @cached_property
    def graph(self) -> ValueGraph:
        return ValueGraph.of(self.rows.values, True, choose_device(self.plan.device))

    def answers(self, kind: str, position: Floats, seed: int) -> tuple[Mask, float | None]:
        """Trains one kind on the split that `position` gives. Returns the test rows it calls failed, and its AP."""
        values, failed = self.rows.values, self.rows.failed
        test, training = position >= _SCORED_FROM, position < TEST_FROM
        if kind == "rgcn":
            validation = training & (position >= VALIDATION_FROM)
            fit = fit_paper_network(self.graph, failed, training & ~validation, validation, Controls(), seed)
            self.history = self.history or fit.history
            scores = fit.probability[self.graph.node[test]]
            flagged = scores > 0.5
        elif kind == WEIGHTED:
            by_node, threshold, _ = weighted_answers(self.graph, failed, training, ~training & ~test, Controls(), seed)
            scores = by_node[self.graph.node[test]]
            flagged = scores >= threshold
        elif kind == "automl":
            columns = values | {h2o_jobs.LABEL: failed}
            parts = {"training": training, "validation": ~training & ~test}
            tables = {part: {name: cells[rows] for name, cells in columns.items()} for part, rows in parts.items()}
            tables["scored"] = {name: cells[test] for name, cells in values.items()}
            seconds = self.plan.time_limit or _ONE_HOUR
            found = h2o_jobs.search(tables, categorical=(), time_limit=seconds, seed=seed, **_H2O_SETTINGS)
            self.leaderboard = self.leaderboard or found.leaderboard
            flagged, scores = found.flagged, found.probability
        else:
            flagged = np.zeros(test.sum(), bool)
            for name in values.keys() & ERROR_COUNTERS if kind == "rule" else ():
                flagged |= values[name][test] > 0
            scores = flagged.astype(np.float32)
        return flagged, ranking_score(failed[test], scores)


def compare_paper(plan: ComparisonPlan, until: date | None) -> PaperComparison:
    """Trains and scores each kind of predictor. One that fails is skipped, unless it is the only one."""
    manifest = plan.workspace.manifest()
    rows = StatusRows.load(plan.workspace, manifest, until or date.max)
    failed = rows.failed
    positions = {seed: row_positions(len(failed), seed) for seed in range(SEED, SEED + plan.seeds)}
    truths = [failed[position >= _SCORED_FROM] for position in positions.values()]
    if not any(truth.any() for truth in truths):
        raise KgdriveError(
            f"None of the {failed.sum():,} failed reading(s) fell among the 15% that are tested. "
            "Add more history with `kgdrive build-kg`, or more splits with --seeds."
        )
    experiment = _Experiment(plan, rows)
    runs, seconds = {}, {}
    for kind in (ALWAYS_GOOD, *plan.kinds, *([WEIGHTED] if "rgcn" in plan.kinds else [])):
        if kind not in (ALWAYS_GOOD, "rule"):
            log.info("%s: training on 70%% of %s readings.", kind, f"{len(failed):,}")
        start = time.perf_counter()
        try:
            runs[kind] = [experiment.answers(kind, position, seed) for seed, position in positions.items()]
        except KgdriveError as error:
            if len(plan.kinds) == 1:
                raise
            plan.skip(kind, str(error))
        seconds[kind] = (time.perf_counter() - start) / plan.seeds
    answers = {kind: [flagged for flagged, _ in each] for kind, each in runs.items()}
    tests = {kind: Confusion.of(np.concatenate(truths), np.concatenate(flags)) for kind, flags in answers.items()}
    best = max(tests, key=lambda kind: tests[kind].failed.f1)
    intervals = confidence_intervals(_resampled_scores(truths, answers), best)
    models = {
        kind: StatusScores(
            **dict(intervals[kind]),
            test=tests[kind],
            average_precision=fmean(score for _, score in each if score is not None),
            average_precision_by_seed=[score for _, score in each],
            training_seconds=seconds[kind],
        )
        for kind, each in runs.items()
    }
    return PaperComparison(
        simulated=manifest.simulated,
        readings=len(failed),
        failures=int(failed.sum()),
        attributes=list(rows.values),
        missing=rows.missing,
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
