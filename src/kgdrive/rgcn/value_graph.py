"""The graph of Chhetri et al. 2022, in which each row of a table links to a node for each of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.rgcn.batch import Batch
from kgdrive.rgcn.layer import Relation, Relations


@dataclass(frozen=True)
class ValueGraph:
    """A table as a graph, with a node for each row and then a node for each distinct number in its cells.

    Attributes:
        cells: For each column and row node, its number, or NaN.
        numbers: The number that each of the other nodes stands for, in ascending order.
        node: The node of each row of the table.
        relations: Two relations for each column, from the numbers to the rows that hold them, and back.
        device: Where the edges are.
    """

    cells: Floats
    numbers: Floats
    node: Ints
    relations: Relations
    device: torch.device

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
        relations = []
        for column in cells:
            rows = np.flatnonzero(~np.isnan(column))
            ends = np.stack([rows, len(counts) + np.searchsorted(numbers, column[rows])])
            row, value = torch.from_numpy(ends).to(device)
            copies = counts[row] if merge else None
            relations += [Relation.from_edges(value, row), Relation.from_edges(row, value, copies)]
        return cls(cells, numbers, node, Relations(relations), device)

    @property
    def row_nodes(self) -> int:
        return self.cells.shape[1]

    def batch(self, layers: int, *features: Floats) -> Batch:
        """Returns the whole graph as the network reads it. The rows of `features` follow the order of the nodes."""
        tensors = [torch.from_numpy(matrix.astype(np.float32, copy=False)).to(self.device) for matrix in features]
        return Batch(tensors, [self.relations] * layers, self.row_nodes)

    def label_shares(self, positive: Mask, rows: Mask) -> Tensor:
        """Returns the labels of `rows` by node: its negative and its positive rows, as shares of all `rows`."""
        counts = np.bincount(2 * self.node[rows] + positive[rows], minlength=2 * self.row_nodes)
        return torch.from_numpy(counts.reshape(-1, 2) / rows.sum()).to(self.device)


def signed_log(numbers: Floats) -> Floats:
    return np.sign(numbers) * np.log1p(np.abs(numbers))


def _equal_rows(columns: list[Floats]) -> Ints:
    """Numbers the distinct rows from 0, and returns each row's number."""
    group = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        group *= len(distinct)
        group += codes
        del codes
        group = pd.factorize(group)[0]
    return group
