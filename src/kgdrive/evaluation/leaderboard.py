"""A row of an AutoML leaderboard, as a predictor stores it and as the comparison's report shows it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LeaderboardEntry:
    """One model that the search built. Its scores are cross-validated on the training rows.

    Attributes:
        model: H2O's name for it, such as "GBM_1".
        auc: The area under the ROC curve.
        aucpr: The area under the precision-recall curve.
        logloss: The mean cross-entropy.
    """

    model: str
    auc: float
    aucpr: float
    logloss: float
