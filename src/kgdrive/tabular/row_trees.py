"""LightGBM on the pooled rows of a dated task, which `classify` prints beside the RGCN."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from kgdrive._common.arrays import Floats, Ints

_LEAVES = (4, 15)  # the sizes of tree among which the held-out rows choose
_MOST_TREES = 1000
_PATIENCE = 100
_UNVALIDATED_TREES = 200
_COMMON_ROWS = 30_000  # A class with more rows than this is sampled down to it, and its rows weigh more.
_PARAMETERS = {
    "learning_rate": 0.04,
    "lambda_l2": 10,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_bin": 63,
    "cat_smooth": 100,
    "deterministic": True,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class RowTrees:
    """The trees' task.

    Attributes:
        table: Returns the columns of some rows.
        links: How many of the first columns hold the codes of shared nodes.
        classes: How many classes there are, or 0 if the labels are numbers.
        labels: The class, counted from 0, or the number of each row that may be learnt from. Those rows come first.
        seed: For the samples of rows and columns.
    """

    table: Callable[[Ints], Floats]
    links: int
    classes: int
    labels: Ints | Floats
    seed: int

    def tune(self, rows: Ints, weights: Floats, held_out: Ints) -> lightgbm.Booster:
        """Returns the trees whose size, number and use of the links do best on the rows `held_out`."""
        data, metric = self._dataset(rows, weights), {0: "l1", 2: "auc"}.get(self.classes, "multi_logloss")
        validation = data.create_valid(self.table(held_out), self.labels[held_out])

        def trial(leaves: int, linked: bool) -> lightgbm.Booster:
            parameters = self._parameters(rows, leaves, linked) | {"metric": metric}
            stopping = lightgbm.early_stopping(_PATIENCE, verbose=False)
            return lightgbm.train(parameters, data, _MOST_TREES, [validation], callbacks=[stopping])

        tried = [trial(leaves, False) for leaves in _LEAVES] + ([trial(_LEAVES[0], True)] if self.links else [])
        return (max if metric == "auc" else min)(tried, key=lambda trees: trees.best_score["valid_0"][metric])

    def fit(self, rows: Ints, weights: Floats, like: lightgbm.Booster | None) -> lightgbm.Booster:
        """Trains on `rows`, with the settings of the trees that `tune` returned, if there are any."""
        leaves, trees, linked = _LEAVES[0], _UNVALIDATED_TREES, False
        if like:
            leaves, trees, linked = like.params["num_leaves"], like.best_iteration, all(like.params["feature_contri"])
        return lightgbm.train(self._parameters(rows, leaves, linked), self._dataset(rows, weights), trees)

    def predict(self, trees: lightgbm.Booster, rows: Ints) -> Floats:
        """Returns each class's probability, or the number."""
        found = np.asarray(trees.predict(self.table(rows)))
        return np.column_stack([1 - found, found]) if self.classes == 2 else found

    def _parameters(self, rows: Ints, leaves: int, linked: bool) -> dict[str, Any]:
        objective = {0: "l1", 2: "binary"}.get(self.classes, "multiclass")
        sizes = {"num_leaves": leaves, "min_data_in_leaf": min(30, 1 + len(rows) // 10)}
        gains = [int(linked or column >= self.links) for column in range(self.table(rows[:1]).shape[1])]
        outputs = self.classes if self.classes > 2 else 1
        return (
            _PARAMETERS
            | sizes
            | {"feature_contri": gains, "objective": objective, "num_class": outputs, "seed": self.seed}
        )

    def _dataset(self, rows: Ints, weights: Floats) -> lightgbm.Dataset:
        if self.classes:
            codes = self.labels[rows].astype(int)
            share = np.minimum(1, _COMMON_ROWS / np.bincount(codes)[codes])
            kept = np.random.default_rng(self.seed).random(len(rows)) < share
            rows, weights = rows[kept], (weights / share)[kept]
        return lightgbm.Dataset(
            self.table(rows),
            self.labels[rows],
            weight=weights / weights.mean(),
            params=_PARAMETERS,
            categorical_feature=list(range(self.links)),
        )
