"""Trains one network in mini-batches, and stops when the held-out entities stop gaining."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from kgdrive.evaluation.labels import Outcomes
from kgdrive.rgcn import hazard
from kgdrive.rgcn.batches import Batch, Batcher
from kgdrive.rgcn.calibration import Calibration
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.sampler import FAILING, Sample, Sampler

_HELD_OUT_BATCHES = 12
_AVERAGE_DECAY = 0.95


@dataclass(frozen=True)
class Lesson:
    """A batch, with what became of its rows."""

    batch: Batch
    days: Tensor
    failed: Tensor
    weights: Tensor

    def loss(self, network: nn.Module) -> Tensor:
        return self.weights @ hazard.negative_log_likelihood(network(self.batch), self.days, self.failed)


@dataclass(frozen=True)
class Member:
    network: Network  # at its best round
    losses: list[float]  # on `exam`, after each round
    exam: Lesson  # held-out entities


def calibrate(members: Sequence[Member], calibration: Calibration) -> None:
    with torch.no_grad():
        parts = [(m.network(m.exam.batch), m.exam.days, m.exam.failed, m.exam.weights / len(members)) for m in members]
    calibration.fit(*(torch.cat(column) for column in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Trainer:
    batcher: Batcher
    outcomes: Outcomes
    random: np.random.Generator
    advance: Callable[[float], None]

    def train(self, training: Sampler, held_out: Sampler) -> Member:
        settings = self.batcher.settings
        network = Network(self.batcher.inputs, settings).to(self.batcher.device)
        # Start near the fleet's daily failure rate, of which about half is without warning.
        nn.init.constant_(
            network.damage.baseline, math.log(0.5 * len(training.groups[FAILING]) / len(self.outcomes.fails))
        )
        optimiser = self._optimiser(network)
        # Each step sees few failures, so what is judged and kept is a running average of the weights.
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY)).eval()
        sample = held_out.draw(_HELD_OUT_BATCHES * settings.batch_rows, self.random, all_failing=True)
        exam, best = self._lesson(sample, held_out, None), deepcopy(network.state_dict())
        losses: list[float] = []
        while len(losses) < settings.max_rounds and (not losses or np.argmin(losses[::-1]) < settings.patience):
            for _ in range(settings.steps_per_round):
                lesson = self._lesson(training.draw(settings.batch_rows, self.random), training, self.random)
                optimiser.zero_grad()
                (lesson.loss(network) + network.prior_loss() / len(training.groups[FAILING])).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                average.update_parameters(network)
            with torch.no_grad():
                losses.append(float(exam.loss(average)))
            if losses[-1] == min(losses):
                best = deepcopy(average.module.state_dict())
            self.advance(1)
        self.advance(settings.max_rounds - len(losses))
        network.load_state_dict(best)
        return Member(network.eval(), losses, exam)

    def _lesson(self, sample: Sample, sampler: Sampler, dropout: np.random.Generator | None) -> Lesson:
        """The loss is for each failure and day of the horizon, so its scale is the same on any fleet."""
        horizon, rows = self.batcher.settings.horizon, sample.rows
        days, failed = hazard.exposure(self.outcomes.days_left[rows], self.outcomes.fails[rows], horizon)
        weights = sample.weights / (len(sampler.groups[FAILING]) * horizon)
        return Lesson(self.batcher.batch(rows, dropout=dropout), *map(self.batcher.tensor, (days, failed, weights)))

    def _optimiser(self, network: Network) -> torch.optim.Optimizer:
        settings, fast = self.batcher.settings, self.batcher.settings.additive_learning_rate
        groups: list[dict[str, Any]] = [
            {"params": network.correction.parameters()},
            {"params": [*network.damage.parameters(), network.node_effects], "lr": fast, "weight_decay": 0},
        ]
        return torch.optim.AdamW(groups, settings.learning_rate, weight_decay=settings.weight_decay)
