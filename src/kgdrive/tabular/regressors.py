"""The regression paper's models of days to failure, and their cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from kgdrive._common.arrays import Floats, Ints, Mask

Folds = list[tuple[Mask, Mask]]  # (training rows, test rows)
FOLDS = 5
SVR_ROWS = 3000  # its time grows with the square of the rows
_EPOCHS = 60

REGRESSORS: dict[str, Callable[[int], Any]] = {
    "decision_tree": lambda seed: DecisionTreeRegressor(random_state=seed),
    "random_forest": lambda seed: RandomForestRegressor(random_state=seed, n_jobs=-1),
    "svr_linear": lambda seed: SVR(kernel="linear"),
    "svr_polynomial": lambda seed: SVR(kernel="poly", coef0=1),
    "svr_rbf": lambda seed: SVR(kernel="rbf"),
    "gradient_boosting": lambda seed: GradientBoostingRegressor(random_state=seed),
    "neural_network": lambda seed: MLPRegressor(
        hidden_layer_sizes=(64, 64), learning_rate_init=0.003, random_state=np.random.RandomState(seed)
    ),
    "mean": lambda seed: DummyRegressor(),
}


@dataclass
class Predictions:
    days: Floats  # for each row, by the model that was not trained on it; NaN if no fold tested it
    importance: list[Floats] = field(default_factory=list)  # for trees: each input's share of the splits' gain, by fold
    train_loss: list[float] = field(default_factory=list)  # for the network: the first fold's MSE, by epoch
    test_loss: list[float] = field(default_factory=list)


def folds_of(groups: Ints, seed: int) -> Folds:
    """A group's rows stay together."""
    distinct, group = np.unique(groups, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(distinct))[group] % FOLDS
    return [(fold != number, fold == number) for number in range(FOLDS)]


def cross_validate(name: str, values: Floats, days: Floats, folds: Folds, seed: int) -> Predictions:
    result = Predictions(np.full(len(days), np.nan))
    for train, test in folds:
        _fit_fold(REGRESSORS[name](seed), values, days, train, test, seed, result)
    return result


def _fit_fold(model: Any, values: Floats, days: Floats, train: Mask, test: Mask, seed: int, into: Predictions) -> None:
    steps = [SimpleImputer(strategy="median", keep_empty_features=True)]
    if isinstance(model, SVR | MLPRegressor):  # counters span many powers of ten
        steps += [FunctionTransformer(np.arcsinh), StandardScaler()]
    inputs = make_pipeline(*steps).fit(values[train].astype(np.float64)).transform(values.astype(np.float64))
    centre, spread = days[train].mean(), days[train].std() or 1
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(train))[
        : SVR_ROWS if isinstance(model, SVR) else None
    ]
    examples = inputs[rows], (days[rows] - centre) / spread

    def predict(part: Mask) -> Floats:
        """Never outside the range that was seen in training. A polynomial would stray by thousands of days."""
        return np.clip(model.predict(inputs[part]) * spread + centre, days[train].min(), days[train].max())

    if isinstance(model, MLPRegressor):
        watched = () if into.train_loss else ((into.train_loss, train), (into.test_loss, test))
        for _ in range(_EPOCHS):
            model.partial_fit(*examples)
            for losses, part in watched:
                losses.append(float(np.mean((predict(part) - days[part]) ** 2)))
    else:
        model.fit(*examples)
    into.days[test] = predict(test)
    if hasattr(model, "feature_importances_"):
        into.importance.append(model.feature_importances_)
