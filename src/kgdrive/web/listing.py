"""Search, filter, sort and paging over the ranked drives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, Field

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.fleet.verdicts import VERDICTS
from kgdrive.forecast.history import PLACES


class Choice(BaseModel):
    """The parameters of the fleet page and of /api/drives."""

    q: str = ""  # words that the serial, model, place or reason must all hold
    verdict: str = ""
    model: str = ""
    location: str = ""  # a kind of place and its name, such as "host nas1"
    sort: str = ""  # a column, after a minus for descending; by default, worst first
    page: Annotated[int, Field(ge=1, le=10**9)] = 1
    size: Annotated[int, Field(ge=1, le=10_000)] = 25


@dataclass(frozen=True)
class Listing:
    ranked: pd.DataFrame  # as `predict` gives it

    @cached_property
    def verdicts(self) -> dict[str, int]:
        return {verdict: int((self.ranked["verdict"] == verdict).sum()) for verdict in VERDICTS}

    @cached_property
    def expected(self) -> float | None:
        """Failures within the horizon, among the drives that have a risk."""
        is_known = self.ranked.attrs["is_probability"] and self.ranked["risk"].notna().any()
        return float(self.ranked["risk"].sum()) if is_known else None

    @cached_property
    def table(self) -> pd.DataFrame:
        """With `location`, the narrowest place that each drive is known to be in."""
        location = pd.Series(None, self.ranked.index, "string")
        for name in PLACES:
            if name in self.ranked and name != "device":
                location = (f"{name} " + self.ranked[name].astype("string")).fillna(location)
        return self.ranked.assign(location=location)

    @cached_property
    def _words(self) -> "pd.Series[str]":
        others = self.ranked.filter(["model", "reason", *PLACES]).astype("string")
        return self.ranked["serial_number"].astype("string").str.cat(others, sep="\n", na_rep="").str.lower()

    def find(self, choice: Choice) -> pd.DataFrame:
        """All that match, in order."""
        table = self.table
        keep = pd.Series(True, table.index)
        for word in choice.q.lower().split()[:20]:
            keep &= self._words.str.contains(word, regex=False)
        if choice.verdict and choice.verdict not in VERDICTS:
            raise KgdriveError(f"There is no verdict {choice.verdict!r}. {suggest(choice.verdict, VERDICTS)}")
        kind, _, place = choice.location.partition(" ")
        if choice.location and not (place and kind in PLACES):
            raise KgdriveError(f"A location is one of {', '.join(PLACES)}, then a space and its name.")
        for name, wanted in (("verdict", choice.verdict), ("model", choice.model), (kind, place)):
            if wanted:
                keep &= name in table and table[name] == wanted
        found, column = table[keep.fillna(False)], choice.sort.removeprefix("-")
        if not column:
            return found
        if column not in table:
            raise KgdriveError(f"There is no column {column!r} to sort by. {suggest(column, table.columns)}")
        key = (lambda verdicts: verdicts.map(VERDICTS.index)) if column == "verdict" else None
        return found.sort_values(column, ascending=choice.sort == column, kind="stable", key=key)


def page_of(found: pd.DataFrame, choice: Choice) -> list[dict[str, Any]]:
    rows = found.iloc[(choice.page - 1) * choice.size : choice.page * choice.size]
    return records(rows.assign(date=rows["date"].dt.date))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of plain Python values, with None for a missing one."""
    rows = table.to_dict("records")
    return [{str(name): None if pd.isna(value) else value for name, value in row.items()} for row in rows]
