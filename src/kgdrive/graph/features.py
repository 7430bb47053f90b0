"""Which of a timeline's facts a model reads, and what it derives from them. Every learned predictor shares this."""

from collections.abc import Collection
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.timeline import Link, Timeline

_DAILY_CHANGE = {"smart9": 24}  # what power-on hours tell is the time that a drive was off
_MAX_NODES_PER_LINK = 500
_MIN_DAYS_PER_NODE = 7
_MIN_ENTITIES_PER_NODE = 20  # a linked node that fewer entities share is an identity, not a category


class FeatureSettings(BaseModel):
    """What is derived from the facts."""

    model_config = ConfigDict(frozen=True)

    counters: tuple[str, ...] = ()  # values whose size and growth are bad news
    windows: tuple[int, ...] = (1, 3, 7, 14, 28)  # days over which each value's change is an input
    half_lives: tuple[int, ...] = (3, 20)  # days in which the memory of a counter's growth fades by half
    reach_days: int = 56  # and after which it is gone
    bridge_days: int = 60  # a change is still measured across a gap in the history of this length
    fill_days: int = 14  # a missing value takes the last one known, for this long
    peers: bool = False  # whether the same day's other drives are an input

    @property
    def memory_days(self) -> int:
        peer_days = (7 + self.fill_days) * self.peers
        return max([*self.windows, self.reach_days]) + self.bridge_days + self.fill_days + peer_days


class ChosenInputs(BaseModel):
    values: list[str]
    links: dict[str, list[str]]  # each link's nodes that can recur

    @classmethod
    def choose(cls, timeline: Timeline, counters: Collection[str]) -> Self:
        """What varies in `timeline`, which holds only rows before a failure. So a restated label is never chosen."""
        values = [name for name, column in timeline.values.items() if _is_informative(column, name in counters)]
        links = {name: _shared_nodes(timeline, link) for name, link in sorted(timeline.links.items())}
        return cls(values=sorted(values), links={name: nodes for name, nodes in links.items() if nodes})

    def read_with(self, recipe: FeatureSettings) -> list[str]:
        """The counters count even where training lacked them."""
        return [*sorted({*self.values, *recipe.counters}), *self.links]

    def with_changes(self, timeline: Timeline, rows: Ints, recipe: FeatureSettings) -> Floats:
        """For each of `rows` and each value: the value, then its change over each window."""
        values = np.empty((len(timeline), len(self.values)), np.float32)
        for column, name in enumerate(self.values):
            values[:, column] = timeline.filled(name, recipe.fill_days)
        now, daily = values[rows], np.array([_DAILY_CHANGE.get(name, 0) for name in self.values], np.float32)
        changes = []
        for days in recipe.windows:
            base = timeline.earlier(rows, days, slack=recipe.bridge_days)
            base = np.where(base >= 0, base, timeline.oldest_within(rows, days))
            span = (timeline.day[rows] - timeline.day[base]).astype(np.float32)[:, None]
            # Growth across a gap is spread evenly over it.
            changes.append((now - values[base] - daily * span) * (days / np.maximum(span, days)))
        return np.stack([now, *changes], axis=2).reshape(len(rows), len(self.values) * (1 + len(changes)))

    def link(self, timeline: Timeline, name: str, recipe: FeatureSettings) -> Link:
        """A link's edges to its chosen nodes, numbered by their place among those."""
        known = {node: position for position, node in enumerate(self.links[name])}
        link = timeline.filled_link(name, recipe.fill_days)
        codes = np.array([known.get(node, -1) for node in link.names], np.int32)[link.codes]
        return Link(link.rows[codes >= 0], codes[codes >= 0], self.links[name])


def _is_informative(column: Floats, is_counter: bool) -> bool:
    """A counter that never moved in training is still bad news when it does."""
    known = column[~np.isnan(column)]
    return len(known) > 0 and (is_counter or bool(known.min() < known.max()))


def _shared_nodes(timeline: Timeline, link: Link) -> list[str]:
    """The nodes that can recur: shared by many entities on many days, but not by every row."""
    size = max(len(link.names), 1)
    entities, days = (
        np.bincount(np.unique(column[link.rows].astype(np.int64) * size + link.codes) % size, minlength=size)
        for column in (timeline.entity, timeline.day)
    )
    universal = np.bincount(link.codes, minlength=size) == len(timeline)
    shared = np.flatnonzero((entities >= _MIN_ENTITIES_PER_NODE) & (days >= _MIN_DAYS_PER_NODE) & ~universal)
    commonest = sorted(shared, key=lambda code: (-entities[code], link.names[code]))[:_MAX_NODES_PER_LINK]
    return sorted(link.names[code] for code in commonest)
