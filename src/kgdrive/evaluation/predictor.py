"""The interface of every predictor, graph or tabular, so that all are trained, scored and saved in the same way."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Self

from kgdrive._common.arrays import Floats, Ints
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.neighbours import with_neighbours
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Timeline


class Predictor(ABC):
    """Learns from a timeline, and gives each of its rows a risk.

    Attributes:
        settings: How it derives features from a timeline. None for a predictor that uses the values as they are.
        leaderboard: The models that it tried, if it searches among several.
        device_type: Where it computes, "cpu" or "cuda".
        is_slow_to_start: Whether each call of `risk` takes seconds, so that all rows are best scored in one.
    """

    settings: FeatureSettings | None = None
    leaderboard: Sequence[LeaderboardEntry] = ()
    device_type: str = "cpu"
    is_slow_to_start: bool = False

    @property
    def memory_days(self) -> int:
        """A row's risk depends on no row that is more than this many days older."""
        return self.settings.memory_days if self.settings else 0

    @property
    def inputs(self) -> ChosenInputs:
        """What it chose to read when it was fitted. A rule chooses nothing."""
        return ChosenInputs(values=[], links={})

    @property
    def hears_others(self) -> bool:
        """Whether a row's risk depends on other entities' rows."""
        return bool(self.settings and (self.settings.peers or self.inputs.neighbours))

    def with_others(self, timeline: Timeline) -> Timeline:
        """Adds what each row hears of other entities, so that any entity's rows can then be scored alone."""
        if not self.settings:
            return timeline
        return with_neighbours(with_peers(timeline.in_float32(), self.settings), self.inputs.neighbours, self.settings)

    @property
    @abstractmethod
    def reads(self) -> list[str]:
        """The names of the values and links that it uses."""

    @abstractmethod
    def fit(self, timeline: Timeline, until: date) -> None:
        """Learns from the rows up to `until`. Later rows make no difference."""

    @abstractmethod
    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        """Returns a score for each row, higher for worse, and NaN before `since`.

        No later row affects it, and no label but other entities' failures on earlier days.
        """

    def contributions(self, timeline: Timeline, rows: Ints) -> dict[str, Floats]:
        """Returns each input's SHAP values for `rows`, in log odds, or nothing if it cannot compute them."""
        return {}

    def card_settings(self) -> dict[str, Any]:
        """Returns the settings to show on the model's card."""
        return {}

    def use_device(self, name: str) -> None:  # noqa: B027 (most predictors only run on the CPU)
        """Moves it to the device that `--device` names."""

    @abstractmethod
    def save(self) -> dict[str, bytes]:
        """Returns the names and contents of the files that `load` needs. None of them may be a pickle."""

    @classmethod
    @abstractmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        """Rebuilds a predictor from what `save` returned."""
