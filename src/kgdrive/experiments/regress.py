"""The `regress` experiment, which repeats the regression paper: how many days are left to a drive that will fail?

It selects the failed drives' readings, and cross-validates each model of `tabular.regressors` on them.
"""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import check_seed
from kgdrive._common.progress import progress_bar
from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.history import FleetHistory
from kgdrive.graph.features import FILL_DAYS, ChosenInputs, FeatureSettings
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular.regressors import FOLDS, REGRESSORS, SVR_ROWS, Fit, cross_validate, grouped_folds
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_MOST_DRIVES, _MOST_ROWS = 500, 30_000


@dataclass(frozen=True)
class FailedDriveReadings:
    """The failed drives' readings, up to and including the day of failure.

    Attributes:
        inputs: The name of each column of `values`.
        values: A row for each reading. A gap takes the drive's last known value, and is NaN if there is none.
        days_left: The target, which is the days from each reading to its drive's first failure.
        drive: A number for each reading's drive.
        day: Each reading's date, in days since 1970.
        available: How many such readings the workspace has. If there are very many, the arrays hold a sample.
    """

    inputs: list[str]
    values: Floats
    days_left: Floats
    drive: Ints
    day: Ints
    available: int

    @classmethod
    def of(cls, timeline: Timeline, seed: int) -> Self:
        """Selects the readings from a timeline of all drives. `seed` chooses the sample, if one is needed."""
        random, failing = np.random.default_rng(seed), np.unique(timeline.entity[timeline.failed])
        if len(failing) < FOLDS:
            raise KgdriveError(
                f"Regression needs at least {FOLDS} failed drives, and there are {len(failing)}. "
                "Add more history with `kgdrive build-kg`."
            )
        timeline = timeline.select(np.isin(timeline.entity, failing))
        days = Outcomes.of(timeline).days_left.astype(float)
        rows = np.flatnonzero(days >= 0)
        available = len(rows)
        if available > _MOST_ROWS:  # drives are sampled first, so that each keeps neighbouring days, as in the paper
            rows = rows[np.isin(timeline.entity[rows], random.permutation(failing)[:_MOST_DRIVES])]
            rows = np.sort(random.permutation(rows)[:_MOST_ROWS])
        # The inputs are chosen on the days before the failure, so that a value that only repeats the label is left out.
        inputs = ChosenInputs.choose(timeline.select(days > 0), FeatureSettings()) if (days > 0).any() else None
        if not inputs or not inputs.values:
            raise KgdriveError(
                "The failed drives have no readings with differing values from before their day of failure. "
                "Add their earlier days with `kgdrive build-kg`."
            )
        values = np.column_stack([timeline.filled(name, FILL_DAYS)[rows] for name in inputs.values])
        return cls(inputs.values, values, days[rows], timeline.entity[rows], timeline.day[rows], available)


@dataclass(frozen=True, repr=False)
class Regression:
    """The result of `regress`.

    Attributes:
        row: Each regressor's scores with the readings split at random, so that a drive is on both sides of the split.
        drive: Its scores with whole drives held out.
        data: The readings that were used.
        simulated: Whether the workspace holds simulated drives.
        folds: The number of folds.
        svr_rows: The most rows of a fold that a support vector regressor is trained on.
    """

    row: dict[str, Fit]
    drive: dict[str, Fit]
    data: FailedDriveReadings
    simulated: bool
    folds: int = FOLDS
    svr_rows: int = SVR_ROWS

    def as_dict(self) -> dict[str, dict[str, dict[str, float]]]:
        """Returns what `--json` prints."""
        return {
            split: {name: {"mse": fit.mse, "mae": fit.mae, "r2": fit.r2} for name, fit in fits.items()}
            for split, fits in (("row", self.row), ("drive", self.drive))
        }

    def to_pandas(self) -> pd.DataFrame:
        """Returns the scores, with a row for each split and regressor."""
        rows = {(split, name): scores for split, fits in self.as_dict().items() for name, scores in fits.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["split", "model"])

    def __repr__(self) -> str:
        row, drive = (max(fit.r2 for fit in fits.values()) for fits in (self.row, self.drive))
        return f"<Regression{' (simulated)' * self.simulated}: best R² {row:.2f} by row, and {drive:.2f} by drive>"


def regress(*, seed: int = 0, workspace: PathLike | None = None) -> Regression:
    """Cross-validates the regression paper's models of the days left to a drive that is known to fail.

    Args:
        seed: The seed of the folds and of the models.
        workspace: The workspace's folder. The default is $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        Each regressor's scores, once with the readings split at random and once with whole drives held out.
    """
    check_seed(seed)
    folder = Workspace(workspace)
    manifest = folder.manifest()
    data = FailedDriveReadings.of(FleetHistory.load(folder, manifest).hard_disks(), seed)
    log.info("Fitting %d regressors to %s readings, %d times each.", len(REGRESSORS), f"{len(data.day):,}", 2 * FOLDS)
    if manifest.simulated:
        log.warning("These drives are simulated.")
    fits: dict[str, dict[str, Fit]] = {"row": {}, "drive": {}}
    with progress_bar("Fitting", 2 * len(REGRESSORS)) as advance:
        for split, groups in (("row", np.arange(len(data.drive))), ("drive", data.drive)):
            for name in REGRESSORS:
                fits[split][name] = cross_validate(name, data.values, data.days_left, grouped_folds(groups, seed), seed)
                advance(1)
    return Regression(fits["row"], fits["drive"], data, manifest.simulated)
