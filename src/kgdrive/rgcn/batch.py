"""What a network reads, its architecture, and how its layers follow each other. None of this needs torch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kgdrive.rgcn.ops import Array, library
from kgdrive.rgcn.slots import Slots

if TYPE_CHECKING:
    from kgdrive.rgcn.layer import Relations


@dataclass(frozen=True)
class Batch:
    """A graph as the network reads it.

    Attributes:
        features: A `Tensor` or a `Sparse` for each kind of node. The nodes are numbered through these in order, and
            are followed by the network's `identities`.
        edges: The edges of each RGCN layer.
        targets: The network's outputs are those of this many nodes, from the first.
    """

    features: Sequence[Any]
    edges: Sequence["Relations | Slots"]
    targets: int


@dataclass(frozen=True)
class Shape:
    """The architecture of a `Network`.

    Attributes:
        features: How many features each kind of node has.
        widths: The size of a node's state after encoding, and then after each RGCN layer.
        relations: How many relations each RGCN layer has.
        outputs: How many numbers each target gets.
        identities: How many more nodes there are that have no features, but an embedding of their own.
        bases: How many basis matrices a layer's relations share. None gives each relation its own weights.
        dropout: The share of each layer's output that is dropped in training.
        residual: Whether a layer's output is added to its input, rather than replacing it.
        encoded: Whether features pass through a linear layer first. If not, they are the first states.
        output_relations: If set, the decoder is not a linear layer but one more RGCN layer, with so many relations.
    """

    features: Sequence[int]
    widths: Sequence[int]
    relations: Sequence[int]
    outputs: int
    identities: int = 0
    bases: int | None = None
    dropout: float = 0.0
    residual: bool = False
    encoded: bool = True
    output_relations: int | None = None


def pass_messages(
    states: list[Array],
    layers: Iterable[Callable[..., Array]],
    batch: Batch,
    residual: bool,
    activate: Callable[[Array], Array],
) -> Array:
    """Returns the nodes' states after the RGCN `layers`, given the first `states` of each kind of node."""
    state = library(states[0]).concatenate(states) if len(states) > 1 else states[0]
    for layer, edges in zip(
        layers, batch.edges, strict=False
    ):  # An RGCN decoder has edges of its own, which come last.
        output = activate(layer(state, edges))
        state = state[: len(output)] + output if residual else output
    return state
