"""Fits a predictor so that its risks are probabilities at the fleet's real failure rate, or says why it cannot.

`train-rgcn`, `compare` and `backtest` all train through this module.
"""

import logging
from datetime import date

import numpy as np

from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.failure_rate import FailureCount, reading_interval
from kgdrive.evaluation.labels import Outcomes
from kgdrive.evaluation.predictor import Predictor
from kgdrive.evaluation.splits import MIN_FAILURES
from kgdrive.forecast.predictors import load_starter
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import DAMAGE_COUNTERS
from kgdrive.tabular.counters import CounterSum
from kgdrive.workspace.models import Card

log = logging.getLogger(__name__)

_MIN_HEALTHY_DRIVES = 20
_MIN_HEALTHY_WITH_ERRORS = 200  # With a few dozen, a trained RGCN ranks real drives far worse than the starter model.
_MOST_WITH_ERRORS = 0.25  # In a real fleet, about one working drive in twenty has errors.


def check_history(past: Timeline, horizon: int, failure_rate: float | None) -> None:
    """Raises an error if a model that learned from `past` would give wrong risks."""
    if (interval := reading_interval(past)) > horizon and not Outcomes.of(past).positive(horizon).any():
        raise KgdriveError(
            f"The drives are read every {interval} days, so no failure comes within {horizon} day(s) of a reading. "
            f"Give --horizon {interval} or more."
        )
    count = FailureCount.of(past)
    if not (count.is_too_high or count.is_too_low):
        return
    if failure_rate is not None:
        log.warning(
            "Risks are calibrated to %g%% a year. Scores describe these readings, where %s.", failure_rate, count
        )
        return
    cause, cure = "healthy drives were left out, and every risk would be too high", "Add the healthy drives"
    if count.is_too_low:
        cause, cure = "failures went unrecorded, and every risk would be too low", "Add them with `record-failure`"
    raise KgdriveError(
        f"In these readings {count}. That is not believable: it seems that {cause}. {cure}, or give the "
        "fleet's real yearly failure rate with --failure-rate PERCENT. Most fleets have 1 to 2."
    )


def can_learn(predictor: Predictor, past: Timeline, failure_rate: float | None) -> bool:
    """Tells whether `past` has the failures and the healthy drives that weighting it to `failure_rate` needs."""
    if failure_rate is None or isinstance(predictor, CounterSum):
        return True
    count = FailureCount.of(past)
    survives = ~Outcomes.of(past).fails[past.starts] & (past.lengths > 1)
    if count.failures < MIN_FAILURES or survives.sum() < _MIN_HEALTHY_DRIVES:
        return False
    if not count.is_too_high:
        return True
    has_errors = np.logical_or.reduceat(past.any_above_zero(DAMAGE_COUNTERS), past.starts)[survives]
    if has_errors.mean() > _MOST_WITH_ERRORS:  # These must be failed drives whose failure is after `past`.
        return False
    # The RGCN's hazard rises without limit on errors that it has not seen healthy drives survive.
    return not isinstance(predictor, RGCNPredictor) or bool(has_errors.sum() >= _MIN_HEALTHY_WITH_ERRORS)


def fit(
    predictor: Predictor,
    past: Timeline,
    until: date,
    failure_rate: float | None,
    start: tuple[Card, Predictor] | None = None,
) -> Card | None:
    """Trains a predictor on `past`, which ends on `until`.

    Failed drives alone cannot teach what an error means, as that takes drives that had errors and lived. An RGCN then
    becomes a copy of `start`, or else of the starter model, calibrated to `failure_rate`.

    Returns:
        The card of the model that was copied, or None if the predictor was trained.
    """
    if can_learn(predictor, past, failure_rate):
        predictor.fit(past, until)
        return None
    if not isinstance(predictor, RGCNPredictor):
        raise KgdriveError(
            f"Up to {until} there are too few healthy drives to learn from: {FailureCount.of(past)}. "
            "Add healthy drives, or use the kind rgcn, which can go on from the starter model."
        )
    card, other = start or load_starter()
    assert isinstance(other, RGCNPredictor)
    predictor.copy_calibrated(other, past)
    return card


def require_unseen(start: Card, until: date) -> None:
    """Raises an error if a model that training builds on has seen days after `until`."""
    if until < start.knows_until:
        raise KgdriveError(
            f"The model would be built on {start.name!r}, which has seen days up to {start.knows_until}. So the days "
            f"after {until} would not be kept out. Train up to a later date, or from scratch on a whole fleet."
        )


def note_origin(card: Card, failure_rate: float | None, start: Card | None, is_copy: bool) -> None:
    """Records on a new model's card the failure rate that was stated, and the model that it was built on."""
    if failure_rate is not None and card.is_probability:
        card.failure_rate = failure_rate
        card.notes.append(f"Its risks are calibrated to the stated failure rate, {failure_rate:g}% a year.")
    if start:
        card.start_knew_until, card.data.simulated = start.knows_until, card.data.simulated or start.data.simulated
        card.data.makes = sorted({*start.data.makes, *([] if is_copy else card.data.makes)})
        card.data.capacities = sorted({*start.data.capacities, *([] if is_copy else card.data.capacities)})
        card.notes.append(f"It started from the model {start.name!r}, which had seen days up to {start.knows_until}.")
    if start and is_copy:
        # Drift is measured from what the copied model learned on.
        card.profile = {name: quantiles for name, quantiles in start.profile.items() if name in card.profile}
        card.notes.append(
            "The readings have too few healthy drives or failures to show what errors mean, so only the calibration "
            f"differs from that of {start.name!r}."
        )
        log.warning("%s", " ".join(card.notes[-2:]))
