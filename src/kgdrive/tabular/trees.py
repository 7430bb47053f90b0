"""The boosted-trees baseline: LightGBM on the feature table."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Self

import lightgbm
import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.neighbours import NEIGHBOURS
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular.features import FeatureTable, TablePredictor

# Chosen on the same validation periods as the RGCN's settings. With so few failures, small trees do best.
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
class TreePredictor(TablePredictor):
    trees: str = ""  # in LightGBM's text format

    def fit(self, timeline: Timeline, until: date) -> None:
        examples = self.draw_examples(timeline, until)
        data = lightgbm.Dataset(
            examples.matrix, examples.positive, weight=examples.weights, categorical_feature=self.settings.categorical
        )
        parameters = {"monotone_constraints": list(map(int, examples.rising)), "seed": self.seed} | _FIXED | PARAMETERS
        self.trees = lightgbm.train(parameters, data).model_to_string()

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        booster, risk = lightgbm.Booster(model_str=self.trees), np.full(len(timeline), np.nan, np.float32)
        for rows, matrix in self.settings.pieces(self.with_others(timeline), since):
            risk[rows] = booster.predict(matrix)
        return risk

    def contributions(self, timeline: Timeline, rows: Ints) -> dict[str, Floats]:
        """A column that is computed from several inputs has its SHAP value shared equally among them."""
        booster, sources = lightgbm.Booster(model_str=self.trees), self.settings.sources(timeline.traits)
        shares = np.asarray(booster.predict(self.settings.matrix(self.with_others(timeline), rows), pred_contrib=True))[
            :, :-1
        ]
        inputs = [*self.reads, *(NEIGHBOURS + name for name in self.inputs.neighbours)]
        return {name: shares @ np.array([each.count(name) / max(len(each), 1) for each in sources]) for name in inputs}

    def save(self) -> dict[str, bytes]:
        return {"table.json": self.settings.model_dump_json().encode(), "trees.txt": self.trees.encode()}

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        return cls(FeatureTable.model_validate_json(files["table.json"]), trees=files["trees.txt"].decode())
