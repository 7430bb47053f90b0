"""The RGCN behind the `Predictor` interface: a few networks whose risks are averaged."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import date
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.progress import progress_bar
from kgdrive.evaluation.failure_rate import DAYS_IN_100_YEARS, row_weights
from kgdrive.evaluation.labels import Outcomes
from kgdrive.evaluation.predictor import Predictor
from kgdrive.evaluation.training_rows import training_rows
from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.drive_graph import DriveBatch, DriveGraph
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.migration import from_format_1
from kgdrive.forecast.rgcn.model import Damage, HazardModel
from kgdrive.forecast.rgcn.priors import Prior
from kgdrive.forecast.rgcn.sampler import TrainingSample
from kgdrive.forecast.rgcn.scoring import Scorer
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.rgcn.training import MemberTraining, calibrate
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn import hazard
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.distributed import SINGLE_PROCESS
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.trainer import seeded

_ROWS_TO_SCALE_BY = 200_000
_GROWING = 0.3  # rows with a growth feature above this are sampled more often
_LEAST_UNWARNED = 0.5  # In real fleets, about this share of the failing drives show no errors weeks before.
_CPU = torch.device("cpu")


class _Stored(BaseModel):
    format: int = 2
    settings: Settings
    inputs: ScaledInputs
    losses: list[list[float]]


class RGCNPredictor(Predictor):
    settings: Settings

    def __init__(self, settings: Settings, device: torch.device = _CPU, failure_rate: float | None = None) -> None:
        self.settings, self.device, self.device_type = settings, device, device.type
        self.failure_rate = failure_rate  # in percent a year, if the training rows' own rate is not the real one
        self.processes = SINGLE_PROCESS  # with more processes, all must make the same calls
        self._inputs = ScaledInputs(values=[], links={})
        self.networks = nn.ModuleList()
        self.calibration = Calibration(settings.horizon)
        self.losses: list[list[float]] = []  # each member's held-out loss, by epoch
        self._folds: tuple[Ints, Ints] = np.zeros(0, int), np.zeros(0, int)  # the entities trained on, and their folds
        self._start: tuple[Damage, Calibration] | None = None

    @property
    def inputs(self) -> ScaledInputs:
        return self._inputs

    @property
    def reads(self) -> list[str]:
        return self.inputs.names(self.settings)

    def card_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json")

    def use_device(self, name: str) -> None:
        self.device = choose_device(name)
        self.device_type = self.device.type
        self._modules().to(self.device)

    def start_from(self, other: "RGCNPredictor") -> None:
        """Uses another model's damage term and calibration as the prior, so that a few failures are enough."""
        damage = Damage(self.settings)
        states = [network.get_submodule("damage").state_dict() for network in other.networks]
        damage.load_state_dict({name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]})
        self._start = damage, other.calibration

    def copy_calibrated(self, other: "RGCNPredictor", timeline: Timeline) -> None:
        """Takes another model's networks, instead of training, and calibrates them to `failure_rate`.

        A drive without errors gets the part of that rate which comes with no warning in `timeline`.
        """
        assert self.failure_rate is not None
        horizon, ends = self.settings.horizon, hazard.stretch_ends(other.settings.horizon)
        self.settings = other.settings.model_copy(update={"horizon": horizon})
        self._inputs, self.losses = other.inputs, other.losses
        self.networks, self.calibration = deepcopy(other.networks), deepcopy(other.calibration)
        self.calibration.head = hazard.HazardHead(horizon)
        same_days = np.searchsorted(ends, hazard.stretch_ends(horizon)).clip(max=len(ends) - 1)
        for damage in (module for module in self.networks.modules() if isinstance(module, Damage)):
            damage.log_gains = nn.Parameter(damage.log_gains[same_days])
        self._modules().to(self.device)

        damage_counters = set(self.settings.counters) - set(timeline.traits.not_damage)
        warned = timeline.any_above_zero(damage_counters)[Outcomes.of(timeline).positive(horizon)]
        unwarned = max(1 - warned.mean(), _LEAST_UNWARNED) if len(warned) else _LEAST_UNWARNED
        clean = self.with_others(timeline).take(timeline.starts)
        clean = replace(clean, values=clean.values | dict.fromkeys(self.settings.counters, np.zeros(len(clean))))
        wanted = -np.expm1(-unwarned * self.failure_rate * horizon / DAYS_IN_100_YEARS)
        self.calibration.move_low_risk(float(np.median(self.risk(clean))), float(wanted))

    def fit(self, timeline: Timeline, until: date) -> None:
        settings, random = self.settings, np.random.default_rng(self.settings.seed)
        timeline, outcomes, chosen = training_rows(timeline, until, settings)
        weights = row_weights(timeline, outcomes, settings.horizon, self.failure_rate)
        sample = TrainingSample.draw(timeline, outcomes, settings.counters, random, weights)
        del timeline, outcomes, weights
        inputs, rows = ScaledInputs(**dict(chosen)), np.arange(len(sample.timeline))
        logs, counter_features = features(sample.timeline, rows, inputs, settings)
        self._inputs = inputs.scaled_to(logs[:: 1 + len(logs) // _ROWS_TO_SCALE_BY])
        graph = DriveGraph(sample.timeline, rows, (logs, counter_features), self.inputs, settings, self.device)
        labels = hazard.exposure(sample.outcomes.days_left, sample.outcomes.fails, settings.horizon)
        labels *= (sample.weights / settings.horizon).astype(np.float32)[:, None, None]
        levels, growth = np.split(counter_features, [len(settings.counters)], axis=1)
        worrying = sample.troubled | np.any(growth > _GROWING, axis=1)
        kinds = [sample.outcomes.positive(settings.horizon), worrying, np.any(levels, axis=1)]
        folds = sample.folds(settings.members, random)
        damage, calibration = self._start or (None, Calibration(settings.horizon))
        prior, draws = Prior.of(sample, self.inputs, settings, damage), torch.Generator(self.device)
        with (
            progress_bar("Training", settings.members * settings.epochs) as advance,
            seeded(settings.seed, self.device),
        ):
            on_device = torch.from_numpy(labels).to(self.device)
            training = MemberTraining(
                graph, on_device, prior, draws.manual_seed(settings.seed), advance, self.processes
            )
            trained = [training.run(*sides) for sides in sample.samplers(folds, kinds, self.device)]
        self._folds = sample.timeline.entity[sample.timeline.starts], folds[sample.timeline.starts]
        self.networks = nn.ModuleList(member.model for member in trained)
        self.losses = [member.losses for member in trained]
        self.calibration = deepcopy(calibration).to(self.device)
        calibrate(trained, self.calibration)

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        risk, rows = np.full(len(timeline), np.nan, np.float32), np.flatnonzero(timeline.day >= day_number(since))
        risk[rows] = self._risk(self.with_others(timeline), rows, list(self.networks))
        return risk

    def held_out_risk(self, timeline: Timeline) -> Floats:
        """Scores the timeline that was just fitted, each entity by the network that was not trained on it."""
        timeline, risk = self.with_others(timeline), np.zeros(len(timeline))
        folds = np.arange(max(timeline.entity.max(), self._folds[0].max()) + 1) % len(self.networks)
        np.put(folds, *self._folds)
        for fold, network in enumerate(self.networks):
            held = timeline.select(is_held := folds[timeline.entity] == fold)
            risk[is_held] = self._risk(held, np.arange(len(held)), [network])
        return risk

    def embeddings(self, timeline: Timeline, rows: Ints) -> Floats:
        """Returns the last states of `rows`, which are ascending, with the members' side by side."""
        networks = [deepcopy(member.get_submodule("network")).double() for member in self.networks]

        def states(batch: DriveBatch) -> Tensor:
            return torch.cat([network.embed(batch.graph) for network in networks if isinstance(network, Network)], 1)

        return self._scorer.outputs(self.with_others(timeline), rows, states, len(networks) * self.settings.width)

    def _risk(self, timeline: Timeline, rows: Ints, networks: Sequence[nn.Module]) -> Floats:
        calibration = deepcopy(self.calibration).double()
        members = [nn.Sequential(deepcopy(network).double(), calibration) for network in networks]

        def risk(batch: DriveBatch) -> Tensor:
            return torch.stack([calibration.head.predict(member(batch)) for member in members], 1).mean(1, True)

        return self._scorer.outputs(timeline, rows, risk, 1)[:, 0]

    @property
    def _scorer(self) -> Scorer:
        return Scorer(self.inputs, self.settings, self.device, self.processes)

    def _modules(self) -> nn.Module:
        return nn.ModuleDict({"networks": self.networks, "calibration": self.calibration})

    def save(self) -> dict[str, bytes]:
        stored = _Stored(settings=self.settings, inputs=self.inputs, losses=self.losses)
        weights = {name: value.cpu() for name, value in self._modules().state_dict().items()}
        return {
            "network.json": stored.model_dump_json().encode(),
            "weights.safetensors": safetensors.torch.save(weights),
        }

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        described, weights = json.loads(files["network.json"]), safetensors.torch.load(files["weights.safetensors"])
        if "format" not in described:
            described, weights = from_format_1(described, weights)
        stored = _Stored.model_validate(described)
        predictor = cls(stored.settings)
        predictor._inputs, predictor.losses = stored.inputs, stored.losses
        predictor.networks.extend(HazardModel(stored.inputs, stored.settings) for _ in stored.losses)
        try:
            predictor._modules().load_state_dict(weights)
        except RuntimeError as error:
            raise KgdriveError("The model's weights do not fit its network. Train it again.") from error
        predictor.networks.eval()
        return predictor
