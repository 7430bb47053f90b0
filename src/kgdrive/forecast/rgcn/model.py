"""The weights of one member of the ensemble, as torch trains them. `terms.py` computes the hazard from them."""

import torch
from torch import Tensor, nn

from kgdrive.forecast.rgcn.drive_graph import DriveBatch
from kgdrive.forecast.rgcn.inputs import KNOTS, ScaledInputs
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.rgcn.terms import logits_and_correction
from kgdrive.graph.neighbours import SIGNALS
from kgdrive.rgcn.batch import Shape
from kgdrive.rgcn.hazard import stretch_ends
from kgdrive.rgcn.network import Network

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


class HazardModel(nn.Module):
    def __init__(self, inputs: ScaledInputs, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.damage = Damage(settings)
        self.network = Network(_shape(inputs, settings))
        nn.init.zeros_(self.network.decode.weight)
        nn.init.zeros_(self.network.decode.bias)
        # Drive models differ in failure rate, and in what their errors mean, by far more than the correction may.
        effects = 2 + self.damage.slopes.numel()  # a shift, a gain and the bends, all in spreads
        self.node_effects = nn.Parameter(torch.zeros(inputs.shared_node_count, effects))
        signals = len(inputs.neighbours) * len(settings.neighbour_half_lives) * len(SIGNALS)
        self.neighbours = nn.Parameter(torch.zeros(signals))

    @property
    def spreads(self) -> Tensor:
        """For each shared node, how much those of its link differ in the log of their failure rate."""
        return self.network.identity_scales

    def keep_rising(self) -> None:
        """More errors, on the drive or among its neighbours, never lower the simple terms."""
        for weights in (self.damage.slopes, self.damage.growth, self.neighbours):
            weights.data.clamp_(min=0)

    def forward(self, batch: DriveBatch) -> Tensor:
        """Returns the logit of the daily hazard, for each target and stretch."""
        logits: Tensor = logits_and_correction(self, batch)[0]
        return logits


def _shape(inputs: ScaledInputs, settings: Settings) -> Shape:
    heard = len(settings.neighbour_half_lives) * len(SIGNALS) + 1
    relations = len(settings.lags) + len(inputs.links) + len(inputs.neighbours)
    return Shape(
        features=[len(inputs.mean), *[heard] * len(inputs.neighbours)],
        widths=[settings.width] * (settings.rgcn_layers + 1),
        relations=[relations] * settings.rgcn_layers,
        outputs=1,
        identities=inputs.shared_node_count,
        bases=settings.bases or None,
        dropout=settings.dropout,
        residual=True,
    )
