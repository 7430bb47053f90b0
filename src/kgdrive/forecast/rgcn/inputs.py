"""Turns a timeline's rows into the network's features. They are scaled by the training rows alone."""

from typing import Self

import numpy as np
from pydantic import Field

from kgdrive._common.arrays import Floats, Ints
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.activity import Activity, flatten, pooled_changes
from kgdrive.graph.features import ChosenInputs
from kgdrive.graph.timeline import Timeline

# Where the line over a counter's log may bend. The last is above any real count, but not above a packed number.
KNOTS = np.array([0, 1, 2.5, 4, 5.5, 6.5, 7, 7.5, 8.5, 10, 12], np.float32)
_COARSE = np.array([0, 3, 5, 6, 7, 8, 12], np.float32)
_MAX_DEVIATIONS = 8.0


class ScaledInputs(ChosenInputs):
    mean: list[float] = Field(default_factory=list)  # of each feature
    scale: list[float] = Field(default_factory=list)

    def scaled_to(self, features: Floats) -> Self:
        present = np.maximum((~np.isnan(features)).sum(0), 1)
        mean = np.nansum(features, 0, np.float64) / present
        spread = np.sqrt(np.nansum((features - mean) ** 2, 0) / present)
        # The floor keeps what barely varied in training from becoming huge when it does.
        return self.model_copy(update={"mean": mean.tolist(), "scale": np.maximum(spread, 0.25).tolist()})

    def standardise(self, features: Floats) -> Floats:
        scaled = features - np.array(self.mean, np.float32)
        scaled /= np.array(self.scale, np.float32)
        scaled[np.isnan(scaled)] = 0
        return scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=scaled)

    @property
    def shared_node_count(self) -> int:
        return sum(map(len, self.links.values()))


def features(timeline: Timeline, rows: Ints, inputs: ScaledInputs, settings: Settings) -> tuple[Floats, Floats]:
    """Returns two matrices for `rows`, which both end with the counters' pooled growth.

    The first, for the network, has the signed logs of all values and their changes. The second, for the damage
    term, has the logs of the error counters.
    """
    raw = np.hstack(
        [inputs.with_changes(timeline, rows, settings), pooled_changes(timeline, rows, inputs.values, settings)]
    )
    activity = Activity.of(timeline, rows, settings)
    levels = _log_count(activity.levels)
    growth = [_log_count(flatten(activity.growth)) / 2, np.log1p(10 * activity.bad_days) / 2, activity.unseen]
    # Each counter is split into ranges, so that a threshold is easy to learn: some models die as their spares run out.
    stretches = flatten((np.minimum(levels[..., None], _COARSE[1:]) - _COARSE[:-1]).clip(min=0)) / 2
    return np.hstack([np.sign(raw) * np.log1p(np.abs(raw)), stretches, *growth]), np.hstack([levels, *growth])


def _log_count(counts: Floats) -> Floats:
    return np.minimum(np.log1p(counts), KNOTS[-1])
