"""Reads and writes a workspace's days, for `build-kg` and `remove`.

Each day is stored twice: as checked rows, and as the triples that the mapping makes of them. A change to a day is
made in its rows, which are then mapped again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.progress import progress_bar
from kgdrive.ingest.drive_mapping import DriveMapping
from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.mapping.tables import TripleTable, parquet_bytes, read_parquet
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, Manifest


@dataclass(frozen=True)
class StoredDays:
    """A workspace that is being changed, with its mapping and the manifest that will be committed."""

    workspace: Workspace
    mapping: DriveMapping
    manifest: Manifest

    def readings(self, day: date) -> pa.Table:
        """Returns a day's stored rows. They have all of the mapping's columns, and may have others."""
        return self.mapping.arranged(read_parquet(self.workspace.read(self.manifest.days[day].readings_file)))

    def write(
        self, day: date, readings: pa.Table, locate: Callable[[int], str] | None = None
    ) -> tuple[DayEntry, list[TripleTable]]:
        """Maps and stores a day's readings. Returns the day's entry for the manifest, and its undated facts."""
        readings = self.mapping.arranged(readings)
        triples, facts = self.mapping.apply(day, readings, locate)
        entry = DayEntry(
            triples_file=self.workspace.write(f"triples-{day}", triples.to_parquet()),
            readings_file=self.workspace.write(f"readings-{day}", parquet_bytes(readings)),
            triples=triples.triple_count,
            readings=len(readings),
            failed=readings.filter(pc.equal(readings["failure"], 1))["serial_number"].to_pylist(),
        )
        return entry, facts

    def facts_of_days(self, days: Sequence[date]) -> TripleTable:
        """Works out which undated facts these days state, by mapping their stored rows again."""
        facts = FactAccumulator()
        with progress_bar("Checking the other days", len(days)) as advance:
            for day in days:
                facts.add(self.mapping.apply(day, self.readings(day))[1])
                advance(1)
        return facts.merged()
