"""The RGCN layer (Schlichtkrull et al. 2018) that all the networks are built from, and its format for edges."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor, nn

from kgdrive.rgcn.ops import column_major
from kgdrive.rgcn.slots import Slots
from kgdrive.rgcn.stacked import Stack


@dataclass(frozen=True)
class Relation:
    """One relation's edges, grouped by the node that receives them.

    Attributes:
        sources: The node that each edge comes from.
        receivers: The distinct nodes that the edges go to.
        slots: The index of each edge's target in `receivers`. None if edge i goes to receiver i.
        degrees: How many edges each receiver has. None if `slots` is.
        counts: How many parallel edges each edge stands for. None means one each.
    """

    sources: Tensor
    receivers: Tensor
    slots: Tensor | None = None
    degrees: Tensor | None = None
    counts: Tensor | None = None

    @classmethod
    def from_edges(cls, sources: Tensor, targets: Tensor, counts: Tensor | None = None) -> Self:
        """Groups the edges from `sources[i]` to `targets[i]` by their target."""
        if bool((targets[1:] > targets[:-1]).all()):
            return cls(sources, targets)
        receivers, slots, degrees = torch.unique(targets, return_inverse=True, return_counts=True)
        if counts is not None:
            degrees = torch.zeros_like(degrees).index_add_(0, slots, counts)
        return cls(sources, receivers, slots, degrees, counts)

    def mean(self, x: Tensor) -> Tensor:
        """Returns, for each receiver, the mean of its neighbours' states in `x`."""
        messages = x.index_select(0, self.sources)
        if self.slots is None or self.degrees is None:
            return messages
        if self.counts is not None:
            messages = messages * self.counts[:, None]
        return x.new_zeros(len(self.receivers), x.shape[1]).index_add_(0, self.slots, messages) / self.degrees[:, None]

    def entries(self, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        """Returns each edge's target, its source, and its weight in the mean that its target receives."""
        if self.slots is None or self.degrees is None:
            return self.receivers, self.sources, torch.ones_like(self.sources, dtype=dtype)
        counts = 1 if self.counts is None else self.counts
        return self.receivers[self.slots], self.sources, counts / self.degrees.to(dtype)[self.slots]


@dataclass(frozen=True)
class Relations:
    """A graph's edges, grouped by relation. Build it once with `from_edge_index`, and pass it to every layer.

    Attributes:
        each: The edges of each relation, in the order of the layer's weights.
        outputs: If set, only this many nodes at the start of `x` receive edges, and the layer returns only their rows.
        reused: Whether the graph will be used more than once. If so, the first use sorts the edges into a `Stack`,
            which makes every later use quicker.
    """

    each: Sequence[Relation]
    outputs: int | None = None
    reused: bool = True
    _stacks: dict[tuple[int, torch.dtype], Stack] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def from_edge_index(cls, edge_index: Tensor, edge_type: Tensor, num_relations: int) -> Self:
        """Groups edges that are given in PyG's format.

        Args:
            edge_index: The source of each edge in the first row, and its target in the second.
            edge_type: Each edge's relation, from 0 to `num_relations` - 1.
            num_relations: How many relations the layers have weights for.

        Returns:
            The edges, to pass to `RGCNLayer` in place of `edge_index` and `edge_type`.
        """
        if len(edge_type) and not 0 <= int(edge_type.min()) <= int(edge_type.max()) < num_relations:
            raise ValueError(f"edge_type must run from 0 to {num_relations - 1}")
        sizes = torch.bincount(edge_type, minlength=num_relations).tolist()
        grouped = edge_index[:, torch.argsort(edge_type, stable=True)].split(sizes, dim=1)
        return cls([Relation.from_edges(edges[0], edges[1]) for edges in grouped])

    def stack(self, x: Tensor) -> Stack:
        """Returns the edges as sparse matrices that fit `x`. They are built on the first call, and then cached."""
        if (key := (len(x), x.dtype)) not in self._stacks:
            entries = (relation.entries(x.dtype) for relation in self.each)
            self._stacks[key] = Stack.of(entries, len(x), len(x[: self.outputs]))
        return self._stacks[key]


class RGCNLayer(nn.Module):
    """A relational graph convolution, with mean aggregation and optional basis decomposition.

    Node i's new state is W_0 h_i + b + the sum over relations r of W_r mean(h_j), where j runs over the nodes that have
    an edge of the relation r to i. With bases, W_r = sum_b a_rb V_b.

    The parameters are named and shaped as in PyG's `RGCNConv`, so either loads the other's `state_dict`.

    Args:
        in_channels: The size of each node's input state.
        out_channels: The size of its new state.
        num_relations: How many relations the graph has.
        num_bases: How many basis matrices V_b the relations share. None gives each relation its own weights.
    """

    def __init__(self, in_channels: int, out_channels: int, num_relations: int, num_bases: int | None = None) -> None:
        super().__init__()
        self.num_relations = num_relations
        self.weight = _glorot(num_bases or num_relations, in_channels, out_channels)
        self.comp = _glorot(num_relations, num_bases) if num_bases else None
        self.root = _glorot(in_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(out_channels))

    def forward(self, x: Tensor, edges: Tensor | Relations | Slots, edge_type: Tensor | None = None) -> Tensor:
        """Passes messages along the edges once.

        Args:
            x: The nodes' states, of shape (nodes, in_channels).
            edges: A `Relations` or `Slots`, or an `edge_index` of shape (2, edges) as in PyG.
            edge_type: Each edge's relation. It is needed only with an `edge_index`.

        Returns:
            The nodes' new states, of shape (nodes, out_channels), with no activation applied.
        """
        if isinstance(edges, Tensor):
            if edge_type is None:
                raise ValueError("an edge_index needs its edge_type")
            edges = replace(Relations.from_edge_index(edges, edge_type, self.num_relations), reused=False)
        if isinstance(edges, Slots):
            return edges.convolve(x, self.weight, self.comp, self.root, self.bias)
        weights = self.weight if self.comp is None else torch.einsum("rb,bio->rio", self.comp, self.weight)
        if edges.reused and edges.each:
            return edges.stack(x).convolve(x, weights, self.root, self.bias)
        out = torch.addmm(self.bias, x[: edges.outputs], column_major(self.root))
        for relation, weight in zip(edges.each, column_major(weights).unbind(), strict=True):
            out.index_add_(0, relation.receivers, relation.mean(x) @ weight)
        return out


def _glorot(*shape: int) -> nn.Parameter:
    bound = (6 / (shape[-2] + shape[-1])) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
