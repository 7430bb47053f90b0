"""Reads and writes a workspace's days, for `build-kg` and `remove`.

Each day is stored twice: as checked rows, and as the triples that the mapping makes of them. A change to a day is
made in its rows, which are then mapped again. Small days are read and mapped a group at a time.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import cells_of, stack_rows
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.drive_mapping import DriveMapping
from kgdrive.ingest.smartctl_rows import device_digests
from kgdrive.ingest.undated_facts import FactAccumulator, facts_from_readings, store_facts, without
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.day_files import by_file, day_slices, group_days, on_days, read_rows, write_rows, write_triples
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, Manifest
from kgdrive.workspace.parts import digest


@dataclass(frozen=True)
class StoredDays:
    """A workspace that is being changed, with its mapping and the manifest that will be committed."""

    workspace: Workspace
    mapping: DriveMapping
    manifest: Manifest

    def groups(self, days: Iterable[date], added: Mapping[date, int] | None = None) -> list[list[date]]:
        """Sorts days into groups that are small enough to be mapped together, also with `added` rows on each day."""
        stored, added = self.manifest.days, added or {}
        return group_days({day: added.get(day, 0) + (stored[day].readings if day in stored else 0) for day in days})

    def readings(self, days: Sequence[date]) -> pa.Table:
        """Returns the stored rows of sorted days. They have all of the mapping's columns, and may have others."""
        files = by_file((day, self.manifest.days[day].readings_file) for day in days)
        return self.mapping.arranged(stack_rows([read_rows(self.workspace.read, *file) for file in files]))

    def write(
        self, readings: pa.Table, locate: Callable[[int], str] | None = None
    ) -> tuple[dict[date, DayEntry], list[TripleTable]]:
        """Maps and stores readings that are sorted by day. Returns the days' entries, and their undated facts."""
        readings = self.mapping.arranged(readings)
        triples, facts = self.mapping.apply(readings, locate)
        slices, counts, devices = day_slices(readings["date"]), triples.counts_by_day(), device_digests(readings)
        triples_file = write_triples(self.workspace.write, "triples", list(slices), triples)
        readings_file = write_rows(self.workspace.write, "readings", list(slices), readings)
        entries, tomorrow = {}, date.today() + timedelta(1)
        for day, (_, size) in slices.items():
            entries[day] = DayEntry(
                triples_file=triples_file,
                readings_file=readings_file,
                triples=counts.get(day, 0),
                readings=size,
                failed=[],
                version=digest(str(day), triples_file, readings_file),
                devices=devices.get(day, ""),
                was_future=day > tomorrow,
            )
        failures = readings.select(["date", "serial_number"]).filter(pc.equal(readings["failure"], 1))
        for day, serial in cells_of(failures, "date", "serial_number"):
            entries[day].failed.append(serial)
        return entries, facts

    def replace(self, days: Iterable[date], readings: pa.Table) -> list[TripleTable]:
        """Makes `readings` the only rows of some stored days, and drops a day that has none. Returns their facts."""
        entries, facts = self.write(readings) if len(readings) else ({}, [])
        for day in set(days) - entries.keys():
            del self.manifest.days[day]
        self.manifest.days.update(entries)
        return facts

    def update_facts(self, changed: Collection[date], facts: FactAccumulator) -> None:
        """Stores the facts after a change to some days. `facts` has all that those days state now.

        A fact is in doubt only if it was first stated on a changed day, and is no longer. The later days are then
        searched until one of them states it.
        """
        stored = facts_from_readings(self.workspace, self.manifest)
        if len(stored) and (is_affected := on_days(stored.since, changed)).true_count:
            in_doubt = without(stored.filter(is_affected), [facts.merged()], by_then=True)
            stored = stored.filter(pc.invert(is_affected))
            first = pc.min(in_doubt.since).as_py() if len(in_doubt) else date.max
            later = [day for day in self.manifest.days if day > first and day not in changed]
            with closing(self._facts_by_group(later)) as groups:
                for tables in groups:
                    found = compact([table.filter(pc.is_in(table.subjects, in_doubt.subjects)) for table in tables])
                    facts.add([found])
                    if not len(in_doubt := without(in_doubt, [found])):
                        break
        facts.add([stored])
        store_facts(self.workspace, self.manifest, facts.merged())

    def facts_of_days(self, days: Collection[date]) -> TripleTable:
        """Works out which undated facts these days state, by mapping their stored rows again."""
        facts = FactAccumulator()
        for tables in self._facts_by_group(days):
            facts.add(tables)
        return facts.merged()

    def _facts_by_group(self, days: Collection[date]) -> Generator[list[TripleTable], None, None]:
        groups = self.groups(days)
        with progress_bar("Checking the other days", len(groups)) as advance:
            for tables in in_threads(lambda group: self.mapping.facts(self.readings(group)), groups):
                yield tables
                advance(1)
