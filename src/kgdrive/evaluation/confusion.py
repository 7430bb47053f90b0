"""Scores yes-or-no answers as the RGCN paper does: a confusion matrix, and the measures that follow from it."""

from dataclasses import asdict, astuple, dataclass
from typing import Any, Self

import numpy as np
from sklearn import metrics

from kgdrive._common.arrays import Floats, Mask

# The true status and the answer in each cell of the matrix. Weighted by the counts, these four stand for all readings.
_CELLS = [0, 0, 1, 1], [0, 1, 0, 1]


@dataclass(frozen=True)
class Scores:
    """The measures of one class. Any that would divide by zero is 0.

    Attributes:
        precision: The share of the answers with this class that are right.
        recall: The share of this class's readings that are found.
        f1: The harmonic mean of the two.
        agf: The adjusted F-measure, which is the geometric mean of this class's F2 and the other class's F0.5.
    """

    precision: float
    recall: float
    f1: float
    agf: float


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix of readings, in which positive means failed.

    Attributes:
        true_negatives: Good readings that were called good.
        false_positives: Good readings that were called failed.
        false_negatives: Failed readings that were called good.
        true_positives: Failed readings that were called failed.
    """

    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int

    @classmethod
    def of(cls, failed: Mask, flagged: Mask) -> Self:
        return cls(*metrics.confusion_matrix(failed, flagged, labels=[False, True]).ravel().tolist())

    @property
    def matrix(self) -> list[list[int]]:
        """The counts, with a row for each true status and a column for each answer. Good comes first."""
        return [[self.true_negatives, self.false_positives], [self.false_negatives, self.true_positives]]

    @property
    def accuracy(self) -> float:
        return float(metrics.accuracy_score(*_CELLS, sample_weight=astuple(self)))

    @property
    def failed(self) -> Scores:
        """The scores of the failed class."""
        return Scores(*self._scores_by_class()[1].tolist())

    @property
    def weighted(self) -> Scores:
        """The mean of the two classes' scores, weighted by their numbers of readings."""
        return Scores(*np.average(self._scores_by_class(), axis=0, weights=np.sum(self.matrix, axis=1)).tolist())

    def always_good(self) -> "Confusion":
        """Returns the matrix that answering "good" to the same readings would give."""
        return Confusion(sum(self.matrix[0]), 0, sum(self.matrix[1]), 0)

    def as_dict(self) -> dict[str, Any]:
        scores = {"accuracy": self.accuracy, "failed": asdict(self.failed), "weighted": asdict(self.weighted)}
        return {"confusion": asdict(self)} | scores

    def _scores_by_class(self) -> Floats:
        """Returns a row for the good class and a row for the failed class, each with the fields of `Scores`."""
        options = {"average": None, "sample_weight": astuple(self), "zero_division": 0}
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(*_CELLS, **options)
        f2, f_half = (metrics.fbeta_score(*_CELLS, beta=beta, **options) for beta in (2, 0.5))
        return np.column_stack([precision, recall, f1, np.sqrt(f2 * f_half[::-1])])
