"""Boosted trees on each value and its changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Self

import lightgbm
import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular.features import Examples, FeatureTable

# Chosen on the validation periods that the RGCN's settings were. With so few failures, small trees do best.
PARAMETERS = {
    "num_iterations": 200,
    "learning_rate": 0.04,
    "num_leaves": 7,
    "min_data_in_leaf": 50,
    "min_sum_hessian_in_leaf": 1,
    "lambda_l2": 30,
    "max_delta_step": 2,
    "feature_fraction": 0.4,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
    "cat_smooth": 100,
}
_FIXED = {"objective": "binary", "deterministic": True, "force_col_wise": True, "verbosity": -1}


@dataclass
class TreePredictor:
    counters: Sequence[str] = ()
    horizon: int = 30
    seed: int = 0
    peers: bool = False
    parameters: dict[str, Any] = field(default_factory=PARAMETERS.copy)
    table: FeatureTable = field(default_factory=lambda: FeatureTable(facts=ChosenInputs(values=[], links={})))
    trees: str = ""  # in LightGBM's text format

    @property
    def memory_days(self) -> int:
        return self.table.memory_days

    @property
    def reads(self) -> list[str]:
        return self.table.facts.read_with(self.table)

    def fit(self, timeline: Timeline, until: date) -> None:
        examples = Examples.draw(
            timeline, until, self.horizon, FeatureSettings(counters=tuple(self.counters), peers=self.peers), self.seed
        )
        self.table = examples.table
        data = lightgbm.Dataset(
            examples.matrix, examples.positive, weight=examples.weights, categorical_feature=self.table.categorical
        )
        rising = [int(set(names) <= set(self.counters)) for names in self.table.sources]
        parameters = {"monotone_constraints": rising, "seed": self.seed} | _FIXED | self.parameters
        self.trees = lightgbm.train(parameters, data).model_to_string()

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        booster, risk = lightgbm.Booster(model_str=self.trees), np.full(len(timeline), np.nan, np.float32)
        for rows, matrix in self.table.pieces(timeline, since):
            risk[rows] = booster.predict(matrix)
        return risk

    def contributions(self, timeline: Timeline, rows: Ints) -> dict[str, Floats]:
        """Each fact's SHAP value for `rows`, in log odds. What is derived from facts is shared among them."""
        booster, sources = lightgbm.Booster(model_str=self.trees), self.table.sources
        shares = np.asarray(booster.predict(self.table.matrix(timeline, rows), pred_contrib=True))[:, :-1]
        return {name: shares @ np.array([names.count(name) / len(names) for names in sources]) for name in self.reads}

    def save(self) -> dict[str, bytes]:
        return {"table.json": self.table.model_dump_json().encode(), "trees.txt": self.trees.encode()}

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        return cls(table=FeatureTable.model_validate_json(files["table.json"]), trees=files["trees.txt"].decode())
