"""Builds the paragraphs and tables that the reports of both protocols of `kgdrive compare` share."""

from collections.abc import Mapping, Sequence

from kgdrive.evaluation.bootstrap import ConfidenceIntervals
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.report.page import Block, Heading
from kgdrive.report.text import TextTable


def with_interval(score: float, model: ConfidenceIntervals) -> str:
    return f"{score:.3f} ({model.interval[0]:.3f} to {model.interval[1]:.3f})"


def differences(models: Mapping[str, ConfidenceIntervals], best: str, score: str) -> list[Block]:
    """Says which model has the best `score`, and whether each other model trails it by more than noise."""

    def gaps(within_noise: bool) -> str:
        return ", ".join(
            f"{name} ({model.against_best[0]:+z.3f} to {model.against_best[1]:+z.3f})"
            for name, model in models.items()
            if name != best and model.within_noise == within_noise
        )

    text = f"{best} has the highest {score}."
    if tied := gaps(within_noise=True):
        text += f" The difference is within noise for {tied}."
    if behind := gaps(within_noise=False):
        text += f" Behind it by more than noise: {behind}."
    return [text] if len(models) > 1 else []


def leaderboard(entries: Sequence[LeaderboardEntry]) -> list[Block]:
    """Returns a table of the models that H2O AutoML built, or nothing if it did not run."""
    rows = [[entry.model, f"{entry.auc:.3f}", f"{entry.aucpr:.3f}", f"{entry.logloss:.5f}"] for entry in entries]
    table = TextTable(["model", "AUC", "AUCPR", "log loss"], rows)
    return [Heading("H2O's leaderboard, cross-validated on the training rows"), table] if entries else []


def left_out(skipped: Mapping[str, str]) -> list[Block]:
    """Says why each skipped predictor did not run."""
    return [f"Left out: {name}. {reason}" for name, reason in skipped.items()]
