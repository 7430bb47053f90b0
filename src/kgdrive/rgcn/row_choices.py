"""Lets held-out rows choose how long a dated task's network trains, and whether shared nodes get embeddings."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.row_model import RowModel

_EPOCHS = (4, 8, 16, 32, 64)  # tried in turn, until two in a row do no better than an earlier one
_LINKED_EPOCHS = 16
_LINKED_LOSS = 0.97  # Embeddings easily learn the training rows by heart, so they must cut the loss to this share.


@dataclass(frozen=True)
class Trial:
    """A network's predictions for the held-out rows, with their loss and their error. Less is better."""

    epochs: int
    predictions: Floats
    loss: float
    error: tuple[float, float]


def choose_model(
    plain: RowModel, linked: RowModel | None, rows: Ints, weights: Floats, held_out: Ints
) -> tuple[RowModel, int, Floats]:
    """Trains several networks on `rows`, and returns the best one's model, its epochs, and its predictions.

    Args:
        plain: The model in which shared nodes have no embeddings. If its settings give the epochs, those stand.
        linked: The model in which they have, if there are any such nodes.
        rows: The rows to learn from.
        weights: Their weights.
        held_out: The rows to predict and judge by.
    """
    choices = [plain.settings.epochs] if plain.settings.epochs else _EPOCHS
    with progress_bar("Validating", sum(choices)) as advance:

        def trial(model: RowModel, epochs: int) -> Trial:
            predictions = model.predict([model.fit(rows, weights, epochs, advance)], held_out)
            return _judge(epochs, predictions, model.labels[held_out])

        trials: list[Trial] = []
        for epochs in choices:
            trials.append(trial(plain, epochs))
            best = min(trials, key=lambda each: each.error)
            if all(each is not best for each in trials[-2:]):
                break
        if linked:
            other = trial(linked, plain.settings.epochs or _LINKED_EPOCHS)
            if other.error < best.error and other.loss < _LINKED_LOSS * best.loss:
                return linked, other.epochs, other.predictions
    return plain, best.epochs, best.predictions


def _judge(epochs: int, predictions: Floats, labels: Ints | Floats) -> Trial:
    """The error of two classes goes by AUROC first, which a drift in their shares does not disturb."""
    if predictions.ndim == 1:
        loss = float(np.abs(predictions - labels).mean())
    else:
        loss = float(log_loss(labels, predictions, labels=range(predictions.shape[1])))
    is_binary = predictions.shape[1:] == (2,) and len(np.unique(labels)) == 2
    auroc = round(float(roc_auc_score(labels, predictions[:, 1])), 3) if is_binary else 0
    return Trial(epochs, predictions, loss, (-auroc, loss))
