"""Passes over rows that were read before, so that an old copy of a file undoes no correction and no removal.

A drive's only row of a day is recognised by the stored reading itself. Once a drive has differing rows on a day, or is
removed from it, a table of the day's known rows keeps a hash of each row, and which was the last in each file.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Mask
from kgdrive._common.columns import cells_of, flat
from kgdrive.formats.content import cell_hashes
from kgdrive.ingest.grown_files import InputFile
from kgdrive.ingest.read_file import FILE, LABELS, REPEATED
from kgdrive.sources.merging import TIME, is_time_column, reading_keys
from kgdrive.sources.smartctl.reading import OUTPUT, SHORT_OUTPUT
from kgdrive.workspace.day_files import by_file, read_rows, write_rows
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_SCHEMA = pa.schema(
    {
        "date": pa.date32(),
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
    """Some days' known rows, by day and serial number."""

    drives: defaultdict[tuple[date, str], _KnownDrive] = field(default_factory=lambda: defaultdict(_KnownDrive))

    @classmethod
    def load(cls, workspace: Workspace, manifest: Manifest, days: Iterable[date]) -> Self:
        known = cls()
        for file in by_file((day, manifest.known_rows[day]) for day in days if day in manifest.known_rows):
            rows = read_rows(workspace.read, *file)
            for day, serial, hashes, last_in_file, removed_until in cells_of(rows, *_SCHEMA.names):
                known.drives[day, serial] = _KnownDrive(set(hashes), dict(last_in_file), removed_until)
        return known

    def write(self, workspace: Workspace) -> dict[date, str]:
        """Stores the table, and returns its name for each day that has known rows."""
        if not (days := sorted({day for day, _ in self.drives})):
            return {}
        rows = [
            (*key, sorted(drive.hashes), sorted(drive.last_in_file.items()), drive.removed_until)
            for key, drive in sorted(self.drives.items())
        ]
        table = pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA)
        return dict.fromkeys(days, write_rows(workspace.write, "known", days, table))

    def add_removed(self, readings: pa.Table) -> None:
        """Records stored readings that are being removed."""
        hashes = _hashes(readings)
        for row, (day, serial, time) in enumerate(cells_of(readings, "date", "serial_number", TIME)):
            self.drives[day, serial].hashes |= {hashes[row], *(_output_hashes(readings, row) if time else ())}
            self.drives[day, serial].removed_until = time

    def mark(self, rows: pa.Table, old: pa.Table | None, sources: Sequence[InputFile]) -> tuple[Mask, int]:
        """Records a build's rows of these days, and marks those that are not news.

        Args:
            rows: The rows in the order of their arrival, with the columns FILE and REPEATED.
            old: The days' stored readings, if there are any.
            sources: The files of the build, which the column FILE refers to.

        Returns:
            The marks, and the number of readings for which a file newly repeats rows that are not the stored reading.
        """
        is_known, outdated = np.array(rows[REPEATED], bool), 0
        keys = reading_keys(rows)
        if old is None and not self.drives and pc.count_distinct(keys).as_py() == len(rows):
            return is_known, outdated
        stored = {} if old is None else _stored_hashes(old, flat(rows["serial_number"]))
        hashes, files, names = _hashes(rows), rows[FILE].to_pylist(), cells_of(rows, "date", "serial_number")
        for key, group in groupby(pc.sort_indices(keys).to_pylist(), names.__getitem__):
            positions = list(group)
            in_tables = [position for position in positions if files[position] is not None]
            if key in self.drives:
                if (until := self.drives[key].removed_until) is not None:
                    # If these outputs of smartctl include one that was removed, they are from a log that was read.
                    early = [each for each in positions if files[each] is None and rows[TIME][each].as_py() <= until]
                    is_known[early] |= any(self.drives[key].hashes & _output_hashes(rows, each) for each in early)
            elif not in_tables or (len(positions) == 1 and stored.get(key) in (None, hashes[positions[0]])):
                if key in stored:
                    is_known[in_tables] = True
                continue
            elif key in stored:
                self.drives[key].hashes.add(stored[key])
            was_removed = key in self.drives and key not in stored
            drive = self.drives[key]
            for file, of_file in groupby(in_tables, files.__getitem__):
                run, is_first_time = list(of_file), sources[file].key not in drive.last_in_file
                known = drive.read(sources[file], [hashes[position] for position in run], is_known[run].tolist())
                is_known[run] = np.arange(len(run)) < known
                outdated += is_first_time and known == len(run) and (was_removed or len(drive.hashes) > 1)
        return is_known, outdated


def _stored_hashes(old: pa.Table, serials: pa.Array) -> dict[tuple[date, str], int]:
    old = old.filter(pc.is_in(old["serial_number"], serials))
    return dict(zip(cells_of(old, "date", "serial_number"), _hashes(old), strict=True))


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
