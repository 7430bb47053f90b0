"""The time to an event as a discrete-time hazard model. `heads.HazardHead` trains a network to give it.

The horizon is cut into stretches, each with its own daily chance of the event. A row that is followed for only part of
the horizon still counts for the days on which it was seen.
"""

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.rgcn.ops import Array, library, softplus

_ENDS = (3, 7, 14, 30, 60, 120, 240)


def stretch_ends(horizon: int) -> Ints:
    return np.array([*(end for end in _ENDS if end < horizon), horizon])


def stretch_lengths(horizon: int) -> Floats:
    return np.diff(stretch_ends(horizon), prepend=0).astype(np.float32)


def chance_of_event(logits: Array, lengths: Array) -> Array:
    """Returns the chance of the event on any day of the horizon, given the logit of each stretch's daily hazard."""
    return -library(logits).expm1(-(softplus(logits) * lengths).sum(1))


def exposure(days_left: Ints, fails: Mask, horizon: int) -> Floats:
    """Returns the labels, of shape (rows, 2, stretches): the days followed in a stretch, and whether the event came."""
    ends = stretch_ends(horizon)
    starts, left = np.append(0, ends[:-1]), days_left[:, None]
    failed = fails[:, None] & (starts < left) & (left <= ends)
    return np.stack([np.clip(left, starts, ends) - starts, failed], axis=1, dtype=np.float32)
