"""What each row of a timeline hears of other entities: those that share a node with it, or that it links to directly.

A shared node, such as a pod, receives a message for each failure and each day of new damage among its members, over
edges whose weight halves with age. A row gets its nodes' sums, without what its own entity sent. A failure counts from
the day after it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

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
    sender, heard = Sender(timeline, settings), {}
    for name in missing:
        members = hearers = timeline.filled_link(name, settings.fill_days)
        if name in timeline.entity_links:
            nodes = timeline.entity_links[name][hearers.codes]
            members, hearers = each_alone(timeline), Link(hearers.rows[nodes >= 0], nodes[nodes >= 0], [])
        heard[name] = hear(timeline, hearers, sender.send(members), settings)
    return replace(timeline, messages=timeline.messages | heard)


def each_alone(timeline: Timeline) -> Link:
    """Returns the members of a link to other entities: each entity is a node, whose only member is that entity."""
    return Link(np.arange(len(timeline), dtype=np.int32), timeline.entity, [])


def usual_rates(timeline: Timeline, settings: FeatureSettings) -> list[float]:
    """Returns how often each of the `SIGNALS` comes, for each day in service."""
    sender = Sender(timeline, settings)
    return (sender.signals.sum(1) / sender.service_days.sum(dtype=np.float64)).tolist()


def surprise(table: Floats, rates: list[float]) -> Floats:
    """Returns, for each line, the log of observed over expected for each signal and half-life, and of the node's size.

    All are 0 for a row without neighbours.
    """
    observed, days = table[:, :-1, :-1].astype(np.float64), table[:, :-1, -1:].astype(np.float64)
    ratios = np.log((observed + _PRIOR_EVENTS) / (days * rates + _PRIOR_EVENTS))
    return np.hstack([ratios.reshape(len(table), -1), np.log1p(days[:, 0]) / 10], dtype=np.float32)


@dataclass(frozen=True)
class Sent:
    """What the nodes of one link received from their members.

    Attributes:
        nodes: The node that received each event.
        days: The day from which each event counts.
        entities: The entity that sent each event.
        signals: Which of the `SIGNALS` each event is, of shape (signals, events).
        served: Each node and day on which a member was in service, and the days that the members then stood for.
    """

    nodes: Ints
    days: Ints
    entities: Ints
    signals: Floats
    served: tuple[Ints, Ints, Floats]


class Sender:
    """The events of a timeline, ready to be sent over any of its links."""

    def __init__(self, timeline: Timeline, settings: FeatureSettings) -> None:
        self._timeline = timeline
        growth = Growth.of(timeline, settings)
        failed = np.flatnonzero(timeline.failed)
        failed = failed[growth.is_first[failed] | ~timeline.failed[failed - 1]]  # Some files repeat the flag.
        failure_days = timeline.failure_day[failed]
        is_placed = failure_days - timeline.day[failed] < settings.bridge_days  # An older row may be of another place.
        failed, is_damage = failed[is_placed], growth.damage > 0
        self._rows = np.concatenate([failed, growth.rows[is_damage]])
        self._days = np.concatenate([failure_days[is_placed] + 1, timeline.day[growth.rows[is_damage]]])
        is_failure = np.arange(len(self._rows)) < len(failed)
        is_first_error = np.concatenate([np.zeros(len(failed), bool), growth.was_clean[is_damage]])
        self.signals = np.stack([is_failure, is_first_error, ~is_failure], dtype=np.float64)
        self.service_days = np.where(growth.is_first, 1, np.minimum(growth.gap, settings.fill_days)).astype(np.uint8)

    def send(self, members: Link) -> Sent:
        """Sends each row's events to the nodes that it is a member of."""
        sent, cells = members.take(self._rows), _Cells(members.codes, self._timeline.day[members.rows])
        served = np.bincount(cells.of_edges, self.service_days[members.rows]).astype(np.float64, copy=False)
        entities = self._timeline.entity[self._rows[sent.rows]]
        return Sent(sent.codes, self._days[sent.rows], entities, self.signals[:, sent.rows], (*cells.places, served))


def hear(timeline: Timeline, hearers: Link, sent: Sent, settings: FeatureSettings) -> Messages:
    """Returns what the rows hear over the edges `hearers`, whose nodes are numbered like those of `sent`."""
    # All the rows of one date share a node's state, so it is computed once.
    cells = _Cells(hearers.codes, timeline.day[hearers.rows])
    sums = _sums((sent.nodes, sent.days), sent.signals, cells.places, settings)
    days = _sums(sent.served[:2], sent.served[2][None], cells.places, settings)
    table = np.pad(np.concatenate([sums, days], axis=2), [(1, 0), (0, 0), (0, 0)])
    # Line 0 is for rows without neighbours, or with none that were in service lately.
    lines = (np.arange(1, len(table), dtype=np.int32) * table[1:, :-1].any(axis=(1, 2)))[cells.of_edges]
    hearers, lines = Link(hearers.rows[lines > 0], hearers.codes[lines > 0], []), lines[lines > 0]

    # A row needs a line of its own if its entity sent something, or if it hears from several nodes.
    size = int(max(sent.nodes.max(initial=0), hearers.codes.max(initial=0))) + 1
    has_sent = np.bincount(sent.entities, minlength=timeline.entity.max(initial=0) + 1) > 0
    is_several = np.bincount(hearers.rows, minlength=len(timeline)) > 1
    edges = np.flatnonzero((has_sent[timeline.entity] | is_several)[hearers.rows])
    rows, own_nodes = hearers.rows[edges], sent.entities.astype(np.int64) * size + sent.nodes
    asked = timeline.entity[rows].astype(np.int64) * size + hearers.codes[edges], timeline.day[rows]
    others = table[lines[edges]]
    others[..., :-1] -= _sums((own_nodes, sent.days), sent.signals, asked, settings)
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    codes = np.zeros(len(timeline), np.int32)
    codes[hearers.rows] = lines
    codes[rows[firsts]] = len(table) + np.arange(len(firsts))
    # Subtracting an entity's own events leaves tiny errors that depend on them. Rounding removes those.
    parts = [table, np.add.reduceat(others, firsts) if is_several.any() else others]
    return Messages(codes, np.concatenate([part.round(6) for part in parts], dtype=np.float32))


class _Cells:
    """Numbers the pairs of a node and a day that occur among some edges.

    Attributes:
        of_edges: Each edge's number.
        places: The node and the day of each number.
    """

    def __init__(self, nodes: Ints, days: Ints) -> None:
        first = days.min() if len(days) else 0
        is_read = np.bincount(days - first) > 0
        calendar = first + np.flatnonzero(is_read)
        cells = nodes.astype(np.int64) * len(calendar) + (np.cumsum(is_read, dtype=np.int32) - 1)[days - first]
        is_used = np.bincount(cells) > 0
        used_nodes, dates = np.divmod(np.flatnonzero(is_used), max(len(calendar), 1))
        self.of_edges = (np.cumsum(is_used, dtype=np.int32) - 1)[cells]
        self.places = used_nodes, calendar[dates]


def _sums(
    senders: tuple[Ints, Ints], messages: Floats, receivers: tuple[Ints, Ints], settings: FeatureSettings
) -> Floats:
    """Pools the messages for each half-life, and then for the `RECENT_DAYS`, as (receiver, half-life, column)."""
    heard = np.flatnonzero(np.isin(senders[0], receivers[0]))
    order = heard[np.lexsort((senders[1][heard], senders[0][heard]))]
    edges = (senders[0][order], senders[1][order]), messages[:, order], receivers
    fading = pool(*edges, settings.neighbour_half_lives, settings.neighbour_reach_days)
    return np.concatenate([fading, pool(*edges, [np.inf], RECENT_DAYS - 1)]).transpose(2, 0, 1)
