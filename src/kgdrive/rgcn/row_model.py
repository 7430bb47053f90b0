"""Learns a class or a number for the rows of a dated task, with the one network and the one trainer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout

from kgdrive._common.arrays import Floats, Ints
from kgdrive.rgcn.batch import Batch
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead, NumberHead
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.row_graph import RowGraph
from kgdrive.rgcn.trainer import Schedule, train

DEFAULTS = Controls(layers=2, width=32, bases=0, learning_rate=0.003, dropout=0.2)

_STEPS = 20  # batches in an epoch
_BATCH_ROWS = 256
_ROWS_AT_ONCE = 8192  # when predicting
_WEIGHT_DECAY = 0.1
_GROUP_LASSO = 0.003  # a penalty on the length of each input's weights, which turns useless inputs off
_IDENTITY_SCALE = 0.3
_BALANCE = 0.5  # a class's rows are drawn in proportion to its share to the power of minus this


@dataclass(frozen=True)
class RowModel:
    """The network's task and settings.

    Attributes:
        graph: All rows, on the device.
        head: Whether the labels are classes or numbers.
        labels: The class, counted from 0, or the number of each row that may be learnt from. Those rows come first.
        settings: The controls, with all but `epochs` set.
    """

    graph: RowGraph
    head: ClassHead | NumberHead
    labels: Ints | Floats
    settings: Controls

    @property
    def layers(self) -> int:
        """The RGCN layers after the first hop, whose sums are among the rows' features."""
        return max(self.settings.given()["layers"] - 1, 0)

    def fit(self, rows: Ints, weights: Floats, epochs: int, advance: Callable[[float], None]) -> Network:
        """Trains a new network on batches that are drawn from `rows`, in proportion to their `weights`."""
        graph, chosen, device = self.graph, self.settings.given(), self.graph.features.device
        dropped = chosen["dropout"]  # the share of the inputs, of whole relations and of each layer's output
        shape = graph.shape(self.layers, chosen["width"], self.head.outputs, chosen["bases"] or None, dropped)
        network, labels = Network(shape).to(device), self.labels[rows]
        network.identity_scales.fill_(_IDENTITY_SCALE)
        boosts = np.ones(self.head.outputs)
        if isinstance(self.head, ClassHead):
            codes = labels.astype(int)
            boosts = (np.bincount(codes, weights, self.head.outputs) + weights.mean()) ** -_BALANCE
            weights, labels = weights * boosts[codes], np.eye(self.head.outputs)[codes] / _BATCH_ROWS
        targets, truth = torch.tensor(rows, device=device), torch.tensor(labels, dtype=torch.float32, device=device)
        shares = torch.tensor(np.cumsum(weights) / weights.sum(), device=device)
        offset = torch.tensor(np.log(boosts / boosts.max()), dtype=torch.float32, device=device)

        def next_loss() -> Tensor:
            drawn = torch.searchsorted(shares[:-1], torch.rand(_BATCH_ROWS, dtype=shares.dtype, device=device))
            kept = torch.rand(_BATCH_ROWS, len(graph.relations), device=device) >= dropped
            batch = graph.cut(targets[drawn], self.layers, kept / (1 - dropped))
            for features in batch.features:
                dropout(features, dropped, inplace=True)
            penalty = sum(encoder.get_parameter("weight").norm(dim=0).sum() for encoder in network.encoders)
            return self.head.loss(network(batch), truth[drawn]) + _GROUP_LASSO * penalty

        schedule = Schedule(epochs, chosen["learning_rate"], _STEPS, _WEIGHT_DECAY, decoupled=True, annealed=True)
        train(network, next_loss, schedule, advance=advance)
        with torch.no_grad():  # The rare classes were drawn more often than they occur, and this undoes it.
            network.decode.bias.sub_(offset)
        return network

    def predict(self, networks: Sequence[Network], rows: Ints) -> Floats:
        """Returns the networks' mean prediction for `rows`: each class's probability, or the number."""
        return self._outputs(
            rows, lambda batch: torch.stack([self.head.predict(each(batch)) for each in networks]).mean(0)
        )

    def embed(self, network: Network, rows: Ints) -> Floats:
        return self._outputs(rows, network.embed)

    @torch.no_grad()
    def _outputs(self, rows: Ints, compute: Callable[[Batch], Tensor]) -> Floats:
        parts = torch.tensor(rows, device=self.graph.features.device).split(_ROWS_AT_ONCE)
        return torch.cat([compute(self.graph.cut(part, self.layers)) for part in parts]).cpu().numpy()
