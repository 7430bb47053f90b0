"""Runs a trained `Network` from its weights alone, with NumPy or with torch (`ops.py`)."""

from collections.abc import Mapping
from functools import partial

from kgdrive.rgcn.batch import Batch, pass_messages
from kgdrive.rgcn.ops import Array, add_product, relu
from kgdrive.rgcn.slots import Slots


def weights_under(weights: Mapping[str, Array], module: str) -> dict[str, Array]:
    """Returns the part of a `state_dict` that belongs to one of its modules, by the names within that module."""
    return {name.removeprefix(f"{module}."): each for name, each in weights.items() if name.startswith(f"{module}.")}


class FrozenNetwork:
    """An encoded, residual network with a linear decoder, given its `state_dict`. Its batches have `Slots`."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights

    def __call__(self, batch: Batch) -> Array:
        return self._linear("decode", self.embed(batch))

    def embed(self, batch: Batch) -> Array:
        """Returns the targets' states before the decoder."""
        states = [relu(self._linear(f"encoders.{kind}", each)) for kind, each in enumerate(batch.features)]
        states.append(self._weights["identities"] * self._weights["identity_scales"])
        layers = [partial(self._layer, f"layers.{depth}") for depth in range(len(batch.edges))]
        return pass_messages(states, layers, batch, True, relu)[: batch.targets]

    def _linear(self, module: str, x: Array) -> Array:
        return add_product(self._weights[f"{module}.bias"], x, self._weights[f"{module}.weight"].T)

    def _layer(self, module: str, x: Array, edges: Slots) -> Array:
        own = weights_under(self._weights, module)
        return edges.convolve(x, own["weight"], own.get("comp"), own["root"], own["bias"])
