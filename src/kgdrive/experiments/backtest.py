"""Replays the history as an operator would have lived it: train, rank each day, and train again."""

import logging
from collections.abc import Callable
from datetime import date
from functools import partial

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date, day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, replacing
from kgdrive._common.options import DateLike, as_date
from kgdrive.evaluation import splits
from kgdrive.evaluation.labels import learnable_failures
from kgdrive.evaluation.predictor import Predictor
from kgdrive.evaluation.replay import PeriodResult, Replay, alarm_level
from kgdrive.forecast.predictors import new_predictor
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.checked_files import Versioned, read_versioned
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_FILE = "backtest.json"


class Backtest(Versioned):
    model: str  # its kind
    horizon: int
    every: int
    top: int
    seed: int
    simulated: bool
    periods: list[PeriodResult]  # each ranked by a model trained on the days before it
    total: PeriodResult
    counters: PeriodResult  # the total for the sum-of-counters rule, replayed alike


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
    workspace: PathLike | None = None,
) -> Backtest:
    """Replay the days from `since` with a model of some kind, trained from nothing each `every` days.

    `top` drives are replaced each week. The result is also kept in the workspace, for `serve`'s model page.
    """
    from kgdrive.forecast.history import FleetHistory

    first, folder = as_date(since, "since"), Workspace(workspace)
    make = partial(new_predictor, horizon=horizon, seed=seed, device=device, time_limit=time_limit)
    make(model)  # refuses a bad option before the work
    for option, number in (("every", every), ("top", top)):
        if number < 1:
            raise KgdriveError(f"--{option} {number} is out of range. Give a number from 1 up.")
    manifest = folder.manifest()
    timeline = FleetHistory.load(folder, manifest).hard_disks()
    periods = _periods(timeline, first, every, horizon)

    def replay(kind: str) -> Replay:
        risk, alarm = _replay(timeline, partial(make, kind), periods, horizon, is_quiet=kind != model)
        return Replay(timeline, risk, alarm, horizon=horizon, top=top, is_probability=kind not in ("rule", "counters"))

    ours, span = replay(model), (periods[0][0], periods[-1][1])
    result = Backtest(
        model=model,
        horizon=horizon,
        every=every,
        top=top,
        seed=seed,
        simulated=manifest.simulated,
        periods=[ours.tally(*period) for period in periods],
        total=ours.tally(*span),
        counters=replay("counters").tally(*span),
    )
    try:
        with replacing(folder.root / _FILE) as file:
            file.write(result.model_dump_json(indent=1).encode())
    except OSError as error:
        log.warning("The result is not kept in %s: %s.", folder.root, error.strerror)
    return result


def newest_backtest(workspace: Workspace) -> Backtest | None:
    path = workspace.root / _FILE
    return read_versioned(path, Backtest, "Run `kgdrive backtest` again.") if path.is_file() else None


def _periods(timeline: Timeline, since: date | None, every: int, horizon: int) -> list[tuple[int, int]]:
    """The first and last day of each period that has readings."""
    splits.check_learnable(timeline, horizon)
    days = np.unique(timeline.day)
    enough_days = days[np.searchsorted(days, days[0] + splits.days_needed(horizon) - 1)]
    earliest, last = int(max(enough_days, learnable_failures(timeline)[splits.MIN_FAILURES - 1])) + 1, int(days[-1])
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


def _replay(
    timeline: Timeline, make: Callable[[], Predictor], periods: list[tuple[int, int]], horizon: int, is_quiet: bool
) -> tuple[Floats, Mask]:
    """(each replayed row's risk, whether it raised an alarm)."""
    risk, alarm = np.full(len(timeline), np.nan), np.zeros(len(timeline), bool)
    for number, (first, last) in enumerate(periods, 1):
        if not is_quiet:
            log.info("Period %d of %d: training on the days before %s.", number, len(periods), day_date(first))
        predictor = make()
        predictor.fit(timeline, day_date(first - 1))
        lead_in = _lead_in(timeline.day[timeline.day < first], horizon)
        rows = np.flatnonzero((timeline.day >= lead_in - predictor.memory_days) & (timeline.day <= last))
        window = timeline.take(rows)
        scores = predictor.risk(window, day_date(lead_in)).astype(np.float64)
        past = window.day < first
        risk[rows[~past]] = scores[~past]
        alarm[rows[~past]] = scores[~past] >= alarm_level(window.select(past), scores[past])
    return risk, alarm


def _lead_in(past: Ints, horizon: int) -> int:
    """The first of the training days that set the level of an alarm: the last horizon, and more where data is thin."""
    days, readings = np.unique(past, return_counts=True)
    enough = days[np.cumsum(readings[::-1])[::-1] >= horizon * np.median(readings)]
    return int(min(enough.max(initial=days[0]), days[-1] - horizon + 1))
