"""What every predictor learns from: each entity's facts, day by day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints, Mask, ranges
from kgdrive._common.days import day_number

_NEVER_BLANK = ("sign",)  # rules run on every row, so a row with no sign has none


@dataclass(frozen=True)
class Link:
    """Edges from rows to named things, such as drive models. Sorted by row; a row may have none or several."""

    rows: Ints
    codes: Ints
    names: list[str]

    def take(self, rows: Ints) -> "Link":
        """The edges of `rows`, numbered by their place in it. A row of -1 has none."""
        rows = rows.astype(self.rows.dtype)  # or searching would copy every edge
        if len(rows) and (np.diff(rows) == 1).all():  # a run takes two searches
            first, end = np.searchsorted(self.rows, np.array([rows[0], rows[-1] + 1], rows.dtype))
            return Link((self.rows[first:end] - rows[0]).astype(np.int32), self.codes[first:end].copy(), self.names)
        starts = np.searchsorted(self.rows, rows)
        counts = np.searchsorted(self.rows, rows, side="right") - starts
        return Link(
            np.repeat(np.arange(len(rows), dtype=np.int32), counts), self.codes[ranges(starts, counts)], self.names
        )


@dataclass(frozen=True)
class Timeline:
    """A row for each entity and day, sorted by both. A row holds only what was known on its day."""

    entity: Ints
    day: Ints  # days since 1970
    failed: Mask  # the label; never an input
    values: dict[str, Floats]  # NaN where missing
    links: dict[str, Link]

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def starts(self) -> Ints:
        """Each entity's first row."""
        return np.flatnonzero(np.diff(self.entity, prepend=-1))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts, append=len(self))

    def per_row(self, per_entity: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_entity, self.lengths)

    def take(self, rows: Ints) -> "Timeline":
        """Some rows, given in ascending order."""
        values = {name: column[rows] for name, column in self.values.items()}
        links = {name: link.take(rows) for name, link in self.links.items()}
        return Timeline(self.entity[rows], self.day[rows], self.failed[rows], values, links)

    def select(self, keep: Mask) -> "Timeline":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def until(self, last: date) -> "Timeline":
        return self.select(self.day <= day_number(last))

    def batches(self, size: int) -> list[Ints]:
        """Every row, in runs of whole entities that are about `size` rows long."""
        return np.split(np.arange(len(self)), self.starts[np.flatnonzero(np.diff(self.starts // size)) + 1])

    def any_above_zero(self, names: Iterable[str]) -> Mask:
        found = np.zeros(len(self), bool)
        for name in self.values.keys() & names:
            found |= self.values[name] > 0
        return found

    @cached_property
    def _key(self) -> Ints:
        return self.entity.astype(np.int64) * 2**32 + self.day

    def earlier(self, rows: Ints, lag: int, slack: int) -> Ints:
        """For each of `rows`, its entity's newest row that is `lag` to `lag + slack` days before, or -1."""
        found = np.searchsorted(self._key, self._key[rows] - lag, side="right") - 1
        return np.where((found >= 0) & (self._key[rows] - self._key[found] <= lag + slack), found, -1)

    def oldest_within(self, rows: Ints, days: int) -> Ints:
        """For each of `rows`, its entity's oldest row that is at most `days` before; at worst the row itself."""
        return np.searchsorted(self._key, self._key[rows] - days)

    def end_within(self, rows: Ints, days: int) -> Ints:
        """For each of `rows`, the row after its entity's last one that is at most `days` later."""
        return np.searchsorted(self._key, self._key[rows] + days, side="right")

    def last_row_where(self, mask: Mask, within: int) -> Ints:
        """The entity's newest row with `mask`, on each row's day or at most `within` days before, or -1."""
        rows = np.maximum.accumulate(np.where(mask, np.arange(len(self)), -1))
        return np.where(
            (rows >= 0) & (self.entity[rows] == self.entity) & (self.day - self.day[rows] <= within), rows, -1
        )

    def filled(self, name: str, within: int) -> Floats:
        """A value, where a gap takes the last one known. A blank then says nothing, as it must: in Backblaze's
        files some columns are blank mostly on the day of failure."""
        column = self.values.get(name, np.full(len(self), np.nan, np.float32))
        missing = np.isnan(column)
        if missing.all() or not missing.any():
            return column
        rows = self.last_row_where(~missing, within)
        return np.where(rows >= 0, column[rows], np.float32(np.nan))

    def filled_link(self, name: str, within: int) -> Link:
        """Like `filled`, for a link."""
        link = self.links.get(name, Link(np.zeros(0, np.int32), np.zeros(0, np.int32), []))
        if name in _NEVER_BLANK:
            return link
        present = np.bincount(link.rows, minlength=len(self)) > 0
        return link if present.all() else link.take(self.last_row_where(present, within))
