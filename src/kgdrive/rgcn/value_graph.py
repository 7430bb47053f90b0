"""The graph and the network of Chhetri et al. 2022: readings linked to a node for each of their values."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.rgcn.layer import Relation, Relations, RGCNLayer

_WIDTHS = (3, 8, 8, 16, 16)  # the inputs of `ValueGraph.x`, then the paper's four layers
_DROPOUT, _BASES = 0.2, 4  # the paper gives neither


@dataclass(frozen=True)
class ValueGraph:
    """Reading nodes, then a node for each distinct number. Each attribute is a relation, and so is its inverse."""

    x: Tensor  # is a reading, is a value, signed log(1 + value)
    relations: Relations
    node: Ints  # each row's reading node
    readings: int

    @classmethod
    def of(cls, values: Mapping[str, Floats], merge: bool, device: torch.device) -> Self:
        """With `merge`, equal rows share a node whose edges count once for each row. No output changes."""
        columns = list(values.values())
        node = _equal_rows(columns) if merge else np.arange(len(columns[0]))
        counts = torch.from_numpy(np.bincount(node)).to(device)
        example = np.empty(len(counts), np.int64)
        example[node] = np.arange(len(node))
        cells = np.stack([column[example] for column in columns])
        numbers = np.unique(cells[~np.isnan(cells)])
        x = np.zeros((len(counts) + len(numbers), _WIDTHS[0]), np.float32)
        x[: len(counts), 0] = x[len(counts) :, 1] = 1
        x[len(counts) :, 2] = np.sign(numbers) * np.log1p(np.abs(numbers))
        relations = []
        for column in cells:
            rows = np.flatnonzero(~np.isnan(column))
            ends = np.stack([rows, len(counts) + np.searchsorted(numbers, column[rows])])
            reading, value = torch.from_numpy(ends).to(device)
            copies = counts[reading] if merge else None
            relations += [Relation.from_edges(value, reading), Relation.from_edges(reading, value, copies)]
        return cls(torch.from_numpy(x).to(device), Relations(relations), node, len(counts))

    def tally(self, failed: Mask, rows: Mask) -> Tensor:
        """The share of `rows` that falls on each reading node, as good and as failed."""
        counts = np.bincount(2 * self.node[rows] + failed[rows], minlength=2 * self.readings)
        return torch.from_numpy(counts.reshape(-1, 2) / rows.sum()).to(self.x.device)


def _equal_rows(columns: list[Floats]) -> Ints:
    import pandas as pd  # only here, so that the GPU benchmark needs nothing but torch and PyG

    group = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        group = pd.factorize(group * len(distinct) + codes)[0]
    return group


class PaperNetwork(nn.Module):
    def __init__(self, attributes: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RGCNLayer(*ends, 2 * attributes, _BASES) for ends in pairwise(_WIDTHS))
        self.output = nn.Linear(_WIDTHS[-1], 2)

    def forward(self, graph: ValueGraph) -> Tensor:
        """Each reading node's log-probabilities of good and failed."""
        x = graph.x
        for layer in self.layers:
            x = layer(x, graph.relations)
            x = _relu_with_dropout(x, _DROPOUT) if self.training else x.relu_()
        return self.output(x[: graph.readings]).log_softmax(1)


def _relu_with_dropout(x: Tensor, share: float) -> Tensor:
    """Overwrites `x`. `nn.Dropout` took as long as the layers, so one random number here decides four entries."""
    draws = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view_as(x) >= round((share - 0.5) * 2**16)
    with torch.no_grad():  # the ReLU passes no gradient where it gives zero, so no mask is kept
        x.mul_(kept.view(torch.uint8))
    return x.relu_() * (1 / (1 - share))
