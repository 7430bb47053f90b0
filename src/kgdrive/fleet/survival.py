"""Estimates the share of a drive model's drives that live to each age: the Kaplan-Meier curve, with delayed entry.

A drive counts only at the ages at which it was observed. One that was first seen at three years says nothing about
the first three, because the drives that failed before then were never seen.
"""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from kgdrive._common.arrays import Ints, Mask

MIN_AT_RISK = 10  # Among fewer drives, a single failure would drag down the whole rest of a curve.
_Z_95 = 1.959964  # 95% of a normal distribution lies within this many standard deviations


class SurvivalStep(BaseModel):
    """An age at which drives failed.

    Attributes:
        age: The age in days.
        at_risk: The number of drives that were observed at that age.
        failures: How many of them failed.
        surviving: The estimated share of drives that live beyond that age.
        interval: The 95% confidence interval of that share.
    """

    age: int
    at_risk: int
    failures: int
    surviving: float
    interval: tuple[float, float]


class SurvivalCurve(BaseModel):
    """The survival of one model's drives that had reached `first_age`. All ages are in days.

    Attributes:
        model: The drive model, or None for the drives whose model is not known.
        drives: The number of drives that were observed at some age in the curve.
        first_age: The age at which the curve starts, at 100%.
        last_age: The age at which it ends.
        unseen_days: The days between those two at which no drive was observed. The curve is level there.
        steps: The ages at which it falls.
    """

    model: str | None
    drives: int
    first_age: int
    last_age: int
    unseen_days: int
    steps: list[SurvivalStep]

    @property
    def failures(self) -> int:
        return sum(step.failures for step in self.steps)

    @property
    def is_informative(self) -> bool:
        """Tells whether the interval rules anything out, which takes a failure among drives that did not all fail."""
        return bool(self.steps) and self.steps[0].surviving > 0

    def surviving(self, age: int) -> float | None:
        """Returns the share that lives beyond an age, or None if the curve does not cover that age."""
        if not self.first_age < age <= self.last_age:
            return None
        return min((step.surviving for step in self.steps if step.age <= age), default=1.0)


def survival_curves(lives: pd.DataFrame) -> list[SurvivalCurve]:
    """Returns a curve for each model in the result of `drive_lives`, those with the most failures first."""
    curves = []
    for model, drives in lives.dropna(subset="age").groupby("model", dropna=False):
        entry = drives["age"].to_numpy(int)
        name = model if isinstance(model, str) else None
        curves.append(kaplan_meier(name, entry, entry + drives["days"].to_numpy(), drives["failed"].to_numpy()))
    return sorted(curves, key=lambda curve: (-curve.failures, -curve.drives))


def kaplan_meier(model: str | None, entry: Ints, end: Ints, failed: Mask) -> SurvivalCurve:
    """Estimates one curve. Each drive is at risk at the ages above its `entry`, up to and including its `end`.

    The curve runs from the first to the last age with `MIN_AT_RISK` drives or, if there is none, over all ages seen.
    """
    size = end.max() + 2
    at_risk = np.cumsum(np.bincount(entry + 1, minlength=size) - np.bincount(end + 1, minlength=size))
    first, last = np.flatnonzero(at_risk >= (MIN_AT_RISK if at_risk.max() >= MIN_AT_RISK else 1))[[0, -1]]
    ages, failures = np.unique(end[failed & (end >= first) & (end <= last)], return_counts=True)
    observed = at_risk[ages]
    surviving = np.cumprod(1 - failures / observed)
    # This is Greenwood's variance on the log-log scale, which keeps the interval between 0 and 1.
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(failures / observed / (observed - failures))) / -np.log(surviving)
        low, high = surviving ** np.exp(_Z_95 * error), surviving ** np.exp(-_Z_95 * error)
    # Once every observed drive has failed, the variance is undefined, and the upper bound stays where it was.
    low, high = np.nan_to_num(low), pd.Series(high).ffill().fillna(1).to_numpy()
    return SurvivalCurve(
        model=model,
        drives=int(np.sum((end >= first) & (entry < last))),
        first_age=first - 1,
        last_age=last,
        unseen_days=int(np.sum(at_risk[first:last] == 0)),
        steps=[
            SurvivalStep(age=age, at_risk=drives, failures=lost, surviving=share, interval=(least, most))
            for age, drives, lost, share, least, most in zip(
                ages, observed, failures, surviving, low, high, strict=True
            )
        ],
    )
