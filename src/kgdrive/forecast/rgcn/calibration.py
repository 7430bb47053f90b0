"""Calibrates the networks' hazards to the observed failure rates, without changing their order."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kgdrive.rgcn.ops import Array, library, log_sum_exp

_KNOTS = (math.log(0.01), math.log(0.1))
_LEAST_TILT = 0.25  # A flatter piece would no longer tell a few errors from none.


@dataclass(frozen=True)
class Calibration:
    """A rising, piecewise linear map of the log of the horizon's total hazard. By default it changes nothing."""

    offset: Array = field(default_factory=lambda: np.zeros((), np.float32))
    log_slopes: Array = field(default_factory=lambda: np.zeros(len(_KNOTS) + 1, np.float32))

    def __call__(self, logits: Array, lengths: Array) -> Array:
        """Maps the logits of the daily hazard in stretches of these `lengths`."""
        xp, (low, high) = library(logits), _KNOTS
        total = log_sum_exp(logits + xp.log(lengths))
        pieces = [(total - low).clip(max=0), total.clip(low, high) - low, (total - high).clip(min=0)]
        return logits - total + low + self.offset + (xp.concatenate(pieces, 1) @ xp.exp(self.log_slopes))[:, None]

    def with_low_risk_moved(self, risk: float, wanted: float) -> Self:
        """Returns a map under which a low `risk` becomes `wanted`, and high risks change as little as they can.

        The lowest piece is tilted about its upper end. Where that is not enough, the whole map is shifted.
        """
        knot = _KNOTS[0] + float(self.offset)
        now, goal = (math.log(-math.log1p(-each)) - knot for each in (risk, wanted))
        tilt, log_slopes = max(goal / now, _LEAST_TILT) if now < -0.5 else 1, self.log_slopes.copy()
        log_slopes[0] += math.log(tilt)
        return type(self)(np.asarray(self.offset + (goal - tilt * now)), log_slopes)
