"""Chooses which of a timeline's values and links a model reads, and turns them into features."""

from collections.abc import Collection
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.timeline import Link, Timeline

FILL_DAYS = 14  # a missing value takes the last one known, for this long
_MAX_NODES_PER_LINK = 500
_MIN_DAYS_PER_NODE = 7
_MIN_ENTITIES_PER_NODE = 20  # a linked node that fewer entities share is an identity, not a category


class FeatureSettings(BaseModel):
    """How features are derived from a timeline. The trees and the RGCN share these, so they get the same facts."""

    model_config = ConfigDict(frozen=True)

    counters: tuple[str, ...] = ()  # values that count errors, so that their size and growth raise the risk
    windows: tuple[int, ...] = (1, 3, 7, 14, 28)  # days over which each value's change is an input
    half_lives: tuple[int, ...] = (3, 20)  # in days, of the weight given to a counter's past growth
    reach_days: int = 56  # growth older than this has no weight
    bridge_days: int = 60  # a change is still measured across a gap in the history of this length
    fill_days: int = FILL_DAYS
    peers: bool = False  # whether the same day's other entities are an input

    @property
    def memory_days(self) -> int:
        peer_days = (7 + self.fill_days) * self.peers
        return max([*self.windows, self.reach_days]) + self.bridge_days + self.fill_days + peer_days


class ChosenInputs(BaseModel):
    """The names of the values that a model reads and, for each link that it reads, the nodes that it knows."""

    values: list[str]
    links: dict[str, list[str]]

    @classmethod
    def choose(cls, timeline: Timeline, counters: Collection[str]) -> Self:
        """Chooses the values that vary and the nodes that many entities share.

        `timeline` must hold only rows before a failure. A value that merely repeats the label is constant there, so
        it is never chosen.
        """
        values = [name for name, column in timeline.values.items() if _is_informative(column, name in counters)]
        links = {name: _shared_nodes(timeline, link) for name, link in sorted(timeline.links.items())}
        return cls(values=sorted(values), links={name: nodes for name, nodes in links.items() if nodes})

    def names(self, settings: FeatureSettings) -> list[str]:
        """Returns the names of all inputs. The counters are among them even if the training rows had none."""
        return [*sorted({*self.values, *settings.counters}), *self.links]

    def with_changes(self, timeline: Timeline, rows: Ints, settings: FeatureSettings) -> Floats:
        """Returns a matrix for `rows`, with each value followed by its change over each window."""
        values = np.empty((len(timeline), len(self.values)), np.float32)
        for column, name in enumerate(self.values):
            values[:, column] = timeline.filled(name, settings.fill_days)
        now, daily = values[rows], np.array([timeline.traits.daily_change.get(n, 0) for n in self.values], np.float32)
        changes = []
        for days in settings.windows:
            base = timeline.earlier(rows, days, slack=settings.bridge_days)
            base = np.where(base >= 0, base, timeline.oldest_within(rows, days))
            span = (timeline.day[rows] - timeline.day[base]).astype(np.float32)[:, None]
            # Growth across a gap is spread evenly over it.
            changes.append((now - values[base] - daily * span) * (days / np.maximum(span, days)))
        return np.stack([now, *changes], axis=2).reshape(len(rows), len(self.values) * (1 + len(changes)))

    def link(self, timeline: Timeline, name: str, settings: FeatureSettings) -> Link:
        """Returns a link's edges to the chosen nodes only, coded by their position in `links[name]`."""
        known = {node: position for position, node in enumerate(self.links[name])}
        link = timeline.filled_link(name, settings.fill_days)
        codes = np.array([known.get(node, -1) for node in link.names], np.int32)[link.codes]
        return Link(link.rows[codes >= 0], codes[codes >= 0], self.links[name])


def _is_informative(column: Floats, is_counter: bool) -> bool:
    """A counter is kept even if it never moved in training, since it matters when it does move."""
    known = column[~np.isnan(column)]
    return len(known) > 0 and (is_counter or bool(known.min() < known.max()))


def _shared_nodes(timeline: Timeline, link: Link) -> list[str]:
    """Returns the nodes worth learning about: those of many entities on many days, but not of every row."""
    size = max(len(link.names), 1)
    entities, days = (
        np.bincount(np.unique(column[link.rows].astype(np.int64) * size + link.codes) % size, minlength=size)
        for column in (timeline.entity, timeline.day)
    )
    universal = np.bincount(link.codes, minlength=size) == len(timeline)
    shared = np.flatnonzero((entities >= _MIN_ENTITIES_PER_NODE) & (days >= _MIN_DAYS_PER_NODE) & ~universal)
    commonest = sorted(shared, key=lambda code: (-entities[code], link.names[code]))[:_MAX_NODES_PER_LINK]
    return sorted(link.names[code] for code in commonest)
