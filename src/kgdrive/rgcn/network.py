"""Hazards as a monotone term on the error counters, plus a bounded correction from the graph.

A few hundred failures cannot pin down a free network: it scores below a plain sum of counters.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgdrive.rgcn.batches import Batch
from kgdrive.rgcn.hazard import stretch_ends
from kgdrive.rgcn.inputs import Inputs
from kgdrive.rgcn.layer import RGCNLayer
from kgdrive.rgcn.settings import Settings


class Network(nn.Module):
    def __init__(self, inputs: Inputs, settings: Settings) -> None:
        super().__init__()
        width, stretches = settings.width, len(stretch_ends(settings.horizon))
        relations = len(settings.lags) + len(inputs.links)
        signs = 2 * (1 + len(settings.windows)) * len(inputs.counters(settings))
        self.settings = settings
        self.encode = nn.Linear(len(inputs.mean), width)
        self.shared_nodes = nn.Parameter(0.3 * torch.randn(sum(map(len, inputs.links.values())), width))
        self.layers = nn.ModuleList(RGCNLayer(width, width, relations, settings.bases) for _ in range(settings.layers))
        self.correct = nn.Linear(width, 1)
        nn.init.zeros_(self.correct.weight)
        self.sign_weights = nn.Parameter(torch.full((signs,), -1.5))
        self.stretch_gain = nn.Parameter(torch.zeros(stretches))
        self.baseline = nn.Parameter(torch.zeros(()))
        self.node_effects = nn.Parameter(torch.zeros(len(self.shared_nodes), 1))
        self.ceiling = nn.Parameter(torch.tensor(2.0))

    def forward(self, batch: Batch) -> Tensor:
        """The logit of the daily hazard, for each reading and stretch."""
        readings = len(batch.features)
        state = torch.cat([self.encode(batch.features).relu(), self.shared_nodes])
        for layer in self.layers:
            state = state + self._drop(layer(state, batch.relations).relu())
        bound, ceiling = self.settings.correction_bound, self.ceiling.exp()
        correction = bound * torch.tanh(self.correct(state[:readings]) / bound)
        damage = -ceiling * torch.expm1(-(batch.signs @ softplus(self.sign_weights)) / ceiling)
        effects = torch.cat([self.node_effects.new_zeros(readings, 1), self.node_effects])
        for link in batch.relations.each[len(self.settings.lags) :]:
            correction = correction.index_add(0, link.receivers, link.mean(effects))
        return self.baseline + damage[:, None] * self.stretch_gain.exp() + correction

    def _drop(self, state: Tensor) -> Tensor:
        return nn.functional.dropout(state, self.settings.dropout, self.training)

    def monotone_parameters(self) -> list[nn.Parameter]:
        return [self.sign_weights, self.stretch_gain, self.baseline, self.ceiling]
