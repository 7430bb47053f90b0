"""The graph and the network of Chhetri et al. 2022, in which each row of a table links to a node for each value."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.rgcn.layer import Relation, Relations, RGCNLayer

_WIDTHS = (3, 8, 8, 16, 16)  # the columns of `ValueGraph.x`, and then the outputs of the paper's four layers
_DROPOUT, _BASES = 0.2, 4  # our choices, as the paper does not state them


@dataclass(frozen=True)
class ValueGraph:
    """A table as a graph, with a node for each row and then a node for each distinct number in its cells.

    Attributes:
        x: Each node's features: whether it is a row, whether it is a number, and that number's signed log(1 + n).
        relations: Two relations for each column, from the numbers to the rows that hold them, and back.
        node: The node of each row of the table.
        row_nodes: How many nodes stand for rows.
    """

    x: Tensor
    relations: Relations
    node: Ints
    row_nodes: int

    @classmethod
    def of(cls, values: Mapping[str, Floats], merge: bool, device: torch.device) -> Self:
        """Builds the graph from named columns, in which NaN gives no edge.

        With `merge`, equal rows share one node, whose edges count once for each row. That changes no output.
        """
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
            row, value = torch.from_numpy(ends).to(device)
            copies = counts[row] if merge else None
            relations += [Relation.from_edges(value, row), Relation.from_edges(row, value, copies)]
        return cls(torch.from_numpy(x).to(device), Relations(relations), node, len(counts))

    def label_shares(self, positive: Mask, rows: Mask) -> Tensor:
        """Returns the labels of `rows` by node: its negative and its positive rows, as shares of all `rows`."""
        counts = np.bincount(2 * self.node[rows] + positive[rows], minlength=2 * self.row_nodes)
        return torch.from_numpy(counts.reshape(-1, 2) / rows.sum()).to(self.x.device)


def _equal_rows(columns: list[Floats]) -> Ints:
    """Numbers the distinct rows from 0, and returns each row's number."""
    import pandas as pd  # imported late, so that the GPU benchmark needs nothing but torch and PyG

    group = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        group = pd.factorize(group * len(distinct) + codes)[0]
    return group


class PaperNetwork(nn.Module):
    """Four RGCN layers and a linear classifier, for a `ValueGraph` with so many `attributes` as columns."""

    def __init__(self, attributes: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RGCNLayer(*ends, 2 * attributes, _BASES) for ends in pairwise(_WIDTHS))
        self.output = nn.Linear(_WIDTHS[-1], 2)

    def forward(self, graph: ValueGraph) -> Tensor:
        """Returns each row node's log-probabilities of the negative and the positive class."""
        x = graph.x
        for layer in self.layers:
            x = layer(x, graph.relations)
            x = _relu_with_dropout(x, _DROPOUT) if self.training else x.relu_()
        return self.output(x[: graph.row_nodes]).log_softmax(1)


def _relu_with_dropout(x: Tensor, share: float) -> Tensor:
    """Applies ReLU and drops `share` of the entries, overwriting `x`.

    `nn.Dropout` takes as long as the layers themselves. This is quicker, as each 64-bit draw decides four entries.
    """
    draws = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view_as(x) >= round((share - 0.5) * 2**16)
    with torch.no_grad():  # the ReLU passes no gradient through a zero, so autograd need not keep the mask
        x.mul_(kept.view(torch.uint8))
    return x.relu_() * (1 / (1 - share))
