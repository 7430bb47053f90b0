"""The errors that a user's mistake raises, and a helper that suggests a fix for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


class KgdriveError(Exception):
    """A mistake in a file, query or option. The message says where it is and how to fix it."""


class CellError(Exception):
    """A bad value in a column. The caller that knows the rows' file turns it into a `KgdriveError`."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def suggest(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence that suggests the closest of `choices` to a misspelt word, or else lists them."""
    names = sorted(filter(None, choices))
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
