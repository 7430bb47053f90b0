"""The RGCN paper's comparison: the status on the day, with rows split at random."""

import logging
import time
from collections.abc import Sequence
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
from kgdrive.experiments.paper import ATTRIBUTES, TEST_FROM, VALIDATION_FROM, paper_rows, row_positions
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.paper import PaperRGCN, TrainingHistory
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.tabular import h2o_jobs
from kgdrive.tabular.h2o_jobs import LABEL
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

PAPER_KINDS = ("rule", "automl", "rgcn")
ALWAYS_GOOD = "always_good"
SEED = 123589389
_H2O_TEST_FROM = 0.85  # H2O validates on the first half of the network's test rows, so all are scored on the second
_H2O_SETTINGS = {"include_algos": ["StackedEnsemble", "GLM", "DRF", "XGBoost"], "nfolds": 6}
_ONE_HOUR = 3600


class StatusScores(ConfidenceIntervals):
    """One predictor's answers on the test rows, added up over the seeds. Its intervals are of the failed class's F1."""

    test: Confusion = Field(exclude=True)
    training_seconds: float

    @model_serializer(mode="wrap")
    def _with_scores(self, plain: Any) -> dict[str, Any]:
        return self.test.as_dict() | plain(self)


class PaperComparison(BaseModel):
    protocol: str = "paper"
    simulated: bool
    readings: int
    failures: int
    attributes: list[str]
    missing: list[str]  # those of the nine that no reading has
    seeds: list[int]
    best: str
    models: dict[str, StatusScores]
    skipped: dict[str, str]
    leaderboard: list[LeaderboardEntry]  # the first seed's, as is `history`
    history: InstanceOf[TrainingHistory] | None = Field(exclude=True, repr=False)


@dataclass
class _Experiment:
    values: dict[str, Floats]
    failed: Mask
    time_limit: int
    device: str
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    history: TrainingHistory | None = None

    def answers(self, kind: str, position: Floats, seed: int) -> Mask:
        """Whether `kind` calls each test row failed."""
        test, learned = position >= _H2O_TEST_FROM, position < TEST_FROM
        if kind == "rgcn":
            network, train = PaperRGCN(seed, choose_device(self.device)), position < VALIDATION_FROM
            history = network.fit(self.values, self.failed, train, learned & ~train)
            self.history = self.history or history
            return network.probability(self.values)[test] > 0.5
        if kind == "automl":
            parts, columns = {"training": learned, "validation": ~learned & ~test}, self.values | {LABEL: self.failed}
            tables = {part: {name: cells[rows] for name, cells in columns.items()} for part, rows in parts.items()}
            tables["scored"] = {name: cells[test] for name, cells in self.values.items()}
            found = h2o_jobs.search(tables, categorical=(), time_limit=self.time_limit, seed=seed, **_H2O_SETTINGS)
            self.leaderboard = self.leaderboard or found.leaderboard
            return found.flagged
        flagged = np.zeros(test.sum(), bool)
        for name in self.values.keys() & ERROR_COUNTERS if kind == "rule" else ():
            flagged |= self.values[name][test] > 0
        return flagged


def compare_paper(
    workspace: Workspace,
    kinds: Sequence[str],
    skipped: dict[str, str],
    until: date | None,
    seeds: int,
    time_limit: int | None,
    device: str,
) -> PaperComparison:
    manifest = workspace.manifest()
    values, failed = paper_rows(workspace, manifest, until or date.max)
    positions = {seed: row_positions(len(failed), seed) for seed in range(SEED, SEED + seeds)}
    truths = [failed[position >= _H2O_TEST_FROM] for position in positions.values()]
    if not any(truth.any() for truth in truths):
        raise KgdriveError(
            f"None of the {failed.sum():,} failed reading(s) fell among the 15% that are tested. "
            "Add more history with `kgdrive build-kg`, or more splits with --seeds."
        )
    experiment = _Experiment(values, failed, time_limit or _ONE_HOUR, device)
    answers, seconds = {}, {}
    for kind in (ALWAYS_GOOD, *kinds):
        if kind in ("automl", "rgcn"):
            log.info("%s: training on 70%% of %s readings.", kind, f"{len(failed):,}")
        start = time.perf_counter()
        try:
            answers[kind] = [experiment.answers(kind, position, seed) for seed, position in positions.items()]
        except KgdriveError as error:
            if len(kinds) == 1:
                raise
            log.warning("Leaving out %s. %s", kind, error)
            skipped[kind] = str(error)
        seconds[kind] = (time.perf_counter() - start) / seeds
    tests = {kind: Confusion.of(np.concatenate(truths), np.concatenate(flags)) for kind, flags in answers.items()}
    best = max(tests, key=lambda kind: tests[kind].failed.f1)
    ranks = confidence_intervals(_draws(truths, answers), best)
    return PaperComparison(
        simulated=manifest.simulated,
        readings=len(failed),
        failures=int(failed.sum()),
        attributes=list(values),
        missing=[name for name in ATTRIBUTES if name not in values],
        seeds=list(positions),
        best=best,
        models={
            kind: StatusScores(**dict(ranks[kind]), test=tests[kind], training_seconds=seconds[kind]) for kind in tests
        },
        skipped=skipped,
        leaderboard=experiment.leaderboard,
        history=experiment.history,
    )


def _draws(truths: list[Mask], answers: dict[str, list[Mask]]) -> dict[str, list[Floats]]:
    """The seeds' draws are pooled, not averaged: their test sets overlap, so more seeds are not more evidence."""
    draws: dict[str, list[Floats]] = {kind: [] for kind in answers}
    for run, truth in enumerate(truths):
        # A good row that nobody flags has no part in any F1.
        rows = np.flatnonzero(np.logical_or.reduce([truth, *(flags[run] for flags in answers.values())]))
        for kind, flags in answers.items() if truth.any() else ():
            draws[kind].append(resampled_f1(truth[rows], flags[run][rows]))
    return {kind: [np.concatenate(parts)] for kind, parts in draws.items()}
