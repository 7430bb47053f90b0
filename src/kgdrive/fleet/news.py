"""Keeps what the drives sent to their neighbours on each day, so that a drive can be scored without the others' rows.

`kgdrive.graph.neighbours` says what is sent and heard. In the cache a node goes by its term and, on a link that leads
to other drives, by that drive's arrival number as text.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.days import day_number
from kgdrive.fleet.past import FleetPast
from kgdrive.fleet.spans import Spans
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.neighbours import RECENT_DAYS, SIGNALS, Sender, Sent, each_alone, hear
from kgdrive.graph.packed import PackedRows
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.workspace.cache import Arrays


class NeighbourNews:
    """What was sent over the `links` of a model with these `settings`, among all the drives of `past`."""

    def __init__(self, past: FleetPast, settings: FeatureSettings, links: list[str]) -> None:
        self._past, self._settings, self._links = past, settings, links
        self._entries: dict[tuple[int, tuple[str, ...]], Arrays] = {}
        self._latest: tuple[set[object], dict[str, tuple[Sent, pa.Array]]] = set(), {}

    def between(self, first: int, last: int, parts: list[PackedRows]) -> Callable[[Timeline, Mask], Timeline]:
        """Returns a function that adds to a timeline of `parts` the `messages` of the rows that a mask marks.

        Those rows must be of the days from `first` to `last`. The other rows hear nothing.
        """
        to_drives = tuple(name for name in self._links if any(name in part.entity_links for part in parts))
        reach = max(self._settings.neighbour_reach_days, RECENT_DAYS)
        news = self._sent(first - reach, last, to_drives) if self._links else {}

        def with_messages(timeline: Timeline, is_hearer: Mask) -> Timeline:
            messages = {}
            for name, (sent, nodes) in news.items():
                link = timeline.filled_link(name, self._settings.fill_days)
                terms = pa.array(link.names, pa.string())
                if name in to_drives:
                    terms = self._as_nodes(timeline.entity_links[name])
                edges = np.flatnonzero(is_hearer[link.rows])
                codes = pc.index_in(terms, nodes).fill_null(-1).to_numpy()[link.codes[edges]]
                hearers = Link(link.rows[edges[codes >= 0]], codes[codes >= 0], [])
                messages[name] = hear(timeline, hearers, sent, self._settings)
            return replace(timeline, messages=messages)

        return with_messages

    def _sent(self, first: int, last: int, to_drives: tuple[str, ...]) -> dict[str, tuple[Sent, pa.Array]]:
        """Returns what was sent over each link on at least these days, with the terms of its nodes."""
        indices = [n for n, block in enumerate(self._past.blocks.all) if block.last >= first and block.first <= last]
        held, news = self._latest
        if not held.issuperset(wanted := [(index, to_drives) for index in indices]):
            entries = [self._entry(index, first, to_drives) for index in reversed(indices)]
            news = {name: self._joined(entries, name) for name in self._links}
            self._latest = set(wanted), news
        return news

    def _joined(self, entries: list[Arrays], link: str) -> tuple[Sent, pa.Array]:
        def column(name: str) -> pa.Array:
            return pa.concat_arrays([entry[f"{name}:{link}"] for entry in entries])

        served = column("served node").dictionary_encode()
        nodes = pa.concat_arrays([served.dictionary, column("node")]).dictionary_encode()
        sent = Sent(
            nodes.indices.to_numpy()[len(served.dictionary) :],
            column("day").to_numpy(),
            self._past.census.roster.from_stored(column("drive")),
            column("signals").to_numpy().reshape(-1, len(SIGNALS)).T,
            (served.indices.to_numpy(), column("served day").to_numpy(), column("served").to_numpy()),
        )
        return sent, nodes.dictionary

    def _entry(self, index: int, first_needed: int, to_drives: tuple[str, ...]) -> Arrays:
        settings, blocks, cache = self._settings, self._past.blocks, self._past.census.cache
        key = settings.counters, settings.bridge_days, settings.fill_days, self._links, to_drives
        if (index, to_drives) not in self._entries:
            if stored := cache.get(blocks.all[index].days[-1], "sent", *key):
                self._entries[index, to_drives] = dict(stored)
            else:
                run = blocks.missing_run(index, first_needed, "sent", *key)
                for each, arrays in zip(run, self._worked_out(run, to_drives), strict=True):
                    self._entries[each, to_drives] = arrays
                    cache.put(blocks.all[each].days[-1], "sent", *key, arrays=arrays)
        return self._entries[index, to_drives]

    def _worked_out(self, run: range, to_drives: tuple[str, ...]) -> Iterator[Arrays]:
        """Yields, for each block, what counts from one of its days or from a day between it and the block before."""
        past, settings, blocks = self._past, self._settings, self._past.blocks.all
        bounds = [blocks[index - 1].last if index else blocks[0].first - 1 for index in (*run, run.stop)]
        recorded = [each.serial for each in past.census.recorded_failures if day_number(each.day) >= bounds[0]]
        drives = np.union1d(np.flatnonzero(past.census.last_row >= bounds[0]), past.census.find(recorded))
        drives = drives[drives >= 0]
        # A recorded failure marks the last row before it, and is a repeat if the row before that is marked too.
        starts, reach = np.full(len(drives), bounds[0]), 2 * settings.bridge_days + settings.fill_days
        ends, wanted = np.full(len(drives), bounds[-1]), {*settings.counters, *self._links}
        spans = Spans(drives, starts, ends, starts - reach, rows_before=2, fill_days=settings.fill_days, inputs=wanted)
        timeline = past.history(past.timeline(past.select(spans, disks_only=True), wanted.__contains__)).timeline
        sender, links = Sender(timeline, settings), {}
        for name in self._links:
            members = each_alone(timeline) if name in to_drives else timeline.filled_link(name, settings.fill_days)
            every_drive = np.arange(len(past.census.roster))
            terms = self._as_nodes(every_drive) if name in to_drives else pa.array(members.names, pa.string())
            links[name] = sender.send(members), terms
        for after, last in pairwise(bounds):
            yield {key: each for name, sent in links.items() for key, each in self._arrays(name, *sent, after, last)}

    def _arrays(self, link: str, sent: Sent, terms: pa.Array, after: int, last: int) -> Iterator[tuple[str, pa.Array]]:
        events, served = (np.flatnonzero((days > after) & (days <= last)) for days in (sent.days, sent.served[1]))
        arrays = {
            "node": terms.take(sent.nodes[events]),
            "day": pa.array(sent.days[events], pa.int32()),
            "drive": pa.array(self._past.census.roster.to_stored(sent.entities[events])),
            "signals": pa.array(sent.signals.T[events].ravel()),
            "served node": terms.take(sent.served[0][served]),
            "served day": pa.array(sent.served[1][served], pa.int32()),
            "served": pa.array(sent.served[2][served]),
        }
        return ((f"{name}:{link}", each) for name, each in arrays.items())

    def _as_nodes(self, drives: Ints) -> pa.Array:
        return pa.array(self._past.census.roster.to_stored(drives), mask=drives < 0).cast(pa.string())
