"""The RGCN behind the `Predictor` interface: a few networks whose risks are averaged."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import date
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel
from torch import nn

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.progress import progress_bar
from kgdrive.evaluation.failure_rate import DAYS_IN_100_YEARS, row_weights
from kgdrive.evaluation.labels import Outcomes
from kgdrive.evaluation.predictor import Predictor
from kgdrive.forecast.rgcn import hazard
from kgdrive.forecast.rgcn.batches import Batcher
from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.network import Damage, Network
from kgdrive.forecast.rgcn.priors import Prior
from kgdrive.forecast.rgcn.sampler import TrainingSample
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.rgcn.training import Trainer, calibrate
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.distributed import SINGLE_PROCESS

_ROWS_TO_PREPARE = 100_000
_ROWS_AT_ONCE = {"cpu": 8000, "cuda": 100_000}  # a CPU is quickest on what fits its cache
_ROWS_TO_SCALE_BY = 200_000
_GROWING = 0.3  # rows with a growth feature above this are sampled more often
_LEAST_UNWARNED = 0.5  # In real fleets, about this share of the failing drives show no errors weeks before.
_CPU = torch.device("cpu")


class _Stored(BaseModel):
    settings: Settings
    inputs: ScaledInputs
    losses: list[list[float]]


class RGCNPredictor(Predictor):
    settings: Settings

    def __init__(self, settings: Settings, device: torch.device = _CPU, failure_rate: float | None = None) -> None:
        self.settings, self.device, self.device_type = settings, device, device.type
        self.failure_rate = failure_rate  # in percent a year, if the training rows' own rate is not the real one
        self.processes = SINGLE_PROCESS  # with more processes, all must make the same calls
        self.inputs = ScaledInputs(values=[], links={})
        self.networks = nn.ModuleList()
        self.calibration = Calibration(settings.horizon)
        self.losses: list[list[float]] = []  # each member's held-out loss, by round
        self._folds: tuple[Ints, Ints] = np.zeros(0, int), np.zeros(0, int)  # the entities trained on, and their folds
        self._start: tuple[Damage, Calibration] | None = None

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
        self.inputs, self.losses = other.inputs, other.losses
        self.networks, self.calibration = deepcopy(other.networks), deepcopy(other.calibration)
        self.calibration.horizon = horizon
        same_days = np.searchsorted(ends, hazard.stretch_ends(horizon)).clip(max=len(ends) - 1)
        for damage in (module for module in self.networks.modules() if isinstance(module, Damage)):
            damage.log_gains = nn.Parameter(damage.log_gains[same_days])
        self._modules().to(self.device)

        damage_counters = set(self.settings.counters) - set(timeline.traits.not_damage)
        warned = timeline.any_above_zero(damage_counters)[Outcomes.of(timeline).positive(horizon)]
        unwarned = max(1 - warned.mean(), _LEAST_UNWARNED) if len(warned) else _LEAST_UNWARNED
        clean = timeline.take(timeline.starts)
        clean = replace(clean, values=clean.values | dict.fromkeys(self.settings.counters, np.zeros(len(clean))))
        wanted = -np.expm1(-unwarned * self.failure_rate * horizon / DAYS_IN_100_YEARS)
        self.calibration.move_low_risk(float(np.median(self.risk(clean))), float(wanted))

    def fit(self, timeline: Timeline, until: date) -> None:
        settings, random = self.settings, np.random.default_rng(self.settings.seed)
        timeline, outcomes = Outcomes.before_the_end(with_peers(timeline.until(until).in_float32(), settings))
        inputs = ScaledInputs.choose(timeline, settings.counters)
        weights = row_weights(timeline, outcomes, settings.horizon, self.failure_rate)
        sample = TrainingSample.draw(timeline, outcomes, settings.counters, random, weights)
        logs, counter_features = features(sample.timeline, np.arange(len(sample.timeline)), inputs, settings)
        self.inputs = inputs.scaled_to(logs[:: 1 + len(logs) // _ROWS_TO_SCALE_BY])
        batcher = Batcher(sample.timeline, self.inputs, settings, self.device)
        batcher.keep_features(logs, counter_features)
        levels, growth = np.split(counter_features, [len(settings.counters)], axis=1)
        worrying = sample.troubled | np.any(growth > _GROWING, axis=1)
        kinds = [sample.outcomes.positive(settings.horizon), worrying, np.any(levels, axis=1)]
        folds = sample.folds(settings.members, random)
        damage, calibration = self._start or (None, Calibration(settings.horizon))
        with (
            progress_bar("Training", settings.members * settings.rounds) as advance,
            torch.random.fork_rng([self.device] if self.device.type == "cuda" else []),
        ):
            torch.manual_seed(settings.seed)
            trainer = Trainer(batcher, Prior.of(sample, self.inputs, settings, damage), random, advance, self.processes)
            trained = [trainer.train(*sides) for sides in sample.samplers(folds, kinds)]
        self._folds = sample.timeline.entity[sample.timeline.starts], folds[sample.timeline.starts]
        self.networks = nn.ModuleList(member.network for member in trained)
        self.losses = [member.losses for member in trained]
        self.calibration = deepcopy(calibration).to(self.device)
        calibrate(trained, self.calibration)

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        return self._risk(with_peers(timeline.in_float32(), self.settings), list(self.networks), since)

    def held_out_risk(self, timeline: Timeline) -> Floats:
        """Scores the timeline that was just fitted, each entity by the network that was not trained on it."""
        timeline, risk = with_peers(timeline.in_float32(), self.settings), np.zeros(len(timeline))
        folds = np.arange(timeline.entity.max() + 1) % len(self.networks)
        np.put(folds, *self._folds)
        for fold, network in enumerate(self.networks):
            held = folds[timeline.entity] == fold
            risk[held] = self._risk(timeline.select(held), [network], date.min)
        return risk

    @torch.no_grad()
    def _risk(self, timeline: Timeline, networks: Sequence[nn.Module], since: date) -> Floats:
        risk, is_wanted = np.zeros(len(timeline), np.float32), timeline.day >= day_number(since)
        # Rounding depends on a batch's size. Computing in float64 and storing float32 hides that.
        networks = [deepcopy(nn.Sequential(network, self.calibration)).double() for network in networks]
        # Where few rows are wanted, a batch covers more of the timeline.
        size = _ROWS_AT_ONCE[self.device.type] * len(timeline) // max(int(is_wanted.sum()), 1)
        runs = timeline.batches(int(np.clip(size, 1, _ROWS_TO_PREPARE)))[self.processes.rank :: self.processes.size]
        with progress_bar("Scoring", len(runs)) as advance:
            for rows in runs:
                if (wanted := np.flatnonzero(is_wanted[rows])).size:
                    batch = Batcher(timeline.take(rows), self.inputs, self.settings, self.device).batch(wanted).double()
                    each = [hazard.risk(network(batch), self.settings.horizon) for network in networks]
                    risk[rows[wanted]] = torch.stack(each).mean(0).cpu().numpy()
                advance(1)
        return np.where(is_wanted, self.processes.all_sum(torch.from_numpy(risk).to(self.device)).cpu().numpy(), np.nan)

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
        stored = _Stored.model_validate_json(files["network.json"])
        predictor = cls(stored.settings)
        predictor.inputs, predictor.losses = stored.inputs, stored.losses
        predictor.networks.extend(Network(stored.inputs, stored.settings) for _ in stored.losses)
        try:
            predictor._modules().load_state_dict(safetensors.torch.load(files["weights.safetensors"]))
        except RuntimeError as error:
            raise KgdriveError("The model's weights do not fit its network. Train it again.") from error
        predictor.networks.eval()
        return predictor
