"""Keeps the fleet's history in the cache, unfolded and packed, in blocks of consecutive days.

A large fleet's block is one day. Unfolding is the slow part of reading the history, and a new day unfolds only itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate, groupby

import numpy as np

from kgdrive._common.days import day_number
from kgdrive._common.parallel import in_threads
from kgdrive.fleet.census import Census
from kgdrive.fleet.filled_columns import filled_bits
from kgdrive.fleet.stored_values import with_stored_values
from kgdrive.forecast.history import MODEL, PLACES, FleetHistory
from kgdrive.graph.packed import PackedRows
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import is_input

# The names of two added values. The first is 1 on the rows that a model may score. The second is a row's `filled_bits`.
IS_DISK, FILLED = "is a hard disk", "filled columns"
SHOWN_LINKS = (MODEL, "drive/kind", "unread", *PLACES.values())  # the links that lists and verdicts read

_BLOCK_READINGS, _BLOCK_DAYS = 20_000, 64  # A block ends at each multiple of either.
_HELD_DAYS = 70  # Scoring the newest day has about so many days in memory, and the verdicts read them too.
# Each unfolding goes through all the facts, so several blocks share one, up to the larger of these two sizes.
_READINGS_AT_ONCE, _READINGS_PER_DRIVE = 700_000, 16


@dataclass(frozen=True)
class Block:
    days: tuple[date, ...]
    readings: int

    @property
    def first(self) -> int:
        return day_number(self.days[0])

    @property
    def last(self) -> int:
        return day_number(self.days[-1])


class DayBlocks:
    """The blocks up to the census's last day. A row's entity is its drive's position in the census.

    Attributes:
        all: The blocks, in the order of their days.
        holds_all: Whether each block that is read stays in memory. Otherwise only the newest do, and those that
            cannot be cached.
    """

    def __init__(self, workspace: Workspace, manifest: Manifest, census: Census) -> None:
        self._workspace, self._manifest, self._census = workspace, manifest, census
        sizes = {day: entry.readings for day, entry in sorted(manifest.days.items()) if day <= census.last}
        before = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
        groups = groupby(sizes, lambda day: (before[day] // _BLOCK_READINGS, day_number(day) // _BLOCK_DAYS))
        self.all = [Block(days := tuple(group), sum(map(sizes.__getitem__, days))) for _, group in groups]
        self.holds_all = False
        self._held: dict[int, PackedRows] = {}

    def rows(self, index: int, first_needed: int) -> PackedRows:
        """Returns a block's rows. If they are not in the cache, the missing blocks back to a day are made with them."""
        if index in self._held:
            return self._held[index]
        if (cached := self._read(index)) is not None:
            return cached
        cache, roster = self._census.cache, self._census.roster
        run = self.missing_run(index, first_needed, "rows")
        for each, rows in zip(run, self._unfolded(run), strict=True):
            arrays = rows.to_arrays() | {"drive": roster.to_stored(rows.entity)}
            if not cache.put(self.all[each].days[-1], "rows", arrays=arrays):
                self._held[each] = rows
        return rows

    def holds(self, index: int) -> bool:
        """Tells whether a block stays in memory, so that copying a few of its rows would free nothing."""
        return index in self._held

    def hold_newest(self) -> None:
        """Reads the blocks that will stay in memory, in several threads."""
        for _ in in_threads(self._read, filter(self._is_newest, set(range(len(self.all))) - self._held.keys())):
            pass

    def _is_newest(self, index: int) -> bool:
        return self.all[index].last > day_number(self._census.newest) - _HELD_DAYS

    def _read(self, index: int) -> PackedRows | None:
        if not (stored := self._census.cache.get(self.all[index].days[-1], "rows")):
            return None
        rows = PackedRows.from_arrays(self._census.roster.from_stored(stored["drive"]), stored)
        if self.holds_all or self._is_newest(index):
            self._held[index] = rows
        return rows

    def missing_run(self, index: int, first_needed: int, kind: str, *key: object) -> range:
        """Returns the blocks to work on together: one that lacks a cache entry, and those before it that lack one."""
        start, readings = index, self.all[index].readings
        most = max(_READINGS_AT_ONCE, _READINGS_PER_DRIVE * len(self._census.roster))
        while start and (block := self.all[start - 1]).last >= first_needed:
            readings += block.readings
            if readings > most or self._census.cache.has(block.days[-1], kind, *key):
                break
            start -= 1
        return range(start, index + 1)

    def _unfolded(self, run: range) -> Iterator[PackedRows]:
        manifest, blocks = self._manifest, [self.all[index] for index in run]
        if not any(manifest.days[day].triples for block in blocks for day in block.days):  # The mapping left out all.
            nothing = np.zeros(0, np.int32)
            yield from [PackedRows.of(Timeline(nothing, nothing, nothing > 0, {}, {}))] * len(blocks)
            return
        # What an observation says holds until the next one, so a mapping that makes some needs the earlier days too.
        first = date.min if manifest.mapping and "hasFeatureOfInterest" in manifest.mapping.text else blocks[0].days[0]
        unrecorded = manifest.model_copy(update={"derived": manifest.derived.model_copy(update={"events": []})})
        fleet = FleetHistory.load(self._workspace, unrecorded, first, blocks[-1].days[-1])
        every, roster = fleet.timeline, self._census.roster
        drives = every.per_row(roster.find(fleet.names(fleet.serials, every.starts)))
        links = {name: link for name, link in every.links.items() if is_input(name) or name in SHOWN_LINKS}
        every = replace(every, entity=drives, links=links)

        def packed(block: Block) -> PackedRows:
            rows = np.flatnonzero((every.day >= block.first) & (every.day <= block.last) & (drives >= 0))
            part = every.take(rows[np.lexsort((every.day[rows], drives[rows]))])
            part = with_stored_values(part, roster.serials, self._workspace, manifest)
            added = {IS_DISK: FleetHistory(part).is_hard_disk.astype(np.float32), FILLED: filled_bits(part)}
            return PackedRows.of(replace(part, values=part.values | added))

        yield from in_threads(packed, blocks)
