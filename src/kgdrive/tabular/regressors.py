"""The regression paper's models of the days to failure, and their cross-validation. `regress` runs them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.parallel import in_threads

Folds = list[tuple[Ints, Ints]]  # the training rows and the test rows of each fold
FOLDS = 5
SVR_ROWS = 3000  # an SVR trains on a sample, because its time grows with the square of the rows
_EPOCHS = 60

# Each function makes an untrained model from a seed.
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
    """What one regressor gave over all the folds.

    Attributes:
        days: Each row's prediction, by the model that was not trained on it. NaN if no fold tested the row.
        importance: For the tree models, each fold's share of the splits' gain for each input.
        train_loss: For the neural network, the first fold's training MSE after each epoch.
        test_loss: The same for that fold's test rows.
    """

    days: Floats
    importance: list[Floats] = field(default_factory=list)
    train_loss: list[float] = field(default_factory=list)
    test_loss: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Fit:
    """One regressor's scores, over the test rows of all the folds together.

    Attributes:
        mse: The mean squared error, in days squared.
        mae: The mean absolute error, in days.
        r2: The coefficient of determination. 1 is exact, and below 0 is worse than predicting the mean.
        predictions: The predictions that were scored.
    """

    mse: float
    mae: float
    r2: float
    predictions: Predictions


def grouped_folds(groups: Ints, seed: int) -> Folds:
    """Splits the rows into random folds, keeping the rows of each group together."""
    return list(GroupKFold(FOLDS, shuffle=True, random_state=seed).split(groups, groups=groups))


def cross_validate(name: str, values: Floats, days: Floats, folds: Folds, seed: int) -> Fit:
    """Trains the regressor `name` to predict `days` from `values` on each fold, and scores its predictions."""
    result = Predictions(np.full(len(days), np.nan))

    def fit_fold(number: int) -> Predictions:
        return _fit_fold(REGRESSORS[name](seed), values, days, *folds[number], seed, keep_losses=number == 0)

    # The network trains in Python, so threads would only hinder one another.
    fitted = (map if name == "neural_network" else in_threads)(fit_fold, range(len(folds)))
    for (_, test), fold in zip(folds, fitted, strict=True):
        result.days[test] = fold.days
        result.importance += fold.importance
        result.train_loss += fold.train_loss
        result.test_loss += fold.test_loss
    tested = ~np.isnan(result.days)
    pair = days[tested], result.days[tested]
    return Fit(mean_squared_error(*pair), mean_absolute_error(*pair), r2_score(*pair), result)


def _fit_fold(
    model: Any, values: Floats, days: Floats, train: Ints, test: Ints, seed: int, keep_losses: bool
) -> Predictions:
    """Trains `model` on one fold with a standardised target, and returns the outcome for that fold's test rows."""
    steps = [SimpleImputer(strategy="median", keep_empty_features=True)]
    if isinstance(model, SVR | MLPRegressor):  # these need scaled inputs, and counters span many powers of ten
        steps += [FunctionTransformer(np.arcsinh), StandardScaler()]
    inputs = make_pipeline(*steps).fit(values[train].astype(np.float64)).transform(values.astype(np.float64))
    mean, scale = days[train].mean(), days[train].std() or 1
    rows = np.random.default_rng(seed).permutation(train)
    if isinstance(model, SVR):
        rows = rows[:SVR_ROWS]
    examples = inputs[rows], (days[rows] - mean) / scale

    def predict(part: Ints) -> Floats:
        """Predicts within the range seen in training, as a polynomial kernel would stray by thousands of days."""
        return np.clip(model.predict(inputs[part]) * scale + mean, days[train].min(), days[train].max())

    train_loss, test_loss = [], []
    if isinstance(model, MLPRegressor):
        for _ in range(_EPOCHS):
            model.partial_fit(*examples)
            if keep_losses:
                train_loss.append(mean_squared_error(days[train], predict(train)))
                test_loss.append(mean_squared_error(days[test], predict(test)))
    else:
        model.fit(*examples)
    importance = [model.feature_importances_] if hasattr(model, "feature_importances_") else []
    return Predictions(predict(test), importance, train_loss, test_loss)
