"""Finds the time of day of a drive's stored reading, which tells whether it came before or after an event."""

from collections.abc import Collection
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.sources.merging import TIME, time_column
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest


def reading_times(workspace: Workspace, manifest: Manifest, day: date, serials: Collection[str]) -> dict[str, int]:
    """Returns when each of these drives last gave a SMART value on a day, in seconds since 1970, if that is known.

    The row's own time may be later, since a call that found the drive asleep is merged into the same row.
    """
    if TIME not in next(workspace.rows_by_file(manifest, [day], [TIME])).column_names:
        return {}
    (rows,) = workspace.rows_by_file(manifest, [day])
    rows = rows.filter(pc.is_in(rows["serial_number"], pa.array(list(serials), pa.string())))
    times = {}
    for row in rows.filter(rows[TIME].is_valid()).to_pylist():
        filled = [column for column, cell in row.items() if column.startswith("smart_") and cell is not None]
        times[row["serial_number"]] = max((row.get(time_column(name)) or row[TIME] for name in filled), default=0)
    return times
