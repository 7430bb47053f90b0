"""Searches, filters, sorts and pages the ranked drives, for the fleet page and /api/drives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, Field

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.fleet.state import SILENT, STATES
from kgdrive.forecast.history import PLACES
from kgdrive.report.ranking import VERDICT_ORDER

_LISTED_STATES = STATES[: SILENT + 1]


class DriveSearch(BaseModel):
    """The query parameters of the fleet page and of /api/drives."""

    q: str = ""  # words, each of which must occur in the serial, model, place or reason
    verdict: str = ""
    state: str = ""
    model: str = ""
    location: str = ""  # a kind of place and its name, such as "host nas1"
    sort: str = ""  # a column, with "-" in front for descending order; by default the worst drives come first
    page: Annotated[int, Field(ge=1, le=10**9)] = 1
    size: Annotated[int, Field(ge=1, le=10_000)] = 25


@dataclass(frozen=True)
class DriveList:
    """The ranked drives, prepared for repeated searches."""

    ranked: pd.DataFrame  # the result of `predict`

    @cached_property
    def table(self) -> pd.DataFrame:
        """Returns the drives with a `location` column: the narrowest place that each is known to be in."""
        location = pd.Series(None, self.ranked.index, "string")
        for name in PLACES:
            if name in self.ranked and name != "device":
                location = (f"{name} " + self.ranked[name].astype("string")).fillna(location)
        return self.ranked.assign(location=location)

    @cached_property
    def _search_text(self) -> "pd.Series[str]":
        others = self.ranked.filter(["model", "reason", *PLACES]).astype("string")
        return self.ranked["serial_number"].astype("string").str.cat(others, sep="\n", na_rep="").str.lower()

    def find(self, search: DriveSearch) -> pd.DataFrame:
        """Returns all drives that match, in the order asked for."""
        table = self.table
        keep = pd.Series(True, table.index)
        for word in search.q.lower().split()[:20]:
            keep &= self._search_text.str.contains(word, regex=False)
        if search.verdict and search.verdict not in VERDICT_ORDER:
            raise KgdriveError(f"There is no verdict {search.verdict!r}. {suggest(search.verdict, VERDICT_ORDER)}")
        if search.state and search.state not in _LISTED_STATES:
            raise KgdriveError(f"No listed drive can be {search.state!r}. {suggest(search.state, _LISTED_STATES)}")
        kind, _, place = search.location.partition(" ")
        if search.location and not (place and kind in PLACES):
            raise KgdriveError(f"A location is one of {', '.join(PLACES)}, then a space and its name.")
        for name, wanted in (
            ("verdict", search.verdict),
            ("state", search.state),
            ("model", search.model),
            (kind, place),
        ):
            if wanted:
                keep &= name in table and table[name] == wanted
        found, column = table[keep.fillna(False)], search.sort.removeprefix("-")
        if not column:
            return found
        if column not in table:
            raise KgdriveError(f"There is no column {column!r} to sort by. {suggest(column, table.columns)}")
        key = (lambda verdicts: verdicts.map(VERDICT_ORDER.index)) if column == "verdict" else None
        return found.sort_values(column, ascending=search.sort == column, kind="stable", key=key)


def page_of(found: pd.DataFrame, search: DriveSearch) -> list[dict[str, Any]]:
    """Returns the rows on the page that `search` asks for."""
    rows = found.iloc[(search.page - 1) * search.size : search.page * search.size]
    return records(rows.assign(date=rows["date"].dt.date))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Returns the rows as dicts of plain Python values, with None for a missing value."""
    rows = table.to_dict("records")
    return [{str(name): None if pd.isna(value) else value for name, value in row.items()} for row in rows]
