"""H2O AutoML as a predictor, on the table that the boosted trees get."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import compress
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular import h2o_jobs
from kgdrive.tabular.features import FeatureTable, TablePredictor
from kgdrive.tabular.h2o_jobs import FOLD, LABEL, WEIGHT

TIME_LIMIT = 600
_FOLDS = 3
_NEGATIVE_ROWS = 50_000
_LEADERBOARD = TypeAdapter(list[LeaderboardEntry])


@dataclass
class AutoMLPredictor(TablePredictor):
    time_limit: int | None = None  # seconds
    model: bytes = field(default=b"", repr=False)
    release: str = ""  # of H2O
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    is_slow_to_start = True  # H2O runs in a Java process of its own.

    def fit(self, timeline: Timeline, until: date) -> None:
        examples = self.draw_examples(timeline, until, _NEGATIVE_ROWS)
        if not (columns := _columns(examples.matrix)):
            raise KgdriveError("H2O has nothing to learn from: no value varies. Add readings with SMART values.")
        folds = _folds(examples.entity, examples.positive, self.seed)
        # H2O drops a constant column, and then refuses a constraint on it.
        varying = {name for name, column in columns.items() if np.fmin.reduce(column) < np.fmax.reduce(column)}
        rising = [name for name in compress(columns, examples.rising) if name in varying]
        found = h2o_jobs.search(
            {"training": columns | {LABEL: examples.positive, WEIGHT: examples.weights, FOLD: folds}},
            categorical=self._categorical,
            time_limit=self.time_limit or TIME_LIMIT,
            seed=self.seed,
            exclude_algos=["DeepLearning"],
            sort_metric="logloss",  # a risk must be a probability, not only a rank
            monotone_constraints=dict.fromkeys(rising, 1) or None,
        )
        self.model, self.leaderboard, self.release = found.model, found.leaderboard, h2o_jobs.installed_version()

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        if (installed := h2o_jobs.installed_version()) != self.release:
            raise KgdriveError(
                f"This model was saved by H2O {self.release}, and {installed} cannot open it. "
                f"Run `pip install h2o=={self.release}`. Train it again, with `kgdrive compare --models automl`, "
                "only if you need the other release."
            )
        risk, pieces = (
            np.full(len(timeline), np.nan, np.float32),
            self.settings.pieces(self.with_others(timeline), since),
        )
        scores = h2o_jobs.score(self.model, (_columns(matrix) for _, matrix in pieces), self._categorical)
        risk[timeline.day >= day_number(since)] = scores
        return risk

    def save(self) -> dict[str, bytes]:
        return {
            "table.json": self.settings.model_dump_json().encode(),
            "leaderboard.json": _LEADERBOARD.dump_json(self.leaderboard),
            "release.txt": self.release.encode(),
            "model.h2o": self.model,
        }

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        return cls(
            FeatureTable.model_validate_json(files["table.json"]),
            model=files["model.h2o"],
            release=files["release.txt"].decode(),
            leaderboard=_LEADERBOARD.validate_json(files["leaderboard.json"]),
        )

    @property
    def _categorical(self) -> list[str]:
        return [f"x{number}" for number in self.settings.categorical]


def _columns(matrix: Floats) -> dict[str, Floats]:
    return {f"x{number}": column for number, column in enumerate(matrix.T)}


def _folds(entity: Ints, positive: Mask, seed: int) -> Ints:
    """Returns each row's fold. An entity's rows stay together, or the best model would be the one that memorises."""
    from sklearn.model_selection import StratifiedKFold  # scoring a saved model need not wait for this import

    member = np.unique(entity, return_inverse=True)[1]
    fails = np.bincount(member, positive) > 0
    folds = np.empty(len(fails), int)
    for fold, (_, held_out) in enumerate(StratifiedKFold(_FOLDS, shuffle=True, random_state=seed).split(fails, fails)):
        folds[held_out] = fold
    return folds[member]
