"""Adds to a fleet's history the stored values that the verdicts need, whether or not the mapping maps them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.days import day_date
from kgdrive.forecast.history import FleetHistory
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_COLUMNS = {"smart_184_raw": "smart184"}


def with_stored_values(fleet: FleetHistory, workspace: Workspace, manifest: Manifest) -> FleetHistory:
    """Returns `fleet` with the same rows, and with the values that `judge` reads taken from the stored readings.

    Args:
        fleet: Any drives and days of the workspace.
        workspace: The workspace that `fleet` was loaded from.
        manifest: Its manifest at that time.
    """
    timeline, values = fleet.timeline, dict(fleet.timeline.values)
    for day in np.unique(timeline.day):
        file = pq.ParquetFile(pa.BufferReader(workspace.read(manifest.days[day_date(day)].readings_file)))
        if columns := [column for column in _COLUMNS if column in file.schema_arrow.names]:
            stored, rows = file.read(["serial_number", *columns]), np.flatnonzero(timeline.day == day)
            stored = stored.take(pc.index_in(fleet.names(fleet.serials, rows), stored["serial_number"]))
            for column in columns:
                found = values.setdefault(_COLUMNS[column], np.full(len(timeline), np.nan, np.float32))
                found[rows] = stored[column].to_numpy()
    return FleetHistory(replace(timeline, values=values))
