"""The kinds of predictor, and how one is made, saved and loaded. Each kind's libraries load when it is asked for."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from kgdrive._common.days import day_date
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.options import check_seed
from kgdrive.evaluation.predictor import Predictor
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import Card, PeriodScores, TrainingData, load_model, model_names, read_model, save_model

_CLASSES = {
    "rule": "tabular.counters.AnyAboveZero",
    "counters": "tabular.counters.CounterSum",
    "lightgbm": "tabular.trees.TreePredictor",
    "automl": "tabular.automl.AutoMLPredictor",
    "rgcn": "forecast.rgcn.predictor.RGCNPredictor",
}
KINDS = tuple(_CLASSES)
STARTER = "starter"
STARTER_FOLDER = Path(__file__).parent / STARTER

# Backblaze's five signs of failure, and the four of them that the sum-of-counters rule adds up.
ERROR_COUNTERS = ("smart5", "smart187", "smart188", "smart197", "smart198")
RULE_COUNTERS = ("smart5", "smart187", "smart197", "smart198")

_ROWS_TO_PROFILE = 500_000


def new_predictor(
    kind: str,
    *,
    horizon: int = 30,
    seed: int = 0,
    device: str = "auto",
    time_limit: int | None = None,
    peers: bool = False,
) -> Predictor:
    """`time_limit`, in seconds, is for AutoML."""
    if kind not in KINDS:
        raise KgdriveError(f"There is no kind of model {kind!r}. {suggest(kind, KINDS)}")
    if not 1 <= horizon <= 365:
        raise KgdriveError(f"--horizon {horizon} is out of range. Give a number of days from 1 to 365.")
    check_seed(seed)
    if kind in ("rule", "counters"):
        return _class_of(kind)(ERROR_COUNTERS if kind == "rule" else RULE_COUNTERS)
    options: dict[str, Any] = {"counters": ERROR_COUNTERS, "horizon": horizon, "seed": seed}
    if kind == "rgcn":
        from kgdrive.forecast.rgcn.settings import Settings
        from kgdrive.rgcn.device import choose_device

        return _class_of(kind)(Settings(**options, peers=peers), choose_device(device))
    return _class_of(kind)(**options | ({"time_limit": time_limit} if kind == "automl" else {"peers": peers}))


def _class_of(kind: str) -> Any:
    module, _, name = _CLASSES[kind].rpartition(".")
    return getattr(import_module(f"kgdrive.{module}"), name)


def make_card(manifest: Manifest, name: str, kind: str, predictor: Predictor, timeline: Timeline, horizon: int) -> Card:
    """`timeline` is what the predictor was fitted to."""
    settings, device = getattr(predictor, "settings", None), getattr(predictor, "device", None)
    rows = np.random.default_rng(0).integers(len(timeline), size=min(len(timeline), _ROWS_TO_PROFILE))
    samples = {name: timeline.values[name][rows] for name in predictor.reads if name in timeline.values}
    return Card(
        name=name,
        kind=kind,
        horizon=horizon,
        device=device.type if device else "cpu",
        data=TrainingData(
            first_day=day_date(timeline.day.min()),
            last_day=day_date(timeline.day.max()),
            drives=len(timeline.starts),
            readings=len(timeline),
            failures=len(np.unique(timeline.entity[timeline.failed])),
            mapping=manifest.mapping.name if manifest.mapping else "",
            simulated=manifest.simulated,
        ),
        inputs=predictor.reads,
        settings=settings.model_dump(mode="json") if settings else {},
        profile={
            name: np.nanquantile(sample, Card.QUANTILES, method="nearest").tolist()
            for name, sample in samples.items()
            if not np.isnan(sample).all()
        },
    )


def save_predictor(
    workspace: Workspace,
    manifest: Manifest,
    name: str,
    kind: str,
    predictor: Predictor,
    timeline: Timeline,
    *,
    horizon: int,
    backtest: PeriodScores | None = None,
) -> Card:
    card = make_card(manifest, name, kind, predictor, timeline, horizon)
    return save_model(workspace, card.model_copy(update={"backtest": backtest}), predictor.save())


def load_predictor(workspace: Workspace, name: str | None, device: str = "auto") -> tuple[Card, Predictor]:
    """With no name: the workspace's `rgcn` if it has one, else the starter model."""
    name = name or ("rgcn" if "rgcn" in model_names(workspace) else STARTER)
    card, files = read_model(STARTER_FOLDER) if name == STARTER else load_model(workspace, name)
    if card.kind not in KINDS:
        raise KgdriveError(f"The model {name!r} is of the kind {card.kind!r}, from a newer kgdrive. Upgrade kgdrive.")
    predictor = _class_of(card.kind).load(files)
    if card.kind == "rgcn":
        from kgdrive.rgcn.device import choose_device

        predictor.to(choose_device(device))
    return card, predictor
