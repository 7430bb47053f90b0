"""The table that every predictor learns from: a row for each entity and day, with its values and links."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints, Mask, ranges
from kgdrive._common.days import day_number

ANY_AGE = 2**20  # more days than any history has


@dataclass(frozen=True)
class InputTraits:
    """What the caller knows about some inputs, by their names, that the numbers alone do not show."""

    daily_change: Mapping[str, float] = field(default_factory=dict)  # the expected rise, left out of each change
    not_damage: Collection[str] = ()  # counters whose growth does not mean new damage
    never_missing: Collection[str] = ()  # links where a row without an edge really has none, so no gap is filled
    cohorts: Collection[str] = ()  # links that lead to neighbours, but whose nodes get no embedding
    withheld: Mapping[str, str] = field(default_factory=dict)  # facts that were taken out, each with the reason


@dataclass(frozen=True)
class Link:
    """Edges from a timeline's rows to shared nodes, sorted by row. A row may have no edge, or several.

    Edge `i` runs from the row `rows[i]` to the node `names[codes[i]]`.
    """

    rows: Ints
    codes: Ints
    names: list[str]

    def take(self, rows: Ints) -> "Link":
        """Returns the edges of `rows`, renumbered by each row's position in `rows`. A row of -1 has no edges."""
        rows = rows.astype(self.rows.dtype)  # with another type, searchsorted would copy every edge
        if len(rows) and (np.diff(rows) == 1).all():  # consecutive rows need only two searches
            first, end = np.searchsorted(self.rows, np.array([rows[0], rows[-1] + 1], rows.dtype))
            return Link((self.rows[first:end] - rows[0]).astype(np.int32), self.codes[first:end].copy(), self.names)
        if len(rows) > len(self.rows) // 100 and self.has_one_edge_per_row:  # For few rows, searching is quicker.
            linked = np.flatnonzero((rows >= 0) & (rows < len(self.rows))).astype(np.int32)
            return Link(linked, self.codes[rows[linked]], self.names)
        starts = np.searchsorted(self.rows, rows)
        counts = np.searchsorted(self.rows, rows, side="right") - starts
        return Link(
            np.repeat(np.arange(len(rows), dtype=np.int32), counts), self.codes[ranges(starts, counts)], self.names
        )

    @cached_property
    def has_one_edge_per_row(self) -> bool:
        return np.array_equal(self.rows, np.arange(len(self.rows), dtype=self.rows.dtype))


@dataclass(frozen=True)
class Messages:
    """What a timeline's rows heard from their neighbours over one link. Row `i` heard `table[lines[i]]`."""

    lines: Ints
    table: Floats


@dataclass(frozen=True)
class Timeline:
    """A row for each entity and day, sorted by both. A row holds only what was known on its day.

    A failure that is dated between two rows, or after the last, marks the row before it as `failed`. `failure_delay`
    then holds the days from that row to the failure. It is None if every failure is on its row's own day.

    `entity_links` has an entry for each link that leads to other entities, such as to a partner. It gives the `entity`
    number of each of the link's `names`, or -1 for one that has no row.
    """

    entity: Ints
    day: Ints  # days since 1970
    failed: Mask  # the label; never an input
    values: dict[str, Floats]  # NaN where missing; float32, or float64 where that would round a number
    links: dict[str, Link]
    traits: InputTraits = field(default_factory=InputTraits)
    failure_delay: Ints | None = None
    entity_links: dict[str, Ints] = field(default_factory=dict)
    messages: dict[str, Messages] = field(default_factory=dict)  # by link; `neighbours.with_neighbours` adds them

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def starts(self) -> Ints:
        """Each entity's first row."""
        is_start = np.ones(len(self), bool)
        is_start[1:] = self.entity[1:] != self.entity[:-1]
        return np.flatnonzero(is_start)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts, append=len(self))

    @property
    def failure_day(self) -> Ints:
        """The day of the failure, for each row that is marked as `failed`."""
        return self.day if self.failure_delay is None else self.day + self.failure_delay

    def per_row(self, per_entity: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_entity, self.lengths)

    def take(self, rows: Ints) -> "Timeline":
        """Returns a timeline of the given rows, which must be in ascending order."""
        values = {name: column[rows] for name, column in self.values.items()}
        links = {name: link.take(rows) for name, link in self.links.items()}
        delay = None if self.failure_delay is None else self.failure_delay[rows]
        messages = {name: Messages(heard.lines[rows], heard.table) for name, heard in self.messages.items()}
        columns = self.entity[rows], self.day[rows], self.failed[rows]
        return Timeline(*columns, values, links, self.traits, delay, self.entity_links, messages)

    def with_messages(self, link: str, messages: Messages) -> "Timeline":
        return replace(self, messages=self.messages | {link: messages})

    def gaps(self, longest: int) -> tuple[Ints, Mask]:
        """Returns each row's days since the row before, and marks the rows that have none within `longest` days."""
        gap = np.diff(self.day, prepend=self.day[:1])
        is_first = gap > longest
        is_first[self.starts] = True
        return gap, is_first

    def select(self, keep: Mask) -> "Timeline":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def in_float32(self) -> "Timeline":
        """Returns the timeline with its values rounded to float32, which is how every model reads them."""
        rounded = {name: column.astype(np.float32, copy=False) for name, column in self.values.items()}
        return replace(self, values=rounded)

    def until(self, last: date) -> "Timeline":
        """Returns the rows up to `last`, without the failures that came later."""
        past = self.select(self.day <= day_number(last))
        if past.failure_delay is None:
            return past
        return replace(past, failed=past.failed & (past.failure_day <= day_number(last)))

    def batches(self, size: int) -> list[Ints]:
        """Splits the row numbers into batches of about `size` rows, keeping each entity's rows together."""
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
        """Finds, for each of `rows`, its entity's newest row that is `lag` to `lag + slack` days before, or -1."""
        found = np.searchsorted(self._key, self._key[rows] - lag, side="right") - 1
        return np.where((found >= 0) & (self._key[rows] - self._key[found] <= lag + slack), found, -1)

    def first_and_last(self, rows: Ints) -> tuple[Ints, Ints]:
        """Returns the first and the last of each entity's rows among `rows`, which must be in ascending order."""
        is_first = np.diff(self.entity[rows], prepend=-1) != 0
        return rows[is_first], rows[np.roll(is_first, -1)]

    def last_row_until(self, entities: Ints, days: Ints) -> Ints:
        """Finds, for each of `entities`, its newest row up to its day in `days`, or -1."""
        found = np.searchsorted(self._key, entities.astype(np.int64) * 2**32 + days, side="right") - 1
        return np.where((found >= 0) & (self.entity[found] == entities), found, -1)

    def oldest_within(self, rows: Ints, days: int) -> Ints:
        """Finds, for each of `rows`, its entity's oldest row that is at most `days` before. It may be the same row."""
        return np.searchsorted(self._key, self._key[rows] - days)

    def end_within(self, rows: Ints, days: int) -> Ints:
        """Finds, for each of `rows`, the row after its entity's last one that is at most `days` later."""
        return np.searchsorted(self._key, self._key[rows] + days, side="right")

    def last_row_where(self, mask: Mask, within: int) -> Ints:
        """Finds, for every row, its entity's latest row with `mask` that is 0 to `within` days older, or -1."""
        rows = np.maximum.accumulate(np.where(mask, np.arange(len(self)), -1))
        return np.where(
            (rows >= 0) & (self.entity[rows] == self.entity) & (self.day - self.day[rows] <= within), rows, -1
        )

    def filled(self, name: str, within: int) -> Floats:
        """Returns a value's column, with each gap filled by the last value known in the `within` days before.

        Without this a model could learn from the gaps: some columns are blank mostly on the day of failure.
        """
        if name not in self.values:
            return np.full(len(self), np.nan, np.float32)
        column = self.values[name]
        if (is_missing := np.isnan(column)).all() or not is_missing.any():
            return column
        missing = np.flatnonzero(is_missing)
        before_gap = np.maximum.accumulate(np.where(np.diff(missing, prepend=-2) > 1, missing, 0)) - 1
        is_near = (self.entity[before_gap] == self.entity[missing]) & (before_gap >= 0)
        is_near &= self.day[missing] - self.day[before_gap] <= within
        filled = column.copy()
        filled[missing[is_near]] = column[before_gap[is_near]]
        return filled

    def filled_link(self, name: str, within: int) -> Link:
        """Like `filled`, for a link."""
        link = self.links.get(name, Link(np.zeros(0, np.int32), np.zeros(0, np.int32), []))
        if name in self.traits.never_missing or (len(link.rows) == len(self) and link.has_one_edge_per_row):
            return link
        present = np.bincount(link.rows, minlength=len(self)) > 0
        return link if present.all() else link.take(self.last_row_where(present, within))
