"""Works out which drives have gone: from their place's table, or from their device path on a host.

Both classes are given the days in order. Drives, places, hosts and paths are numbers, and -1 stands for none.
The census keeps their state in the cache: the arrays of `per_drive`, and the rest as `save` gives it to `restore`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Ints, Mask
from kgdrive.fleet.roster import Roster

NEVER = -(2**30)  # stands for a day that has not occurred, and is earlier than every real one
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class _Table:
    """The drives that were read together on one day, and the place of each."""

    day: int
    drives: Ints
    places: Ints


def most_came(came: Ints, others: Ints) -> Mask:
    """Tells whether enough of the `others` at a place came for a drive without an alarm to be missed."""
    return (came > 0) & ((2 * came > others + 1) | (came == others))


def nearly_all_came(came: Ints, others: Ints) -> Mask:
    """The same for a drive with an alarm. A single other drive may well be in a table of its own."""
    return (came > 1) & (came >= _NEARLY_ALL * others)


class TableDepartures:
    """A drive has gone once its place's table has come without it for more than `stale_days`.

    A drive that is read less often than daily is missed only when it is due, and goes only when it is due again.

    Args:
        drives: The number of drives.
        stale_days: The days of silence that are allowed.
        has_come: Tells whether a table has come, given how many of a drive's companions came and how many it has.
    """

    def __init__(self, drives: int, stale_days: int, has_come: Callable[[Ints, Ints], Mask]) -> None:
        self.gone_on = np.full(drives, NEVER)
        self._stale_days, self._has_come = stale_days, has_come
        self._last_table = np.full(drives, NEVER)
        self._first_missed = np.full(drives, NEVER)
        self._open: list[_Table] = []  # the tables with a drive that has neither been read since nor gone

    def add_day(self, day: int, present: Ints, read: Ints, places: Ints, awaited: Ints, intervals: Ints) -> None:
        """Takes in one day.

        Args:
            day: The day's number.
            present: The drives that have a row of any kind.
            read: Those of them whose row tells their health.
            places: The place of each of `read`.
            awaited: The drives that could go missing from this day's table.
            intervals: For every drive, the days between its readings.
        """
        self.take_back(read)
        self._last_table[awaited] = day
        place_today, is_present = np.full(len(self.gone_on), -1), np.zeros(len(self.gone_on), bool)
        place_today[read], is_present[present] = places, True
        self._first_missed[present] = NEVER
        still_open = []
        for table in self._open:
            waits = (self._last_table[table.drives] == table.day) & (self.gone_on[table.drives] == NEVER)
            if not waits.any():
                continue
            absent = np.flatnonzero(waits & ~is_present[table.drives])
            sizes = np.bincount(table.places)
            came = np.bincount(table.places[place_today[table.drives] == table.places], minlength=len(sizes))
            missed = table.drives[absent[self._has_come(came, sizes - 1)[table.places[absent]]]]
            missed = missed[day - table.day >= intervals[missed]]
            self._first_missed[missed[self._first_missed[missed] == NEVER]] = day
            allowed = np.maximum(self._stale_days, np.where(intervals[missed] > 1, intervals[missed], 0))
            self.gone_on[missed[day - self._first_missed[missed] >= allowed]] = day
            keep = (np.bincount(table.places[waits], minlength=len(came)) > 0)[table.places]
            still_open.append(table if keep.all() else _Table(table.day, table.drives[keep], table.places[keep]))
        self._open = [*still_open, _Table(day, read, places)]

    def take_back(self, read: Ints) -> None:
        """Notes that these drives have been read, and so are neither gone nor missing."""
        self.gone_on[read] = self._last_table[read] = self._first_missed[read] = NEVER

    @property
    def is_missing(self) -> Mask:
        """Marks the drives that their place's table has come without, even once."""
        return self._first_missed != NEVER

    def per_drive(self) -> dict[str, Ints]:
        return {"gone on": self.gone_on, "last table": self._last_table, "first missed": self._first_missed}

    def save(self, roster: Roster) -> dict[str, Ints]:
        nothing = np.zeros(0, int)
        return {
            "days": np.array([table.day for table in self._open], int),
            "sizes": np.array([len(table.drives) for table in self._open], int),
            "drives": roster.to_stored(np.concatenate([nothing, *(table.drives for table in self._open)])),
            "places": np.concatenate([nothing, *(table.places for table in self._open)]),
        }

    def restore(self, saved: Mapping[str, pa.Array], roster: Roster) -> None:
        ends = np.cumsum(saved["sizes"].to_numpy())
        drives, places = np.split(roster.from_stored(saved["drives"]), ends), np.split(saved["places"].to_numpy(), ends)
        self._open = [_Table(*table) for table in zip(saved["days"].to_pylist(), drives, places, strict=False)]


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

    def per_drive(self) -> dict[str, Ints]:
        days = {"taken on": self.taken_on, "first": self._first, "last": self._last}
        return days | {"host": self._host, "path": self._path}

    def save(self, roster: Roster) -> dict[str, Ints]:
        drives = np.array(list(self._occupants.values()), int)
        return {"slots": np.array(list(self._occupants), int).ravel(), "occupants": roster.to_stored(drives)}

    def restore(self, saved: Mapping[str, pa.Array], roster: Roster) -> None:
        slots, drives = saved["slots"].to_numpy().reshape(-1, 2).tolist(), roster.from_stored(saved["occupants"])
        self._occupants = {(host, path): drive for (host, path), drive in zip(slots, drives.tolist(), strict=True)}
