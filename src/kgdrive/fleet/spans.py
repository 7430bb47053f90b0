"""Says which days are wanted of each drive, and finds those rows in the blocks of the history, the newest first."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Ints, ranges
from kgdrive.fleet.blocks import FILLED, IS_DISK
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.graph.packed import PackedRows

FEW = 8  # If under an eighth of a block is wanted, its rows are picked out, which is quicker than scanning them all.


@dataclass(frozen=True)
class Spans:
    """The days that are wanted of each of some drives. Each array has an entry for each of `drives`.

    A change is measured from an earlier row, however many days lie between. So a span can reach back by rows too.

    Attributes:
        drives: Ascending positions in the census.
        starts: The first wanted day.
        ends: The last.
        limits: No row before this day is wanted. By default it is `starts`.
        rows_before: How many rows before `starts` are wanted as well.
        skips_gaps: Whether a row does not count among those if it lacks a column that the drive has filled elsewhere.
        fill_days: How many days before the first of those rows are wanted too, if it lacks any of `inputs`.
        inputs: The names of values and links.
    """

    drives: Ints
    starts: Ints
    ends: Ints
    limits: Ints | None = None
    rows_before: int = 0
    skips_gaps: bool = False
    fill_days: int = 0
    inputs: Collection[str] = ()


class SpanSearch:
    """The state of a search for some spans. Each array has an entry for each drive of the census.

    Attributes:
        lowest: The earliest day that may still be wanted. It rises once the drive's `rows_before` are found.
        ends: The last day that is wanted.
    """

    def __init__(self, spans: Spans, census: Census, disks_only: bool) -> None:
        self._spans, self._filled, self._disks_only = spans, census.columns.filled, disks_only
        self.lowest, self._starts, self.ends = np.full((3, len(census.roster)), NEVER, np.int32)
        drives, limits = spans.drives, spans.starts if spans.limits is None else spans.limits
        self.lowest[drives] = np.maximum(limits, census.first[drives])
        self._starts[drives], self.ends[drives] = spans.starts, spans.ends
        self._lacking = np.full(len(census.roster), spans.rows_before, np.int32)

    def take(self, block: PackedRows, drives: Ints) -> PackedRows:
        """Returns the wanted rows of the next block, in which only `drives` can have any."""
        rows = block
        if FEW * len(drives) < len(block):
            firsts, ends = (np.searchsorted(block.entity, (drives + n).astype(block.entity.dtype)) for n in (0, 1))
            rows = block.view(ranges(firsts, ends - firsts))
        day = rows.day
        is_wanted = (day >= self.lowest.take(rows.entity)) & (day <= self.ends.take(rows.entity))
        if self._disks_only:
            is_wanted &= rows.values(IS_DISK) > 0
        if not is_wanted.all():
            rows = rows.view(np.flatnonzero(is_wanted).astype(np.int32))
        if self._spans.rows_before and (early := np.flatnonzero(rows.day < self._starts.take(rows.entity))).size:
            self._count(rows.view(early))
        return rows

    def _count(self, early: PackedRows) -> None:
        """Counts rows that lie before their spans' starts."""
        if self._spans.skips_gaps:
            gaps = self._filled[early.entity] & ~early.values(FILLED).astype(np.int64)
            early = early.view(np.flatnonzero(gaps == 0))
        firsts = np.flatnonzero(np.diff(early.entity, prepend=-1))
        drives = early.entity[firsts]
        was_lacking = self._lacking[drives] > 0
        self._lacking[drives] -= np.diff(firsts, append=len(early))
        found = early.view(firsts[was_lacking & (self._lacking[drives] <= 0)])
        lowest = found.day - np.where(found.has_all(self._spans.inputs), 0, self._spans.fill_days)
        self.lowest[found.entity] = np.maximum(self.lowest[found.entity], lowest)
