"""A workspace as one drive's explanation needs it. Most of a fleet's readings would only cost time."""

from collections.abc import Collection
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.mapping.tables import Property, parquet_bytes, read_parquet
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG

_OWNER = Property(KG + "drive").column_name


class OneDrive(Workspace):
    """Reads as the workspace does, but leaves out other drives' readings, except on the `whole` days."""

    def __init__(self, workspace: Workspace, manifest: Manifest, drives: Collection[str], whole: Collection[date]):
        super().__init__(workspace.root)
        self._drives, self._readings = pa.array(list(drives), pa.string()), set[str]()
        self._stated = {entry.triples_file for day, entry in manifest.days.items() if day not in whole}
        self._derived = {part.triples_file for day, part in manifest.derived.days.items() if day not in whole}

    def read(self, name: str) -> bytes:
        content = super().read(name)
        if name not in self._stated and name not in self._derived:
            return content
        table = read_parquet(content)
        if name in self._derived:  # these are read after the stated ones
            own = pc.is_in(table["subject"], pa.array(self._readings, pa.string()))
            return parquet_bytes(table.filter(own))
        if _OWNER not in table.column_names:
            return content
        owners, subjects = table[_OWNER], table["subject"]
        own = pc.is_in(owners, self._drives)
        self._readings.update(subjects.filter(own).to_pylist())
        if owners.null_count:  # such as a room's day, or a reading that goes on over several rows
            own = pc.invert(pc.is_in(subjects, subjects.filter(pc.and_(owners.is_valid(), pc.invert(own)))))
        return parquet_bytes(table.filter(own))
