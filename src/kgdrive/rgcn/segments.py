"""A sparse matrix with a fast product, which passes messages along edges and embeds sparse features.

The entries are sorted by row, so each row of the product is a sum over one segment. No atomic additions are needed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable
from torch.nn.functional import embedding_bag

_LONGEST = 512  # the most terms that are summed in one go


@dataclass(frozen=True)
class Sparse:
    """A sparse matrix that holds `weights[i]` at `rows[i]`, `columns[i]`. Repeated positions add up."""

    rows: Tensor
    columns: Tensor
    weights: Tensor
    shape: tuple[int, int]

    @cached_property
    def transposed(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.weights, (self.shape[1], self.shape[0]))

    def __matmul__(self, x: Tensor) -> Tensor:
        for columns, starts, weights in self._stages:
            x = embedding_bag(columns, x, starts, mode="sum", per_sample_weights=weights, include_last_offset=True)
        return x

    def times_weight(self, weight: Tensor) -> Tensor:
        """Returns the product with a matrix that is being learned. Its gradient is a product with the transpose."""
        return _Product.apply(self, weight)

    @cached_property
    def _stages(self) -> list[tuple[Tensor, Tensor, Tensor | None]]:
        """The arguments for each call of `embedding_bag` that the product takes.

        A long row, which belongs to a node with many neighbours, is summed in pieces, and the next stage sums those.
        That shares the work among a GPU's threads, and keeps float32 accurate over millions of terms. The pieces are
        ordered by block of columns, so that a CPU reads each block from memory once for all rows.
        """
        rows, columns, height = self.rows, self.columns, self.shape[0]
        weights: Tensor | None = self.weights
        stages, blocks = [], columns
        while (is_long := torch.bincount(rows, minlength=height) > _LONGEST).any():
            blocks = blocks // _LONGEST * is_long[rows]
            keys, order = (blocks.long() * height + rows).sort(stable=True)
            pieces, lengths = keys.unique_consecutive(return_counts=True)
            stages.append(_stage(columns, weights, order, lengths))
            rows, blocks, weights = pieces % height, pieces // height, None
            columns = torch.arange(len(pieces), dtype=columns.dtype, device=columns.device)
        return [*stages, _stage(columns, weights, rows.argsort(stable=True), torch.bincount(rows, minlength=height))]


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, weight: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix @ weight.detach().contiguous()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_out: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.transposed @ grad_out.contiguous()


def _stage(
    columns: Tensor, weights: Tensor | None, order: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Puts the entries in `order`, and returns their columns, the offset of each segment, and their weights."""
    starts = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]).to(columns.dtype)
    return columns[order], starts, None if weights is None else weights[order]
