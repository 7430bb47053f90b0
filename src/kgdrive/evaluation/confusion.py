"""The RGCN paper's measures of a yes-or-no answer. A ratio of nothing to nothing counts as 0."""

from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from kgdrive._common.arrays import Mask


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float
    agf: float  # the adjusted F-measure: sqrt(this class's F2 x the other class's F0.5)


@dataclass(frozen=True)
class Confusion:
    """Counts of readings. Positive means failed."""

    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int

    @classmethod
    def of(cls, failed: Mask, flagged: Mask) -> "Confusion":
        return cls(*np.bincount(2 * failed.astype(np.int8) + flagged, minlength=4).tolist())

    @property
    def matrix(self) -> list[list[int]]:
        """A row for each true status and a column for each answer, good first."""
        return [[self.true_negatives, self.false_positives], [self.false_negatives, self.true_positives]]

    @property
    def accuracy(self) -> float:
        return _ratio(self.true_positives + self.true_negatives, sum(astuple(self)))

    @property
    def failed(self) -> Scores:
        return Scores(
            precision=self._f(0),
            recall=_ratio(self.true_positives, self.true_positives + self.false_negatives),
            f1=self._f(1),
            agf=(self._f(2) * self._inverse()._f(0.5)) ** 0.5,
        )

    @property
    def weighted(self) -> Scores:
        """The mean of the two classes' scores, by their numbers of readings."""
        share = _ratio(sum(self.matrix[1]), sum(astuple(self)))
        pairs = zip(astuple(self.failed), astuple(self._inverse().failed), strict=True)
        return Scores(*(share * failed + (1 - share) * good for failed, good in pairs))

    def always_good(self) -> "Confusion":
        """The same readings, all answered "good"."""
        return Confusion(sum(self.matrix[0]), 0, sum(self.matrix[1]), 0)

    def as_dict(self) -> dict[str, Any]:
        scores = {"accuracy": self.accuracy, "failed": asdict(self.failed), "weighted": asdict(self.weighted)}
        return {"confusion": asdict(self)} | scores

    def _inverse(self) -> "Confusion":
        return Confusion(*reversed(astuple(self)))

    def _f(self, beta: float) -> float:
        hits = (1 + beta**2) * self.true_positives
        return _ratio(hits, hits + beta**2 * self.false_negatives + self.false_positives)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
