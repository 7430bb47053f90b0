"""What each row of a timeline hears of other entities: those that share a node with it, or that it links to directly.

A shared node, such as a pod, receives a message for each failure and each day of new damage among its members, over
edges whose weight halves with age. A row gets its nodes' sums, without what its own entity sent. A failure counts from
the day after it.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.activity import Growth
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.pooling import pool
from kgdrive.graph.timeline import Link, Messages, Timeline

NEIGHBOURS = "neighbours/"  # Before a link's name, it names what is heard over that link.
SIGNALS = ("failures", "first errors", "days of new errors")
RECENT_DAYS = 30
_PRIOR_EVENTS = 2.0  # A node's rate is pulled towards the usual one, as if it had this many more events at that rate.


def with_neighbours(timeline: Timeline, links: Collection[str], settings: FeatureSettings) -> Timeline:
    """Adds the `messages` over each of `links`, unless they are there. Any part of the result can be scored alone.

    A table of messages has the shape (lines, half-lives + 1, signals + 1). After the `SIGNALS` come the days for which
    the members were in service, and after the half-lives comes the plain count of the last `RECENT_DAYS`.
    """
    if not (missing := [name for name in links if name not in timeline.messages]) or not len(timeline):
        return timeline
    sender = _Sender(timeline, settings)
    return replace(timeline, messages=timeline.messages | {name: sender.messages(name) for name in missing})


def usual_rates(timeline: Timeline, settings: FeatureSettings) -> list[float]:
    """Returns how often each of the `SIGNALS` comes, for each day in service."""
    sender = _Sender(timeline, settings)
    return (sender.signals.sum(1) / sender.service_days.sum(dtype=np.float64)).tolist()


def surprise(table: Floats, rates: list[float]) -> Floats:
    """Returns, for each line, the log of observed over expected for each signal and half-life, and of the node's size.

    All are 0 for a row without neighbours.
    """
    observed, days = table[:, :-1, :-1].astype(np.float64), table[:, :-1, -1:].astype(np.float64)
    ratios = np.log((observed + _PRIOR_EVENTS) / (days * rates + _PRIOR_EVENTS))
    return np.hstack([ratios.reshape(len(table), -1), np.log1p(days[:, 0]) / 10], dtype=np.float32)


class _Sender:
    """The events of a timeline, ready to be sent over any of its links."""

    def __init__(self, timeline: Timeline, settings: FeatureSettings) -> None:
        self._timeline, self._settings = timeline, settings
        growth = Growth.of(timeline, settings)
        failed = np.flatnonzero(timeline.failed)
        failed = failed[growth.is_first[failed] | ~timeline.failed[failed - 1]]  # Some files repeat the flag.
        is_damage = growth.damage > 0
        self._rows = np.concatenate([failed, growth.rows[is_damage]])
        self._days = np.concatenate([timeline.failure_day[failed] + 1, timeline.day[growth.rows[is_damage]]])
        is_failure = np.arange(len(self._rows)) < len(failed)
        is_first_error = np.concatenate([np.zeros(len(failed), bool), growth.was_clean[is_damage]])
        self.signals = np.stack([is_failure, is_first_error, ~is_failure], dtype=np.float64)
        self.service_days = np.where(growth.is_first, 1, np.minimum(growth.gap, settings.fill_days)).astype(np.uint8)
        is_read = np.bincount(timeline.day - timeline.day.min()) > 0
        self._calendar = timeline.day.min() + np.flatnonzero(is_read)
        self._date = (np.cumsum(is_read, dtype=np.int32) - 1)[timeline.day - timeline.day.min()]

    def messages(self, name: str) -> Messages:
        timeline = self._timeline
        members = hearers = timeline.filled_link(name, self._settings.fill_days)
        if name in timeline.entity_links:  # Each entity is then a node, whose only member is that entity.
            nodes = timeline.entity_links[name][hearers.codes]
            hearers = Link(hearers.rows[nodes >= 0], nodes[nodes >= 0], [])
            members = Link(np.arange(len(timeline), dtype=np.int32), timeline.entity, [])
        sent = members.take(self._rows)
        events, size = sent.rows, int(max(members.codes.max(initial=0), hearers.codes.max(initial=0))) + 1

        # All the rows of one date share a node's state, so it is computed once.
        cells = hearers.codes.astype(np.int64) * len(self._calendar) + self._date[hearers.rows]
        is_used = np.bincount(cells) > 0
        lines = np.cumsum(is_used, dtype=np.int32)[cells]  # Line 0 is for rows without neighbours.
        states = self._node_and_day(np.flatnonzero(is_used))
        if members is not hearers:
            cells = members.codes.astype(np.int64) * len(self._calendar) + self._date[members.rows]
        served = np.bincount(cells, self.service_days[members.rows]).astype(np.float64, copy=False)
        sums = self._sums((sent.codes, self._days[events]), self.signals[:, events], states)
        days = self._sums(self._node_and_day(np.flatnonzero(served)), served[None, served > 0], states)
        table = np.pad(np.concatenate([sums, days], axis=2), [(1, 0), (0, 0), (0, 0)])

        # A row needs a line of its own if its entity sent something, or if it hears from several nodes.
        senders = timeline.entity[self._rows[events]].astype(np.int64)
        has_sent = np.bincount(senders, minlength=timeline.entity[-1] + 1) > 0
        is_several = np.bincount(hearers.rows, minlength=len(timeline)) > 1
        edges = np.flatnonzero((has_sent[timeline.entity] | is_several)[hearers.rows])
        rows, own_nodes = hearers.rows[edges], senders * size + sent.codes
        asked = timeline.entity[rows].astype(np.int64) * size + hearers.codes[edges], timeline.day[rows]
        others = table[lines[edges]]
        others[..., :-1] -= self._sums((own_nodes, self._days[events]), self.signals[:, events], asked)
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        codes = np.zeros(len(timeline), np.int32)
        codes[hearers.rows] = lines
        codes[rows[firsts]] = len(table) + np.arange(len(firsts))
        # Subtracting an entity's own events leaves tiny errors that depend on them. Rounding removes those.
        parts = [table, np.add.reduceat(others, firsts) if is_several.any() else others]
        return Messages(codes, np.concatenate([part.round(6) for part in parts], dtype=np.float32))

    def _node_and_day(self, cells: Ints) -> tuple[Ints, Ints]:
        nodes, dates = np.divmod(cells, len(self._calendar))
        return nodes, self._calendar[dates]

    def _sums(self, senders: tuple[Ints, Ints], messages: Floats, receivers: tuple[Ints, Ints]) -> Floats:
        order, settings = np.lexsort(senders[::-1]), self._settings
        edges = (senders[0][order], senders[1][order]), messages[:, order], receivers
        fading = pool(*edges, settings.neighbour_half_lives, settings.neighbour_reach_days)
        return np.concatenate([fading, pool(*edges, [np.inf], RECENT_DAYS - 1)]).transpose(2, 0, 1)
