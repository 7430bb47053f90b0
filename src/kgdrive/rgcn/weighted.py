"""The task of Chhetri et al. 2022 done so that rare positive rows are found: the same graph, with weighted classes.

Their network gives a row no features of its own, and learns to call every row negative. Here a row has its own values,
the positive rows weigh more in the loss, and a few networks are averaged.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.batch import Batch, Shape
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.trainer import Schedule, seeded, train
from kgdrive.rgcn.value_graph import ValueGraph, signed_log

DEFAULTS = Controls(layers=1, width=16, bases=4, epochs=100, learning_rate=0.01, dropout=0.2)

_MEMBERS = 3
_WEIGHT_DECAY = 1e-3
_POSITIVE_SHARE = 0.5  # of the loss's total weight, where the positive rows are rarer than that
_HEAD = ClassHead(2)


def fit_weighted_network(
    graph: ValueGraph, positive: Mask, training: Mask, controls: Controls, seed: int
) -> tuple[Floats, Controls]:
    """Trains on the labels of the rows `training`, and reads no others. Equal rows must be merged in `graph`.

    Returns:
        A score from 0 to 1 for each row node, which ranks the rows but is no probability, and the settings used.
    """
    settings = replace(DEFAULTS, **controls.given())
    chosen = settings.given()
    batch = graph.batch(chosen["layers"], *_features(graph))
    shape = Shape(
        features=[matrix.shape[1] for matrix in batch.features],
        widths=[chosen["width"]] * (chosen["layers"] + 1),
        relations=[len(graph.relations.each)] * chosen["layers"],
        outputs=_HEAD.outputs,
        bases=chosen["bases"] or None,
        dropout=chosen["dropout"],
        residual=True,
    )
    schedule = Schedule(chosen["epochs"], chosen["learning_rate"], weight_decay=_WEIGHT_DECAY, annealed=True)
    labels, outputs = _weighted(graph.label_shares(positive, training)), []
    with seeded(seed, graph.device), progress_bar("Training", _MEMBERS * schedule.epochs) as advance:
        for _ in range(_MEMBERS):
            network = Network(shape).to(graph.device)
            train(network, partial(_loss, network, batch, labels), schedule, advance=advance)
            with torch.no_grad():
                outputs.append(network(batch).double())
    return _HEAD.predict(torch.stack(outputs).mean(0))[:, 1].cpu().numpy(), settings


def _features(graph: ValueGraph) -> tuple[Floats, Floats]:
    """Returns the features of the row nodes and of the number nodes.

    A layer takes the mean of a node's neighbours, which hides how many there are. So a row also has the count of the
    rows that equal it, and for each column the count of the rows that share its value.
    """
    copies = np.bincount(graph.node)
    columns = [np.log(copies)]
    for cells in graph.cells:
        value = np.unique(cells, return_inverse=True)[1]
        sharing = np.bincount(value, copies)[value]
        columns += [np.nan_to_num(signed_log(cells)), np.log(sharing), np.isnan(cells), cells > 0]
    return _standardised(np.stack(columns, axis=1)), _standardised(signed_log(graph.numbers)[:, None])


def _standardised(matrix: Floats) -> Floats:
    return (matrix - matrix.mean(0)) / np.maximum(matrix.std(0), 0.5)


def _weighted(shares: Tensor) -> Tensor:
    """Scales the two classes' columns, so that the positive rows make up `_POSITIVE_SHARE` of the total."""
    totals = shares.sum(0).clamp(min=1e-12)
    wanted = totals[1].clamp(min=_POSITIVE_SHARE)
    return (shares * torch.stack([1 - wanted, wanted]) / totals).float()


def _loss(network: Network, batch: Batch, labels: Tensor) -> Tensor:
    return _HEAD.loss(network(batch), labels)
