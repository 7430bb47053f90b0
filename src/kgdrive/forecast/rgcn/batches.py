"""Builds the small graph for one batch: some readings, with edges from earlier readings and from shared nodes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kgdrive._common.arrays import Floats, Ints, ranges
from kgdrive.forecast.rgcn.dropout import Dropout
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.rgcn.layer import Relation, Relations


@dataclass(frozen=True)
class Batch:
    """A graph whose nodes are in this order: the shared nodes, the readings to score, then their senders hop by hop.

    That order lets each layer compute only the first nodes, which are the ones that the next layer reads.
    """

    features: Tensor  # of the readings
    counter_features: Tensor  # of the readings to score
    links: list[Relation]  # into the readings to score
    relations: list[Relations]  # for each layer
    masks: list[Tensor | None]  # for each layer, its dropout

    def double(self) -> "Batch":
        return replace(self, features=self.features.double(), counter_features=self.counter_features.double())


class Batcher:
    def __init__(self, timeline: Timeline, inputs: ScaledInputs, settings: Settings, device: torch.device) -> None:
        self.timeline, self.inputs, self.settings, self.device = timeline, inputs, settings, device
        self._kept: tuple[Tensor, Tensor] | None = None
        # [lag, row]. A missed day's place is taken by the reading before it, up to twice the lag.
        found = [timeline.earlier(np.arange(len(timeline)), lag, slack=lag) for lag in settings.lags]
        self._senders = np.array(found, np.int64).reshape(len(found), len(timeline))
        self._links: list[tuple[Link, Ints]] = []  # each with its rows' first edges. The codes are embeddings.
        offset = 0
        for name, nodes in inputs.links.items():
            link = inputs.link(timeline, name, settings)
            starts = np.append(0, np.bincount(link.rows, minlength=len(timeline)).cumsum())
            self._links.append((replace(link, codes=offset + link.codes), starts))
            offset += len(nodes)

    def keep_features(self, logs: Floats, counter_features: Floats) -> None:
        """Keeps every row's features on the device, since training uses the same rows again and again."""
        self._kept = self.tensor(self.inputs.standardise(logs)), self.tensor(counter_features)

    def batch(self, targets: Ints, dropout: Dropout | None = None) -> Batch:
        """Builds the graph that scores the rows `targets`, which must be distinct."""
        shared, readings = self.inputs.shared_node_count, targets.astype(np.int64)
        links = self._linked(readings, dropout)
        relations: list[Relations] = []
        masks: list[Tensor | None] = []
        for hop in range(self.settings.layers):
            receivers, senders = readings, self._senders.take(readings, axis=1)
            found = senders >= 0
            nodes, readings = pd.factorize(np.concatenate([receivers, senders[found]]))
            senders[found] = shared + nodes[len(receivers) :]
            lags = [
                Relation(self.tensor(lag[has]), self.tensor(shared + np.flatnonzero(has)))
                for lag, has in zip(senders, found, strict=True)
            ]
            each = lags + (self._linked(receivers, dropout) if hop else links)
            relations.insert(0, Relations(each, shared + len(receivers), reused=False))
            masks.insert(0, dropout.mask(np.append(np.arange(-shared, 0), receivers), hop) if dropout else None)
        return Batch(*self._features(readings, len(targets)), links, relations, masks)

    def _linked(self, readings: Ints, dropout: Dropout | None) -> list[Relation]:
        relations, shared = [], self.inputs.shared_node_count
        for number, (link, starts) in enumerate(self._links):
            counts = starts[readings + 1] - starts[readings]
            if dropout:
                counts *= dropout.keeps_link(self.timeline.entity[readings], number)
            sources = link.codes[ranges(starts[readings], counts)].astype(np.int64)
            targets = np.repeat(shared + np.arange(len(readings)), counts)
            relation = Relation.from_edges(torch.from_numpy(sources), torch.from_numpy(targets))
            relations.append(replace(relation, senders=shared).to(self.device))
        return relations

    def _features(self, readings: Ints, targets: int) -> tuple[Tensor, Tensor]:
        if self._kept:
            (logs, counter_features), places = self._kept, self.tensor(readings)
        else:
            rows, order = np.unique(readings, return_inverse=True)
            raw, plain = features(self.timeline, rows, self.inputs, self.settings)
            logs, counter_features, places = (
                self.tensor(self.inputs.standardise(raw)),
                self.tensor(plain),
                self.tensor(order),
            )
        return logs.index_select(0, places), counter_features.index_select(0, places[:targets])

    def tensor(self, array: Ints | Floats) -> Tensor:
        return torch.from_numpy(array).to(self.device)
