"""Merges the rows that one day has for the same drive into one reading, column by column.

In each column the latest value wins, and an empty cell never replaces a value. Power-on hours are the drive's own
clock, so of two rows that have them, the row with more is the later. Otherwise the rows' `collected_at` decides. A row
without a time replaces the values that arrived before it and takes over their time, unless smartctl read the drive on
that day: then the row counts as the earliest.

A merged row keeps the time of its newest row. Where a value's time or hours differ from its merged row's, columns such
as "Time of smart_5_raw" and "Hours of smart_5_raw" hold them, so that a later row can be put in its right place.
"""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.columns import flat

TIME = "collected_at"  # seconds since 1970
IMPORTED = "imported_from"  # the tool whose history a row came from, such as smartd
HOURS = "smart_9_raw"
FEWEST_HOURS = (
    24  # Fewer power-on hours say nothing about order, since the counter may just have wrapped or been reset.
)

_MOST_HOURS_APART = 72  # Two rows of one day differ by more only if the counter is faulty or was mistyped.
_TIME_OF, _HOURS_OF = "Time of ", "Hours of "  # A file's columns are read in lower case, so none has such a name.
_NO_TIME = -1  # earlier than any real time, and fewer than any real hours
_FROM_SMARTCTL = ("smartctl_output", "smartctl_short_output", "smart_passed")  # Its rows have one of these, and a time.
# These columns say which drive a row is about and where it is. A row that has nothing else holds no measurement.
_DESCRIPTIVE = frozenset(
    ["date", "serial_number", "failure", "model", "manufacturer", "family", "drive_kind", "capacity_bytes", "wwn",
     "reported_serial", "datacenter", "cluster_id", "vault_id", "pod_id", "pod_slot_num", "host", "device_path", TIME,
     IMPORTED, "is_undated"]
)  # fmt: skip


def time_column(column: str) -> str:
    """Returns the name of the column that holds the time of each value of `column` that is older than its row."""
    return _TIME_OF + column


def is_time_column(column: str) -> bool:
    return column == TIME or column.startswith((_TIME_OF, _HOURS_OF))


def reading_keys(rows: pa.Table) -> pa.Array:
    """Returns a text for each row that only the table's rows of the same drive and day share. It sorts by day."""
    days, serials = flat(rows["date"]).dictionary_encode(), flat(rows["serial_number"])
    if len(days.dictionary) <= 1:
        return serials
    return pc.binary_join_element_wise(days.dictionary.cast(pa.string()).take(days.indices), serials, "")


def merge_rows(rows: pa.Table, labels: Collection[str] = ()) -> tuple[pa.Table, int]:
    """Merges rows into one row for each drive and day.

    A failure flag in any row stays. A packed value comes from the same row as its raw value. `unread`, the reason why
    smartctl got no values, is dropped if another row of the drive has values.

    Args:
        rows: The rows in the order of their arrival. They may include results of earlier merges.
        labels: Columns that are not data, such as the file that a row came from. The last row's are kept.

    Returns:
        The merged rows, sorted by day and serial number, and the number of them whose rows differed.
    """
    rows = rows.set_column(rows.column_names.index("failure"), "failure", rows["failure"].fill_null(0))
    order = pc.sort_indices(reading_keys(rows))  # The sort is stable.
    blank = cache(lambda kind: pa.nulls(len(order), kind))  # Most columns are empty, and can share their memory.
    columns = [blank(cells.type) if cells.null_count == len(order) else cells.take(order) for cells in rows.columns]
    rows = pa.table(columns, schema=rows.schema)
    keys = reading_keys(rows)
    is_first = np.append(True, np.asarray(pc.not_equal(keys[:-1], keys[1:])))
    if is_first.all():
        return rows, 0

    drives = _RowsByDrive(rows, is_first)
    data = [name for name in rows.column_names if name not in labels and not is_time_column(name)]
    merged = {name: rows[name].take(drives.last) for name in labels}
    if TIME in rows.column_names:
        merged[TIME] = pa.array(drives.newest, mask=drives.newest == _NO_TIME)
    for name in data:
        merged |= drives.latest(name)
    merged["failure"] = pa.array(np.maximum.reduceat(rows["failure"].to_numpy(), drives.first))
    if "unread" in merged:
        has_values = drives.have_values([name for name in data if name not in _DESCRIPTIVE])
        for name in merged.keys() & {"unread", time_column("unread"), _HOURS_OF + "unread"}:
            merged[name] = pc.if_else(has_values, None, merged[name])

    is_repeated = ~(is_first & np.append(is_first[1:], True))
    for name in {"device_path", IMPORTED}.intersection(data):
        # smartctl is often run several times a day, and its rows are expected to differ.
        is_repeated &= np.asarray(rows[name].is_null())
    versions = rows.select(data).filter(is_repeated).group_by(data).aggregate([])
    return pa.table(merged), pc.greater(reading_keys(versions).value_counts().field("counts"), 1).true_count


class _RowsByDrive:
    """Rows sorted by day, drive and arrival. `first` and `last` give the range of rows of each drive on each day."""

    def __init__(self, rows: pa.Table, is_first: np.ndarray) -> None:
        self._rows, self._names = rows, set(rows.column_names)
        self._drive_of_row = np.cumsum(is_first) - 1
        self.first = np.flatnonzero(is_first)
        self.last = np.append(self.first[1:], len(rows)) - 1
        self._row_times = self._times(TIME, np.full(len(rows), _NO_TIME))
        self.newest = np.maximum.reduceat(self._row_times, self.first)
        self._row_hours = self._times(HOURS, np.full(len(rows), _NO_TIME))
        self._read_by_smartctl = self._any(self._filled(_FROM_SMARTCTL) & (self._row_times != _NO_TIME))
        self._merged_hours = self._winners(HOURS)[2] if HOURS in self._names else _NO_TIME

    def latest(self, column: str) -> dict[str, pa.Array]:
        """Returns each drive's latest value in a column, with its time and hours where the merged row has others."""
        cells = self._rows[column]
        if cells.null_count == len(cells):
            return {column: pa.nulls(len(self.first), cells.type)}
        raw = column.removesuffix("_packed") + "_raw"
        deciding = raw if column.endswith("_packed") and raw in self._names else column
        winners, times, hours = self._winners(deciding)
        found = winners >= 0
        result = {column: cells.take(pa.array(winners, mask=~found))}
        implied_hours = np.where(times == self.newest, self._merged_hours, _NO_TIME)
        for prefix, own, of_row in ((_TIME_OF, times, self.newest), (_HOURS_OF, hours, implied_hours)):
            if deciding == column and (differs := found & (own != of_row)).any():
                result[prefix + column] = pa.array(own, mask=~differs)
        return result

    def have_values(self, columns: Sequence[str]) -> pa.Array:
        """Marks the drives that have a row with a value in one of the columns and with no `unread`."""
        return pa.array(self._any(self._filled(columns)))

    def _winners(self, column: str) -> tuple[Ints, Ints, Ints]:
        """Returns for each drive the row of its latest value, or -1 if it has none, and that value's time and hours."""
        has_value = np.asarray(self._rows[column].is_valid())
        times = self._times(time_column(column), self._row_times)
        # A value that was read at another time than its row does not share the row's hours.
        implied_hours = np.where((times == self._row_times) | (column == HOURS), self._row_hours, _NO_TIME)
        hours = np.where(has_value, self._times(_HOURS_OF + column, implied_hours), _NO_TIME)
        most_hours = np.maximum.reduceat(hours, self.first)
        behind = most_hours[self._drive_of_row] - hours
        can_win = has_value & ~((hours >= FEWEST_HOURS) & (behind > 0) & (behind <= _MOST_HOURS_APART))
        times = np.where(can_win, times, _NO_TIME)
        latest = np.maximum.reduceat(times, self.first)
        is_correction = (times == _NO_TIME) & ~self._read_by_smartctl[self._drive_of_row]
        can_win &= (times == latest[self._drive_of_row]) | is_correction
        winners = np.maximum.reduceat(np.where(can_win, np.arange(len(times)), -1), self.first)
        takes_over_hours = is_correction[winners] & (hours[winners] == _NO_TIME)
        return winners, latest, np.where((winners < 0) | takes_over_hours, most_hours, hours[winners])

    def _filled(self, columns: Sequence[str]) -> Mask:
        """Marks the rows that have a value in one of the columns and no `unread`."""
        filled = np.zeros(len(self._rows), bool)
        for name in self._names.intersection(columns):
            filled |= np.asarray(self._rows[name].is_valid())
        return filled & np.asarray(self._rows["unread"].is_null()) if "unread" in self._names else filled

    def _any(self, rows: Mask) -> Mask:
        return np.logical_or.reduceat(rows, self.first)

    def _times(self, column: str, otherwise: Ints) -> Ints:
        if column not in self._names:
            return otherwise
        times: Ints = pc.coalesce(self._rows[column].cast(pa.int64()), pa.array(otherwise)).to_numpy()
        return times
