"""Works out which drives have gone: from their place's table, or from their device path on a host.

Both classes are given the days in order. Drives, places, hosts and paths are numbers, and -1 stands for none.
"""

from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Ints, Mask

NEVER = -(2**30)  # stands for a day that has not occurred, and is earlier than every real one


@dataclass(frozen=True)
class _Table:
    """The drives that were read together on one day, and the place of each."""

    day: int
    drives: Ints
    places: Ints


class TableDepartures:
    """A drive has gone once most of the drives at its place have been read without it for more than `stale_days`."""

    def __init__(self, drives: int, stale_days: int) -> None:
        self.gone_on = np.full(drives, NEVER)
        self._stale_days = stale_days
        self._last_table = np.full(drives, NEVER)
        self._first_missed = np.full(drives, NEVER)
        self._open: list[_Table] = []  # the tables with a drive that has neither been read since nor gone

    def add_day(self, day: int, present: Ints, read: Ints, places: Ints, awaited: Ints) -> None:
        """Takes in one day.

        Args:
            day: The day's number.
            present: The drives that have a row of any kind.
            read: Those of them whose row tells their health.
            places: The place of each of `read`.
            awaited: The drives that could go missing from this day's table.
        """
        self.gone_on[read], self._last_table[read] = NEVER, NEVER
        self._last_table[awaited] = day
        place_today, is_present = np.full(len(self.gone_on), -1), np.zeros(len(self.gone_on), bool)
        place_today[read], is_present[present] = places, True
        self._first_missed[present] = NEVER
        still_open = []
        for table in self._open:
            waits = (self._last_table[table.drives] == table.day) & (self.gone_on[table.drives] == NEVER)
            if not waits.any():
                continue
            came = self._came(table, place_today)
            missed = table.drives[waits & came & ~is_present[table.drives]]
            self._first_missed[missed[self._first_missed[missed] == NEVER]] = day
            self.gone_on[missed[day - self._first_missed[missed] >= self._stale_days]] = day
            keep = (np.bincount(table.places, waits) > 0)[table.places]
            still_open.append(_Table(table.day, table.drives[keep], table.places[keep]))
        self._open = [*still_open, _Table(day, read, places)]

    @property
    def is_missing(self) -> Mask:
        """Marks the drives that their place's table has come without, even once."""
        return self._first_missed != NEVER

    @staticmethod
    def _came(table: _Table, place_today: Ints) -> Mask:
        """Marks the table's drives at whose place over half of the drives, or all but one, were read again today."""
        sizes = np.bincount(table.places)
        again = np.bincount(table.places, place_today[table.drives] == table.places)
        came: Mask = (again > 0) & ((2 * again > sizes) | (again == sizes - 1))
        return came[table.places]


class PathTakeovers:
    """A drive's device path is taken when another drive is read there, unless the host only renamed its devices.

    When a disk dies, the next boot moves its neighbours' paths up. So a drive that was on the same host together with
    the missing drive does not count as its successor.
    """

    def __init__(self, drives: int) -> None:
        self.taken_on = np.full(drives, NEVER)
        self._first, self._last = np.full(drives, NEVER), np.full(drives, NEVER)
        self._host, self._path = np.full(drives, -1), np.full(drives, -1)
        self._occupants: dict[tuple[int, int], int] = {}

    def add_day(self, day: int, drives: Ints, hosts: Ints, paths: Ints, answered: Mask) -> None:
        """Takes in the drives that smartctl tried on one day, in the order of their times, and which ones answered."""
        was_beside = np.where(self._host[drives] == hosts, self._last[drives], NEVER)
        is_arrival = (self._host[drives] != hosts) | (self._path[drives] != paths) | (self._last[drives] < day - 1)
        self._first[drives[self._first[drives] == NEVER]] = day
        self._host[drives], self._path[drives], self._last[drives] = hosts, paths, day
        self.taken_on[drives] = NEVER
        for row in np.flatnonzero(is_arrival):
            slot = (hosts[row], paths[row])
            before, self._occupants[slot] = self._occupants.get(slot, drives[row]), drives[row]
            has_stayed = before != drives[row] and (self._host[before], self._path[before]) == slot
            if has_stayed and answered[row] and self._first[before] < day and was_beside[row] < self._last[before]:
                self.taken_on[before] = day
