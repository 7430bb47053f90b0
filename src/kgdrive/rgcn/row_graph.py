"""The graph around the rows of a dated task. It is put on the device once, and batches are cut from it there.

The first hop of messages runs from dated nodes over time-weighted edges, and carries those nodes' raw features. Its
sums depend on no weight, so they are computed once, before training (`kgdrive.graph.pooling`), and the network's
encoders are that hop's weights. What a row receives in this way is among its `features`. What a shared node receives is
a neighbourhood, which the RGCN layers pass on to the row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kgdrive._common.arrays import Floats, Ints, side_by_side
from kgdrive.rgcn.batch import Batch, Shape
from kgdrive.rgcn.ops import Array, Device, as_indices, library, on_device, take
from kgdrive.rgcn.slots import Slots


@dataclass(frozen=True)
class RowGraph:
    """Each row, with a fixed number of slots for the edges that it receives.

    Attributes:
        features: Each row's features.
        neighbourhoods: For each relation from shared nodes, a table of what they had received at various times.
        senders: For each row and slot, a row number, an identity or a line of a neighbourhood's table, or -1.
        relations: The relation of each slot. Those from other rows come first, then links, then neighbourhoods.
        shares: Each sender's share of the mean over its relation.
        row_slots: How many slots are for other rows.
        identities: How many shared nodes have an embedding.
    """

    features: Array
    neighbourhoods: Sequence[Array]
    senders: Array
    relations: Array
    shares: Array
    row_slots: int
    identities: int

    @classmethod
    def of(
        cls,
        features: Floats,
        device: Device,
        *,
        other_rows: Sequence[Ints] = (),
        links: Sequence[tuple[Ints, Ints]] = (),
        identities: int = 0,
        neighbourhoods: Sequence[tuple[Ints, Floats]] = (),
    ) -> Self:
        """Puts a graph on the device. Each entry of the three sequences is one relation.

        Args:
            features: Each row's features. The network computes in their floating-point type.
            device: Where the network runs, or None for NumPy.
            other_rows: The row that sends to each row, or -1.
            links: Edges as (rows, the identities that send to them), sorted by row.
            identities: How many shared nodes have an embedding.
            neighbourhoods: Each row's line in a table of messages, or -1, and that table.
        """
        each = [rows[:, None] for rows in other_rows]
        each += [side_by_side(rows, senders.astype(np.int32), len(features), -1) for rows, senders in links]
        each += [lines[:, None] for lines, _ in neighbourhoods]
        shares = [(slots >= 0) / np.maximum((slots >= 0).sum(1, keepdims=True), 1) for slots in each]
        relations = np.repeat(np.arange(len(each)), [slots.shape[1] for slots in each])
        none = np.zeros((len(features), 0), np.int32)
        return cls(
            on_device(features, device),
            [on_device(table.astype(features.dtype, copy=False), device) for _, table in neighbourhoods],
            on_device(np.hstack([none, *each], dtype=np.int32), device),
            on_device(relations, device),
            on_device(np.hstack([none, *shares], dtype=features.dtype), device),
            len(other_rows),
            identities,
        )

    def shape(self, layers: int, width: int, outputs: int, bases: int | None, dropout: float) -> Shape:
        """Returns the shape of a network with so many RGCN layers that can read this graph's batches."""
        sizes = [matrix.shape[1] for matrix in (self.features, *self.neighbourhoods)]
        relations = [len(self.relations.unique())] * layers
        return Shape(sizes, [width] * (layers + 1), relations, outputs, self.identities, bases, dropout, residual=True)

    @property
    def link_slots(self) -> slice:
        return slice(self.row_slots, len(self.relations) - len(self.neighbourhoods))

    def cut(self, targets: Array, layers: int, kept: Array | None = None) -> Batch:
        """Returns the batch that gives the outputs of the rows `targets`.

        `kept` may mark, for each target and slot, whether its edge stays. Without edges between rows, every tensor's
        size is known beforehand, so nothing here waits for the device.
        """
        rows = self._with_senders(targets, layers) if self.row_slots else targets
        senders, shares, xp = as_indices(take(self.senders, rows)), take(self.shares, rows), library(rows)
        if kept is not None:
            shares[: len(targets)] *= kept
        count, links = len(rows), self.link_slots
        features = [take(self.features, rows)]
        for slot, table in enumerate(self.neighbourhoods, links.stop):
            features.append(take(table, senders[:, slot].clip(min=0)))
            senders[:, slot] = xp.arange(count * (len(features) - 1), count * len(features), device=rows.device)
        senders[:, links] += count * len(features)
        if self.row_slots:
            place = xp.zeros(len(self.features), dtype=rows.dtype, device=rows.device)
            place[rows] = xp.arange(count, device=rows.device)
            senders[:, : self.row_slots] = place[senders[:, : self.row_slots]]
        senders = senders.clip(min=0)
        last = Slots(senders[: len(targets)], shares[: len(targets)], self.relations, receivers_only=True)
        edges = [Slots(senders, shares, self.relations)] * (layers - 1) + [last]
        return Batch(features, edges[:layers], len(targets))

    def _with_senders(self, targets: Array, hops: int) -> Array:
        """Returns `targets`, followed by the other rows whose messages reach them."""
        xp = library(targets)
        is_reached = xp.zeros(len(self.features), dtype=bool, device=targets.device)
        is_reached[targets] = True
        for _ in range(hops):
            senders = as_indices(self.senders[is_reached, : self.row_slots])
            is_reached[senders[senders >= 0]] = True
        is_reached[targets] = False
        return xp.concatenate([targets, xp.where(is_reached)[0]])
