"""Reads chosen drives and days from the blocks of the fleet's history (`blocks.py`), and joins them into timelines."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from kgdrive._common.arrays import Mask
from kgdrive.fleet.blocks import FILLED, IS_DISK, DayBlocks
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.spans import FEW, Spans, SpanSearch
from kgdrive.forecast.history import SERIAL, TRAITS, FleetHistory
from kgdrive.graph.packed import PackedRows, joined
from kgdrive.graph.timeline import Link, Timeline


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
        search, parts = SpanSearch(spans, self.census, disks_only), []
        if self._only is not None:
            return [search.take(self._only, spans.drives)]
        drives, (absent_from, absent_until) = spans.drives, self.census.absence
        for index, block in reversed(list(enumerate(self.blocks.all))):
            if not len(drives := drives[search.lowest[drives] <= block.last]):
                break
            # A few drives that were away for months must not make it read each of those months' blocks.
            is_absent = (absent_from[drives] <= block.first) & (absent_until[drives] >= block.last)
            if (waiting := drives[(search.ends[drives] >= block.first) & ~is_absent]).size:
                whole = self.blocks.rows(index, int(search.lowest[waiting].min()))
                rows = search.take(whole, waiting)
                parts.append(rows.copy() if FEW * len(rows) < len(whole) and not self.blocks.holds(index) else rows)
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
        timeline = joined(parts, lambda name: name not in (IS_DISK, FILLED) and wanted(name))
        roster = self.census.roster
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
