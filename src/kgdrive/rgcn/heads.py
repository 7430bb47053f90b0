"""Heads for classes and for numbers: each turns a network's outputs into a loss and into predictions.

The head for the time to an event is in `hazard`.
"""

from dataclasses import dataclass

from torch import Tensor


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
