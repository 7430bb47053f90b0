"""Refuses a table's day whose date cannot be true, such as one with last year's number in January.

A drive's power-on hours never fall. So a day is misdated if its drives have more hours than on a later stored day, or
fewer than on an earlier one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats
from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive.ingest.read_file import FILE, REPEATED, ROW
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.merging import FEWEST_HOURS, HOURS
from kgdrive.workspace.day_files import day_slices

_SAMPLE = 1000  # the number of a day's rows that are compared
_MARGIN = 48  # the hours by which two dates can differ through time zones and the time of day alone


def refuse_misdated(rows: pa.Table, stored: StoredDays, locate: Callable[[pa.Table, int], str]) -> None:
    """Raises an error if most of a day's new table rows that can be compared contradict the nearest stored days."""
    if not stored.manifest.days or HOURS not in rows.column_names:
        return
    compared = pc.and_(rows[HOURS].is_valid(), pc.and_not(rows[FILE].is_valid(), rows[REPEATED]))
    rows = rows.select(["date", "serial_number", HOURS, FILE, ROW]).filter(compared).sort_by("date")
    days, slices = sorted(stored.manifest.days), day_slices(rows["date"])
    nearest = {day: days[bisect_right(days, day) :][:1] + days[: bisect_left(days, day)][-1:] for day in slices}
    needed = sorted({other for others in nearest.values() for other in others})
    stored_rows = dict(stored.workspace.rows_by_day(stored.manifest, needed, ["serial_number", HOURS]))
    for day, (start, size) in slices.items():
        sample = rows.take(np.arange(start, start + size, size // _SAMPLE + 1))
        _compare(day, sample, {other: stored_rows[other] for other in nearest[day]}, locate)


def _compare(day: date, rows: pa.Table, nearest: dict[date, pa.Table], locate: Callable[[pa.Table, int], str]) -> None:
    for other, stored_rows in nearest.items():
        hours, others = rows[HOURS].to_numpy(), _stored_hours(stored_rows, rows["serial_number"])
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


def _stored_hours(table: pa.Table, serials: pa.ChunkedArray) -> Floats:
    """Returns the drives' power-on hours in a day's stored rows, with NaN where there are none."""
    if HOURS not in table.column_names:
        return np.full(len(serials), np.nan)
    table = table.filter(pc.is_in(table["serial_number"], flat(serials)))
    hours = table[HOURS].take(pc.index_in(serials, flat(table["serial_number"])))
    return np.asarray(flat(hours).cast(pa.float64(), safe=False))
