"""Trains one network in mini-batches. Failures are too few for early stopping, so the priors limit overfitting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgdrive.forecast.rgcn import hazard
from kgdrive.forecast.rgcn.batches import Batch, Batcher
from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.dropout import Dropout
from kgdrive.forecast.rgcn.network import Network
from kgdrive.forecast.rgcn.priors import Prior
from kgdrive.forecast.rgcn.sampler import Sampler
from kgdrive.rgcn.distributed import SINGLE_PROCESS, ProcessGroup

_HELD_OUT_BATCHES = 8


@dataclass(frozen=True)
class LabelledBatch:
    """A batch with its labels. The weights are scaled so that each failure counts once."""

    batch: Batch
    days: Tensor
    failed: Tensor
    weights: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        return self.weights @ hazard.negative_log_likelihood(logits, self.days, self.failed)


@dataclass(frozen=True)
class Member:
    """One trained network of the ensemble."""

    network: Network
    losses: list[float]  # the validation loss per failure, after each round
    validation: LabelledBatch  # held-out entities


def calibrate(members: Sequence[Member], calibration: Calibration) -> None:
    with torch.no_grad():
        held_out = [(member.network, member.validation) for member in members]
        parts = [(network(rows.batch), rows.days, rows.failed, rows.weights) for network, rows in held_out]
    calibration.fit(*(torch.cat(column) for column in zip(*parts, strict=True)))


class Objective(nn.Module):
    """A process's share of the loss, scaled so that the mean over all processes is the whole batch's loss."""

    def __init__(self, network: Network, prior: Prior, processes: ProcessGroup) -> None:
        super().__init__()
        self.network, self.prior, self.processes = network, prior, processes

    def forward(self, labelled: LabelledBatch) -> Tensor:
        """The loss, the prior, and an L2 penalty on the correction that is worth `correction_failures` observations."""
        logits, correction = self.network.logits_and_correction(labelled.batch)
        expected = labelled.weights * (labelled.days * softplus(logits.detach())).sum(1)
        penalty = expected @ correction[:, 0].square() / self.processes.all_sum(expected.sum())
        share = labelled.loss(logits) + self.network.settings.correction_failures * penalty / 2
        return self.processes.size * share + self.prior.loss(self.network)


@dataclass(frozen=True)
class Trainer:
    """Every process draws the same rows, and learns from those of its own entities."""

    batcher: Batcher
    prior: Prior
    random: np.random.Generator
    advance: Callable[[float], None]
    processes: ProcessGroup

    def train(self, training: Sampler, held_out: Sampler) -> Member:
        settings = self.batcher.settings
        network = Network(self.batcher.inputs, settings).to(self.batcher.device)
        self.prior.apply(network)
        optimiser, steps = self._optimiser(network), settings.rounds * settings.steps_per_round
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 * (1 - step / steps)))
        validation, losses = (
            self._labelled_batch(held_out, _HELD_OUT_BATCHES * settings.batch_rows, SINGLE_PROCESS, None),
            [],
        )
        objective = self.processes.data_parallel(Objective(network, self.prior, self.processes))
        dropout, parameters = Dropout.of(settings, self.random, self.batcher.device), list(network.parameters())
        for _ in range(settings.rounds):
            for _ in range(settings.steps_per_round):
                optimiser.zero_grad()
                labelled = self._labelled_batch(
                    training, settings.batch_rows, self.processes, dropout.redrawn(self.random)
                )
                (objective(labelled) / max(training.failures, 1)).backward()
                nn.utils.clip_grad_norm_(parameters, 5.0, foreach=True)
                optimiser.step()
                schedule.step()
                network.damage.keep_rising()
            with torch.no_grad():
                losses.append(float(validation.loss(network(validation.batch))) / max(held_out.failures, 1))
            self.advance(1)
        return Member(network, losses, validation)

    def _labelled_batch(
        self, sampler: Sampler, size: int, processes: ProcessGroup, dropout: Dropout | None
    ) -> LabelledBatch:
        horizon, outcomes = self.batcher.settings.horizon, sampler.sample.outcomes
        rows, weights = sampler.draw(size, self.random)
        own = processes.owns(sampler.sample.timeline.entity[rows])
        rows, weights = rows[own], weights[own]
        days, failed = hazard.exposure(outcomes.days_left[rows], outcomes.fails[rows], horizon)
        return LabelledBatch(
            self.batcher.batch(rows, dropout), *map(self.batcher.tensor, (days, failed, weights / horizon))
        )

    def _optimiser(self, network: Network) -> torch.optim.Optimizer:
        settings, fast = self.batcher.settings, self.batcher.settings.additive_learning_rate
        groups: list[dict[str, Any]] = [
            {"params": network.correction.parameters()},
            {"params": [*network.damage.parameters(), network.node_effects], "lr": fast, "weight_decay": 0},
        ]
        return torch.optim.AdamW(groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
