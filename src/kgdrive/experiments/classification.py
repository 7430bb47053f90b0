"""The result of `classify`: its predictions as a table, and their scores."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import average_precision_score, roc_auc_score

from kgdrive._common.arrays import Floats
from kgdrive.experiments.node_labels import LabelRows
from kgdrive.graph.label_leaks import LabelLeak
from kgdrive.rgcn.controls import Controls

Scores = dict[str, dict[str, float]]  # by model, and then by metric

_TRUE = ("1", "1.0", "true", "yes")


@dataclass(frozen=True, repr=False)
class Classification:
    """The result of `classify`.

    Attributes:
        predictions: A row for each test row, with the columns that docs/toolkit.md lists.
        accuracy: The share of the labelled test rows that were predicted correctly. None without such classes.
        majority_accuracy: The accuracy of always predicting the commonest training label.
        scores: The test rows' accuracy, auroc, average_precision or mae, for each of rgcn, lightgbm and constant.
        validation_scores: The same for the validation rows, by models that did not learn from them.
        scored: How many test rows have a label.
        train_nodes: How many training rows have a label.
        validation_nodes: How many validation rows have a label.
        classes: The labels that were learnt, sorted. It is empty if they are numbers.
        positive: Of two classes, the one whose average precision is given.
        left_out: The predicates that were removed from the graph, each with the reason.
        unused: The other predicates of a dated graph that gave no input, each with the reason.
        settings: The network's controls, with the defaults filled in and the number of epochs that its weights had.
        triples: How many triples the file holds.
        seed: The seed of the network.
    """

    predictions: pa.Table
    accuracy: float | None
    majority_accuracy: float | None
    scores: Scores
    validation_scores: Scores
    scored: int
    train_nodes: int
    validation_nodes: int
    classes: list[str]
    positive: str | None
    left_out: list[LabelLeak]
    unused: dict[str, str]
    settings: Controls
    triples: int
    seed: int

    @property
    def is_dated(self) -> bool:
        return "time" in self.predictions.column_names

    def to_pandas(self) -> pd.DataFrame:
        """Returns the predictions."""
        return self.predictions.to_pandas(date_as_object=False)

    def as_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        rows = self.predictions.to_pylist()
        plain = {
            "settings": asdict(self.settings),
            "left_out": [vars(each) for each in self.left_out],
            "predictions": [row | {"time": row["time"].isoformat()} for row in rows] if self.is_dated else rows,
        }
        return {name: value for name, value in vars(self).items() if name not in plain} | plain

    def __repr__(self) -> str:
        scores = "".join(f", {name} {value:.3f}" for name, value in self.scores.get("rgcn", {}).items())
        return f"<Classification: {len(self.predictions):,} predictions{scores}>"


@dataclass(frozen=True)
class Fitted:
    """What the models say.

    Attributes:
        test: Each model's predictions for the test rows, by its name.
        validation: The same for the validation rows, from before the models learnt from those.
        embeddings: The last state of the training, validation and test rows, in that order, if it was asked for.
        settings: The controls that were used.
        unused: The predicates that gave no input, each with the reason.
    """

    test: dict[str, Floats]
    validation: dict[str, Floats]
    embeddings: Floats | None
    settings: Controls
    unused: dict[str, str]


@dataclass(frozen=True)
class LabelCoding:
    """Turns labels into what the models learn, and their outputs back into labels and scores.

    Attributes:
        classes: The classes, sorted, or none if the labels are numbers.
        positive: Of two classes, the one that is spelt like "true", or else the rarer.
        constant: The prediction that ignores the graph: each class's share, or the median.
    """

    classes: list[str]
    positive: str | None
    constant: Floats

    @classmethod
    def of(cls, labels: list[Any], numeric: bool) -> "LabelCoding":
        if numeric:
            return cls([], None, np.asarray(np.median(labels)))
        classes, counts = np.unique(labels, return_counts=True)
        _, _, positive = max(zip([name.lower() in _TRUE for name in classes], -counts, classes.tolist(), strict=True))
        return cls(classes.tolist(), positive if len(classes) == 2 else None, counts / counts.sum())

    def encode(self, labels: list[Any]) -> Any:
        """Returns the numbers, or each label's place among the classes, with -1 for one that is not among them."""
        return pd.Index(self.classes).get_indexer(pd.Index(labels)) if self.classes else np.array(labels, float)

    def scores(self, rows: LabelRows, predictions: dict[str, Floats]) -> Scores:
        """Scores each model's predictions for `rows`, and the constant one, on the rows that have a label."""
        has_label = np.array([label is not None for label in rows.labels], bool)
        if not has_label.any():
            return {}
        truth, constant = self.encode(rows.labelled().labels), np.repeat([self.constant], len(rows), axis=0)
        return {
            name: self._score(truth, each[has_label]) for name, each in (predictions | {"constant": constant}).items()
        }

    def table(self, rows: LabelRows, predictions: Floats, is_dated: bool) -> pa.Table:
        columns = row_columns(rows.nodes, rows.times if is_dated else None)
        rounded = predictions.astype(float).round(7)
        if not self.classes:
            return pa.table(
                columns | {"predicted": predictions.astype(float), "label": pa.array(rows.labels, pa.float64())}
            )
        columns |= {"predicted": pa.array(self.classes).take(predictions.argmax(1)), "probability": rounded.max(1)}
        columns["label"] = pa.array(rows.labels, pa.string())
        if is_dated:
            columns |= {f"probability_{name}": column for name, column in zip(self.classes, rounded.T, strict=True)}
        return pa.table(columns)

    def _score(self, truth: Any, predictions: Floats) -> dict[str, float]:
        if not self.classes:
            return {"mae": float(np.abs(predictions - truth).mean())}
        scores = {"accuracy": float((predictions.argmax(1) == truth).mean())}
        if self.positive and len(np.unique(is_positive := truth == (code := self.classes.index(self.positive)))) == 2:
            scores["auroc"] = float(roc_auc_score(is_positive, predictions[:, code]))
            scores["average_precision"] = float(average_precision_score(is_positive, predictions[:, code]))
        return scores


def row_columns(nodes: list[str], times: list[int] | None) -> dict[str, Any]:
    """Returns the columns that name some rows. The times are dates if all are at midnight, and else times in UTC."""
    if times is None:
        return {"node": nodes}
    moments = np.array(times, "datetime64[s]")
    days = moments.astype("datetime64[D]")
    return {"node": nodes, "time": days if (days == moments).all() else moments}
