"""Reads drive files into a spool, on this machine or on a cluster's worker."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.dates import DateOrder
from kgdrive.formats.table import RawTable, TableFile
from kgdrive.ingest.drive_mapping import DriveMapping, load_mapping, shipped_mappings
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import is_smart, read_readings
from kgdrive.sources.spool import DaySpool

# Each row remembers where it came from, for errors that only the mapping can find. Keys hold no capitals.
ORIGIN = ("File", "Row")


@dataclass(frozen=True)
class FileRead:
    number: int
    columns: Sequence[str]
    days: set[date]


@dataclass(frozen=True)
class FileReader:
    mapping: DriveMapping
    schema: pa.Schema
    date_order: DateOrder | None

    def read(self, number: int, file: TableFile, spool: DaySpool, advance: Callable[[float], None]) -> FileRead:
        raw, left, days = open_table(file), 1.0, set[date]()
        for readings, rows, share in read_readings(file.name, raw, self.schema, self.date_order):
            self._check_smart_columns(file.name, raw)
            if len(readings):
                columns = zip(readings.column_names, readings.columns, strict=True)
                filled = {name: cells for name, cells in columns if cells.null_count < len(cells)}
                origin = dict(zip(ORIGIN, (pa.repeat(number, len(rows)), rows), strict=True))
                spool.add(pa.table(filled | origin))
                days.update(readings["date"].unique().to_pylist())
            advance(file.size * min(share, left))
            left -= min(share, left)
        advance(file.size * left)
        return FileRead(number, raw.columns, days)

    def read_apart(self, folder: Path, files: dict[int, TableFile]) -> tuple[list[FileRead], dict[date, list[str]]]:
        """Into pieces that no other call writes, not even one for the same files."""
        spool = DaySpool(folder, prefix=f"{uuid.uuid4().hex}.")
        return [self.read(number, file, spool, lambda _: None) for number, file in files.items()], spool.pieces()

    def _check_smart_columns(self, name: str, raw: RawTable) -> None:
        present, wanted = set(filter(is_smart, raw.columns)), set(filter(is_smart, self.mapping.columns))
        if wanted and wanted.isdisjoint(present):
            able = [other for other in shipped_mappings() if not load_mapping(other).columns.isdisjoint(present)]
            cure = f"Use --mapping {able[0]}, in a new workspace." if able else "Name them like smart_5_raw."
            raise KgdriveError(
                f"{name} has none of the SMART columns of the mapping {self.mapping.stored.name}. {cure}"
            )
