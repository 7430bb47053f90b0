"""Trains one member of the ensemble. Failures are too few for early stopping, so the priors limit overfitting."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.drive_graph import DriveBatch, DriveGraph
from kgdrive.forecast.rgcn.model import HazardModel
from kgdrive.forecast.rgcn.priors import Prior
from kgdrive.forecast.rgcn.sampler import Sampler
from kgdrive.forecast.rgcn.terms import logits_and_correction
from kgdrive.rgcn.distributed import ProcessGroup
from kgdrive.rgcn.heads import HazardHead
from kgdrive.rgcn.ops import as_numpy, on_device
from kgdrive.rgcn.trainer import Schedule, train

_HELD_OUT_BATCHES = 8
_SLOPE_PRECISION, _OFFSET_PRECISION, _CALIBRATION_STEPS = 4.0, 10.0, 40


@dataclass(frozen=True)
class Member:
    """One trained model of the ensemble, with its logits and labels on the entities that it was not trained on."""

    model: HazardModel
    losses: list[float]  # the validation loss per failure, after each epoch
    logits: Tensor
    labels: Tensor


def calibrate(start: Calibration, logits: Tensor, labels: Tensor, horizon: int) -> Calibration:
    """Fits a calibration to logits from networks that were not trained on their rows. Few failures move it little."""
    head = HazardHead(horizon).to(logits.device)
    first_offset, first_slopes = (on_device(each, logits.device) for each in (start.offset, start.log_slopes))
    offset, log_slopes = first_offset.clone().requires_grad_(), first_slopes.clone().requires_grad_()
    optimiser = torch.optim.Rprop([offset, log_slopes])
    for _ in range(_CALIBRATION_STEPS):
        optimiser.zero_grad()
        loss = head.loss(Calibration(offset, log_slopes)(logits, head.lengths), labels)
        penalty = _SLOPE_PRECISION * (log_slopes - first_slopes).square().sum()
        (loss + (penalty + _OFFSET_PRECISION * (offset - first_offset).square()) / 2).backward()
        optimiser.step()
    return Calibration(as_numpy(offset.detach()), as_numpy(log_slopes.detach()))


def kept_links(graph: DriveGraph, count: int, random: torch.Generator) -> Tensor:
    """Draws which edges stay for so many readings, under the dropout of whole links."""
    slots = graph.rows.relations
    draws = torch.rand(count, len(slots), generator=random, device=slots.device)
    return draws.index_select(1, slots) >= graph.settings.link_dropout


class Objective(nn.Module):
    """A process's share of the loss, scaled so that the mean over all processes is the whole batch's loss."""

    def __init__(self, model: HazardModel, prior: Prior, processes: ProcessGroup) -> None:
        super().__init__()
        self.model, self.prior, self.processes = model, prior, processes
        self.head = HazardHead(model.settings.horizon)

    def forward(self, batch: DriveBatch, labels: Tensor) -> Tensor:
        """The loss, the prior, and an L2 penalty on the correction that is worth `correction_failures` observations."""
        logits, correction = logits_and_correction(self.model, batch)
        expected = (labels[:, 0] * softplus(logits.detach())).sum(1)
        penalty = expected @ correction[:, 0].square() / self.processes.all_sum(expected.sum())
        share = self.head.loss(logits, labels) + self.model.settings.correction_failures * penalty / 2
        return self.processes.size * share + self.prior.loss(self.model)


@dataclass(frozen=True)
class MemberTraining:
    """Every process draws the same rows, and learns from its own share of them.

    `labels` holds each row's, weighted so that each failure counts once.
    """

    graph: DriveGraph
    labels: Tensor
    prior: Prior
    random: torch.Generator
    advance: Callable[[float], None]
    processes: ProcessGroup

    def run(self, training: Sampler, held_out: Sampler) -> Member:
        settings, processes = self.graph.settings, self.processes
        model = HazardModel(self.graph.inputs, settings).to(self.labels.device)
        self.prior.apply(model)
        objective = Objective(model, self.prior, processes).to(self.labels.device)
        in_parallel, own = processes.data_parallel(objective), slice(processes.rank, None, processes.size)

        def next_loss() -> Tensor:
            rows, weights = training.draw(settings.batch_rows, self.random)
            batch = self.graph.cut(rows[own], kept_links(self.graph, len(rows), self.random)[own])
            return in_parallel(batch, self._labels(rows[own], weights[own])) / max(training.failures, 1)

        rows, weights = held_out.draw(_HELD_OUT_BATCHES * settings.batch_rows, self.random)
        batch, labels = self.graph.cut(rows), self._labels(rows, weights)
        additive = [*model.damage.parameters(), model.node_effects, model.neighbours]
        groups: list[dict[str, Any]] = [
            {"params": model.network.parameters()},
            {"params": additive, "lr": settings.additive_learning_rate, "weight_decay": 0},
        ]
        schedule = Schedule(
            settings.epochs,
            settings.learning_rate,
            settings.steps_per_epoch,
            settings.weight_decay,
            decoupled=True,
            annealed=True,
            largest_gradient=5.0,
        )
        losses, _ = train(
            model,
            next_loss,
            schedule,
            validate=lambda: objective.head.loss(model(batch), labels) / max(held_out.failures, 1),
            groups=groups,
            after_step=model.keep_rising,
            advance=self.advance,
        )
        with torch.no_grad():
            return Member(model, torch.stack(losses).tolist(), model(batch), labels)

    def _labels(self, rows: Tensor, weights: Tensor) -> Tensor:
        return self.labels.index_select(0, rows) * weights[:, None, None]
