"""Finds out whether a saved model learned from data that makes its risks wrong.

Training refuses such data, so this concerns only the models that release 0.1.0 saved.
"""

from kgdrive.evaluation.failure_rate import FailureCount
from kgdrive.forecast.history import SPEC
from kgdrive.workspace.context_leaks import stored_leaks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card


def training_faults(workspace: Workspace, card: Card) -> list[str]:
    """Returns a message for each fault in what the model learned from."""
    if not (card.is_from_first_release and card.is_probability):
        return []
    faults = []
    if (count := _failure_count(card)).is_too_high or count.is_too_low:
        faults.append(
            f"The risks of the model {card.name!r} are far too {'high' if count.is_too_high else 'low'}: in the "
            f"readings that it learned from, {count}. Train it again, with --failure-rate PERCENT."
        )
    for leak in stored_leaks(workspace, workspace.manifest()):
        if any(SPEC.short(leak.predicate) in path for path in card.inputs):
            faults.append(f"The model {card.name!r} learned from hindsight. {leak} Then train it again.")
    return faults


def _failure_count(card: Card) -> FailureCount:
    """Estimates the days in service, which the card does not hold.

    There is at least one for each reading. The share of scored readings that came before a failure shows whether there
    were more, as there are with weekly readings.
    """
    days = float(card.data.readings)
    if scores := card.held_out or card.backtest:
        days = max(days, card.data.failures * card.horizon / scores.model.observed_rate)
    return FailureCount(card.data.drives, card.data.failures, days)
