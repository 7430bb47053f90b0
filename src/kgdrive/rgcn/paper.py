"""The network of Chhetri et al. 2022, as a setting of the one network and trainer. It classifies a table's rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.batch import Batch, Shape
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.trainer import Schedule, seeded, train
from kgdrive.rgcn.value_graph import ValueGraph, signed_log

# The paper does not state its bases or its dropout. With no width, the layers have the paper's two sizes.
DEFAULTS = Controls(layers=4, bases=4, epochs=500, learning_rate=1e-3, dropout=0.2)

_FEATURES = 3  # whether a node is a row, whether it is a number, and that number's signed log
_FIRST_WIDTH, _LAST_WIDTH = 8, 16  # of the first half of the layers, and of the second
_PATIENCE = 150  # training stops after this many epochs without progress; the paper states no number
_HEAD = ClassHead(2)


@dataclass
class TrainingHistory:
    """How training went. The lists have a value for each epoch, measured without dropout.

    Attributes:
        train_loss: The cross-entropy of the training rows.
        validation_loss: The cross-entropy of the validation rows.
        validation_accuracy: The accuracy on the validation rows.
        best_epoch: The epoch whose weights were kept, counted from 1.
    """

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    best_epoch: int = 0


@dataclass(frozen=True)
class PaperFit:
    """The trained network, and what it says of each row node of its graph.

    Attributes:
        probability: The probability of being positive.
        embeddings: The state after the last layer.
        network: The network, with its best epoch's weights.
        settings: The controls that were used, with the defaults filled in.
        history: The losses by epoch.
    """

    probability: Floats
    embeddings: Floats
    network: Network
    settings: Controls
    history: TrainingHistory


def untrained(graph: ValueGraph, controls: Controls) -> tuple[Network, Batch]:
    """Returns a new network with the paper's architecture, as far as `controls` leave it, and its input."""
    chosen = DEFAULTS.given() | controls.given()
    layers, rows = chosen["layers"], graph.row_nodes
    widths = [controls.width or (_FIRST_WIDTH if layer < layers // 2 else _LAST_WIDTH) for layer in range(layers)]
    shape = Shape(
        features=[_FEATURES],
        widths=[_FEATURES, *widths],
        relations=[len(graph.relations.each)] * layers,
        outputs=_HEAD.outputs,
        bases=chosen["bases"] or None,
        dropout=chosen["dropout"],
        encoded=False,
    )
    features = np.zeros((rows + len(graph.numbers), _FEATURES), np.float32)
    features[:rows, 0] = features[rows:, 1] = 1
    features[rows:, 2] = signed_log(graph.numbers)
    return Network(shape).to(graph.device), graph.batch(layers, features)


def fit_paper_network(
    graph: ValueGraph, positive: Mask, training: Mask, validation: Mask, controls: Controls, seed: int
) -> PaperFit:
    """Trains on the whole graph at once. Of `positive`, only the labels of `training` and `validation` are read."""
    settings, history = replace(DEFAULTS, **controls.given()), TrainingHistory()
    schedule = Schedule(settings.given()["epochs"], settings.given()["learning_rate"], patience=_PATIENCE)
    learned, checked = graph.label_shares(positive, training), graph.label_shares(positive, validation)

    def validate() -> tuple[float, float]:
        outputs = network(batch)
        right = checked.gather(1, outputs.argmax(1, keepdim=True)).sum()
        losses = _HEAD.loss(outputs, learned), _HEAD.loss(outputs, checked)
        train_loss, loss, accuracy = torch.stack([*losses, right]).tolist()
        history.train_loss.append(train_loss)
        history.validation_loss.append(loss)
        history.validation_accuracy.append(accuracy := round(accuracy, 12))
        # The paper stops on accuracy. That stalls once every answer is negative, so the loss breaks ties.
        return -accuracy, loss

    with seeded(seed, graph.device), progress_bar("Training", schedule.epochs) as advance:
        network, batch = untrained(graph, controls)
        _, history.best_epoch = train(
            network, lambda: _HEAD.loss(network(batch), learned), schedule, validate=validate, advance=advance
        )
    with torch.no_grad():
        states = network.embed(batch)
        probability = _HEAD.predict(network.decode(states))[:, 1]
    return PaperFit(probability.cpu().numpy(), states.cpu().numpy(), network, settings, history)
