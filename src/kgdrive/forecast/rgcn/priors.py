"""The priors on the network's weights. With only a few hundred failures, they matter more than its size."""

import math
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from scipy.stats import nbinom
from torch import Tensor, nn

from kgdrive._common.arrays import Floats
from kgdrive.forecast.rgcn.inputs import ScaledInputs
from kgdrive.forecast.rgcn.network import Damage, Network
from kgdrive.forecast.rgcn.sampler import TrainingSample
from kgdrive.forecast.rgcn.settings import Settings

_SPREADS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0])
_GAIN_PRECISION = 25.0
_TRUST_IN_A_START = 20.0  # weights that were learned elsewhere are held this much more tightly


@dataclass(frozen=True)
class Prior:
    """A normal prior on the damage term around `mean`, and on each shared node's effects around 0."""

    mean: Damage
    trust: float  # multiplies the precisions
    spreads: Floats  # the standard deviation for each shared node

    @classmethod
    def of(cls, sample: TrainingSample, inputs: ScaledInputs, settings: Settings, start: Damage | None) -> "Prior":
        mean = deepcopy(start) if start else Damage(settings)
        if not start:  # about half of the failures come with no warning
            nn.init.constant_(mean.baseline, math.log(0.5 * max(sample.failures, 1) / sample.weights.sum()) - 1)
        return cls(mean.requires_grad_(False), _TRUST_IN_A_START if start else 1.0, _spreads(sample, inputs, settings))

    def apply(self, network: Network) -> None:
        network.damage.load_state_dict(self.mean.state_dict())
        network.spreads.copy_(network.spreads.new_tensor(self.spreads)[:, None])
        self.mean.to(network.spreads.device)

    def loss(self, network: Network) -> Tensor:
        settings, loss = network.settings, network.node_effects.square().sum()
        precisions = {
            "slopes": settings.level_precision,
            "growth": settings.growth_precision,
            "log_gains": _GAIN_PRECISION,
            "baseline": 0.1,
        }
        for name, precision in precisions.items():
            distance = getattr(network.damage, name) - getattr(self.mean, name)
            loss = loss + self.trust * precision * distance.square().sum()
        return loss / 2


def _spreads(sample: TrainingSample, inputs: ScaledInputs, settings: Settings) -> Floats:
    """Estimates, for each link, how much its nodes' failure rates really differ, by maximum likelihood.

    Where the differences look like chance the spread is small, so one failure does not raise a whole pod's risk.
    """
    spreads: list[float] = []
    for name, nodes in inputs.links.items():
        link = inputs.link(sample.timeline, name, settings)
        days, failures = (
            np.bincount(link.codes, c[link.rows], len(nodes)) for c in (sample.weights, sample.before_failure)
        )
        expected = days * sample.failures / sample.weights.sum() + 1e-9
        shape = _SPREADS[:, None] ** -2
        spreads += [_SPREADS[nbinom.logpmf(failures, shape, shape / (shape + expected)).sum(1).argmax()]] * len(nodes)
    return np.array(spreads)
