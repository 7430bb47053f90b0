"""The regression paper's experiment: how many days are left to a drive that is known to fail."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import check_seed
from kgdrive._common.progress import progress_bar
from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.history import FleetHistory
from kgdrive.graph.features import ChosenInputs
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular.regressors import FOLDS, REGRESSORS, SVR_ROWS, Folds, Predictions, cross_validate, folds_of
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_MOST_DRIVES, _MOST_ROWS = 500, 30_000
_FILL_DAYS = 14


@dataclass(frozen=True)
class FailedDriveReadings:
    """The failed drives' readings, up to and including the day of failure."""

    inputs: list[str]
    values: Floats
    days_left: Floats
    drive: Ints
    day: Ints
    available: int  # the readings before any sampling

    @classmethod
    def of(cls, timeline: Timeline, seed: int) -> Self:
        random, failing = np.random.default_rng(seed), np.unique(timeline.entity[timeline.failed])
        if len(failing) < FOLDS:
            raise KgdriveError(
                f"Regression needs at least {FOLDS} failed drives, and there are {len(failing)}. "
                "Add more history with `kgdrive build-kg`."
            )
        timeline = timeline.select(np.isin(timeline.entity, failing))
        days = Outcomes.of(timeline).days_left
        rows = np.flatnonzero(days >= 0)
        available = len(rows)
        if available > _MOST_ROWS:  # drives first, so that each keeps neighbouring days, as the paper's do
            rows = rows[np.isin(timeline.entity[rows], random.permutation(failing)[:_MOST_DRIVES])]
            rows = np.sort(random.permutation(rows)[:_MOST_ROWS])
        # Judged before the day of failure, so that a restated label is no input.
        facts = ChosenInputs.choose(timeline.select(days > 0), counters=()) if (days > 0).any() else None
        if not facts or not facts.values:
            raise KgdriveError(
                "The failed drives have no readings with differing values from before their day of failure. "
                "Add their earlier days with `kgdrive build-kg`."
            )
        values = np.column_stack([timeline.filled(name, _FILL_DAYS)[rows] for name in facts.values])
        return cls(facts.values, values, days[rows].astype(float), timeline.entity[rows], timeline.day[rows], available)

    def fit(self, name: str, folds: Folds, seed: int) -> "Fit":
        predictions = cross_validate(name, self.values, self.days_left, folds, seed)
        tested = ~np.isnan(predictions.days)
        pair = self.days_left[tested], predictions.days[tested]
        return Fit(float(mean_squared_error(*pair)), float(mean_absolute_error(*pair)), r2_score(*pair), predictions)


@dataclass(frozen=True)
class Fit:
    mse: float  # in days squared
    mae: float  # in days
    r2: float
    predictions: Predictions


@dataclass(frozen=True)
class Regression:
    row: dict[str, Fit]  # with rows split at random, the paper's way
    drive: dict[str, Fit]  # with whole drives held out
    data: FailedDriveReadings
    simulated: bool
    folds: int = FOLDS
    svr_rows: int = SVR_ROWS

    def as_dict(self) -> dict[str, dict[str, dict[str, float]]]:
        return {
            split: {name: {"mse": fit.mse, "mae": fit.mae, "r2": fit.r2} for name, fit in fits.items()}
            for split, fits in (("row", self.row), ("drive", self.drive))
        }


def regress(*, seed: int = 0, workspace: PathLike | None = None) -> Regression:
    """Cross-validate the paper's regressors on the failed drives, by row and by drive."""
    check_seed(seed)
    folder = Workspace(workspace)
    manifest = folder.manifest()
    data = FailedDriveReadings.of(FleetHistory.load(folder, manifest).hard_disks(), seed)
    log.info("Fitting %d regressors to %s readings, %d times each.", len(REGRESSORS), f"{len(data.day):,}", 2 * FOLDS)
    if manifest.simulated:
        log.warning("These drives are simulated.")
    by_row: dict[str, Fit] = {}
    by_drive: dict[str, Fit] = {}
    with progress_bar("Fitting", 2 * len(REGRESSORS)) as advance:
        for fits, groups in ((by_row, np.arange(len(data.drive))), (by_drive, data.drive)):
            for name in REGRESSORS:
                fits[name] = data.fit(name, folds_of(groups, seed), seed)
                advance(1)
    return Regression(by_row, by_drive, data, manifest.simulated)
