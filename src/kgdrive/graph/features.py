"""Chooses which of a timeline's values and links a model reads, and turns them into features."""

from typing import Self

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.graph.timeline import Link, Timeline

FILL_DAYS = 14  # a missing value takes the last one known, for this long
NEIGHBOUR_HALF_LIVES = (7, 30)
_MAX_NODES_PER_LINK = 500
_MIN_DAYS_PER_NODE = 7
_MIN_ENTITIES_PER_NODE = 20  # a linked node that fewer entities share is an identity, not a category

_ABSENT = "no training reading has it"
_CONSTANT = "it is the same on every training reading"
_BRIEF = f"none of its nodes occurs on {_MIN_DAYS_PER_NODE} days"
_FEW = "it only leads to neighbours, which this model does not hear"
_OWN = "none of its nodes is shared"
_UNREAD = "no training reading is of a drive that it leads to"


class FeatureSettings(BaseModel):
    """How features are derived from a timeline. The trees and the RGCN share these, so they get the same facts."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    counters: tuple[str, ...] = ()  # values that count errors, so that their size and growth raise the risk
    windows: tuple[int, ...] = (1, 3, 7, 14, 28)  # days over which each value's change is an input
    half_lives: tuple[int, ...] = (3, 20)  # in days, of the weight given to a counter's past growth
    reach_days: int = 56  # growth older than this has no weight
    bridge_days: int = 60  # a change is still measured across a gap in the history of this length
    fill_days: int = FILL_DAYS
    pooled: bool = False  # whether every value's earlier changes are pooled with `half_lives`
    neighbour_half_lives: tuple[int, ...] = ()  # of the weight given to other entities' failures and errors
    neighbour_reach_days: int = 84
    peers: bool = False  # whether the same day's other entities are an input

    @property
    def lag_days(self) -> int:
        """How far back the rows lie whose features a model reads beside those of the row that it scores."""
        return 0

    @property
    def own_days(self) -> int:
        """How far back an entity's own changes count. They are measured from its last row before that time."""
        return self.lag_days + max([*self.windows, self.reach_days])

    @property
    def memory_days(self) -> int:
        peer_days = (7 + self.fill_days) * self.peers
        reaches = [*self.windows, self.reach_days, self.neighbour_reach_days if self.neighbour_half_lives else 0]
        return self.lag_days + max(reaches) + self.bridge_days + self.fill_days + peer_days


class ChosenInputs(BaseModel):
    """What a model reads.

    Attributes:
        values: The names of its values.
        links: For each link whose nodes it tells apart, the nodes that it knows.
        neighbours: The links over which it hears of other entities.
        usual_rates: How often each of `neighbours.SIGNALS` came in training, for each day in service.
        unused: The reason for each value and link that it leaves out.
    """

    values: list[str]
    links: dict[str, list[str]]
    neighbours: list[str] = []
    usual_rates: list[float] = []
    unused: dict[str, str] = {}

    @classmethod
    def choose(cls, timeline: Timeline, settings: FeatureSettings, rows: Mask | None = None) -> Self:
        """Chooses the values that vary, the nodes that many entities share, and the links that join any entities.

        It looks at the marked `rows`, or else at all. They must all come before a failure. A value that merely repeats
        the label is constant there, so it is never chosen.
        """
        rows = np.ones(len(timeline), bool) if rows is None else rows
        chosen = cls(values=[], links={}, unused=dict(timeline.traits.withheld))
        for name, column in sorted(timeline.values.items()):
            known = column[rows & ~np.isnan(column)]
            # A counter is kept even if it never moved in training, since it matters when it does move.
            if len(known) and (name in settings.counters or known.min() < known.max()):
                chosen.values.append(name)
            else:
                chosen.unused[name] = _CONSTANT if len(known) else _ABSENT
        for name, link in sorted(timeline.links.items()):
            entities, is_lasting, is_universal = _node_counts(timeline, link, rows)
            shared = np.flatnonzero((entities >= _MIN_ENTITIES_PER_NODE) & is_lasting & ~is_universal)
            commonest = sorted(shared, key=lambda code: (-entities[code], link.names[code]))[:_MAX_NODES_PER_LINK]
            if commonest and name not in timeline.traits.cohorts:
                chosen.links[name] = sorted(link.names[code] for code in commonest)
            partners = timeline.entity_links.get(name)
            has_others = entities >= 2 if partners is None else np.isin(partners, timeline.entity[rows])
            joins = has_others & is_lasting & ~is_universal
            if settings.neighbour_half_lives and joins.any() and name not in timeline.traits.never_missing:
                chosen.neighbours.append(name)
            elif name not in chosen.links:
                # The first reason whose condition holds is the one that the card gives.
                reasons = [_ABSENT, _CONSTANT, _BRIEF, _FEW, _OWN if partners is None else _UNREAD]
                holds = [not entities.any(), is_universal.any(), not is_lasting.any(), joins.any(), True]
                chosen.unused[name] = reasons[holds.index(True)]
        return chosen

    def names(self, settings: FeatureSettings) -> list[str]:
        """Returns the names of all inputs. The counters are among them even if the training rows had none."""
        return [*sorted({*self.values, *settings.counters}), *sorted({*self.links, *self.neighbours})]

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


def _node_counts(timeline: Timeline, link: Link, among: Mask) -> tuple[Ints, Mask, Mask]:
    """Returns each node's number of entities, whether it occurs on many days, and whether it occurs on every row.

    Only the rows that `among` marks count.
    """
    size, counts = max(len(link.names), 1), among[link.rows]
    rows, codes = link.rows[counts], link.codes[counts]
    entities, days = (_distinct(codes, size, column[rows]) for column in (timeline.entity, timeline.day))
    return entities, days >= _MIN_DAYS_PER_NODE, np.bincount(codes, minlength=size) == among.sum()


def _distinct(codes: Ints, size: int, numbers: Ints) -> Ints:
    """Counts the distinct `numbers` that go with each code."""
    pairs = pc.unique(numbers.astype(np.int64) * size + codes).to_numpy()
    return np.bincount(pairs % size, minlength=size)
