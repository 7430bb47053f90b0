"""The one network: it encodes each node, passes messages through RGCN layers, and decodes the target nodes.

The drive forecast, the paper's experiment and `classify` differ only in its `Shape`, and in the head that reads it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kgdrive.rgcn.layer import Relations, RGCNLayer, Slots
from kgdrive.rgcn.segments import Sparse

_IDENTITY_SPREAD = 0.3  # the standard deviation of a new embedding


@dataclass(frozen=True)
class Batch:
    """A graph as the network reads it.

    Attributes:
        features: A `Tensor` or a `Sparse` for each kind of node. The nodes are numbered through these in order, and
            are followed by the network's `identities`.
        edges: The edges of each RGCN layer.
        targets: The network's outputs are those of this many nodes, from the first.
    """

    features: Sequence[Any]
    edges: Sequence[Relations | Slots]
    targets: int


@dataclass(frozen=True)
class Shape:
    """The architecture of a `Network`.

    Attributes:
        features: How many features each kind of node has.
        widths: The size of a node's state after encoding, and then after each RGCN layer.
        relations: How many relations each RGCN layer has.
        outputs: How many numbers each target gets.
        identities: How many more nodes there are that have no features, but an embedding of their own.
        bases: How many basis matrices a layer's relations share. None gives each relation its own weights.
        dropout: The share of each layer's output that is dropped in training.
        residual: Whether a layer's output is added to its input, rather than replacing it.
        encoded: Whether features pass through a linear layer first. If not, they are the first states.
        output_relations: If set, the decoder is not a linear layer but one more RGCN layer, with so many relations.
    """

    features: Sequence[int]
    widths: Sequence[int]
    relations: Sequence[int]
    outputs: int
    identities: int = 0
    bases: int | None = None
    dropout: float = 0.0
    residual: bool = False
    encoded: bool = True
    output_relations: int | None = None


class Network(nn.Module):
    identity_scales: Tensor  # A node with a small scale has an embedding that starts small and learns slowly.

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.widths[0]
        self.encoders = nn.ModuleList(nn.Linear(size, width) for size in shape.features if shape.encoded)
        self.identities = nn.Parameter(_IDENTITY_SPREAD * torch.randn(shape.identities, width))
        self.register_buffer("identity_scales", torch.ones(shape.identities, 1))
        sizes = zip(pairwise(shape.widths), shape.relations, strict=True)
        self.layers = nn.ModuleList(RGCNLayer(*ends, relations, shape.bases) for ends, relations in sizes)
        ends, relations = (shape.widths[-1], shape.outputs), shape.output_relations
        self.decode = nn.Linear(*ends) if relations is None else RGCNLayer(*ends, relations, shape.bases)

    def forward(self, batch: Batch) -> Tensor:
        if self.shape.output_relations is None:
            return self.decode(self.embed(batch))
        return self.decode(self._states(batch), batch.edges[-1])[: batch.targets]

    def embed(self, batch: Batch) -> Tensor:
        """Returns the targets' states before the decoder."""
        return self._states(batch)[: batch.targets]

    def _states(self, batch: Batch) -> Tensor:
        states, dropout = list(batch.features), self.shape.dropout if self.training else 0
        if self.shape.encoded:
            states = [_encode(encoder, each, dropout) for encoder, each in zip(self.encoders, states, strict=True)]
            states.append(self.identities * self.identity_scales)
        state = torch.cat(states) if len(states) > 1 else states[0]
        for layer, edges in zip(self.layers, batch.edges[: len(self.layers)], strict=True):
            output = relu_with_dropout(layer(state, edges), dropout)
            state = state[: len(output)] + output if self.shape.residual else output
        return state


def _encode(encoder: nn.Module, features: Tensor | Sparse, dropout: float) -> Tensor:
    """Makes a hidden layer of the features. Sparse ones are many, and easily memorised, so they get the dropout too."""
    if isinstance(features, Sparse):
        weight, bias = encoder.get_parameter("weight"), encoder.get_parameter("bias")
        return relu_with_dropout(features.times_weight(weight.T) + bias, dropout)
    return encoder(features).relu_()


def relu_with_dropout(x: Tensor, share: float) -> Tensor:
    """Applies ReLU and drops `share` of the entries, overwriting `x`.

    `nn.Dropout` takes as long as the layers themselves. This is quicker, as each 64-bit draw decides four entries.
    """
    if not share:
        return x.relu_()
    draws = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: x.numel()].view_as(x) >= round((share - 0.5) * 2**16)
    with torch.no_grad():  # the ReLU passes no gradient through a zero, so autograd need not keep the mask
        x.mul_(kept.view(torch.uint8))
    return x.relu_() * (1 / (1 - share))
