"""The discrete-time hazard model. The horizon is cut into stretches, each with its own daily chance of failure.

A drive that is followed for only part of the horizon still counts for the days on which it was seen.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from kgdrive._common.arrays import Floats, Ints, Mask

_ENDS = (3, 7, 14, 30, 60, 120, 240)


def stretch_ends(horizon: int) -> Ints:
    return np.array([*(end for end in _ENDS if end < horizon), horizon])


def stretch_lengths(horizon: int) -> Tensor:
    return torch.from_numpy(np.diff(stretch_ends(horizon), prepend=0))


def exposure(days_left: Ints, fails: Mask, horizon: int) -> tuple[Floats, Floats]:
    """Returns, by row and stretch, the days for which the entity was followed, and whether it failed in them."""
    ends = stretch_ends(horizon)
    starts, left = np.append(0, ends[:-1]), days_left[:, None]
    failed = fails[:, None] & (starts < left) & (left <= ends)
    return (np.clip(left, starts, ends) - starts).astype(np.float32), failed.astype(np.float32)


def negative_log_likelihood(logits: Tensor, days: Tensor, failed: Tensor) -> Tensor:
    return (days * softplus(logits) - failed * logits).sum(1)


def risk(logits: Tensor, horizon: int) -> Tensor:
    """The chance of a failure on any day of the horizon."""
    return -torch.expm1(-(softplus(logits) * stretch_lengths(horizon).to(logits)).sum(1))
