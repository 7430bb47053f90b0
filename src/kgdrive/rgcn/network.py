"""The one network: it encodes each node, passes messages through RGCN layers, and decodes the target nodes.

The drive forecast, the paper's experiment and `classify` differ only in its `Shape`, and in the head that reads it.
"""

from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from kgdrive.rgcn.batch import Batch, Shape, pass_messages
from kgdrive.rgcn.layer import RGCNLayer
from kgdrive.rgcn.segments import Sparse

_IDENTITY_SPREAD = 0.3  # the standard deviation of a new embedding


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
        activate = partial(relu_with_dropout, share=dropout)
        return pass_messages(states, self.layers, batch, self.shape.residual, activate)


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
