"""The one training loop. The caller supplies the model, its loss on the next batch, and a validation score."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    """How a model is trained.

    Attributes:
        epochs: The most epochs to train for. The model is validated after each.
        learning_rate: Adam's learning rate.
        steps: How many batches make an epoch.
        weight_decay: The strength of the L2 penalty.
        decoupled: Whether that penalty is applied as in AdamW.
        annealed: Whether the learning rate falls to zero over the second half of the steps.
        largest_gradient: If set, a longer gradient is scaled down to this norm.
        patience: If set, training stops after this many epochs without a better validation score, and the model gets
            the weights of its best epoch.
    """

    epochs: int
    learning_rate: float
    steps: int = 1
    weight_decay: float = 0.0
    decoupled: bool = False
    annealed: bool = False
    largest_gradient: float | None = None
    patience: int | None = None


def train(
    model: nn.Module,
    next_loss: Callable[[], Tensor],
    schedule: Schedule,
    *,
    validate: Callable[[], Any] = lambda: None,
    groups: Sequence[dict[str, Any]] | None = None,
    after_step: Callable[[], None] = lambda: None,
    advance: Callable[[float], None] = lambda _: None,
) -> tuple[list[Any], int]:
    """Trains `model` in place, and leaves it in evaluation mode. No step waits for the device.

    Args:
        model: What to train.
        next_loss: Returns the model's loss on a new batch.
        schedule: The optimiser's settings.
        validate: Returns a score, or a tuple of them, of which less is better. It runs without dropout or gradients.
        groups: The optimiser's parameter groups, if some parameters need settings of their own.
        after_step: Called after each update, for example to keep some weights positive.
        advance: Called with 1 after each epoch, to show progress.

    Returns:
        What `validate` returned after each epoch, and the epoch whose weights the model has, counted from 1.
    """
    parameters, total = list(model.parameters()), schedule.epochs * schedule.steps
    adam = torch.optim.AdamW if schedule.decoupled else torch.optim.Adam
    optimiser = adam(groups or parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, 2 * (1 - step / total)) if schedule.annealed else 1
    )
    scores: list[Any] = []
    best_epoch, best_weights = 0, None
    for epoch in range(1, schedule.epochs + 1):
        model.train()
        for _ in range(schedule.steps):
            optimiser.zero_grad()
            next_loss().backward()
            if schedule.largest_gradient:
                nn.utils.clip_grad_norm_(parameters, schedule.largest_gradient, foreach=True)
            optimiser.step()
            rates.step()
            after_step()
        model.eval()
        with torch.no_grad():
            scores.append(validate())
        advance(1)
        if schedule.patience is None:
            best_epoch = epoch
        elif epoch == 1 or scores[-1] < scores[best_epoch - 1]:
            best_epoch, best_weights = epoch, deepcopy(model.state_dict())
        elif epoch - best_epoch >= schedule.patience:
            break
    if best_weights:
        model.load_state_dict(best_weights)
    return scores, best_epoch


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch's random numbers, and afterwards gives the caller's back."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
