"""A view of a workspace that leaves out the other drives' readings.

`kgdrive explain` scores a single drive. Converting the whole fleet's readings for that would only cost time.
"""

from collections.abc import Collection
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.mapping.tables import Property, parquet_bytes, read_parquet
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG

_DRIVE_COLUMN = Property(KG + "drive").column_name


class SingleDriveView(Workspace):
    """A workspace whose daily tables hold only the readings of `drives`, except on `full_days`."""

    def __init__(self, workspace: Workspace, manifest: Manifest, drives: Collection[str], full_days: Collection[date]):
        super().__init__(workspace.root)
        self._drives = pa.array(list(drives), pa.string())
        self._readings: set[str] = set()  # the IRIs of those drives' readings, in the tables read so far
        self._stated = {entry.triples_file for day, entry in manifest.days.items() if day not in full_days}
        self._derived = {part.triples_file for day, part in manifest.derived.days.items() if day not in full_days}

    def read(self, name: str) -> bytes:
        content = super().read(name)
        if name not in self._stated and name not in self._derived:
            return content
        table = read_parquet(content)
        subjects = table["subject"]
        if name in self._derived:  # `triple_tables` reads these last, so the drives' readings are known by then
            return parquet_bytes(table.filter(pc.is_in(subjects, pa.array(self._readings, pa.string()))))
        if _DRIVE_COLUMN not in table.column_names:
            return content
        drives = table[_DRIVE_COLUMN]
        keep = pc.is_in(drives, self._drives)
        self._readings.update(subjects.filter(keep).to_pylist())
        if drives.null_count:  # some rows name no drive, such as a room's day or the second row of a reading
            other_readings = subjects.filter(pc.and_(drives.is_valid(), pc.invert(keep)))
            keep = pc.invert(pc.is_in(subjects, other_readings))
        return parquet_bytes(table.filter(keep))
