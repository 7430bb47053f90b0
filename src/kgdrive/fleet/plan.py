"""`plan`: says how many spares to order and which drives to replace this week, and how long each model lasts."""

import datetime
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.evaluation.failure_rate import FailureCount
from kgdrive.fleet.census import Census
from kgdrive.fleet.clock import last_day_known
from kgdrive.fleet.failure_counts import RECORD_DAYS, FailureDraws, TrackRecord, drive_hazards, track_records
from kgdrive.fleet.lives import drive_lives
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.survival import SurvivalCurve, survival_curves
from kgdrive.forecast.history import PLACES
from kgdrive.workspace.folder import Workspace

DEFAULT_DAYS, MOST_DAYS = 90, 3650
_ALARMS = ("replace", "watch")


class FailureOutlook(BaseModel):
    """The failures to expect among the drives of one model, or of the whole fleet.

    Attributes:
        model: The drive model. None for the whole fleet, and for the drives whose model is not known.
        drives: The number of drives that are in service or silent.
        to_replace: How many of them have the verdict `replace`.
        expected: The mean number of failures.
        interval: The fewest and the most failures in the middle 90% of cases.
        spares: The number of spares that covers the failures in 95% of cases.
    """

    model: str | None
    drives: int
    to_replace: int
    expected: float
    interval: tuple[int, int]
    spares: int


class Replacement(BaseModel):
    """A drive to replace this week, as `predict` lists it. Its `place` includes its bay and group."""

    serial_number: str
    model: str | None
    place: dict[str, str]
    risk: float | None
    verdict: str
    reason: str


class Plan(BaseModel):
    """What to order and what to replace.

    Attributes:
        date: The day on which the plan starts.
        days: The days that it covers.
        predictor: The name of the saved model that gave the risks.
        horizon: The days that a risk looks ahead.
        is_probability: False if the risks are a rule's scores, which only rank.
        simulated: Whether the workspace's drives are simulated.
        notes: Reasons to doubt the plan.
        models: The failures to expect for each drive model, the most first.
        total: The same for the whole fleet. Its spares are enough if any of them can replace any drive.
        budget: The most drives that may be replaced, if that was given.
        replacements: The drives to replace, the most urgent first.
        prevented: The failures within `horizon` days that this should prevent, which is the sum of their risks. None if
            none of them has a risk.
        survival: Each drive model's survival by age.
    """

    date: datetime.date
    days: int
    predictor: str
    horizon: int
    is_probability: bool
    simulated: bool
    notes: list[str]
    models: list[FailureOutlook]
    total: FailureOutlook
    budget: int | None
    replacements: list[Replacement]
    prevented: float | None
    survival: list[SurvivalCurve]


def plan(
    *,
    days: int = DEFAULT_DAYS,
    budget: int | None = None,
    date: DateLike | None = None,
    model: str | None = None,
    stale_days: int | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> Plan:
    """Forecasts each drive model's failures and the spares that cover them, and picks the drives to replace.

    Args:
        days: The days to plan for.
        budget: The number of drives to replace this week. By default, all whose verdict is `replace`.
        date: The day on which the plan starts. Nothing dated later is used. The default is that of `predict`.
        model: The name of a saved model. The default is the workspace's "rgcn", or else the starter model.
        stale_days: As for `predict`.
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The failures and spares by drive model, the drives to replace, and each model's survival by age.
    """
    _check(days, budget)
    folder, today = Workspace(workspace), as_date(date, "date")
    manifest = folder.manifest()
    census = Census(folder, manifest, last_day_known(today), stale_days)
    scored = ScoredFleet.load(folder, manifest, model, device, RECORD_DAYS, census=census)
    return Planner(scored, Ranker(scored).drives(today), drive_lives(folder, manifest, census)).plan(days, budget)


class Planner:
    """Makes plans for a fleet that is loaded with `RECORD_DAYS` of history, given its list and its drives' lives."""

    def __init__(self, scored: ScoredFleet, ranked: pd.DataFrame, lives: pd.DataFrame) -> None:
        self._scored, self._ranked, self._lives = scored, ranked, lives

    @cached_property
    def _doubt(self) -> str | None:
        """Says why the fleet's failures cannot correct the risks, if they cannot."""
        count = FailureCount.of(self._scored.fleet.timeline)
        if not (count.is_too_high or count.is_too_low):
            return None
        cause = "healthy drives were left out" if count.is_too_high else "failures go unrecorded"
        return (
            f"In these readings {count}. It seems that {cause}, so the failures to expect rest on the risks alone, "
            "and the survival curves describe only these readings."
        )

    @cached_property
    def _records(self) -> dict[str | None, TrackRecord]:
        return {} if self._doubt else track_records(self._scored)

    def plan(self, days: int, budget: int | None) -> Plan:
        _check(days, budget)
        ranked, about = self._ranked, self._ranked.attrs
        hazards, is_urgent = drive_hazards(ranked), (ranked["verdict"] == "replace").to_numpy()
        draw, models, futures = FailureDraws(days), [], []
        for model, rows in ranked.groupby(ranked["model"].fillna("")).indices.items():
            name = str(model) or None
            expected, counts = draw(hazards[rows], self._records.get(name, TrackRecord()))
            models.append(_outlook(name, is_urgent[rows], expected, counts))
            futures.append(counts)

        candidates = ranked[ranked["risk"].notna() | ranked["verdict"].isin(_ALARMS)]
        chosen = ranked[is_urgent] if budget is None else candidates.head(budget)
        has_risks = about["is_probability"] and chosen["risk"].notna().any()
        notes = [*about["notices"], *about["notes"], *filter(None, [self._doubt])]
        return Plan(
            date=about["today"],
            days=days,
            predictor=about["model"],
            horizon=about["horizon"],
            is_probability=about["is_probability"],
            simulated=about["simulated"],
            notes=notes,
            models=sorted(models, key=lambda outlook: -outlook.expected),
            total=_outlook(None, is_urgent, sum(each.expected for each in models), np.sum(futures, axis=0)),
            budget=budget,
            replacements=[_replacement(row) for row in chosen.to_dict("records")],
            prevented=float(chosen["risk"].sum()) if has_risks else None,
            survival=survival_curves(self._lives),
        )


def _check(days: int, budget: int | None) -> None:
    if not 1 <= days <= MOST_DAYS:
        raise KgdriveError(f"A plan cannot cover {days} days. Give a number from 1 to {MOST_DAYS}.")
    if budget is not None and budget < 0:
        raise KgdriveError(f"A budget of {budget} drives is too small. Give 0 or more.")


def _outlook(model: str | None, is_urgent: Mask, expected: float, counts: Ints) -> FailureOutlook:
    low, high = np.quantile(counts, [0.05, 0.95], method="inverted_cdf").astype(int).tolist()
    drives, urgent = len(is_urgent), int(is_urgent.sum())
    return FailureOutlook(
        model=model, drives=drives, to_replace=urgent, expected=expected, interval=(low, high), spares=high
    )


def _replacement(row: dict[Hashable, Any]) -> Replacement:
    known = {name: value for name, value in row.items() if pd.notna(value)}
    place = {name: str(known[name]) for name in (*PLACES, "bay", "group") if name in known}
    return Replacement.model_validate({"model": None, "risk": None, **known, "place": place})
