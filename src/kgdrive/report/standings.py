"""What both kinds of comparison say: which differences are noise, and what H2O built."""

from collections.abc import Mapping, Sequence

from kgdrive.evaluation.bootstrap import ConfidenceIntervals
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.report.page import Block, Heading
from kgdrive.report.text import TextTable


def with_interval(score: float, standing: ConfidenceIntervals) -> str:
    return f"{score:.3f} ({standing.interval[0]:.3f} to {standing.interval[1]:.3f})"


def noise(models: Mapping[str, ConfidenceIntervals], best: str, score: str) -> list[Block]:
    def gaps(within_noise: bool) -> str:
        return ", ".join(
            f"{name} ({standing.against_best[0]:+z.3f} to {standing.against_best[1]:+z.3f})"
            for name, standing in models.items()
            if name != best and standing.within_noise == within_noise
        )

    level, behind = gaps(within_noise=True), gaps(within_noise=False)
    text = f"{best} has the highest {score}."
    text += f" The difference is within noise for {level}." if level else ""
    text += f" Behind it by more than noise: {behind}." if behind else ""
    return [text] if len(models) > 1 else []


def leaderboard(entries: Sequence[LeaderboardEntry]) -> list[Block]:
    rows = [[entry.model, f"{entry.auc:.3f}", f"{entry.aucpr:.3f}", f"{entry.logloss:.5f}"] for entry in entries]
    table = TextTable(["model", "AUC", "AUCPR", "log loss"], rows)
    return [Heading("H2O's leaderboard, cross-validated on the training rows"), table] if entries else []


def left_out(skipped: Mapping[str, str]) -> list[Block]:
    return [f"Left out: {name}. {reason}" for name, reason in skipped.items()]
