"""The `backtest` experiment. It replays the history as an operator would live it: train, rank each day, and retrain."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date, day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, replacing
from kgdrive._common.options import DateLike, as_date
from kgdrive.evaluation import splits
from kgdrive.evaluation.labels import learnable_failures
from kgdrive.evaluation.predictor import Predictor
from kgdrive.evaluation.replay import PeriodResult, Replay, alarm_level
from kgdrive.experiments.compare_setup import check_positive
from kgdrive.forecast.fitting import check_history, fit, require_unseen
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import new_predictor
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular.h2o_process import shared_h2o
from kgdrive.workspace.checked_files import Versioned, read_versioned
from kgdrive.workspace.context_leaks import refuse_leaks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import RULE_KINDS

log = logging.getLogger(__name__)

_FILE = "backtest.json"


class Backtest(Versioned):
    """The result of `backtest`.

    Attributes:
        model: The kind of model that was replayed.
        horizon: How many days ahead it predicted failures.
        every: The days between one training and the next.
        top: How many drives were replaced each week.
        seed: The seed of each training.
        failure_rate: The yearly failure rate in percent that the models were calibrated to, if one was stated.
        simulated: Whether the workspace holds simulated drives.
        periods: The outcome of each period, which was ranked by a model trained on the days before it.
        total: The outcome of all the periods together.
        counters: The same total for the sum-of-counters rule, as a baseline.
    """

    model: str
    horizon: int
    every: int
    top: int
    seed: int
    failure_rate: float | None = None
    simulated: bool
    periods: list[PeriodResult]
    total: PeriodResult
    counters: PeriodResult

    def to_pandas(self) -> pd.DataFrame:
        """Returns a row for each period."""
        return pd.DataFrame(self.periods).astype(dict.fromkeys(["first_day", "last_day"], "datetime64[s]"))

    def __repr__(self) -> str:
        total, simulated = self.total, " (simulated)" * self.simulated
        caught = f"caught {total.caught} of {total.failures} failures"
        return f"<Backtest{simulated} of {self.model}, {total.first_day} to {total.last_day}: {caught}>"

    __str__ = __repr__


def backtest(
    *,
    model: str = "rgcn",
    every: int = 30,
    top: int = 10,
    since: DateLike | None = None,
    horizon: int = 30,
    seed: int = 0,
    device: str = "auto",
    time_limit: int | None = None,
    failure_rate: float | None = None,
    workspace: PathLike | None = None,
) -> Backtest:
    """Replays the history with regular retraining, and counts what acting on the risks would have achieved.

    The result is also saved in the workspace, where the model page of `serve` shows it. No model is saved.

    Args:
        model: The kind of model: "rgcn", "lightgbm", "automl", "counters" or "rule".
        every: Train a new model from scratch after this many days.
        top: How many of the riskiest drives are replaced each week.
        since: The first day to replay. The default is the first day that has enough history before it.
        horizon: Predict failure within this many days.
        seed: The seed of each training.
        device: Where the RGCN runs: "auto", "cpu" or "cuda".
        time_limit: The seconds that each AutoML search may take. The default is 600.
        failure_rate: The real fleet's yearly failure rate in percent, as for `train_rgcn`.
        workspace: The workspace's folder. The default is $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        The outcome of each period and of all together, beside that of the sum-of-counters rule.
    """
    first, folder = as_date(since, "since"), Workspace(workspace)
    make = partial(
        new_predictor, horizon=horizon, seed=seed, device=device, time_limit=time_limit, failure_rate=failure_rate
    )
    make(model)  # rejects a bad option before the slow loading of the history
    check_positive(every=every, top=top, time_limit=time_limit)
    manifest = folder.manifest()
    timeline = FleetHistory.load(folder, manifest).hard_disks()
    periods = _periods(timeline, first, every, horizon)
    if model not in RULE_KINDS:
        refuse_leaks(folder, manifest)
        check_history(timeline, horizon, failure_rate)

    def train(kind: str, rows: Timeline, until: date) -> Predictor:
        predictor = make(kind)
        if copied := fit(predictor, rows.until(until), until, failure_rate):
            require_unseen(copied, until)
        return predictor

    def replay(kind: str) -> Replay:
        rows = _with_only(timeline, make(kind).reads) if kind in RULE_KINDS else timeline
        risk, alarm = _risks_and_alarms(rows, partial(train, kind, rows), periods, horizon, is_quiet=kind != model)
        return Replay(timeline, risk, alarm, horizon=horizon, top=top, is_probability=kind not in RULE_KINDS)

    with shared_h2o():
        replayed = replay(model)
    all_days = periods[0][0], periods[-1][1]
    result = Backtest(
        model=model,
        horizon=horizon,
        every=every,
        top=top,
        seed=seed,
        failure_rate=failure_rate,
        simulated=manifest.simulated,
        periods=[replayed.summarise(*period) for period in periods],
        total=replayed.summarise(*all_days),
        counters=replay("counters").summarise(*all_days),
    )
    try:
        with replacing(folder.root / _FILE) as file:
            file.write(result.model_dump_json(indent=1).encode())
    except OSError as error:
        log.warning("The result is not kept in %s: %s.", folder.root, error.strerror)
    return result


def newest_backtest(workspace: Workspace) -> Backtest | None:
    """Returns the result that the last `backtest` saved, if there is one."""
    path = workspace.root / _FILE
    return read_versioned(path, Backtest, "Run `kgdrive backtest` again.") if path.is_file() else None


def _periods(timeline: Timeline, since: date | None, every: int, horizon: int) -> list[tuple[int, int]]:
    """Cuts the days from `since` into periods, and returns the first and last day of each one that has readings."""
    splits.check_learnable(timeline, horizon)
    days = np.unique(timeline.day)
    enough_days = days[np.searchsorted(days, days[0] + splits.days_needed(horizon) - 1)]
    enough_failures = learnable_failures(timeline)[splits.MIN_FAILURES - 1]
    earliest, last = int(max(enough_days, enough_failures)) + 1, int(days[-1])
    if earliest > last:
        raise KgdriveError(
            f"There is nothing to replay: the first model needs every day up to {day_date(last)} to learn from. "
            "Add more history with `kgdrive build-kg`."
        )
    first = day_number(since) if since else earliest
    if not earliest <= first <= last:
        raise KgdriveError(
            f"--since {since} leaves too little to {'learn from' if first < earliest else 'replay'}. "
            f"Give a day from {day_date(earliest)} to {day_date(last)}."
        )
    spans = ((start, min(start + every - 1, last)) for start in range(first, last + 1, every))
    return [(start, end) for start, end in spans if days[np.searchsorted(days, start)] <= end]


def _risks_and_alarms(
    timeline: Timeline, train: Callable[[date], Predictor], periods: list[tuple[int, int]], horizon: int, is_quiet: bool
) -> tuple[Floats, Mask]:
    """Trains a predictor before each period, and returns each row's risk and whether it raised an alarm.

    Each predictor also scores its last training days, because their risks set the threshold for its alarms.
    """
    risk, alarm = np.full(len(timeline), np.nan), np.zeros(len(timeline), bool)
    for number, (first, last) in enumerate(periods, 1):
        if not is_quiet:
            log.info("Period %d of %d: training on the days before %s.", number, len(periods), day_date(first))
        predictor = train(day_date(first - 1))
        score_from = _first_threshold_day(timeline.day[timeline.day < first], horizon)
        rows = np.flatnonzero((timeline.day >= score_from - predictor.memory_days) & (timeline.day <= last))
        window = timeline.take(rows)
        scores = predictor.risk(window, day_date(score_from)).astype(np.float64)
        past = window.day < first
        risk[rows[~past]] = scores[~past]
        alarm[rows[~past]] = scores[~past] >= alarm_level(_with_only(window, []).select(past), scores[past])
    return risk, alarm


def _with_only(timeline: Timeline, values: list[str]) -> Timeline:
    """Returns the timeline with only some values and no links, so that its rows are quick to copy."""
    return replace(timeline, values={name: timeline.values[name] for name in timeline.values.keys() & values}, links={})


def _first_threshold_day(past: Ints, horizon: int) -> int:
    """Returns the first of the training days that set the alarm threshold. `past` has the day of each training row.

    These are the last `horizon` days, and earlier ones too if they hold fewer readings than so many typical days.
    """
    days, readings = np.unique(past, return_counts=True)
    enough = days[np.cumsum(readings[::-1])[::-1] >= horizon * np.median(readings)]
    return int(min(enough.max(initial=days[0]), days[-1] - horizon + 1))
