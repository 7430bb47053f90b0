"""Calibrates the networks' hazards to the observed failure rates, without changing their order."""

import math

import torch
from torch import Tensor, nn

from kgdrive.rgcn.hazard import HazardHead

_KNOTS = (math.log(0.01), math.log(0.1))
_SLOPE_PRECISION, _OFFSET_PRECISION = 4.0, 10.0
_STEPS = 40
_LEAST_TILT = 0.25  # A flatter piece would no longer tell a few errors from none.


class Calibration(nn.Module):
    """A rising, piecewise linear map of the log of the horizon's total hazard."""

    def __init__(self, horizon: int) -> None:
        super().__init__()
        self.head = HazardHead(horizon)
        self.offset = nn.Parameter(torch.zeros(()))
        self.log_slopes = nn.Parameter(torch.zeros(len(_KNOTS) + 1))

    def forward(self, logits: Tensor) -> Tensor:
        total = torch.logsumexp(logits + self.head.lengths.log(), dim=1, keepdim=True)
        low, high = _KNOTS
        pieces = torch.cat([(total - low).clamp(max=0), total.clamp(low, high) - low, (total - high).clamp(min=0)], 1)
        return logits - total + low + self.offset + (pieces @ self.log_slopes.exp())[:, None]

    @torch.no_grad()
    def move_low_risk(self, risk: float, wanted: float) -> None:
        """Changes the map so that a low `risk` becomes `wanted`, and high risks change as little as they can.

        The lowest piece is tilted about its upper end. Where that is not enough, the whole map is shifted.
        """
        knot = _KNOTS[0] + float(self.offset)
        now, goal = (math.log(-math.log1p(-each)) - knot for each in (risk, wanted))
        tilt = max(goal / now, _LEAST_TILT) if now < -0.5 else 1
        self.log_slopes[0] += math.log(tilt)
        self.offset.add_(goal - tilt * now)

    def fit(self, logits: Tensor, labels: Tensor) -> None:
        """`logits` must come from networks that were not trained on these rows. Few failures move the map little."""
        offset, log_slopes = self.offset.detach().clone(), self.log_slopes.detach().clone()
        optimiser = torch.optim.Rprop(self.parameters())
        for _ in range(_STEPS):
            optimiser.zero_grad()
            loss = self.head.loss(self(logits), labels)
            penalty = _SLOPE_PRECISION * (self.log_slopes - log_slopes).square().sum()
            (loss + (penalty + _OFFSET_PRECISION * (self.offset - offset).square()) / 2).backward()
            optimiser.step()
