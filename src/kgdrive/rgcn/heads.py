"""Heads for classes, numbers and the time to an event. Each turns a network's outputs into a loss and predictions."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgdrive.rgcn.hazard import chance_of_event, stretch_lengths


@dataclass(frozen=True)
class ClassHead:
    """Reads the outputs as the logits of so many classes."""

    outputs: int

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Returns the cross-entropy. `labels` has, for each row and class, the weight of that label in the sum."""
        return -(outputs.log_softmax(1) * labels).sum()

    def predict(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(1)


@dataclass(frozen=True)
class NumberHead:
    """Reads the one output as a number, in units of `scale` from `centre`."""

    centre: float
    scale: float
    outputs: int = 1

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Returns the mean absolute error, in units of `scale`."""
        return (self.predict(outputs) - labels).abs().mean() / self.scale

    def predict(self, outputs: Tensor) -> Tensor:
        return self.centre + self.scale * outputs[:, 0]


class HazardHead(nn.Module):
    """Reads the outputs as the logits of the daily hazard in each stretch."""

    lengths: Tensor  # of the stretches, in days

    def __init__(self, horizon: int) -> None:
        super().__init__()
        self.register_buffer("lengths", torch.from_numpy(stretch_lengths(horizon)), persistent=False)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Returns the negative log-likelihood of `labels`, which come from `hazard.exposure` and may be weighted."""
        return (labels[:, 0] * softplus(outputs) - labels[:, 1] * outputs).sum()

    def predict(self, outputs: Tensor) -> Tensor:
        """Returns the chance of the event on any day of the horizon."""
        return chance_of_event(outputs, self.lengths)
