"""The result of `compare` under the forward protocol."""

from datetime import date

import pandas as pd
from pydantic import BaseModel, Field, InstanceOf

from kgdrive.evaluation.bootstrap import ConfidenceIntervals
from kgdrive.evaluation.curves import Curves
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.evaluation.metrics import Quality


class ForwardScores(ConfidenceIntervals):
    """One predictor's scores, as means over its seeds. The inherited intervals are those of the average precision.

    Attributes:
        average_precision: The area under the precision-recall curve of the drive-days.
        caught_at_0_2_percent: The share of failing drives that get an alarm, when 0.2% of healthy drives do.
        caught_at_1_percent: The same at 1%.
        median_warning_days: The median days from the first alarm to the failure, among the drives caught at 1%.
        training_seconds: The wall-clock time of one training. None for risks that `scores` gave.
        saved_as: The name in the workspace of the model that seed 0 gave. None for risks that `scores` gave.
        missing_rows: How many of the scored rows it gave no risk. They rank last.
        seeds: The scores of each seed.
        curves: The points of the report's figures, for seed 0.
    """

    average_precision: float
    caught_at_0_2_percent: float | None
    caught_at_1_percent: float | None
    median_warning_days: float | None
    training_seconds: float | None
    saved_as: str | None
    missing_rows: int
    seeds: list[Quality]
    curves: InstanceOf[Curves] = Field(exclude=True, repr=False)


class Comparison(BaseModel):
    """The result of `compare` under the forward protocol.

    Attributes:
        protocol: Always "forward".
        simulated: Whether the workspace holds simulated drives.
        horizon: How many days ahead failures were predicted.
        trained_until: The last day that was trained on.
        first_day: The first day that was scored.
        last_day: The last day that was scored.
        drive_days: How many rows were scored.
        failing_drives: How many drives fail within the horizon of a scored row.
        observed_rate: The share of scored rows that are positive, which is the average precision of guessing.
        best: The predictor with the highest average precision.
        models: The scores of each kind, and of each name in `scores`.
        skipped: The reason for each kind that could not be run.
        leaderboard: The models that AutoML tried with seed 0, if it ran.
    """

    protocol: str = "forward"
    simulated: bool
    horizon: int
    trained_until: date
    first_day: date
    last_day: date
    drive_days: int
    failing_drives: int
    observed_rate: float
    best: str
    models: dict[str, ForwardScores]
    skipped: dict[str, str]
    leaderboard: list[LeaderboardEntry]

    def to_pandas(self) -> pd.DataFrame:
        """Returns a row for each predictor, with a column for each figure and for each end of an interval."""
        rows = {}
        for name, scores in self.models.items():
            rows[name] = scores.model_dump(exclude={"seeds", "interval", "against_best"})
            for key, (low, high) in (("interval", scores.interval), ("against_best", scores.against_best)):
                rows[name] |= {f"{key}_low": low, f"{key}_high": high}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
        return table[list(dict.fromkeys(["average_precision", "interval_low", "interval_high", *table.columns]))]

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {model.average_precision:.3f}" for name, model in self.models.items())
        return f"<Comparison{' (simulated)' * self.simulated} of {self.first_day} to {self.last_day}, AP: {scores}>"

    __str__ = __repr__
