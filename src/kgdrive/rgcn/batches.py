"""Whole histories as one small graph. Every edge into a reading comes from an earlier one, or from a shared node."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgdrive.rgcn.inputs import Inputs, features
from kgdrive.rgcn.layer import Relation, Relations
from kgdrive.rgcn.settings import Settings
from kgdrive.timeline import Floats, Ints, Timeline


@dataclass(frozen=True)
class Batch:
    """The nodes are the readings, then every shared node that has an embedding."""

    features: Tensor
    signs: Tensor
    relations: Relations

    def double(self) -> "Batch":
        return Batch(self.features.double(), self.signs.double(), self.relations)


class Batcher:
    def __init__(self, timeline: Timeline, inputs: Inputs, settings: Settings, device: torch.device) -> None:
        self.timeline, self.inputs, self.settings, self.device = timeline, inputs, settings, device
        self._embeddings: dict[str, Ints] = {}  # each linked node's embedding, or -1
        offset = 0
        for name, nodes in inputs.links.items():
            known = {node: offset + position for position, node in enumerate(nodes)}
            present = timeline.links[name].names if name in timeline.links else []
            self._embeddings[name] = np.array([known.get(node, -1) for node in present], np.int64)
            offset += len(nodes)

    def batch(self, rows: Ints, dropout: np.random.Generator | None = None) -> Batch:
        """`rows` are ascending, and hold an unbroken stretch of each entity."""
        part = self.timeline.take(rows)
        edges: list[tuple[Ints, Ints]] = []
        for lag in self.settings.lags:
            earlier = part.earlier(lag, slack=lag)
            edges.append((earlier[earlier >= 0], np.flatnonzero(earlier >= 0)))
        for name in self.inputs.links:
            link = part.filled_link(name, self.settings.fill_days)
            targets, nodes = link.rows, self._embeddings[name][link.codes]
            keep = nodes >= 0
            if dropout is not None:
                keep &= part.per_row(dropout.random(len(part.starts)) >= self.settings.link_dropout)[targets]
            edges.append((len(rows) + nodes[keep], targets[keep]))
        relations = [Relation.from_edges(self.tensor(s).long(), self.tensor(t).long()) for s, t in edges]
        logs, signs = features(part, self.inputs, self.settings)
        return Batch(self.tensor(self.inputs.standardise(logs)), self.tensor(signs), Relations(relations))

    def tensor(self, array: Ints | Floats) -> Tensor:
        return torch.from_numpy(array).to(self.device)
