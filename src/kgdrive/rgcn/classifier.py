"""Learns a class or a number for the target nodes of any undated graph, with the one network and the one trainer."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead, NumberHead
from kgdrive.rgcn.layer import Relations
from kgdrive.rgcn.network import Batch, Network, Shape
from kgdrive.rgcn.receptive_field import receptive_field
from kgdrive.rgcn.trainer import Schedule, seeded, train

DEFAULTS = Controls(layers=2, width=16, bases=0, epochs=100, learning_rate=0.01, dropout=0.0)

_WEIGHT_DECAY = 0.02
_FULL_DECAY_NODES = 200  # Beyond so many training nodes the L2 penalty shrinks in proportion, as the data count more.
# The embeddings start small, so that the L2 penalty erases those that training never reaches. They must not start at
# zero, or the network fails to learn interactions between features.
_EMBEDDING_SPREAD = 0.2


@dataclass(frozen=True)
class LabelledNodes:
    """Some target nodes by their row in the graph, and the label of each: its class, counted from 0, or its number."""

    nodes: Ints
    labels: Ints | Floats


@dataclass(frozen=True)
class NodePredictions:
    """What the trained network says of every target node, in the graph's order.

    Attributes:
        predictions: Each node's probability of each class, or its number.
        embeddings: Each node's state after the last layer.
        settings: The controls that were used, with the defaults filled in.
        best_epoch: The epoch whose weights were kept, counted from 1.
    """

    predictions: Floats
    embeddings: Floats
    settings: Controls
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
        validation: If given, the network keeps the weights of the epoch with the least loss on these nodes.
        controls: The settings to change from `DEFAULTS`.
        seed: The seed of the network.
        device: Where the network runs. None is the CPU.

    Returns:
        The predictions and embeddings of all targets, and the settings that were used.
    """
    device, settings = device or torch.device("cpu"), replace(DEFAULTS, **(controls or Controls()).given())
    chosen = settings.given()
    batch = receptive_field(data, target, chosen["layers"], device)
    shape = Shape(
        features=[batch.features[0].shape[1]],
        widths=[chosen["width"]] * (chosen["layers"] + 1),
        relations=[len(edges.each) for edges in batch.edges if isinstance(edges, Relations)],
        outputs=head.outputs,
        bases=chosen["bases"] or None,
        dropout=chosen["dropout"],
    )
    schedule = Schedule(
        chosen["epochs"],
        chosen["learning_rate"],
        weight_decay=_WEIGHT_DECAY * min(1, _FULL_DECAY_NODES / len(training.nodes)),
        patience=chosen["epochs"] if validation else None,
    )
    with seeded(seed, device), progress_bar("Training", schedule.epochs) as advance:
        network = Network(shape)
        nn.init.normal_(network.encoders[0].get_parameter("weight"), std=_EMBEDDING_SPREAD)
        loss = partial(_loss, network.to(device), batch, head)
        checked = _on_device(validation, head, device) if validation else None
        _, best_epoch = train(
            network,
            partial(loss, *_on_device(training, head, device)),
            schedule,
            validate=lambda: checked and loss(*checked).item(),
            advance=advance,
        )
    with torch.no_grad():
        states = network.embed(batch)
        predictions = head.predict(network.decode(states))
    return NodePredictions(predictions.cpu().numpy(), states.cpu().numpy(), settings, best_epoch)


def _on_device(given: LabelledNodes, head: ClassHead | NumberHead, device: torch.device) -> tuple[Tensor, Tensor]:
    """Returns the nodes, and their labels in the form that the head's loss takes."""
    labels = np.eye(head.outputs)[given.labels] / len(given.nodes) if isinstance(head, ClassHead) else given.labels
    return torch.tensor(given.nodes).long().to(device), torch.tensor(labels).float().to(device)


def _loss(network: Network, batch: Batch, head: ClassHead | NumberHead, nodes: Tensor, labels: Tensor) -> Tensor:
    return head.loss(network(batch).index_select(0, nodes), labels)
