"""Puts some readings on the device as a graph, from which the batches of the hazard model are cut."""

from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive.forecast.rgcn.inputs import KNOTS, ScaledInputs
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.neighbours import SIGNALS, surprise
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn.batch import Batch
from kgdrive.rgcn.ops import Array, Device, library, on_device, take
from kgdrive.rgcn.row_graph import RowGraph


@dataclass(frozen=True)
class DriveBatch:
    """A batch for the network, with what the simple terms read of the readings to score.

    Attributes:
        graph: The network's input.
        pieces: How far the log of each error counter reaches into each stretch between two `KNOTS`.
        growth: The counters' pooled growth.
        nodes: The shared nodes that a reading links to, side by side.
        node_shares: Each one's share of its link, or 0 for an empty slot.
        surprises: How far the neighbours' failures and errors exceed the usual.
    """

    graph: Batch
    pieces: Array
    growth: Array
    nodes: Array
    node_shares: Array
    surprises: Array


def lagged_rows(timeline: Timeline, rows: Ints, settings: Settings) -> list[Ints]:
    """Returns, for each lag, the row that sends to each of `rows`, or -1.

    A missed day's place is taken by the reading before it, up to twice the lag.
    """
    return [timeline.earlier(rows, lag, slack=lag) for lag in settings.lags]


class DriveGraph:
    def __init__(
        self,
        timeline: Timeline,
        rows: Ints,
        features: tuple[Floats, Floats],
        inputs: ScaledInputs,
        settings: Settings,
        device: Device,
    ) -> None:
        """Builds the graph of `rows`, which are ascending. The network computes in the type of their `features`."""
        self.inputs, self.settings = inputs, settings
        links, first = [], 0
        for name, nodes in inputs.links.items():
            link = inputs.link(timeline, name, settings).take(rows)
            links.append((link.rows, first + link.codes))
            first += len(nodes)
        place = np.full(len(timeline) + 1, -1)
        place[rows] = np.arange(len(rows))
        heard = [timeline.messages[name] for name in inputs.neighbours]
        lines = [np.unique(each.lines[rows], return_inverse=True) for each in heard]
        self.rows = RowGraph.of(
            inputs.standardise(features[0]).astype(features[1].dtype, copy=False),
            device,
            other_rows=[place[senders] for senders in lagged_rows(timeline, rows, settings)],
            links=links,
            identities=first,
            neighbourhoods=[
                (np.where(used[line] > 0, line, -1), surprise(each.table[used], inputs.usual_rates))
                for each, (used, line) in zip(heard, lines, strict=True)
            ],
        )
        self._counters, self._knots = (
            on_device(each.astype(features[1].dtype, copy=False), device) for each in (features[1], KNOTS)
        )

    def cut(self, targets: Array, kept: Array | None = None) -> DriveBatch:
        """Returns the batch that scores some of the graph's readings, given by their position."""
        graph, links = self.rows.cut(targets, self.settings.rgcn_layers, kept), self.rows.link_slots
        xp, counters, count = library(targets), take(self._counters, targets), len(self.settings.counters)
        levels, growth = counters[:, :count], counters[:, count:]
        pieces = (xp.minimum(levels[:, :, None], self._knots[1:]) - self._knots[:-1]).clip(min=0)
        shares = take(self.rows.shares, targets) * (1 if kept is None else kept)
        ratios = len(SIGNALS) * len(self.settings.neighbour_half_lives)
        surprises = [
            heard[: len(targets), :ratios] * shares[:, slot, None]
            for slot, heard in enumerate(graph.features[1:], links.stop)
        ]
        nodes = take(self.rows.senders, targets)[:, links].clip(min=0)
        pieces = pieces.reshape(len(targets), count * (len(KNOTS) - 1))
        return DriveBatch(
            graph, pieces, growth, nodes, shares[:, links], xp.concatenate([growth[:, :0], *surprises], 1)
        )
