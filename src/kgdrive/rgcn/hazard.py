"""The head for the time to an event: a discrete-time hazard model.

The horizon is cut into stretches, each with its own daily chance of the event. A row that is followed for only part of
the horizon still counts for the days on which it was seen.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgdrive._common.arrays import Floats, Ints, Mask

_ENDS = (3, 7, 14, 30, 60, 120, 240)


def stretch_ends(horizon: int) -> Ints:
    return np.array([*(end for end in _ENDS if end < horizon), horizon])


def exposure(days_left: Ints, fails: Mask, horizon: int) -> Floats:
    """Returns the labels, of shape (rows, 2, stretches): the days followed in a stretch, and whether the event came."""
    ends = stretch_ends(horizon)
    starts, left = np.append(0, ends[:-1]), days_left[:, None]
    failed = fails[:, None] & (starts < left) & (left <= ends)
    return np.stack([np.clip(left, starts, ends) - starts, failed], axis=1, dtype=np.float32)


class HazardHead(nn.Module):
    """Reads the outputs as the logits of the daily hazard in each stretch."""

    lengths: Tensor  # of the stretches, in days

    def __init__(self, horizon: int) -> None:
        super().__init__()
        lengths = torch.tensor(np.diff(stretch_ends(horizon), prepend=0), dtype=torch.float32)
        self.register_buffer("lengths", lengths, persistent=False)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Returns the negative log-likelihood of `labels`, which come from `exposure` and may be weighted."""
        return (labels[:, 0] * softplus(outputs) - labels[:, 1] * outputs).sum()

    def predict(self, outputs: Tensor) -> Tensor:
        """Returns the chance of the event on any day of the horizon."""
        return -torch.expm1(-(softplus(outputs) * self.lengths).sum(1))
