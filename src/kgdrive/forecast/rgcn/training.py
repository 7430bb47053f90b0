"""Trains one network in mini-batches. The priors decide how far it goes, as a few held-out failures cannot."""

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
    """A batch, with what became of its rows. The weights are such that each failure counts once."""

    batch: Batch
    days: Tensor
    failed: Tensor
    weights: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        return self.weights @ hazard.negative_log_likelihood(logits, self.days, self.failed)


@dataclass(frozen=True)
class Member:
    network: Network
    losses: list[float]  # on `exam`, for each of its failures, after each round
    exam: LabelledBatch  # held-out entities


def calibrate(members: Sequence[Member], calibration: Calibration) -> None:
    with torch.no_grad():
        parts = [(m.network(m.exam.batch), m.exam.days, m.exam.failed, m.exam.weights) for m in members]
    calibration.fit(*(torch.cat(column) for column in zip(*parts, strict=True)))


class Objective(nn.Module):
    """A process's share of the loss, scaled so that the mean over the team is the whole batch's loss."""

    def __init__(self, network: Network, prior: Prior, team: ProcessGroup) -> None:
        super().__init__()
        self.network, self.prior, self.team = network, prior, team

    def forward(self, lesson: LabelledBatch) -> Tensor:
        """The correction is held near zero as if by so many more failures that agreed with the simple terms."""
        logits, correction = self.network.logits_and_correction(lesson.batch)
        expected = lesson.weights * (lesson.days * softplus(logits.detach())).sum(1)
        restraint = expected @ correction[:, 0].square() / self.team.total(expected.sum())
        share = lesson.loss(logits) + self.network.settings.correction_failures * restraint / 2
        return self.team.size * share + self.prior.loss(self.network)


@dataclass(frozen=True)
class Trainer:
    """Every process of the team draws the same rows, and learns from those of its own entities."""

    batcher: Batcher
    prior: Prior
    random: np.random.Generator
    advance: Callable[[float], None]
    team: ProcessGroup

    def train(self, training: Sampler, held_out: Sampler) -> Member:
        settings = self.batcher.settings
        network = Network(self.batcher.inputs, settings).to(self.batcher.device)
        self.prior.apply(network)
        optimiser, steps = self._optimiser(network), settings.rounds * settings.steps_per_round
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 * (1 - step / steps)))
        exam, losses = self._lesson(held_out, _HELD_OUT_BATCHES * settings.batch_rows, SINGLE_PROCESS, None), []
        objective = self.team.in_step(Objective(network, self.prior, self.team))
        dropout, parameters = Dropout.of(settings, self.random, self.batcher.device), list(network.parameters())
        for _ in range(settings.rounds):
            for _ in range(settings.steps_per_round):
                optimiser.zero_grad()
                lesson = self._lesson(training, settings.batch_rows, self.team, dropout.redrawn(self.random))
                (objective(lesson) / max(training.failures, 1)).backward()
                nn.utils.clip_grad_norm_(parameters, 5.0, foreach=True)
                optimiser.step()
                schedule.step()
                network.damage.keep_rising()
            with torch.no_grad():
                losses.append(float(exam.loss(network(exam.batch))) / max(held_out.failures, 1))
            self.advance(1)
        return Member(network, losses, exam)

    def _lesson(self, sampler: Sampler, size: int, team: ProcessGroup, dropout: Dropout | None) -> LabelledBatch:
        horizon, outcomes = self.batcher.settings.horizon, sampler.pool.outcomes
        rows, weights = sampler.draw(size, self.random)
        own = team.owns(sampler.pool.timeline.entity[rows])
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
