"""The hazard's logit as four terms: damage, linked nodes, neighbours, and a bounded correction from the RGCN.

A few hundred failures cannot pin down a free network, so most of the weight rests on the three simple terms. Training
and scoring both compute with this module, the first with torch and the second with NumPy (`kgdrive.rgcn.ops`).
"""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING

from kgdrive.forecast.rgcn.drive_graph import DriveBatch
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.rgcn.frozen import FrozenNetwork, weights_under
from kgdrive.rgcn.ops import Array, library, log_sigmoid, look_up, relu

if TYPE_CHECKING:
    from kgdrive.forecast.rgcn.model import HazardModel


class FrozenModel:
    """A trained `HazardModel`, given its `state_dict`. That class describes the weights."""

    def __init__(self, weights: Mapping[str, Array], settings: Settings) -> None:
        self.settings, self.network = settings, FrozenNetwork(weights_under(weights, "network"))
        self.damage = SimpleNamespace(**weights_under(weights, "damage"))
        self.node_effects, self.neighbours = weights["node_effects"], weights["neighbours"]
        self.spreads = weights["network.identity_scales"]


def logits_and_correction(model: "HazardModel | FrozenModel", batch: DriveBatch) -> tuple[Array, Array]:
    """Returns the logit of the daily hazard, for each target and stretch, and the network's part in it."""
    settings, damage, xp = model.settings, model.damage, library(batch.growth)
    effects = (batch.node_shares[:, None] @ look_up(model.node_effects * model.spreads, batch.nodes))[:, 0]
    shift, gain, bends = effects[:, :1], effects[:, 1:2], effects[:, 2:]
    correction = settings.correction_bound * xp.tanh(model.network(batch.graph) / settings.correction_bound)

    # The damage rises with the error counters and their growth. A row's shared nodes bend its slopes, and scale it.
    slopes = (damage.slopes.flatten() + settings.bend_share * bends).clip(min=0)
    size = batch.growth @ damage.growth + (batch.pieces * slopes).sum(1)
    by_stretch = damage.baseline + size[:, None] * xp.exp(damage.log_gains + settings.gain_share * gain)

    logits = by_stretch + shift + (batch.surprises @ model.neighbours)[:, None] + correction
    # Even the worst drives often last for weeks. The slight slope keeps them in order.
    highest = math.log(settings.highest_hazard)
    return log_sigmoid(logits - highest) + highest + 0.02 * relu(logits - highest), correction
