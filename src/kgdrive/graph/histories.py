"""Pools what dated nodes say at the nodes that their paths reach. A message's weight halves with each half-life."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Ints
from kgdrive.graph.path_columns import DAY, Columns, informative, normal_scores, path_columns, side_by_side
from kgdrive.graph.pooling import pool
from kgdrive.graph.times import ALWAYS
from kgdrive.graph.walks import DatedGraph, Walked

_PRIOR_WEIGHT = 0.05  # a mean is drawn towards 0 as if by a message of this weight, so that stale ones fade


@dataclass(frozen=True)
class History:
    """The messages that the dated nodes of one type send along one path.

    Attributes:
        name: The type and the path.
        path: That path. Its starts are places in `senders`.
        senders: The dated nodes.
        times: Their times.
        numbers: Their numbers, as normal scores.
        flags: Their flags.
    """

    name: str
    path: Walked
    senders: Ints
    times: Ints
    numbers: Columns
    flags: Columns

    def reaches(self, nodes: Ints, cutoff: int) -> bool:
        """Tells whether any of `nodes` has received a message by the time `cutoff`."""
        return bool(np.isin(self.path.ends[self.times[self.path.starts] <= cutoff], nodes, kind="table").any())

    def newest(self, nodes: Ints, times: Ints) -> Ints:
        """Returns the newest dated node that has reached each of `nodes` by its time, or -1."""
        order = self._by_receiver(nodes)
        sent, receivers = self.times[self.path.starts[order]], self.path.ends[order]
        moments = np.unique(sent)
        sent_keys, wanted_keys = [
            ends.astype(np.int64) * (len(moments) + 1) + np.searchsorted(moments, when, side="right")
            for ends, when in ((receivers, sent), (nodes, times))
        ]
        last = np.searchsorted(sent_keys, wanted_keys, side="right") - 1
        return np.where((last >= 0) & (receivers[last] == nodes), self.senders[self.path.starts[order]][last], -1)

    def pooled(self, nodes: Ints, times: Ints, half_lives: Sequence[float]) -> Columns:
        """Returns what each of `nodes` has received by its time, for each half-life in days.

        That is the log of the messages' total weight, and the weighted mean of each number and flag.
        """
        order = self._by_receiver(nodes)
        starts = self.path.starts[order]
        numbers = side_by_side((column[starts] for column in self.numbers.values()), len(starts)).T
        flags = side_by_side((column[starts] for column in self.flags.values()), len(starts)).T
        messages = np.vstack(
            [np.ones((1, len(starts))), flags, np.nan_to_num(numbers), ~np.isnan(numbers)], dtype=np.float32
        )
        sums = pool(
            (self.path.ends[order], self.times[starts]), messages, (nodes, times), [days * DAY for days in half_lives]
        )
        columns = Columns()
        for days, each in zip(half_lives, sums, strict=True):
            (weight,), flagged, totals, weights = np.split(each, np.cumsum([1, len(flags), len(numbers)]))
            found = {"weight": np.log1p(weight / _PRIOR_WEIGHT)}
            found |= zip(self.flags, flagged / (weight + _PRIOR_WEIGHT), strict=True)
            found |= zip(self.numbers, totals / (weights + _PRIOR_WEIGHT), strict=True)
            columns |= {f"{self.name}: {name}, half-life {days:.3g}": column for name, column in found.items()}
        return columns

    def _by_receiver(self, nodes: Ints) -> Ints:
        """Returns the places in the path of the messages that go to `nodes`, sorted by receiver and time."""
        places = np.flatnonzero(np.isin(self.path.ends, nodes, kind="table"))
        return places[np.lexsort((self.times[self.path.starts[places]], self.path.ends[places]))]


def find_histories(graph: DatedGraph) -> Iterator[History]:
    """Yields a history for each type of dated node, and each path from it that does not end at literals."""
    for kind in graph.flat.type_names:
        span = graph.flat.span(kind)
        senders = span.start + np.flatnonzero(graph.time[span] != ALWAYS)
        times = graph.time[senders]
        if not (learnt := times <= graph.cutoff).any():
            continue
        _, *paths = graph.walk(senders, times, learnt)
        numbers, flags = Columns(), Columns()
        for path in filter(lambda path: len(path.steps) == 1, paths):
            found = path_columns(graph, path, times, learnt)
            numbers, flags = numbers | found[0], flags | found[1]
        numbers = {name: normal_scores(column, learnt) for name, column in informative(numbers, learnt).items()}
        flags = informative(flags, learnt)
        for path in paths:
            if not path.to_literals:
                yield History(f"<{kind}> by {path.name}", path, senders, times, numbers, flags)
