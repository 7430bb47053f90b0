"""Works out the scores on a model's card: those of a backtest, and those on the drives that were held out."""

import logging
from collections.abc import Callable
from datetime import date
from functools import partial

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_date
from kgdrive.evaluation import splits
from kgdrive.evaluation.bootstrap import ap_interval
from kgdrive.evaluation.metrics import ScoredRows, scorable_risks
from kgdrive.forecast.fitting import can_learn
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import DAMAGE_COUNTERS
from kgdrive.tabular.counters import CounterSum
from kgdrive.workspace.models import PeriodScores

log = logging.getLogger(__name__)


def backtest_scores(
    predictor: RGCNPredictor, timeline: Timeline, seen_until: date
) -> tuple[PeriodScores | str, Timeline]:
    """Trains on the earlier part of the history and scores the rest.

    Returns:
        The scores or, if that would be no fair test, the reason. Then the timeline, with any messages from neighbours
        that had to be computed, so that later training and scoring need not compute them again.
    """
    horizon, rate = predictor.settings.horizon, predictor.failure_rate
    if (cut := splits.backtest_cut(timeline, horizon)) is None:
        return splits.backtest_needs(horizon), timeline
    if day_date(cut) < seen_until:
        return f"the model to start from has seen days up to {seen_until}", timeline
    if rate is not None and not can_learn(predictor, timeline.until(day_date(cut)), rate):
        return f"there are too few healthy drives up to {day_date(cut)}", timeline
    log.info("Backtest: training up to %s, to score the days after.", day_date(cut))
    predictor.fit(timeline, day_date(cut))
    timeline = predictor.with_others(timeline)
    scores = _scores(partial(predictor.risk, since=day_date(cut + 1)), timeline, cut + 1, horizon)
    return scores or splits.backtest_needs(horizon), timeline


def held_out_scores(predictor: RGCNPredictor, timeline: Timeline) -> PeriodScores | None:
    """Scores the timeline that was just fitted, each drive by the network that was not trained on it."""
    horizon = predictor.settings.horizon
    return _scores(predictor.held_out_risk, predictor.with_others(timeline), int(timeline.day.min()), horizon)


def _scores(risk_of: Callable[[Timeline], Floats], timeline: Timeline, since: int, horizon: int) -> PeriodScores | None:
    return score_period(timeline, scorable_risks(risk_of, timeline, horizon), since, horizon)


def score_period(timeline: Timeline, risk: Floats, since: int, horizon: int) -> PeriodScores | None:
    """Scores `risk` and the sum-of-counters rule on the days from `since`. None if no failure can be scored."""
    if not (scored := ScoredRows.of(timeline, since, horizon)):
        return None
    model, counters = scored.risks(risk), scored.risks(CounterSum(DAMAGE_COUNTERS).risk(timeline))
    return PeriodScores(
        first_day=day_date(since),
        last_day=day_date(timeline.day.max() - horizon),
        model=scored.quality(model),
        counters=scored.quality(counters),
        model_interval=ap_interval(scored.drive, scored.positive, model),
        counters_interval=ap_interval(scored.drive, scored.positive, counters),
    )
