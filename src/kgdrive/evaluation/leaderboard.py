"""The models that an AutoML search built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LeaderboardEntry:
    """A line of the leaderboard. Its figures are cross-validated on the training rows."""

    model: str
    auc: float
    aucpr: float
    logloss: float
