"""The priors on the network's weights. With only a few hundred failures, they matter more than its size.

`model.py` describes the weights: the damage term, which rises with the error counters, and the effects of the shared
nodes, such as drive models and pods.
"""

import math
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from scipy.stats import nbinom
from torch import Tensor, nn

from kgdrive._common.arrays import Floats
from kgdrive.forecast.rgcn.inputs import ScaledInputs
from kgdrive.forecast.rgcn.model import Damage, HazardModel
from kgdrive.forecast.rgcn.sampler import TrainingSample
from kgdrive.forecast.rgcn.settings import Settings

_SPREADS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0])  # the standard deviations that `_spreads` chooses among
_GAIN_PRECISION = 25.0
_PRETRAINED_TRUST = 20.0  # the precisions are this much higher around pretrained weights


@dataclass(frozen=True)
class Prior:
    """A normal prior on the damage term around `mean`, and on each shared node's effects around 0."""

    mean: Damage
    trust: float  # multiplies the precisions
    spreads: Floats  # the standard deviation for each shared node

    @classmethod
    def of(cls, sample: TrainingSample, inputs: ScaledInputs, settings: Settings, start: Damage | None) -> "Prior":
        """Centres the prior on `start`, a pretrained damage term, or else on the defaults and the sample's rate."""
        mean = deepcopy(start) if start else Damage(settings)
        if not start:
            # About half of the failures come with no warning. The baseline starts one unit below their log rate.
            silent_rate = 0.5 * max(sample.failures, 1) / sample.weights.sum()
            nn.init.constant_(mean.baseline, math.log(silent_rate) - 1)
        return cls(mean.requires_grad_(False), _PRETRAINED_TRUST if start else 1.0, _spreads(sample, inputs, settings))

    def apply(self, model: HazardModel) -> None:
        """Starts a new model at the prior's mean."""
        model.damage.load_state_dict(self.mean.state_dict())
        model.spreads.copy_(model.spreads.new_tensor(self.spreads)[:, None])
        self.mean.to(model.spreads.device)

    def loss(self, model: HazardModel) -> Tensor:
        """Returns the negative log of the prior, which is an L2 penalty on each weight's distance from its mean."""
        settings, loss = model.settings, model.node_effects.square().sum()
        loss = loss + self.trust * settings.neighbour_precision * model.neighbours.square().sum()
        precisions = {
            "slopes": settings.level_precision,  # the weights of the counters' sizes
            "growth": settings.growth_precision,  # the weights of their recent growth
            "log_gains": _GAIN_PRECISION,  # a factor on both, for each stretch of the horizon
            "baseline": 0.1,
        }
        for name, precision in precisions.items():
            distance = getattr(model.damage, name) - getattr(self.mean, name)
            loss = loss + self.trust * precision * distance.square().sum()
        return loss / 2


def _spreads(sample: TrainingSample, inputs: ScaledInputs, settings: Settings) -> Floats:
    """Estimates, for each link, how much its nodes' failure rates really differ, by maximum likelihood.

    A link is a relation such as drive to pod. Each of its nodes' failures are taken to be gamma-Poisson.
    Where the differences look like chance the spread is small, so one failure does not raise a whole pod's risk.
    """
    spreads: list[float] = []
    for name, nodes in inputs.links.items():
        link = inputs.link(sample.timeline, name, settings)
        days = np.bincount(
            link.codes, sample.weights[link.rows], len(nodes)
        )  # the drive-days that each node stands for
        failures = np.bincount(link.codes, sample.before_failure[link.rows], len(nodes))
        expected = days * sample.failures / sample.weights.sum() + 1e-9
        shape = _SPREADS[:, None] ** -2
        spreads += [_SPREADS[nbinom.logpmf(failures, shape, shape / (shape + expected)).sum(1).argmax()]] * len(nodes)
    return np.array(spreads)
