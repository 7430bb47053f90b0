"""Forecasts how many of each model's drives will fail in the coming days, as a distribution.

The drives' risks give the first estimate. It is corrected by how the same risks compared with the model's real failures
lately: a gamma-Poisson model of the ratio of actual to expected failures. A hazard is a chance of failure per day.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_number
from kgdrive.evaluation.failure_rate import reading_interval
from kgdrive.evaluation.labels import Outcomes
from kgdrive.fleet.groups import USUAL_YEARLY_RISK
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.verdicts import REPLACE_RISK, WATCH_RISK
from kgdrive.tabular.h2o_process import shared_h2o

RECORD_DAYS = 90  # the days of history that correct the risks

_MONTH = 30  # The days for which a drive's readings are taken to foretell its failure.
_USUAL_HAZARD = USUAL_YEARLY_RISK / 365  # for drives of which nothing else is known
_PRIOR_FAILURES = 2  # The prior weighs as much as this many observed failures.
# The standard deviation of the fleet's future failure rate, as a share of its mean. benchmarks/plan.py fits it.
_DRIFT = 0.35
_LONGEST_GAP = 7  # Failures go unseen while nothing is collected, so a longer gap between readings counts as this long.
_DRAWS = 20_000
_DRAWN_SINGLY = 100  # A model's riskiest drives are drawn one by one, as each can fail only once.


@dataclass(frozen=True)
class TrackRecord:
    """How one drive model has fared lately.

    Attributes:
        days: Its drives' days in service.
        failures: Their failures in those days.
        expected: The failures that their risks had forecast.
        prior_ratio: The ratio of actual to expected failures among the other models, from which its own starts.
    """

    days: float = 0
    failures: float = 0
    expected: float = 0
    prior_ratio: float = 1

    @property
    def ratio(self) -> float:
        """The factor by which the risks are corrected."""
        return (_PRIOR_FAILURES + self.failures) / (_PRIOR_FAILURES / self.prior_ratio + self.expected)

    @property
    def hazard(self) -> float:
        """The model's own failures per drive-day, which are near the usual rate while it has little history."""
        return (_PRIOR_FAILURES + self.failures) / (_PRIOR_FAILURES / _USUAL_HAZARD + self.days)


@shared_h2o()
def track_records(scored: ScoredFleet) -> dict[str | None, TrackRecord]:
    """Compares risks with failures over the last `RECORD_DAYS`, for each model. Each drive is scored once a month."""
    fleet, timeline, newest = scored.fleet, scored.fleet.timeline, day_number(scored.census.newest)
    outcomes = Outcomes.of(timeline)
    # Each row stands for the days after it, up to the drive's next row or its failure.
    gap = np.append(np.diff(timeline.day), 0)
    lasts = timeline.starts + timeline.lengths - 1
    gap[lasts] = outcomes.days_left[lasts]
    fails = outcomes.fails & (outcomes.days_left <= gap)
    served = np.minimum(np.minimum(gap, outcomes.days_left), max(_LONGEST_GAP, reading_interval(timeline)))
    months = []
    for start in range(newest + 1 - RECORD_DAYS, newest + 1, _MONTH):
        rows = np.flatnonzero((timeline.day >= start) & (timeline.day < start + _MONTH) & (outcomes.days_left > 0))
        if not len(rows):
            continue
        firsts = np.flatnonzero(np.diff(timeline.entity[rows], prepend=-1))
        days, failures = (np.add.reduceat(column[rows].astype(int), firsts) for column in (served, fails))
        risk = scored.risk(rows[firsts]) if scored.card.is_probability else np.full(len(firsts), np.nan)
        expected = days * np.nan_to_num(_hazard(risk, scored.card.horizon), nan=_USUAL_HAZARD)
        models = fleet.names(fleet.models, rows[firsts]).to_pylist()
        months.append(pd.DataFrame({"days": days, "failures": failures, "expected": expected}, models))
    if not months:
        return {}
    totals = pd.concat(months).groupby(level=0, dropna=False).sum()
    others = totals.sum() - totals + _PRIOR_FAILURES
    totals["prior_ratio"] = others["failures"] / others["expected"]
    return {model if isinstance(model, str) else None: TrackRecord(*row) for model, row in totals.iterrows()}


def drive_hazards(ranked: pd.DataFrame) -> Floats:
    """Returns the hazard of each drive in the result of `predict`.

    A drive's own checks can say more than its risk, such as a failed SMART status. So `replace` counts as at least the
    risk that would raise it, and so does `watch` for a drive that has no risk.
    """
    risk = ranked["risk"].to_numpy(float) if ranked.attrs["is_probability"] else np.full(len(ranked), np.nan)
    hazard = _hazard(risk, ranked.attrs["horizon"])
    replace, watch = _hazard(np.array([REPLACE_RISK, WATCH_RISK]), _MONTH)
    hazard = np.where(np.isnan(hazard), np.where(ranked["verdict"] == "watch", watch, _USUAL_HAZARD), hazard)
    return np.where(ranked["verdict"] == "replace", np.maximum(hazard, replace), hazard)


class FailureDraws:
    """Draws possible futures of `days` days. All models share each future's drift, so their draws can be added up."""

    def __init__(self, days: int, drift: float = _DRIFT) -> None:
        self._days, self._random = days, np.random.default_rng(0)
        self._drift = self._random.gamma(drift**-2, drift**2, _DRAWS)

    def __call__(self, hazards: Floats, record: TrackRecord) -> tuple[float, Ints]:
        """Returns the failures to expect among one model's drives, and their number in each future."""
        days, shape = self._days, _PRIOR_FAILURES + record.failures
        hazards = np.sort(hazards * record.ratio)[::-1]
        chances = -np.expm1(-hazards * days)
        # Today's readings do not show the drives that will fall ill later, nor the failures of their replacements.
        # So after the first month, at least the model's own rate applies.
        foretold = chances.sum() + np.expm1(-hazards * min(days, _MONTH)).sum()
        unforetold = max(record.hazard * len(hazards) * (days - _MONTH) - foretold, 0) if days > _MONTH else 0

        factor = self._drift * self._random.gamma(shape, 1 / shape, _DRAWS)
        means = factor * (chances[_DRAWN_SINGLY:].sum() + unforetold)
        counts = self._random.poisson(means)
        for hazard in hazards[:_DRAWN_SINGLY]:
            chance = -np.expm1(-hazard * days * factor)
            means += chance
            counts += self._random.random(_DRAWS) < chance
        return float(means.mean()), counts


def _hazard(risk: Floats, horizon: int) -> Floats:
    """Converts chances of failure within `horizon` days to hazards. A chance of 1 would be an infinite hazard."""
    return -np.log1p(-np.minimum(risk.astype(float), 0.999)) / horizon
