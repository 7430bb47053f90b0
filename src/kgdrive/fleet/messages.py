"""Words changes as the messages that `notify` sends."""

from collections.abc import Sequence
from dataclasses import dataclass

from kgdrive.fleet.changes import KINDS, URGENT, Change
from kgdrive.fleet.notices import escaped

MOST_MESSAGES = 10  # With more changes than this, those of one day and kind share a message.
MOST_LINES = 25


@dataclass(frozen=True)
class Message:
    """`level` is Apprise's type of notification. `changes` are those that count as sent once the message has gone."""

    title: str
    body: str
    level: str
    changes: Sequence[Change] = ()


def messages(changes: Sequence[Change], simulated: bool) -> list[Message]:
    """Returns a message for each change or, if there are many, for each day and kind. The oldest come first.

    Each urgent change is named, however many messages that takes. Of the others, such as when a whole site falls
    silent, a message names the first and counts the rest.
    """
    batches: dict[object, list[Change]] = {}
    for number, change in enumerate(changes):
        key = number if len(changes) <= MOST_MESSAGES else (change.date, KINDS.index(change.change))
        batches.setdefault(key, []).append(change)
    found, sender = [], "kgdrive (simulated drives)" if simulated else "kgdrive"
    for batch in batches.values():
        step = MOST_LINES if batch[0].change in URGENT else len(batch)
        found += [_message(batch[start : start + step], sender) for start in range(0, len(batch), step)]
    return found


def _message(batch: Sequence[Change], sender: str) -> Message:
    first, lines = batch[0], [_line(change) for change in batch[:MOST_LINES]]
    if len(batch) > MOST_LINES:
        lines.append(f"And {len(batch) - MOST_LINES:,} more: see `kgdrive predict --changes --date {first.date}`.")
    names = escaped(first.name) + (f" and {len(batch) - 1:,} more" if len(batch) > 1 else "")
    verdict = f" ({first.verdict})" if len(batch) == 1 and first.verdict in ("replace", "watch") else ""
    return Message(f"{sender}: {first.change}: {names}{verdict}", "\n".join(lines), _level(first), batch)


def _line(change: Change) -> str:
    details = f" ({escaped(change.details)})" if change.details else ""
    verdicts = [change.verdict, f"was {change.was}" if change.was not in (None, change.verdict) else None]
    summary = ", ".join(filter(None, [change.change, *verdicts]))
    return f"{change.date} {escaped(change.name)}{details}: {summary}. Reason: {escaped(change.reason)}."


def _level(change: Change) -> str:
    if change.change in URGENT:
        return "warning" if change.verdict == "watch" else "failure"
    if change.change in ("silent", "unknown", "gone"):
        return "warning"
    return "success" if change.change in ("cleared", "whole") else "info"
