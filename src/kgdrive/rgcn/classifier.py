"""Learns a class or a number for the target nodes of any undated graph, with the one network and the one trainer.

Some graphs are told apart by which nodes a target links to, and others by those nodes' types and numbers. No one input
is best for both, so each kind that `receptive_field` builds is tried on held-out nodes, and the better one is used.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.batch import Batch, Shape
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead, NumberHead
from kgdrive.rgcn.layer import Relations
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.receptive_field import receptive_field
from kgdrive.rgcn.trainer import Schedule, seeded, train

DEFAULTS = Controls(layers=2, width=16, bases=0, epochs=100, learning_rate=0.01, dropout=0.0)

# The L2 penalty for each kind of input. Identities have none, as in the recipe of Schlichtkrull et al. 2018.
_WEIGHT_DECAY = {"features": 0.02, "identities": 0.0}
_FULL_DECAY_NODES = 200  # Beyond so many training nodes the L2 penalty shrinks in proportion, as the data count more.
_FIRST_SPREAD = 0.015  # The first layer's weights start small, as most are of nodes that training never reaches.
_FOLDS = 5
_FEWEST_TO_CHOOSE, _ENOUGH_TO_CHOOSE = 20, 200  # held-out nodes; with fewer than the first, the input is "features"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledNodes:
    """Some target nodes by their row in the graph, and the label of each: its class, counted from 0, or its number."""

    nodes: Ints
    labels: Ints | Floats

    def select(self, rows: Mask) -> "LabelledNodes":
        return LabelledNodes(self.nodes[rows], self.labels[rows])


@dataclass(frozen=True)
class NodePredictions:
    """What the trained network says of every target node, in the graph's order.

    Attributes:
        predictions: Each node's probability of each class, or its number.
        embeddings: Each node's last hidden state.
        settings: The controls that were used, with the defaults filled in.
        inputs: The kind of input that was chosen, "features" or "identities".
        best_epoch: The epoch whose weights were kept, counted from 1.
    """

    predictions: Floats
    embeddings: Floats
    settings: Controls
    inputs: str
    best_epoch: int


def predict_nodes(
    data: HeteroData,
    target: str,
    training: LabelledNodes,
    head: ClassHead | NumberHead,
    *,
    validation: LabelledNodes | None = None,
    controls: Controls | None = None,
    seed: int = 0,
    device: torch.device | None = None,
) -> NodePredictions:
    """Trains a network on the whole graph at once, and predicts for all its targets.

    Args:
        data: The graph, as `kgdrive.graph` converts it.
        target: The node type to predict for.
        training: The nodes to learn from.
        head: Whether the labels are classes or numbers.
        validation: If given, the loss on these nodes chooses the input and the epoch. Without them, cross-validation
            on `training` chooses the input, and the last epoch is kept.
        controls: The settings to change from `DEFAULTS`.
        seed: The seed of the network.
        device: Where the network runs. None is the CPU.

    Returns:
        The predictions and embeddings of all targets, and the settings that were used.
    """
    device, settings = device or torch.device("cpu"), replace(DEFAULTS, **(controls or Controls()).given())
    batches = receptive_field(data, target, settings.given()["layers"], device)
    splits = [(training, validation)] if validation else _folds(training, seed)
    if sum(len(held_out.nodes) for _, held_out in splits) < _FEWEST_TO_CHOOSE:
        splits = []
    with progress_bar("Training", (len(batches) * len(splits) + 1) * settings.given()["epochs"]) as advance:
        fitting = _Fitting(batches, head, settings, seed, device, advance)
        losses = {
            name: sum(fitting.held_out_loss(name, *split, bool(validation)) for split in splits) for name in batches
        }
        inputs = min(losses, key=losses.__getitem__)
        network, best_epoch = fitting.fit(inputs, training, validation)
    if splits:
        log.info("The network reads the nodes' %s, which did best on held-out nodes.", inputs)
    with torch.no_grad():
        states, predictions = network.embed(batches[inputs]), head.predict(network(batches[inputs]))
    return NodePredictions(predictions.cpu().numpy(), states.cpu().numpy(), settings, inputs, best_epoch)


def _folds(given: LabelledNodes, seed: int) -> list[tuple[LabelledNodes, LabelledNodes]]:
    """Returns (training, held-out) pairs in which the labels are spread evenly, until enough nodes are held out."""
    count = len(given.nodes)
    fold = np.argsort(np.lexsort((np.random.default_rng(seed).random(count), given.labels))) % _FOLDS
    needed = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_TO_CHOOSE / count))
    return [(given.select(fold != number), given.select(fold == number)) for number in range(needed)]


@dataclass(frozen=True)
class _Fitting:
    """Trains networks that differ only in their kind of input, and in the nodes that they learn from."""

    batches: dict[str, Batch]
    head: ClassHead | NumberHead
    settings: Controls
    seed: int
    device: torch.device
    advance: Callable[[float], None]

    def fit(self, inputs: str, training: LabelledNodes, validation: LabelledNodes | None) -> tuple[Network, int]:
        """Returns the trained network, and the epoch whose weights it has."""
        batch, chosen = self.batches[inputs], self.settings.given()
        relations = [len(edges.each) for edges in batch.edges if isinstance(edges, Relations)]
        shape = Shape(
            features=[batch.features[0].shape[1]],
            widths=[chosen["width"]] * max(len(relations), 1),
            relations=relations[:-1],
            outputs=self.head.outputs,
            bases=chosen["bases"] or None,
            dropout=chosen["dropout"],
            output_relations=relations[-1] if relations else None,
        )
        decay = _WEIGHT_DECAY[inputs] * min(1, _FULL_DECAY_NODES / len(training.nodes))
        patience = chosen["epochs"] if validation else None
        schedule = Schedule(chosen["epochs"], chosen["learning_rate"], weight_decay=decay, patience=patience)
        with seeded(self.seed, self.device):
            network = Network(shape)
            nn.init.normal_(network.encoders[0].get_parameter("weight"), std=_FIRST_SPREAD)
            nn.init.zeros_(network.encoders[0].get_parameter("bias"))
            network.to(self.device)
            checked = self._loss(network, inputs, validation) if validation else None
            _, best_epoch = train(
                network,
                self._loss(network, inputs, training),
                schedule,
                validate=lambda: checked and checked().item(),
                advance=self.advance,
            )
        return network, best_epoch

    def held_out_loss(self, inputs: str, training: LabelledNodes, held_out: LabelledNodes, best_epoch: bool) -> float:
        """Returns the loss on `held_out` after the last epoch or, with `best_epoch`, the least of any epoch."""
        network, _ = self.fit(inputs, training, held_out if best_epoch else None)
        return self._loss(network, inputs, held_out)().item()

    def _loss(self, network: Network, inputs: str, given: LabelledNodes) -> Callable[[], Tensor]:
        """Puts the labels on the device, and returns a function that gives the network's mean loss on them."""
        head, batch = self.head, self.batches[inputs]
        wanted = given.labels
        if isinstance(head, ClassHead):
            wanted = np.eye(head.outputs)[wanted.astype(int)] / len(wanted)
        nodes, labels = torch.tensor(given.nodes).long().to(self.device), torch.tensor(wanted).float().to(self.device)
        return lambda: head.loss(network(batch).index_select(0, nodes), labels)
