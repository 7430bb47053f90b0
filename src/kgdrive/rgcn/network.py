"""The hazard's logit as three terms: damage, the effects of linked nodes, and a bounded correction from the graph.

A few hundred failures cannot pin down a free network, so most of the weight rests on the two simple terms.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgdrive.rgcn.batches import Batch
from kgdrive.rgcn.hazard import stretch_ends
from kgdrive.rgcn.inputs import Inputs
from kgdrive.rgcn.layer import RGCNLayer
from kgdrive.rgcn.settings import Settings


class Damage(nn.Module):
    """Rises with the error counters and their growth. A term for each stretch of the horizon."""

    def __init__(self, signs: int, stretches: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.full((signs,), -1.5))  # before softplus
        self.log_gains = nn.Parameter(torch.zeros(stretches))
        self.baseline = nn.Parameter(torch.zeros(()))

    def forward(self, signs: Tensor, log_gain: Tensor) -> Tensor:
        damage = signs @ softplus(self.weights)
        return self.baseline + damage[:, None] * (self.log_gains + log_gain).exp()


class Correction(nn.Module):
    """Residual RGCN layers over readings and shared nodes."""

    def __init__(self, inputs: Inputs, settings: Settings) -> None:
        super().__init__()
        width, relations = settings.width, len(settings.lags) + len(inputs.links)
        self.bound = settings.correction_bound
        self.encode = nn.Linear(len(inputs.mean), width)
        self.shared_nodes = nn.Parameter(0.3 * torch.randn(inputs.shared_node_count, width))
        self.layers = nn.ModuleList(RGCNLayer(width, width, relations, settings.bases) for _ in range(settings.layers))
        self.dropout = nn.Dropout(settings.dropout)
        self.decode = nn.Linear(width, 1)
        nn.init.zeros_(self.decode.weight)

    def forward(self, batch: Batch) -> Tensor:
        state = torch.cat([self.encode(batch.features).relu(), self.shared_nodes])
        for layer in self.layers:
            state = state + self.dropout(layer(state, batch.relations).relu())
        return self.bound * torch.tanh(self.decode(state[: len(batch.features)]) / self.bound)


class Network(nn.Module):
    def __init__(self, inputs: Inputs, settings: Settings) -> None:
        super().__init__()
        self.first_link = len(settings.lags)
        self.damage = Damage(inputs.sign_count(settings), len(stretch_ends(settings.horizon)))
        self.correction = Correction(inputs, settings)
        # Drive models differ in failure rate, and in what their errors mean, by far more than the correction may.
        self.node_effects = nn.Parameter(torch.zeros(inputs.shared_node_count, 2))  # in units of `spreads`
        self.spreads = (settings.shift_prior, settings.gain_prior)

    def prior_loss(self) -> Tensor:
        """A normal prior, so that one failure of a rare drive model does not condemn the rest."""
        return self.node_effects.square().sum() / 2

    def forward(self, batch: Batch) -> Tensor:
        """The logit of the daily hazard, for each reading and stretch."""
        effects = batch.signs.new_zeros(len(batch.rows), 2)
        by_node = torch.cat([effects, self.node_effects * effects.new_tensor(self.spreads)])
        for link in batch.relations.each[self.first_link :]:
            effects = effects.index_add(0, link.receivers, link.mean(by_node))
        shift, log_gain = effects.split(1, dim=1)
        return self.damage(batch.signs, log_gain) + shift + self.correction(batch)
