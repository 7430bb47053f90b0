"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class KgdriveError(Exception):
    """A mistake in a file, query or option. The message names the place and the cure."""


class CellError(Exception):
    """A bad value in a column. Whoever knows where the rows came from turns it into a `KgdriveError`."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def suggest(word: str, choices: Iterable[str]) -> str:
    """The cure for a name that is not among `choices`."""
    names = sorted(filter(None, choices))
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
