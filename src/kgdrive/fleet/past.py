"""Reads chosen drives and days from the blocks of the fleet's history (`blocks.py`), and joins them into timelines."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask
from kgdrive.fleet.blocks import IS_DISK, DayBlocks
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.forecast.history import SERIAL, TRAITS, FleetHistory
from kgdrive.graph.packed import PackedRows, joined
from kgdrive.graph.timeline import Link, Timeline


@dataclass(frozen=True)
class Spans:
    """The days that are wanted of each of some drives. Each array has an entry for each of `drives`.

    A change is measured from an earlier row, however many days lie between. So a span can reach back by rows too.

    Attributes:
        drives: Positions in the census.
        starts: The first wanted day.
        ends: The last.
        rows_before: How many rows before `starts` are wanted as well.
        margin: How many days before the first of those are wanted too, for filling in the values that it lacks.
        limits: No row before this day is wanted. By default it is `starts`.
    """

    drives: Ints
    starts: Ints
    ends: Ints
    rows_before: int = 0
    margin: int = 0
    limits: Ints | None = None


class FleetPast:
    """The history of all drives or, after `narrowed`, of a few."""

    def __init__(self, blocks: DayBlocks, census: Census, only: PackedRows | None = None) -> None:
        self.blocks, self.census, self._only = blocks, census, only

    @property
    def is_narrowed(self) -> bool:
        return self._only is not None

    def narrowed(self, spans: Spans) -> "FleetPast":
        """Returns a past of just these spans, from which it is quick to select again."""
        return FleetPast(self.blocks, self.census, PackedRows.of(joined(self.select(spans), lambda name: True)))

    def select(self, spans: Spans, disks_only: bool = False) -> list[PackedRows]:
        """Returns the wanted rows in parts, in the order of their days. There may be a few earlier rows among them."""
        drives, census = spans.drives, self.census
        lowest, starts, ends = np.full((3, len(census.roster)), NEVER, np.int32)
        limits = spans.starts if spans.limits is None else spans.limits
        lowest[drives], starts[drives], ends[drives] = (
            np.maximum(limits, census.first[drives]),
            spans.starts,
            spans.ends,
        )
        lacking, parts = np.full(len(lowest), spans.rows_before, np.int32), []
        for index, block in self._newest_first(drives, lowest, ends):
            is_wanted = (block.day >= lowest.take(block.entity)) & (block.day <= ends.take(block.entity))
            rows = np.flatnonzero(is_wanted & (block.values(IS_DISK) > 0) if disks_only else is_wanted)
            part = block if len(rows) == len(block) else block.view(rows)
            if 4 * len(rows) < len(block):
                part = part.copy()
            elif index is not None:
                self.blocks.hold(index, block)
            parts.append(part)
            if spans.rows_before and (early := np.flatnonzero(part.day < starts.take(part.entity))).size:
                firsts = np.flatnonzero(np.diff(part.entity[early], prepend=-1))
                found, days = part.entity[early[firsts]], part.day[early[firsts]]
                was_lacking = lacking[found] > 0
                lacking[found] -= np.diff(firsts, append=len(early))
                done = np.flatnonzero(was_lacking & (lacking[found] <= 0))
                lowest[found[done]] = np.maximum(lowest[found[done]], days[done] - spans.margin)
        return parts[::-1]

    def disks_on(self, days: Collection[int]) -> list[PackedRows]:
        """Returns the rows of all hard disks on some days, even if this past is narrowed."""
        parts = []
        for index, block in enumerate(self.blocks.all):
            if own := [day for day in days if block.first <= day <= block.last]:
                rows = self.blocks.rows(index, block.first)
                parts.append(rows.view(np.flatnonzero(np.isin(rows.day, own) & (rows.values(IS_DISK) > 0))))
        return parts

    def timeline(self, parts: Sequence[PackedRows], wanted: Callable[[str], bool]) -> Timeline:
        """Joins parts into a timeline with the `wanted` values and links. Its entities are positions in the census."""
        timeline, roster = joined(parts, lambda name: name != IS_DISK and wanted(name)), self.census.roster
        partners = {name: roster.find_nodes(timeline.links[name].names) for name in timeline.entity_links}
        return replace(timeline, traits=TRAITS, entity_links=partners)

    def history(self, timeline: Timeline) -> FleetHistory:
        """Adds to a result of `timeline` the drives' serial numbers, and the failures that people recorded."""
        serials = Link(np.arange(len(timeline), dtype=np.int32), timeline.entity, self._serial_terms)
        named = FleetHistory(replace(timeline, links=timeline.links | {SERIAL: serials}))
        return named.with_failures(self.census.recorded_failures)

    def without_misread(self, timeline: Timeline) -> Timeline:
        """Blanks the values that release 0.1 stored as a counter, of a drive that uses the attribute otherwise."""
        values = dict(timeline.values)
        for name, until in self.census.columns.misread_until.items():
            if name in values and (until != NEVER).any():
                is_misread: Mask = timeline.day <= until[timeline.entity]
                values[name] = np.where(is_misread, np.float32(np.nan), values[name])
        return replace(timeline, values=values)

    @cached_property
    def _serial_terms(self) -> list[str]:
        terms: list[str] = pc.binary_join_element_wise('"', self.census.serials, '"', "").to_pylist()
        return terms

    def _newest_first(self, drives: Ints, lowest: Ints, ends: Ints) -> Iterator[tuple[int | None, PackedRows]]:
        """Yields each block that may hold a wanted row, with its index. The caller raises `lowest` as it goes."""
        if self._only is not None:
            yield None, self._only
            return
        for index, block in reversed(list(enumerate(self.blocks.all))):
            if not len(drives := drives[lowest[drives] <= block.last]):
                return
            if (open_spans := drives[ends[drives] >= block.first]).size:
                yield index, self.blocks.rows(index, int(lowest[open_spans].min()))
