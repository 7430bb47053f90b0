"""The fast path of `RGCNLayer`, for a graph that is reused. It handles all relations in two sparse products."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from kgdrive.rgcn.segments import Sparse

_Entries = tuple[Tensor, Tensor, Tensor]  # rows, columns, weights
_BLOCK = 8192


@dataclass(frozen=True)
class Stack:
    """A graph's edges as two sparse matrices: one gathers node states into messages, and the other delivers them.

    A relation has a message for each of its senders or for each of its receivers, whichever are fewer. So if a million
    nodes link to a thousand others, the weight multiplies only a thousand messages, whichever way the edges point.

    Attributes:
        collect: Maps the nodes' states to the messages of all the relations, one relation after another.
        deliver: Maps the weighted messages to the nodes that receive them.
        sizes: How many messages each relation has.
    """

    collect: Sparse
    deliver: Sparse
    sizes: list[int]

    @classmethod
    def of(cls, relations: Iterable[_Entries], inputs: int, outputs: int) -> Self:
        """Builds the matrices from each relation's `Relation.entries`, for so many input and output nodes."""
        collect, deliver, sizes, first = [], [], [], 0
        for targets, sources, shares in relations:
            (receivers, receiver), (senders, sender) = (ends.unique(return_inverse=True) for ends in (targets, sources))
            sizes.append(min(len(senders), len(receivers)))
            messages, ones = first + torch.arange(sizes[-1], device=shares.device), shares.new_ones(sizes[-1])
            if len(senders) < len(receivers):
                collect.append(_as_int32(messages, senders, ones))
                deliver.append(_as_int32(targets, first + sender, shares))
            else:
                collect.append(_as_int32(first + receiver, sources, shares))
                deliver.append(_as_int32(receivers, messages, ones))
            first += sizes[-1]
        return cls(_concatenate(collect, (first, inputs)), _concatenate(deliver, (outputs, first)), sizes)

    def convolve(self, x: Tensor, weights: Tensor, root: Tensor, bias: Tensor) -> Tensor:
        """Returns the layer's output. `weights` has a matrix for each relation, and `root` is the self-loop's."""
        return _Convolution.apply(self, x, weights, root, bias)

    def weigh(self, messages: Tensor, weights: Tensor) -> Tensor:
        """Multiplies each relation's messages by that relation's weight matrix."""
        out = messages.new_empty(len(messages), weights.shape[2])
        for part, weight, place in zip(messages.split(self.sizes), weights, out.split(self.sizes), strict=True):
            torch.mm(part, weight, out=place)
        return out


def _as_int32(rows: Tensor, columns: Tensor, weights: Tensor) -> _Entries:
    return rows.int(), columns.int(), weights


def _concatenate(parts: list[_Entries], shape: tuple[int, int]) -> Sparse:
    rows, columns, weights = map(torch.cat, zip(*parts, strict=True))
    if max(len(rows), *shape) >= 2**31:
        raise ValueError("a graph must have fewer than 2**31 nodes and edges")
    return Sparse(rows, columns, weights, shape)


def _summed_products(a: Tensor, b: Tensor) -> Tensor:
    """Returns a.T @ b, summed block by block. As one product, float32 is 0.2% off after only 250,000 similar rows."""
    blocked = len(a) - len(a) % _BLOCK
    left, right = (part[:blocked].unflatten(0, (blocked // _BLOCK, _BLOCK)) for part in (a, b))
    return (left.mT @ right).sum(0) + a[blocked:].T @ b[blocked:]


class _Convolution(Function):
    """The convolution with its own backward pass. Autograd would scatter edge by edge, while this uses transposes."""

    @staticmethod
    def forward(ctx: Any, stack: Stack, x: Tensor, weights: Tensor, root: Tensor, bias: Tensor) -> Tensor:
        messages = stack.collect @ x.detach().contiguous()
        ctx.stack = stack
        ctx.save_for_backward(x, messages, weights, root)
        out = stack.deliver @ stack.weigh(messages, weights)
        return out.addmm_(x[: len(out)], root).add_(bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_out: Tensor) -> tuple[Tensor | None, ...]:
        stack, (x, messages, weights, root) = ctx.stack, ctx.saved_tensors
        grad_out, grad_x = grad_out.contiguous(), None
        grad_weighed = stack.deliver.transposed @ grad_out
        pairs = zip(messages.split(stack.sizes), grad_weighed.split(stack.sizes), strict=True)
        grad_weights = torch.stack([part.T @ gradient for part, gradient in pairs])
        if ctx.needs_input_grad[1]:
            grad_x = stack.collect.transposed @ stack.weigh(grad_weighed, weights.mT)
            grad_x[: len(grad_out)].addmm_(grad_out, root.T)
        return None, grad_x, grad_weights, _summed_products(x[: len(grad_out)], grad_out), grad_out.sum(0)
