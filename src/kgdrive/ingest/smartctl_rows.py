"""Picks out the stored rows that came from smartctl, and sums up which devices each day has.

Most days have the same devices as the day before. With a digest of them in the manifest, new outputs can be matched to
the known drives without reading every stored day.
"""

from datetime import date
from functools import reduce
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import cells_of
from kgdrive.sources.merging import IMPORTED, TIME
from kgdrive.workspace.parts import digest

# Every row from smartctl has a time and one of these columns.
_MARKS = ("device_path", "smart_passed", "unread", IMPORTED)
# `SmartctlHistory` must treat two rows alike if they agree in these columns.
DEVICE_COLUMNS = ("serial_number", "reported_serial", "model", "drive_kind", "host", *_MARKS)


def smartctl_rows(rows: pa.Table) -> pa.Table:
    """Returns the rows that came from smartctl, and not from a table alone."""
    if TIME not in rows.column_names or not (marks := [name for name in _MARKS if name in rows.column_names]):
        return rows.slice(0, 0)
    return rows.filter(pc.and_(rows[TIME].is_valid(), reduce(pc.or_, (rows[name].is_valid() for name in marks))))


def device_digests(rows: pa.Table) -> dict[date, str]:
    """Returns `DayEntry.devices` for each day that has rows from smartctl. The rows must be sorted by day."""
    rows = smartctl_rows(rows.select([name for name in ("date", TIME, *DEVICE_COLUMNS) if name in rows.column_names]))
    days = groupby(cells_of(rows, "date", *DEVICE_COLUMNS), lambda cells: cells[0])
    return {day: digest([cells[1:] for cells in of_day]) for day, of_day in days}
