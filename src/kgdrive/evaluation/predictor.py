"""The interface that every predictor shares, graph or tabular."""

from collections.abc import Mapping
from datetime import date
from typing import Protocol, Self

from kgdrive._common.arrays import Floats
from kgdrive.graph.timeline import Timeline


class Predictor(Protocol):
    @property
    def memory_days(self) -> int:
        """A row's risk depends on no row further back than this."""

    @property
    def reads(self) -> list[str]:
        """The names of the values and links that it uses."""

    def fit(self, timeline: Timeline, until: date) -> None:
        """Learn from the rows up to `until`. Later rows make no difference."""

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        """A score for each row, higher for worse, and NaN before `since`. No later row or label affects it."""

    def save(self) -> dict[str, bytes]:
        """File names and contents. No pickle."""

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self: ...
