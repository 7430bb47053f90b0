"""Searches, filters, sorts and pages the drives, for the fleet page and /api/drives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, Field

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.fleet.search import has_words, search_texts
from kgdrive.fleet.state import GONE, STATES
from kgdrive.forecast.history import PLACES
from kgdrive.report.ranking import VERDICT_ORDER, worst_first

LISTED_STATES = STATES[:GONE]
ANY_STATE = "any"


class DriveSearch(BaseModel):
    """The query parameters of the fleet page and of /api/drives."""

    q: str = ""  # words, each of which must occur in the serial, model, place, context or reason
    verdict: str = ""
    state: str = ""  # by default, the drives that are in service or silent
    model: str = ""
    location: str = ""  # a kind of place and its name, such as "host nas1"
    group: str = ""  # the name of a pool or array
    sort: str = ""  # a column, with "-" in front for descending order; by default the worst drives come first
    page: Annotated[int, Field(ge=1, le=10**9)] = 1
    size: Annotated[int, Field(ge=1, le=10_000)] = 25


@dataclass(frozen=True)
class DriveList:
    """The drives, prepared for repeated searches."""

    ranked: pd.DataFrame  # the result of `predict`
    former: pd.DataFrame  # the result of `former_drives`

    @cached_property
    def table(self) -> pd.DataFrame:
        """Returns all drives, worst first and the former ones last, each with the narrowest `location` known."""
        table = pd.concat([worst_first(self.ranked, 0), self.former], ignore_index=True)
        location = pd.Series(None, table.index, "string")
        for name in PLACES:
            if name in table and name != "device":
                location = (f"{name} " + table[name].astype("string")).fillna(location)
        table.attrs = {name: self.ranked.attrs[name] for name in ("context", "is_probability")}
        return table.assign(location=location)

    @cached_property
    def _search_texts(self) -> "pd.Series[str]":
        return search_texts(self.table)

    def find(self, search: DriveSearch) -> pd.DataFrame:
        """Returns all drives that match, in the order asked for."""
        if search.verdict and search.verdict not in VERDICT_ORDER:
            raise KgdriveError(f"There is no verdict {search.verdict!r}. {suggest(search.verdict, VERDICT_ORDER)}")
        if search.state and search.state not in (*STATES, ANY_STATE):
            raise KgdriveError(f"There is no state {search.state!r}. {suggest(search.state, (*STATES, ANY_STATE))}")
        kind, _, place = search.location.partition(" ")
        if search.location and not (place and kind in PLACES):
            raise KgdriveError(f"A location is one of {', '.join(PLACES)}, then a space and its name.")
        table, keep = self.table, has_words(self._search_texts, search.q)
        keep &= table["state"].isin({"": LISTED_STATES, ANY_STATE: STATES}.get(search.state, [search.state]))
        for name, wanted in (("verdict", search.verdict), ("model", search.model), (kind, place)):
            if wanted:
                keep &= name in table and table[name] == wanted
        if search.group:
            groups = [group for group in self.ranked.attrs["groups"] if group["group"] == search.group]
            is_member = table["serial_number"].isin([serial for group in groups for serial in group["members"]])
            keep &= is_member | ("group" in table and table["group"] == search.group)
        found, column = table[keep.fillna(False)], search.sort.removeprefix("-")
        if not column:
            return found
        if column not in table:
            raise KgdriveError(f"There is no column {column!r} to sort by. {suggest(column, table.columns)}")
        order = {verdict: place for place, verdict in enumerate(VERDICT_ORDER)}
        key = (lambda verdicts: verdicts.map(order)) if column == "verdict" else None
        return found.sort_values(column, ascending=search.sort == column, kind="stable", key=key)


def page_of(found: pd.DataFrame, search: DriveSearch) -> list[dict[str, Any]]:
    """Returns the rows on the page that `search` asks for."""
    rows = found.iloc[(search.page - 1) * search.size : search.page * search.size]
    return records(rows.assign(date=rows["date"].dt.date))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Returns the rows as dicts of plain Python values, with None for a missing value."""
    rows = table.to_dict("records")
    return [{str(name): None if pd.isna(value) else value for name, value in row.items()} for row in rows]
