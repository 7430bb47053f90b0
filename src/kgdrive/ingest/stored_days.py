"""A workspace's days: the checked rows of each, and the triples that the mapping makes of them."""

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
    workspace: Workspace
    mapping: DriveMapping
    manifest: Manifest

    def readings(self, day: date) -> pa.Table:
        return read_parquet(self.workspace.read(self.manifest.days[day].readings_file))

    def write(
        self, day: date, readings: pa.Table, locate: Callable[[int], str] | None = None
    ) -> tuple[DayEntry, list[TripleTable]]:
        """(the day's entry for a manifest, the undated facts that it states)."""
        triples, facts = self.mapping.apply(day, readings, locate or _stored_place(day))
        entry = DayEntry(
            triples_file=self.workspace.write(f"triples-{day}", triples.to_parquet()),
            readings_file=self.workspace.write(f"readings-{day}", parquet_bytes(readings)),
            triples=triples.triple_count,
            readings=len(readings),
            failed=readings.filter(pc.equal(readings["failure"], 1))["serial_number"].to_pylist(),
        )
        return entry, facts

    def facts_of(self, day: date, readings: pa.Table) -> list[TripleTable]:
        return self.mapping.apply(day, readings, _stored_place(day))[1]

    def facts_of_all(self, days: Sequence[date]) -> TripleTable:
        pile = FactAccumulator()
        with progress_bar("Checking the other days", len(days)) as advance:
            for day in days:
                pile.add(self.facts_of(day, self.readings(day)))
                advance(1)
        return pile.merged()


def _stored_place(day: date) -> Callable[[int], str]:
    return lambda row: f"A stored reading of {day}"
