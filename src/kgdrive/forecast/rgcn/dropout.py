"""Dropout that depends on a node's number rather than its position in a batch.

Splitting a batch among several processes then gives the same gradients as one process.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kgdrive._common.arrays import Ints, Mask
from kgdrive.forecast.rgcn.settings import Settings

_MASK_BITS = 13


@dataclass(frozen=True)
class Dropout:
    masks: Tensor  # drawn in advance, which is several times quicker than drawing one for each node
    link_share: float
    salt: int = 0

    @classmethod
    def of(cls, settings: Settings, random: np.random.Generator, device: torch.device) -> Self:
        kept = random.random((2**_MASK_BITS, settings.width)) >= settings.dropout
        return cls(torch.from_numpy(kept / (1 - settings.dropout)).float().to(device), settings.link_dropout)

    def redrawn(self, random: np.random.Generator) -> Self:
        return replace(self, salt=int(random.integers(2**62)))

    def mask(self, nodes: Ints, layer: int) -> Tensor:
        places = (self._hash(nodes, 2 * layer) >> (64 - _MASK_BITS)).astype(np.int64)
        return self.masks.index_select(0, torch.from_numpy(places).to(self.masks.device))

    def keeps_link(self, entities: Ints, link: int) -> Mask:
        return self._hash(entities, 2 * link + 1) / 2**64 >= self.link_share

    def _hash(self, numbers: Ints, stream: int) -> Ints:
        """Hashes each number with the final steps of SplitMix64."""
        bits = (numbers.astype(np.int64) + self.salt + (stream << 40)).view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ (bits >> shift)) * np.uint64(factor)
        return bits
