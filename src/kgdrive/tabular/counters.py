"""Two rules on the error counters, which any learned model has to beat."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_number
from kgdrive.evaluation.predictor import Predictor
from kgdrive.graph.timeline import Timeline


@dataclass
class CounterSum(Predictor):
    """The sum of log(1 + value) over some counters. It ranks, but it is not a probability."""

    counters: Sequence[str]

    @property
    def reads(self) -> list[str]:
        return list(self.counters)

    def fit(self, timeline: Timeline, until: date) -> None:
        """The rule has nothing to learn."""

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        total = np.zeros(len(timeline))
        for name in self.counters:
            if name in timeline.values:
                total += np.log1p(np.fmax(timeline.values[name], 0, dtype=np.float32), dtype=np.float64)
        return np.where(timeline.day >= day_number(since), total, np.nan)

    def save(self) -> dict[str, bytes]:
        return {"counters.json": json.dumps(list(self.counters)).encode()}

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        return cls(json.loads(files["counters.json"]))


class AnyAboveZero(CounterSum):
    """1 where any of the counters is above zero, else 0."""

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        return np.sign(super().risk(timeline, since))
