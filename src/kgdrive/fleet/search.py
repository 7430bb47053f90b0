"""Finds drives in the list by any words about them, for `predict --search` and the fleet page."""

import pandas as pd

from kgdrive.fleet.groups import SharedRows
from kgdrive.forecast.history import PLACES

_MOST_WORDS = 20


def only_matches(ranked: pd.DataFrame, words: str) -> pd.DataFrame:
    """Narrows the list to the drives in which all of the words occur, and to the groups of those drives."""
    found = ranked[has_words(search_texts(ranked), words)].reset_index(drop=True)
    serials = set(found["serial_number"])
    groups = SharedRows(group for group in ranked.attrs["groups"] if not serials.isdisjoint(group["members"]))
    found.attrs |= {"groups": groups, "search": words}
    return found


def search_texts(ranked: pd.DataFrame) -> "pd.Series[str]":
    """Returns the text in which to look for each drive: its serial number, model, reason, place and context."""
    others = ranked.filter(["model", "reason", *PLACES, *ranked.attrs["context"]]).astype("string")
    return ranked["serial_number"].astype("string").str.cat(others, sep="\n", na_rep="").str.lower()


def has_words(texts: "pd.Series[str]", words: str) -> "pd.Series[bool]":
    """Marks those of `search_texts` in which each of the words occurs, in any case."""
    found = pd.Series(True, texts.index)
    for word in words.lower().split()[:_MOST_WORDS]:
        found &= texts.str.contains(word, regex=False)
    return found
