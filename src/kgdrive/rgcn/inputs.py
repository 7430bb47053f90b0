"""Which facts a model reads, and how they become numbers. Both are fixed from the training rows alone."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from kgdrive.rgcn.settings import Settings
from kgdrive.timeline import Floats, Ints, Link, Timeline

_MAX_NODES_PER_LINK = 500
_MIN_DAYS_PER_NODE = 7
_MAX_DEVIATIONS = 8.0
_MAX_LOG_COUNT = 12.0  # no real count is larger, but a packed number that a spreadsheet rounded is


class Inputs(BaseModel):
    values: list[str]
    links: dict[str, list[str]]  # each link's nodes that have an embedding
    mean: list[float] = []  # of each feature
    scale: list[float] = []

    @classmethod
    def choose(cls, timeline: Timeline, settings: Settings) -> Self:
        """What varies in `timeline`, which holds only rows before a failure. So a restated label is never chosen."""
        values = [
            name for name, column in timeline.values.items() if _is_informative(column, name in settings.counters)
        ]
        links = {name: _shared_nodes(timeline, link, settings) for name, link in sorted(timeline.links.items())}
        return cls(values=sorted(values), links={name: nodes for name, nodes in links.items() if nodes})

    def scaled_to(self, features: Floats) -> Self:
        present = np.maximum((~np.isnan(features)).sum(0), 1)
        mean = np.nansum(features, 0, np.float64) / present
        spread = np.sqrt(np.nansum((features - mean) ** 2, 0) / present)
        # The floor keeps what barely varied in training from becoming huge when it does.
        return self.model_copy(update={"mean": mean.tolist(), "scale": np.maximum(spread, 0.25).tolist()})

    def standardise(self, features: Floats) -> Floats:
        scaled = (features - np.array(self.mean, np.float32)) / np.array(self.scale, np.float32)
        return np.nan_to_num(scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS))

    def counters(self, settings: Settings) -> list[str]:
        return [name for name in self.values if name in settings.counters]

    def sign_count(self, settings: Settings) -> int:
        return (1 + len(settings.windows)) * len(self.counters(settings))

    @property
    def shared_node_count(self) -> int:
        return sum(map(len, self.links.values()))


def features(timeline: Timeline, rows: Ints, inputs: Inputs, settings: Settings) -> tuple[Floats, Floats]:
    """For `rows`: (each value and its changes, as signed logs; signs of damage that never fall as a counter rises)."""
    values = np.empty((len(timeline), len(inputs.values)), np.float32)
    for column, name in enumerate(inputs.values):
        values[:, column] = timeline.filled(name, settings.fill_days)
    changes = []
    for days in settings.windows:
        base = timeline.earlier(rows, days, slack=settings.bridge_days)
        base = np.where(base >= 0, base, timeline.oldest_within(rows, days))
        # Growth across a gap is spread evenly over it.
        share = days / np.maximum(timeline.day[rows] - timeline.day[base], days).astype(np.float32)
        changes.append((values[rows] - values[base]) * share[:, None])
    raw = np.stack([values[rows], *changes], axis=2)
    logs = np.sign(raw) * np.log1p(np.abs(raw))
    counted = np.fmax(logs[:, [inputs.values.index(name) for name in inputs.counters(settings)]], 0)
    signs = np.minimum(counted, _MAX_LOG_COUNT) / 4
    return _flatten(logs), _flatten(signs)


def _flatten(cube: Floats) -> Floats:
    return cube.reshape(len(cube), cube.shape[1] * cube.shape[2])


def _is_informative(column: Floats, is_counter: bool) -> bool:
    """A counter that never moved in training is still bad news when it does."""
    known = column[~np.isnan(column)]
    return len(known) > 0 and (is_counter or bool(known.min() < known.max()))


def _shared_nodes(timeline: Timeline, link: Link, settings: Settings) -> list[str]:
    """The nodes that can recur: shared by many entities on many days, but not by every row."""
    size = max(len(link.names), 1)
    entities, days = (
        np.bincount(np.unique(column[link.rows].astype(np.int64) * size + link.codes) % size, minlength=size)
        for column in (timeline.entity, timeline.day)
    )
    universal = np.bincount(link.codes, minlength=size) == len(timeline)
    shared = np.flatnonzero((entities >= settings.min_entities_per_link) & (days >= _MIN_DAYS_PER_NODE) & ~universal)
    commonest = sorted(shared, key=lambda code: (-entities[code], link.names[code]))[:_MAX_NODES_PER_LINK]
    return sorted(link.names[code] for code in commonest)
