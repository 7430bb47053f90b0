"""What is believed before the failures are seen. With a few hundred of them, that matters more than capacity."""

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
    """Normal, around `mean`."""

    mean: Damage
    trust: float
    spreads: Floats

    @classmethod
    def of(cls, pool: TrainingSample, inputs: ScaledInputs, settings: Settings, start: Damage | None) -> "Prior":
        mean = deepcopy(start) if start else Damage(settings)
        if not start:  # about half of the failures come with no warning
            nn.init.constant_(mean.baseline, math.log(0.5 * max(pool.failures, 1) / pool.weights.sum()) - 1)
        return cls(mean.requires_grad_(False), _TRUST_IN_A_START if start else 1.0, _spreads(pool, inputs, settings))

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


def _spreads(pool: TrainingSample, inputs: ScaledInputs, settings: Settings) -> Floats:
    """For each link, the spread that best explains its nodes' counts of failures. So one failure condemns no pod."""
    spreads: list[float] = []
    for name, nodes in inputs.links.items():
        link = inputs.link(pool.timeline, name, settings)
        days, failures = (np.bincount(link.codes, c[link.rows], len(nodes)) for c in (pool.weights, pool.last_warning))
        expected = days * pool.failures / pool.weights.sum() + 1e-9
        shape = _SPREADS[:, None] ** -2
        spreads += [_SPREADS[nbinom.logpmf(failures, shape, shape / (shape + expected)).sum(1).argmax()]] * len(nodes)
    return np.array(spreads)
