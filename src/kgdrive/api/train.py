"""Training, with its honest test."""

import logging
from datetime import date

import numpy as np

from kgdrive.api.fleet import ERROR_COUNTERS, RULE_COUNTERS, Fleet
from kgdrive.api.options import DateLike, as_date
from kgdrive.errors import KgdriveError
from kgdrive.evaluation import splits
from kgdrive.evaluation.metrics import measure
from kgdrive.files import PathLike
from kgdrive.kg.manifest import Manifest
from kgdrive.kg.models import Card, TrainingData, Trial, model_folder, save_model
from kgdrive.kg.workspace import Workspace
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.predictor import RGCNPredictor
from kgdrive.rgcn.settings import Settings
from kgdrive.tabular.counters import CounterSum
from kgdrive.timeline import Floats, Timeline, day_date

log = logging.getLogger(__name__)

_PROCESSORS = {"cpu": "CPU", "cuda": "GPU"}
_PLAUSIBLE_FAILURE_RATE = 0.5


def train_rgcn(
    *,
    device: str = "auto",
    until: DateLike | None = None,
    horizon: int = 30,
    seed: int = 0,
    name: str = "rgcn",
    workspace: PathLike | None = None,
) -> Card:
    """Train on the days up to `until`, save the model, and return its card.

    Without `until`, the recipe is first backtested on the last part of the history, then fitted to all of it.
    """
    processor, last, folder = choose_device(device), as_date(until, "until"), Workspace(workspace)
    model_folder(folder, name)
    if not 1 <= horizon <= 365:
        raise KgdriveError(f"--horizon {horizon} is out of range. Give a number of days from 1 to 365.")
    if not 0 <= seed < 2**32:
        raise KgdriveError(f"--seed {seed} is out of range. Give a number from 0 to {2**32 - 1}.")
    manifest = folder.manifest()
    timeline = Fleet.load(folder, manifest, last=last or date.max).timeline
    splits.check_learnable(timeline, horizon)
    settings, data = Settings(counters=ERROR_COUNTERS, horizon=horizon, seed=seed), _describe(timeline, manifest)

    if (yearly := 365 * data.failures / data.readings) > _PLAUSIBLE_FAILURE_RATE:
        log.warning(
            "These drives fail at %.0f%% a year. If healthy ones were left out, every risk is too high.", 100 * yearly
        )
    backtest = None if last else _backtest(RGCNPredictor(settings, processor), timeline)
    log.info("Training on %s to %s, on the %s.", data.first_day, data.last_day, _PROCESSORS[processor.type])
    predictor = RGCNPredictor(settings, processor)
    predictor.fit(timeline, data.last_day)
    card = Card(
        name=name,
        kind="rgcn",
        horizon=horizon,
        device=processor.type,
        data=data,
        inputs=[*predictor.inputs.values, *predictor.inputs.links],
        settings=settings.model_dump(mode="json"),
        held_out=_trial(timeline, predictor.held_out_risk(timeline), int(timeline.day.min()), horizon),
        backtest=backtest,
    )
    return save_model(folder, card, predictor.save())


def _backtest(predictor: RGCNPredictor, timeline: Timeline) -> Trial | None:
    horizon = predictor.settings.horizon
    cut = splits.backtest_cut(timeline, horizon)
    trial = None
    if cut is not None:
        log.info("Backtest: training up to %s, to score the days after.", day_date(cut))
        predictor.fit(timeline, day_date(cut))
        trial = _trial(timeline, predictor.risk(timeline, day_date(cut + 1)), cut + 1, horizon)
    if trial is None:
        log.warning("No backtest: %s.", splits.backtest_needs(horizon))
    return trial


def _trial(timeline: Timeline, risk: Floats, since: int, horizon: int) -> Trial | None:
    model = measure(timeline, risk, since, horizon)
    counters = measure(timeline, CounterSum(RULE_COUNTERS).risk(timeline), since, horizon)
    if model is None or counters is None:
        return None
    return Trial(
        first_day=day_date(since), last_day=day_date(timeline.day.max() - horizon), model=model, counters=counters
    )


def _describe(timeline: Timeline, manifest: Manifest) -> TrainingData:
    last = day_date(timeline.day.max())
    return TrainingData(
        first_day=day_date(timeline.day.min()),
        last_day=last,
        drives=len(timeline.starts),
        readings=len(timeline),
        failures=len(np.unique(timeline.entity[timeline.failed])),
        mapping=manifest.mapping.name if manifest.mapping else "",
        simulated=manifest.simulated,
    )
