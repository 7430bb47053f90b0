"""The hazard's logit as three terms: damage, the effects of linked nodes, and a bounded correction from the graph.

A few hundred failures cannot pin down a free network, so most of the weight rests on the two simple terms.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from kgdrive.forecast.rgcn.batches import Batch
from kgdrive.forecast.rgcn.hazard import stretch_ends
from kgdrive.forecast.rgcn.inputs import KNOTS, ScaledInputs
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.rgcn.layer import RGCNLayer

_FIRST_WEIGHT = 0.1


class Damage(nn.Module):
    """Rises with the error counters and their growth. A term for each stretch of the horizon."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        counters = len(settings.counters)
        self.slopes = nn.Parameter(torch.full((counters, len(KNOTS) - 1), settings.level_slope))  # between the knots
        self.growth = nn.Parameter(torch.full(((counters + 2) * len(settings.half_lives),), _FIRST_WEIGHT))
        self.log_gains = nn.Parameter(torch.zeros(len(stretch_ends(settings.horizon))))
        self.baseline = nn.Parameter(torch.zeros(()))

    def keep_rising(self) -> None:
        for weights in (self.slopes, self.growth):
            weights.data.clamp_(min=0)

    def forward(self, counter_features: Tensor, log_gain: Tensor, bends: Tensor) -> Tensor:
        """`log_gain` scales each row's damage and `bends` add to its slopes. Both come from its shared nodes."""
        levels, growth = counter_features.split([len(self.slopes), len(self.growth)], dim=1)
        knots = counter_features.new_tensor(KNOTS)
        worn = levels.any(1).nonzero()[:, 0]  # most drives have no error at all
        pieces = (torch.minimum(levels[worn, :, None], knots[1:]) - knots[:-1]).clamp(min=0)
        slopes = (self.slopes.flatten() + bends.index_select(0, worn)).clamp(min=0)
        damage = (growth @ self.growth).index_add(0, worn, (pieces.flatten(1) * slopes).sum(1))
        return self.baseline + damage[:, None] * (self.log_gains + log_gain).exp()


class Correction(nn.Module):
    """Residual RGCN layers over readings and shared nodes."""

    def __init__(self, inputs: ScaledInputs, settings: Settings) -> None:
        super().__init__()
        width, relations = settings.width, len(settings.lags) + len(inputs.links)
        self.bound = settings.correction_bound
        self.encode = nn.Linear(len(inputs.mean), width)
        self.shared_nodes = nn.Parameter(0.3 * torch.randn(inputs.shared_node_count, width))
        self.layers = nn.ModuleList(RGCNLayer(width, width, relations, settings.bases) for _ in range(settings.layers))
        self.decode = nn.Linear(width, 1)
        nn.init.zeros_(self.decode.weight)
        nn.init.zeros_(self.decode.bias)

    def forward(self, batch: Batch, spreads: Tensor) -> Tensor:
        state = torch.cat([self.shared_nodes * spreads, self.encode(batch.features).relu_()])
        for layer, relations, mask in zip(self.layers, batch.relations, batch.masks, strict=True):
            change, state = layer(state, relations).relu_(), state[: relations.outputs]
            state = state + change if mask is None else torch.addcmul(state, change, mask)
        return self.bound * torch.tanh(self.decode(state[len(spreads) :]) / self.bound)


class Network(nn.Module):
    spreads: Tensor  # for each shared node, how much those of its link differ in the log of their failure rate

    def __init__(self, inputs: ScaledInputs, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.damage = Damage(settings)
        self.correction = Correction(inputs, settings)
        # Drive models differ in failure rate, and in what their errors mean, by far more than the correction may.
        effects = 2 + self.damage.slopes.numel()  # a shift, a gain and the bends, all in spreads
        self.node_effects = nn.Parameter(torch.zeros(inputs.shared_node_count, effects))
        self.register_buffer("spreads", torch.ones(inputs.shared_node_count, 1))

    def forward(self, batch: Batch) -> Tensor:
        """The logit of the daily hazard, for each target and stretch."""
        return self.logits_and_correction(batch)[0]

    def logits_and_correction(self, batch: Batch) -> tuple[Tensor, Tensor]:
        by_node = self.node_effects * self.spreads
        effects = by_node.new_zeros(len(by_node) + len(batch.counter_features), by_node.shape[1])
        for link in batch.links:
            effects.index_add_(0, link.receivers, link.mean(by_node))
        shift, gain, bends = effects[len(by_node) :].tensor_split([1, 2], dim=1)
        correction, highest = self.correction(batch, self.spreads), math.log(self.settings.highest_hazard)
        logits = (
            self.damage(batch.counter_features, self.settings.gain_share * gain, self.settings.bend_share * bends)
            + shift
            + correction
        )
        # Even the worst drives often last for weeks. The slight slope keeps them in order.
        return logsigmoid(logits - highest) + highest + 0.02 * (logits - highest).relu(), correction
