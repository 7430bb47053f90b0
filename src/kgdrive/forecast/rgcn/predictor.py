"""The RGCN behind the `Predictor` interface: a few networks whose risks are averaged."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.failure_rate import DAYS_IN_100_YEARS
from kgdrive.evaluation.labels import Outcomes
from kgdrive.evaluation.predictor import Predictor
from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.inputs import ScaledInputs
from kgdrive.forecast.rgcn.migration import from_format_1
from kgdrive.forecast.rgcn.scoring import Scorer
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn import hazard
from kgdrive.rgcn.frozen import weights_under
from kgdrive.rgcn.ops import Device

if TYPE_CHECKING:
    from kgdrive.rgcn.distributed import ProcessGroup

_LEAST_UNWARNED = 0.5  # In real fleets, about this share of the failing drives show no errors weeks before.


class _Stored(BaseModel):
    format: int = 2
    settings: Settings
    inputs: ScaledInputs
    losses: list[list[float]]


class RGCNPredictor(Predictor):
    """It holds its weights as NumPy arrays, and loads torch only to train or to use a GPU."""

    settings: Settings

    def __init__(self, settings: Settings, device: Device = None, failure_rate: float | None = None) -> None:
        self.settings, self.device, self.device_type = settings, device, device.type if device else "cpu"
        self.failure_rate = failure_rate  # in percent a year, if the training rows' own rate is not the real one
        self.processes: ProcessGroup | None = None  # with several processes, all must make the same calls
        self._inputs = ScaledInputs(values=[], links={})
        self.members: list[dict[str, Floats]] = []  # the `state_dict` of each `HazardModel`
        self.calibration = Calibration()
        self.losses: list[list[float]] = []  # each member's held-out loss, by epoch
        self._folds: tuple[Ints, Ints] = np.zeros(0, int), np.zeros(0, int)  # the entities trained on, and their folds
        self._start: tuple[dict[str, Floats], Calibration] | None = None

    @property
    def inputs(self) -> ScaledInputs:
        return self._inputs

    @property
    def reads(self) -> list[str]:
        return self.inputs.names(self.settings)

    def card_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json")

    def use_device(self, name: str) -> None:
        """With "auto" it scores on the CPU, which has a day's risks before CUDA would have started."""
        self.device, self.device_type = None, "cpu"
        if name not in ("auto", "cpu"):
            from kgdrive.rgcn.device import choose_device

            self.device = choose_device(name)
            self.device_type = self.device.type

    def start_from(self, other: "RGCNPredictor") -> None:
        """Uses another model's damage term and calibration as the prior, so that a few failures are enough."""
        each = [weights_under(member, "damage") for member in other.members]
        self._start = {name: np.mean([damage[name] for damage in each], 0) for name in each[0]}, other.calibration

    def copy_calibrated(self, other: "RGCNPredictor", timeline: Timeline) -> None:
        """Takes another model's networks, instead of training, and calibrates them to `failure_rate`.

        A drive without errors gets the part of that rate which comes with no warning in `timeline`.
        """
        assert self.failure_rate is not None
        horizon, ends = self.settings.horizon, hazard.stretch_ends(other.settings.horizon)
        self.settings = other.settings.model_copy(update={"horizon": horizon})
        self._inputs, self.losses, self.calibration = other.inputs, other.losses, other.calibration
        same_days, gains = (
            np.searchsorted(ends, hazard.stretch_ends(horizon)).clip(max=len(ends) - 1),
            "damage.log_gains",
        )
        self.members = [member | {gains: member[gains][same_days]} for member in other.members]

        damage_counters = set(self.settings.counters) - set(timeline.traits.not_damage)
        warned = timeline.any_above_zero(damage_counters)[Outcomes.of(timeline).positive(horizon)]
        unwarned = max(1 - warned.mean(), _LEAST_UNWARNED) if len(warned) else _LEAST_UNWARNED
        clean = self.with_others(timeline).take(timeline.starts)
        clean = replace(clean, values=clean.values | dict.fromkeys(self.settings.counters, np.zeros(len(clean))))
        wanted = -np.expm1(-unwarned * self.failure_rate * horizon / DAYS_IN_100_YEARS)
        self.calibration = self.calibration.with_low_risk_moved(float(np.median(self.risk(clean))), float(wanted))

    def fit(self, timeline: Timeline, until: date) -> None:
        from kgdrive.forecast.rgcn.ensemble import train_ensemble

        trained = train_ensemble(
            timeline,
            until,
            self.settings,
            failure_rate=self.failure_rate,
            start=self._start,
            device=self.device,
            processes=self.processes,
        )
        self._inputs, self.members, self.losses = trained.inputs, trained.members, trained.losses
        self.calibration, self._folds = trained.calibration, trained.folds

    def risk(self, timeline: Timeline, since: date = date.min) -> Floats:
        risk, rows = np.full(len(timeline), np.nan, np.float32), np.flatnonzero(timeline.day >= day_number(since))
        risk[rows] = self._scorer(self.members).risks(self.with_others(timeline), rows, self.calibration)
        return risk

    def held_out_risk(self, timeline: Timeline) -> Floats:
        """Scores the timeline that was just fitted, each entity by the network that was not trained on it."""
        timeline, risk = self.with_others(timeline), np.zeros(len(timeline))
        folds = np.arange(max(timeline.entity.max(), self._folds[0].max()) + 1) % len(self.members)
        np.put(folds, *self._folds)
        for fold, member in enumerate(self.members):
            held = timeline.select(is_held := folds[timeline.entity] == fold)
            risk[is_held] = self._scorer([member]).risks(held, np.arange(len(held)), self.calibration)
        return risk

    def embeddings(self, timeline: Timeline, rows: Ints) -> Floats:
        """Returns the last states of `rows`, which are ascending, with the members' side by side."""
        return self._scorer(self.members).states(self.with_others(timeline), rows)

    def _scorer(self, members: Sequence[Mapping[str, Floats]]) -> Scorer:
        device = None if str(self.device) == "cpu" else self.device
        return Scorer(members, self.inputs, self.settings, device, self.processes)

    def save(self) -> dict[str, bytes]:
        stored = _Stored(settings=self.settings, inputs=self.inputs, losses=self.losses)
        modules = {f"networks.{n}": member for n, member in enumerate(self.members)} | {
            "calibration": vars(self.calibration)
        }
        weights = {f"{module}.{name}": each for module, own in modules.items() for name, each in own.items()}
        return {
            "network.json": stored.model_dump_json().encode(),
            "weights.safetensors": safetensors.numpy.save(weights),
        }

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Self:
        described, weights = json.loads(files["network.json"]), safetensors.numpy.load(files["weights.safetensors"])
        if "format" not in described:
            described, weights = from_format_1(described, weights)
        stored = _Stored.model_validate(described)
        predictor = cls(stored.settings)
        predictor._inputs, predictor.losses = stored.inputs, stored.losses
        predictor.members = [weights_under(weights, f"networks.{n}") for n in range(len(stored.losses))]
        predictor.calibration = Calibration(**weights_under(weights, "calibration"))
        shape = stored.settings.width, len(stored.inputs.mean)
        if any(np.shape(member.get("network.encoders.0.weight", ())) != shape for member in predictor.members):
            raise KgdriveError("The model's weights do not fit its network. Train it again.")
        return predictor
