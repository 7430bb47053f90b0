"""The list of predictor kinds, and the functions that create one, load a saved one and describe a trained one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from kgdrive._common.days import day_date
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.options import check_seed
from kgdrive.evaluation.failure_rate import FailureCount
from kgdrive.evaluation.predictor import Predictor
from kgdrive.forecast.faults import training_faults
from kgdrive.forecast.words import label
from kgdrive.graph.features import NEIGHBOUR_HALF_LIVES
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import DAMAGE_COUNTERS, ERROR_COUNTERS
from kgdrive.sources.catalog import CAPACITY, make_of
from kgdrive.tabular.features import FeatureTable
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import Card, TrainingData, load_model, model_names, read_model
from kgdrive.workspace.parts import digest

# Classes are named as text, so that torch, LightGBM and H2O load only when their kind is used.
_CLASSES = {
    "rule": "kgdrive.tabular.counters:AnyAboveZero",
    "counters": "kgdrive.tabular.counters:CounterSum",
    "lightgbm": "kgdrive.tabular.trees:TreePredictor",
    "automl": "kgdrive.tabular.automl:AutoMLPredictor",
    "rgcn": "kgdrive.forecast.rgcn.predictor:RGCNPredictor",
}
KINDS = tuple(_CLASSES)
STARTER = "starter"
STARTER_FOLDER = Path(__file__).parent / STARTER
_ROWS_TO_PROFILE = 500_000


def new_predictor(
    kind: str,
    *,
    horizon: int = 30,
    seed: int = 0,
    device: str = "auto",
    time_limit: int | None = None,
    peers: bool = False,
    failure_rate: float | None = None,
    controls: Mapping[str, Any] | None = None,
) -> Predictor:
    """Checks the options, and returns an untrained predictor of one of the `KINDS`.

    `time_limit` is for AutoML. `failure_rate` is the yearly percentage to calibrate to, in place of the observed one.
    `controls` changes its settings.
    """
    if kind not in KINDS:
        raise KgdriveError(f"There is no kind of model {kind!r}. {suggest(kind, KINDS)}")
    if not 1 <= horizon <= 365:
        raise KgdriveError(f"--horizon {horizon} is out of range. Give a number of days from 1 to 365.")
    if failure_rate is not None and not 0.05 <= failure_rate <= 100:
        raise KgdriveError(
            f"--failure-rate {failure_rate:g} is out of range. Give a percentage from 0.05 to 100, such as 1.5 where "
            "15 drives in 1,000 fail in a year."
        )
    check_seed(seed)
    create = resolve_name(_CLASSES[kind])
    if kind == "rgcn":
        from kgdrive.forecast.rgcn.settings import Settings
        from kgdrive.rgcn.device import choose_device

        settings = Settings(counters=ERROR_COUNTERS, horizon=horizon, seed=seed, peers=peers, **(controls or {}))
        return create(settings, choose_device(device), failure_rate)
    table = FeatureTable(counters=ERROR_COUNTERS, peers=peers, pooled=True, neighbour_half_lives=NEIGHBOUR_HALF_LIVES)
    table = table.model_copy(update=controls)
    if kind == "lightgbm":
        return create(table, horizon, seed, failure_rate)
    if kind == "automl":
        return create(table, horizon, seed, failure_rate, time_limit)
    return create(ERROR_COUNTERS if kind == "rule" else DAMAGE_COUNTERS)


@dataclass(frozen=True)
class SavedModel:
    """A saved model's card and files. Opening it may load LightGBM or H2O, so that waits until `predictor` is used."""

    card: Card
    files: dict[str, bytes]
    device: str

    @cached_property
    def predictor(self) -> Predictor:
        predictor: Predictor = resolve_name(_CLASSES[self.card.kind]).load(self.files)
        predictor.use_device(self.device)
        return predictor

    @property
    def digest(self) -> str:
        """Changes whenever its risks may. A file's stored name holds the digest of its content."""
        return digest(self.card.kind, sorted(self.card.files.values()))


def find_model(workspace: Workspace, name: str | None, device: str = "auto") -> SavedModel:
    """Reads a saved model.

    With no name, that is the workspace's `rgcn`. If there is none, or its risks are wrong, it is the starter model.
    """
    if name == STARTER or (not name and "rgcn" not in model_names(workspace)):
        card, files = read_model(STARTER_FOLDER)
    else:
        card, files = load_model(workspace, name or "rgcn")
        card.warnings = faults = training_faults(workspace, card)
        if faults and not name:
            card, files = read_model(STARTER_FOLDER)
            card.warnings = [f"{fault} Until then, it is not used." for fault in faults]
    if card.kind not in KINDS:
        raise KgdriveError(
            f"The model {card.name!r} is of the kind {card.kind!r}, from a newer kgdrive. Upgrade kgdrive."
        )
    model = SavedModel(card, files, device)
    if device not in ("auto", "cpu"):  # A device that cannot be used is an error even if all the risks are kept.
        _ = model.predictor
    return model


def load_predictor(workspace: Workspace, name: str | None, device: str = "auto") -> tuple[Card, Predictor]:
    """Opens the model that `find_model` finds, and returns it with its card."""
    model = find_model(workspace, name, device)
    return model.card, model.predictor


def load_starter(device: str = "cpu") -> tuple[Card, Predictor]:
    model = SavedModel(*read_model(STARTER_FOLDER), device)
    return model.card, model.predictor


def describe_data(manifest: Manifest, timeline: Timeline) -> TrainingData:
    models, capacities = timeline.links.get("drive/model"), timeline.values.get(CAPACITY, np.zeros(0))
    codes = np.flatnonzero(np.bincount(models.codes)) if models else ()
    return TrainingData(
        first_day=day_date(timeline.day.min()),
        last_day=day_date(timeline.day.max()),
        drives=len(timeline.starts),
        readings=len(timeline),
        failures=len(np.unique(timeline.entity[timeline.failed])),
        mapping=manifest.mapping.name if manifest.mapping else "",
        simulated=manifest.simulated,
        makes=sorted({make_of(label(models.names[code])) for code in codes if models}),
        capacities=[int(capacity) for capacity in np.unique(capacities) if capacity > 0],
    )


def make_card(manifest: Manifest, name: str, kind: str, predictor: Predictor, timeline: Timeline, horizon: int) -> Card:
    """Describes a predictor that was fitted to `timeline`. The inputs' quantiles later show whether they drift."""
    rows = np.random.default_rng(0).integers(len(timeline), size=min(len(timeline), _ROWS_TO_PROFILE))
    samples = {name: timeline.values[name][rows] for name in predictor.reads if name in timeline.values}
    has_values = {name for name in samples if not np.isnan(timeline.values[name]).all()}
    lacking = set(predictor.reads) - has_values - timeline.links.keys() - set(predictor.inputs.values)
    return Card(
        name=name,
        kind=kind,
        horizon=horizon,
        device=predictor.device_type,
        data=describe_data(manifest, timeline),
        observed_failure_rate=FailureCount.of(timeline).rate,
        inputs=[name for name in predictor.reads if name not in lacking],
        neighbours=predictor.inputs.neighbours,
        unused={name: why for name, why in predictor.inputs.unused.items() if name not in predictor.reads},
        settings=predictor.card_settings(),
        profile={
            name: np.nanquantile(sample, Card.QUANTILES, method="nearest").tolist()
            for name, sample in samples.items()
            if not np.isnan(sample).all()
        },
    )
