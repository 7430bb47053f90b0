"""Keeps track of which of the columns that the verdict rules read each drive has filled, while the days are read."""

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.roster import Roster
from kgdrive.fleet.stored_values import COUNTED_ATTRIBUTES, RULE_COLUMNS
from kgdrive.graph.timeline import Timeline

# The mappings leave out a failing attribute of 0, so a timeline cannot tell whether that column was filled.
_BITS = {column: 1 << place for place, column in enumerate(RULE_COLUMNS) if column != "failing_attribute"}
# A value in one of these columns means that the drive uses the attribute for something else.
OTHER_MEANINGS = {f"smart_{number}_other": f"smart_{number}_raw" for number in COUNTED_ATTRIBUTES}


def filled_bits(timeline: Timeline) -> Floats:
    """Returns, for each row, the sum of the bits of the columns that it fills. It is a float, like other values."""
    bits = np.zeros(len(timeline))
    for column, bit in _BITS.items():
        if RULE_COLUMNS[column] in timeline.values:
            bits += bit * ~np.isnan(timeline.values[RULE_COLUMNS[column]])
    return bits


class FilledColumns:
    """Each array has an entry for each drive.

    Attributes:
        filled: A bit for each column that any of its rows has filled.
        misread_until: For each counter, the day on which the drive was found to use its attribute for something else,
            if earlier rows hold that as the counter, as release 0.1 stored it. Otherwise NEVER.
    """

    def __init__(self, drives: int) -> None:
        self.filled = np.zeros(drives, np.int64)
        self.misread_until = {RULE_COLUMNS[column]: np.full(drives, NEVER) for column in OTHER_MEANINGS.values()}

    def add_day(self, day: int, drives: Ints, rows: pa.Table) -> None:
        filled = np.zeros(len(rows), np.int64)
        for column in _BITS.keys() & set(rows.column_names):
            filled |= _BITS[column] * np.asarray(rows[column].is_valid()) if rows[column].null_count else _BITS[column]
        self.filled[drives] |= filled
        for column in OTHER_MEANINGS.keys() & set(rows.column_names):
            usual = OTHER_MEANINGS[column]
            misread = drives[np.asarray(rows[column].is_valid()) & (self.filled[drives] & _BITS[usual] > 0)]
            self.misread_until[RULE_COLUMNS[usual]][misread] = day
            self.filled[misread] &= ~_BITS[usual]

    def misread(self, roster: Roster) -> list[tuple[str, str, int]]:
        """Lists what `misread_until` holds, as counter, serial number and day."""
        return [
            (name, roster.serials[drive].as_py(), int(days[drive]))
            for name, days in self.misread_until.items()
            for drive in np.flatnonzero(days != NEVER)
        ]

    def per_drive(self) -> dict[str, Ints]:
        return {"filled": self.filled, **self.misread_until}
