"""Trains the ensemble from a timeline. Only this part of the predictor loads torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import torch

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.progress import progress_bar
from kgdrive.evaluation.failure_rate import row_weights
from kgdrive.evaluation.training_rows import training_rows
from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.drive_graph import DriveGraph
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.model import Damage
from kgdrive.forecast.rgcn.priors import Prior
from kgdrive.forecast.rgcn.sampler import TrainingSample
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.rgcn.training import MemberTraining, calibrate
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn import hazard
from kgdrive.rgcn.distributed import SINGLE_PROCESS, ProcessGroup
from kgdrive.rgcn.ops import Device, as_numpy
from kgdrive.rgcn.trainer import seeded

_ROWS_TO_SCALE_BY = 200_000
_GROWING = 0.3  # rows with a growth feature above this are sampled more often


@dataclass(frozen=True)
class TrainedEnsemble:
    inputs: ScaledInputs
    members: list[dict[str, Floats]]  # each one's `state_dict`
    losses: list[list[float]]  # each member's held-out loss, by epoch
    calibration: Calibration
    folds: tuple[Ints, Ints]  # the entities trained on, and the member that held out each


def train_ensemble(
    timeline: Timeline,
    until: date,
    settings: Settings,
    *,
    failure_rate: float | None,
    start: tuple[Mapping[str, Floats], Calibration] | None,
    device: Device,
    processes: ProcessGroup | None,
) -> TrainedEnsemble:
    """Learns from the rows up to `until`. `start` may give a damage term and a calibration to use as the prior."""
    device, random = device or torch.device("cpu"), np.random.default_rng(settings.seed)
    timeline, outcomes, chosen = training_rows(timeline, until, settings)
    weights = row_weights(timeline, outcomes, settings.horizon, failure_rate)
    sample = TrainingSample.draw(timeline, outcomes, settings.counters, random, weights)
    del timeline, outcomes, weights
    inputs, rows = ScaledInputs(**dict(chosen)), np.arange(len(sample.timeline))
    logs, counter_features = features(sample.timeline, rows, inputs, settings)
    inputs = inputs.scaled_to(logs[:: 1 + len(logs) // _ROWS_TO_SCALE_BY])
    graph = DriveGraph(sample.timeline, rows, (logs, counter_features), inputs, settings, device)
    labels = hazard.exposure(sample.outcomes.days_left, sample.outcomes.fails, settings.horizon)
    labels *= (sample.weights / settings.horizon).astype(np.float32)[:, None, None]
    levels, growth = np.split(counter_features, [len(settings.counters)], axis=1)
    worrying = sample.troubled | np.any(growth > _GROWING, axis=1)
    kinds = [sample.outcomes.positive(settings.horizon), worrying, np.any(levels, axis=1)]
    folds = sample.folds(settings.members, random)
    damage, calibration = (Damage(settings), start[1]) if start else (None, Calibration())
    if damage and start:
        damage.load_state_dict({name: torch.tensor(each) for name, each in start[0].items()})
    prior, draws = Prior.of(sample, inputs, settings, damage), torch.Generator(device)
    with (
        progress_bar("Training", settings.members * settings.epochs) as advance,
        seeded(settings.seed, device),
    ):
        on_device = torch.from_numpy(labels).to(device)
        training = MemberTraining(
            graph, on_device, prior, draws.manual_seed(settings.seed), advance, processes or SINGLE_PROCESS
        )
        trained = [training.run(*sides) for sides in sample.samplers(folds, kinds, device)]
    held_out = torch.cat([member.logits for member in trained]), torch.cat([member.labels for member in trained])
    return TrainedEnsemble(
        inputs,
        [{name: as_numpy(each) for name, each in member.model.state_dict().items()} for member in trained],
        [member.losses for member in trained],
        calibrate(calibration, *held_out, settings.horizon),
        (sample.timeline.entity[sample.timeline.starts], folds[sample.timeline.starts]),
    )
