"""Presents the result of `kgdrive regress`, which predicts days to failure, as text and as an HTML report."""

import numpy as np

from kgdrive.experiments.regress import Regression
from kgdrive.report.figures.regression import actual_against_predicted, importance, score_bars
from kgdrive.report.figures.training import loss_curves
from kgdrive.report.page import Block, Chart, Heading, Page, as_text
from kgdrive.report.text import TextTable, count
from kgdrive.tabular.regressors import Fit

_LABELS = {
    "decision_tree": "decision tree",
    "random_forest": "random forest",
    "svr_linear": "SVR, linear",
    "svr_polynomial": "SVR, polynomial",
    "svr_rbf": "SVR, RBF",
    "gradient_boosting": "gradient boosting",
    "neural_network": "neural network",
    "mean": "the mean",
}


def describe_regression(result: Regression) -> str:
    return as_text(_summary(result))


def page(result: Regression) -> Page:
    splits = {"rows split at random": result.row, "whole drives held out": result.drive}
    r2 = {split: [fits[name].r2 for name in _LABELS] for split, fits in splits.items()}
    mse = {split: [fits[name].mse for name in _LABELS] for split, fits in splits.items()}
    predicted = {
        label: {split: fits[name].predictions.days for split, fits in splits.items()} for name, label in _LABELS.items()
    }
    shares = {
        _LABELS[name]: np.mean(fit.predictions.importance, axis=0)
        for name, fit in result.row.items()
        if fit.predictions.importance
    }
    by_row, by_drive = (fits["neural_network"].predictions for fits in splits.values())
    losses = {
        "training rows": by_row.train_loss,
        "held-out rows": by_row.test_loss,
        "held-out drives": by_drive.test_loss,
    }
    charts = [
        Chart("r2", score_bars([*_LABELS.values()], r2, "R²", "z.2f"), "1 is exact. Below 0 is worse than the mean."),
        Chart("mse", score_bars([*_LABELS.values()], mse, "MSE, in days²", ",.0f"), "Lower is better."),
        Chart(
            "actual-predicted",
            actual_against_predicted(result.data.days_left, predicted),
            "Each point is a reading, predicted by a model that was not trained on it. The line is an exact answer.",
        ),
        Chart(
            "importance",
            importance(result.data.inputs, shares),
            "What the tree models split on, with rows split at random. A value that tells drives apart, such as "
            "power-on hours (smart9), ranks high even if it says nothing of a new drive.",
        ),
        Chart("loss", loss_curves(losses, "MSE, in days²"), "The neural network, on the first fold of each split."),
    ]
    return Page("Days to failure", [*_summary(result), Heading("Figures"), *charts], result.simulated)


def _summary(result: Regression) -> list[Block]:
    data, readings = result.data, len(result.data.day)
    drives = count(len(np.unique(data.drive)), "failed drive", result.simulated)
    sample = f", a sample of {data.available:,}" if readings < data.available else ""
    header = ["", "by row: MSE", "MAE", "R²", "by drive: MSE", "MAE", "R²"]
    rows = [[label, *_scores(result.row[name]), *_scores(result.drive[name])] for name, label in _LABELS.items()]
    best = max(result.drive, key=lambda name: result.drive[name].r2)
    verdict = "On a new drive, no regressor does better than the mean."
    if best != "mean":
        verdict = f"On a new drive the best is {_LABELS[best]}, off by {result.drive[best].mae:,.1f} days on average; "
        verdict += f"the mean is off by {result.drive['mean'].mae:,.1f}."
    inputs = f"Inputs: {', '.join(data.inputs)}."
    if readings * (1 - 1 / result.folds) > result.svr_rows:
        inputs += f" Each SVR learns from {result.svr_rows:,} rows of a fold."
    return [
        f"Days to failure of {drives}, in {count(readings, 'reading')}{sample}, with {result.folds}-fold "
        "cross-validation.",
        TextTable(header, rows),
        "By row, the paper's way, a drive's other days are in training, so a model only has to recognise the drive. "
        f"By drive, whole drives are held out. {verdict}",
        inputs,
    ]


def _scores(fit: Fit) -> list[str]:
    return [f"{fit.mse:,.1f}", f"{fit.mae:,.1f}", f"{fit.r2:z.3f}"]
