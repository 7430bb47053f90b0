"""Puts a model card's scores and doubts into words, for the /model web page."""

from collections.abc import Iterator

from kgdrive.evaluation.failure_rate import DAYS_IN_100_YEARS, describe_rate
from kgdrive.report.text import TextTable, count, number_cell, with_interval
from kgdrive.workspace.models import Card, PeriodScores

_FEW_FAILURES = 30  # With fewer failing drives, a score is mostly luck.


def scores_table(card: Card, scores: PeriodScores) -> TextTable:
    """Compares the model with the sum of counters, and with guessing."""
    rows = [
        [name, with_interval(quality.average_precision, interval, ".3f")]
        + [number_cell(share, ".0%") for share in (quality.caught_at_0_2_percent, quality.caught_at_1_percent)]
        for name, quality, interval in (
            (card.name, scores.model, scores.model_interval),
            ("sum of counters", scores.counters, scores.counters_interval),
        )
    ]
    rows.append(["chance", f"{scores.model.observed_rate:.2g}", "-", "-"])
    precision = f"Average precision{' (95% interval)' if scores.model_interval else ''}"
    return TextTable(["Predictor", precision, "Caught at 0.2% false alarms", "At 1%"], rows)


def precision_meaning(card: Card) -> str:
    """Explains average precision, and gives the level that guessing reaches."""
    if scores := card.backtest or card.held_out:
        chance = f"{scores.model.observed_rate:.2g} here"
    else:
        chance = f"about {card.data.failures * card.horizon / max(card.data.readings, 1):.1g} on its training data"
    return (
        "Average precision says how well the ranking puts failing drives first. Of the readings ranked as high "
        f"as one before a failure, it is the average share whose drive fails within {count(card.horizon, 'day')}. "
        f"A perfect ranking gets 1. Chance gets the share of all readings that come before a failure: {chance}."
    )


def failure_rate(card: Card) -> str | None:
    """Gives the failure rate of the training data, if the card has one."""
    if not card.observed_failure_rate:
        return None
    return describe_rate(card.data.failures, DAYS_IN_100_YEARS * card.data.failures / card.observed_failure_rate)


def doubts(card: Card) -> Iterator[str]:
    """Yields what training warned of, and what its scores warn of."""
    if card.no_backtest:
        yield f"No backtest: {card.no_backtest}."
    elif card.held_out and not card.backtest:
        yield "No backtest was run in training, so nothing here shows how the model does on later days."
    if card.failure_rate is not None:
        yield f"Its risks rest on a stated failure rate of {card.failure_rate:g}% a year, not on that of its readings."
    if scores := card.backtest or card.held_out:
        if scores.model.failing_drives < _FEW_FAILURES:
            yield f"Its scores rest on only {count(scores.model.failing_drives, 'failing drive')}."
        if scores.model.average_precision < scores.counters.average_precision:
            yield "It ranked the drives worse than the plain sum of their error counters did."
