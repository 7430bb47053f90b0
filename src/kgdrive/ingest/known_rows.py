"""Passes over rows that were read before, so that an old copy of a file undoes no correction and no removal.

A drive's only row of a day is recognised by the stored reading itself. Once a drive has differing rows on a day, or is
removed from it, a table of the day's known rows keeps a hash of each row, and which was the last in each file.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Mask
from kgdrive._common.columns import flat
from kgdrive.formats.content import cell_hashes
from kgdrive.ingest.grown_files import InputFile
from kgdrive.ingest.read_file import FILE, LABELS, REPEATED
from kgdrive.mapping.tables import parquet_bytes, read_parquet
from kgdrive.sources.merging import TIME, is_time_column
from kgdrive.sources.smartctl.reading import OUTPUT, SHORT_OUTPUT
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_SCHEMA = pa.schema(
    {
        "serial_number": pa.string(),
        "hashes": pa.list_(pa.uint64()),
        "last_in_file": pa.map_(pa.string(), pa.uint64()),
        "removed_until": pa.int64(),
    }
)


@dataclass
class _KnownDrive:
    """What is known of one drive's rows of one day."""

    hashes: set[int] = field(default_factory=set)
    last_in_file: dict[str, int] = field(default_factory=dict)  # by the file's key, the hash of the drive's last row
    removed_until: int | None = None  # the time of the reading that was removed, by which smartctl's rows are known

    def read(self, file: InputFile, hashes: Sequence[int], were_added: Sequence[bool]) -> int:
        """Records the drive's rows in one file, and returns how many of the first of them are not news.

        A known row is news if it follows a new row, or if it has taken the place of the same file's last row.
        """
        is_new = (not added and row not in self.hashes for row, added in zip(hashes, were_added, strict=True))
        # Another mapping reads other columns, so the hashes can differ although the file has not changed.
        last = hashes[-1]
        is_corrected = file.has_changed and last in self.hashes and self.last_in_file.get(file.key, last) != last
        known = next((position for position, new in enumerate(is_new) if new), len(hashes) - is_corrected)
        self.hashes.update(hashes)
        self.last_in_file[file.key] = last
        return known


@dataclass
class KnownRows:
    """One day's known rows, by serial number."""

    day: date
    drives: defaultdict[str, _KnownDrive] = field(default_factory=lambda: defaultdict(_KnownDrive))

    @classmethod
    def load(cls, workspace: Workspace, manifest: Manifest, day: date) -> Self:
        known = cls(day)
        if day in manifest.known_rows:
            for row in read_parquet(workspace.read(manifest.known_rows[day])).to_pylist():
                drive = _KnownDrive(set(row["hashes"]), dict(row["last_in_file"]), row["removed_until"])
                known.drives[row["serial_number"]] = drive
        return known

    def write(self, workspace: Workspace) -> str | None:
        """Stores the table and returns its name, or None if there is nothing to store."""
        rows = [
            dict(
                zip(
                    _SCHEMA.names,
                    (serial, sorted(d.hashes), sorted(d.last_in_file.items()), d.removed_until),
                    strict=True,
                )
            )
            for serial, d in sorted(self.drives.items())
        ]
        return (
            workspace.write(f"known-{self.day}", parquet_bytes(pa.Table.from_pylist(rows, _SCHEMA))) if rows else None
        )

    def add_removed(self, readings: pa.Table) -> None:
        """Records stored readings that are being removed."""
        times = readings[TIME].to_pylist() if TIME in readings.column_names else [None] * len(readings)
        hashes = _hashes(readings)
        for row, serial in enumerate(readings["serial_number"].to_pylist()):
            self.drives[serial].hashes |= {hashes[row], *(_output_hashes(readings, row) if times[row] else ())}
            self.drives[serial].removed_until = times[row]

    def mark(self, rows: pa.Table, old: pa.Table | None, sources: Sequence[InputFile]) -> tuple[Mask, int]:
        """Records a build's rows of the day, and marks those that are not news.

        Args:
            rows: The rows in the order of their arrival, with the columns FILE and REPEATED.
            old: The day's stored readings, if there are any.
            sources: The files of the build, which the column FILE refers to.

        Returns:
            The marks, and the number of drives for which a file newly repeats rows that are not the stored reading.
        """
        is_known, outdated = np.array(rows[REPEATED], bool), 0
        serials = flat(rows["serial_number"])
        if old is None and not self.drives and pc.count_distinct(serials).as_py() == len(rows):
            return is_known, outdated
        stored = {} if old is None else self._stored_hashes(old, serials.unique().to_pylist())
        hashes, files, names = _hashes(rows), rows[FILE].to_pylist(), serials.to_pylist()
        for serial, group in groupby(pc.sort_indices(serials).to_pylist(), names.__getitem__):
            positions = list(group)
            in_tables = [position for position in positions if files[position] is not None]
            if serial in self.drives:
                if (until := self.drives[serial].removed_until) is not None:
                    # If these outputs of smartctl include one that was removed, they are from a log that was read.
                    early = [each for each in positions if files[each] is None and rows[TIME][each].as_py() <= until]
                    is_known[early] |= any(self.drives[serial].hashes & _output_hashes(rows, each) for each in early)
            elif not in_tables or (len(positions) == 1 and stored.get(serial) in (None, hashes[positions[0]])):
                is_known[in_tables] |= serial in stored
                continue
            elif serial in stored:
                self.drives[serial].hashes.add(stored[serial])
            was_removed = serial in self.drives and serial not in stored
            drive = self.drives[serial]
            for file, of_file in groupby(in_tables, files.__getitem__):
                run, is_first_time = list(of_file), sources[file].key not in drive.last_in_file
                known = drive.read(sources[file], [hashes[position] for position in run], is_known[run].tolist())
                is_known[run] = np.arange(len(run)) < known
                outdated += is_first_time and known == len(run) and (was_removed or len(drive.hashes) > 1)
        return is_known, outdated

    @staticmethod
    def _stored_hashes(old: pa.Table, serials: Collection[str]) -> dict[str, int]:
        old = old.filter(pc.is_in(old["serial_number"], pa.array(serials, pa.string())))
        return dict(zip(old["serial_number"].to_pylist(), _hashes(old), strict=True))


def _output_hashes(rows: pa.Table, row: int) -> set[int]:
    """Returns the hashes of smartctl's own JSON in a row."""
    outputs = (rows[name][row].as_py() for name in (OUTPUT, SHORT_OUTPUT) if name in rows.column_names)
    return {zlib.crc32(output.encode()) for output in outputs if output}


def _hashes(rows: pa.Table) -> list[int]:
    """Returns a hash of each row's values. Empty cells and the order of the columns do not count."""
    total = np.zeros(len(rows), np.uint64)
    for name, cells in zip(rows.column_names, rows.columns, strict=True):
        if name not in LABELS and (name == TIME or not is_time_column(name)) and cells.null_count < len(cells):
            values = flat(cells.fill_null(0) if name == "failure" else cells)
            total += cell_hashes(values, zlib.crc32(name.encode())) * np.asarray(values.is_valid())
    hashes: list[int] = total.tolist()
    return hashes
