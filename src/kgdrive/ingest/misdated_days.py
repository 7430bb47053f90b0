"""Refuses a table's day whose date cannot be true, such as one with last year's number in January.

A drive's power-on hours never fall. So a day is misdated if its drives have more hours than on a later stored day, or
fewer than on an earlier one.
"""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.arrays import Floats
from kgdrive._common.columns import arrow_reader, flat
from kgdrive._common.errors import KgdriveError
from kgdrive.ingest.read_file import FILE, REPEATED
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.merging import FEWEST_HOURS, HOURS

_SAMPLE = 1000  # the number of a day's rows that are compared
_MARGIN = 48  # the hours by which two dates can differ through time zones and the time of day alone


def refuse_misdated(day: date, rows: pa.Table, stored: StoredDays, locate: Callable[[pa.Table, int], str]) -> None:
    """Raises an error if most of the new table rows that can be compared contradict the nearest stored days."""
    days = stored.manifest.days
    if not days or HOURS not in rows.column_names:
        return
    compared = pc.and_(rows[HOURS].is_valid(), pc.and_not(rows[FILE].is_valid(), rows[REPEATED]))
    positions = np.flatnonzero(np.asarray(compared))
    if not len(positions):
        return
    rows = rows.take(positions[:: len(positions) // _SAMPLE + 1])
    earlier = max((other for other in days if other < day), default=None)
    later = min((other for other in days if other > day), default=None)
    for other in filter(None, (later, earlier)):
        hours, others = rows[HOURS].to_numpy(), _stored_hours(stored, other, rows["serial_number"])
        gap, gained = 24 * (other - day).days, hours - others
        if other > day:
            # Hours that would date the row after tomorrow, like very few hours, show a counter that has started anew.
            most = 24 * (date.today() - other).days + _MARGIN
            is_wrong = (gained > 0) & (gained + gap > _MARGIN) & (gained <= most) & (others >= FEWEST_HOURS)
        else:
            # A counter may have started anew since that day. A single drive's faulty counter must not stop every build.
            is_wrong = (gained < 0) & (gained + gap < -_MARGIN) & (hours > FEWEST_HOURS - gap)
            is_wrong &= pc.count_distinct(rows["serial_number"].filter(is_wrong)).as_py() > 1
        if 2 * is_wrong.sum() > np.isfinite(gained).sum():
            row = int(is_wrong.argmax())
            likely = other + timedelta(round(float(np.median(gained[is_wrong])) / 24))
            raise KgdriveError(
                f"{locate(rows, row)}: the date {day} cannot be true. Most drives have "
                f"{'more' if other > day else 'fewer'} power-on hours than on {other}, such as "
                f"{rows['serial_number'][row]} with {hours[row]} against {others[row]:.0f}. The hours fit {likely}. "
                f"Correct the date. If the stored day is wrong, run `kgdrive remove --since {other} "
                f"--until {other}`."
            )


def _stored_hours(stored: StoredDays, day: date, serials: pa.ChunkedArray) -> Floats:
    """Returns the drives' power-on hours on a stored day, with NaN where there are none."""
    file = pq.ParquetFile(arrow_reader(stored.workspace.read(stored.manifest.days[day].readings_file)))
    if HOURS not in file.schema_arrow.names:
        return np.full(len(serials), np.nan)
    table = file.read(["serial_number", HOURS])
    table = table.filter(pc.is_in(table["serial_number"], flat(serials)))
    hours = table[HOURS].take(pc.index_in(serials, flat(table["serial_number"])))
    return np.asarray(flat(hours).cast(pa.float64(), safe=False))
