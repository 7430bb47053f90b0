"""Goes through the stored rows day by day, to find when each drive was seen and read, and whether it has gone.

The state after a day is kept in the cache, so the next census reads only the later days.
"""

from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Ints
from kgdrive._common.days import day_number
from kgdrive._common.parallel import in_threads
from kgdrive.fleet.clock import latest_possible_day
from kgdrive.fleet.departures import NEVER, PathTakeovers, TableDepartures, most_came, nearly_all_came
from kgdrive.fleet.filled_columns import OTHER_MEANINGS, FilledColumns
from kgdrive.fleet.health_columns import SIGN_COLUMNS, has_counters, shows_sign, tells_health
from kgdrive.fleet.locations import FINEST_PLACE, LOCATION_COLUMNS, SITE, Locations
from kgdrive.fleet.roster import Roster
from kgdrive.fleet.stored_values import RULE_COLUMNS
from kgdrive.sources.merging import IMPORTED
from kgdrive.workspace.cache import Cache
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_WEEKLY = 7  # An alarm that was read only once may be that of a drive which is read weekly.
_LATELY = 90  # Verdicts and risks seldom reach back to an absence that ended more than this many days ago.
_COLUMNS = {"serial_number", "unread", "collected_at", IMPORTED, *LOCATION_COLUMNS, *SIGN_COLUMNS}
_COLUMNS |= {*RULE_COLUMNS, *OTHER_MEANINGS}
_KEPT_AFTER = (1, 2, 8, 32)  # The state is kept after these days, counted from the last, since recent days get changed.
_KEPT_TRIED = 60  # how many of the last days are tried for a kept state


class Sightings:
    """What the rows say about each drive. Each array has an entry for each drive, which is a day's number or NEVER.

    Attributes:
        cache: The workspace's cache.
        roster: The drives.
        stale_days: The days of silence that are allowed.
        strays: The days whose dates are in doubt. Their rows can raise an alarm, but never end one.
        first: The day of a drive's first row.
        tried: The day of its last row, even if smartctl got no answer.
        absence: The first and the last day of its longest recent stretch of a week or more without rows, as two arrays.
        answered: The day of its last row with any value.
        read: The day of its last row that tells its health. A row of temperatures does not.
        read_before: The day of the reading before that.
        counted: The day of its last row with an error counter.
        columns: Which columns its rows have filled.
        tables: Which drives have gone from their tables, if they have no alarm.
        whole_tables: Which have gone even if they have one: nearly all others at their finest place still come.
    """

    def __init__(self, roster: Roster, cache: Cache, stale_days: int, strays: list[date]) -> None:
        self.roster, self.cache, self.stale_days, self.strays = roster, cache, stale_days, strays
        size = len(roster)
        self.first, self.tried, self.answered, self.read, self.read_before = np.full((5, size), NEVER)
        self.absence = np.full((2, size), NEVER)
        self._signs = {column: np.full(size, NEVER) for column in SIGN_COLUMNS}
        self.counted, self._future, self._before_strays = np.full((3, size), NEVER)
        self._locations, self.paths, self.columns = Locations(size), PathTakeovers(size), FilledColumns(size)
        self.tables = TableDepartures(size, self.stale_days, most_came)
        self.whole_tables = TableDepartures(size, self.stale_days, nearly_all_came)

    def _read_days(self, workspace: Workspace, manifest: Manifest, days: list[date]) -> None:
        """Takes in the sorted `days`, from the last of them after which a state was kept."""
        believed = [day for day in days if day not in self.strays]
        worth_keeping = {believed[-back] for back in _KEPT_AFTER if back <= len(believed)}
        resumed = next((day for day in believed[: -_KEPT_TRIED - 1 : -1] if self._resume(day)), date.min)
        stored = workspace.rows_by_day(manifest, later := [day for day in days if day > resumed], _COLUMNS)
        for day, (drives, rows) in zip(later, in_threads(self._with_drives, (rows for _, rows in stored)), strict=True):
            self._add_day(day, drives, rows)
            if day in worth_keeping:
                self._keep(day)

    @property
    def _parts(self) -> dict[str, Locations | PathTakeovers | TableDepartures]:
        return {"locations": self._locations, "paths": self.paths, "tables": self.tables, "whole": self.whole_tables}

    def _arrays(self) -> dict[str, Ints]:
        """Returns, by name, each array with an entry for each drive that a believed day can change."""
        own = {"first": self.first, "tried": self.tried, "answered": self.answered, "read": self.read}
        own |= {"read before": self.read_before, "counted": self.counted, **self._signs}
        own |= {"absent from": self.absence[0], "absent until": self.absence[1]}
        parts = {name: part.per_drive() for name, part in self._parts.items()} | {"columns": self.columns.per_drive()}
        return own | {f"{part} {name}": each for part, arrays in parts.items() for name, each in arrays.items()}

    def _keep(self, day: date) -> None:
        seen = np.flatnonzero(self.first != NEVER)
        # Many of the arrays are about something that no drive has shown. One value then stands for all drives.
        arrays: dict[str, Any] = {name: each[seen] for name, each in self._arrays().items()}
        arrays = {name: each[:1] if (each == each[:1]).all() else each for name, each in arrays.items()}
        for part, state in self._parts.items():
            arrays |= {f"{part}:{name}": each for name, each in state.save(self.roster).items()}
        self.cache.put(day, "census", self.stale_days, arrays=arrays | {"drive": self.roster.to_stored(seen)})

    def _resume(self, day: date) -> bool:
        """Takes over the state that was kept after a day. Returns whether there is one."""
        if not (kept := self.cache.get(day, "census", self.stale_days)):
            return False
        seen = self.roster.from_stored(kept["drive"])
        for name, each in self._arrays().items():
            each[seen] = kept[name].to_numpy()
        for part, state in self._parts.items():
            own = {name.partition(":")[2]: kept[name] for name in kept if name.startswith(f"{part}:")}
            state.restore(own, self.roster)
        return True

    def _with_drives(self, rows: pa.Table) -> tuple[Ints, pa.Table]:
        """Returns the drive of each of a day's rows, and the columns that hold values. smartctl's rows are in order."""
        rows = rows.select([name for name in rows.column_names if rows[name].null_count < len(rows)])
        if "collected_at" in rows.column_names:
            rows = rows.sort_by("collected_at")
        drives = self.roster.find(rows["serial_number"])
        return (drives, rows) if drives.min(initial=0) >= 0 else (drives[drives >= 0], rows.filter(drives >= 0))

    def _note_absences(self, day: int, drives: Ints) -> None:
        back = drives[(self.tried[drives] < day - _WEEKLY) & (self.first[drives] != NEVER)]
        first, last = self.absence[:, back]
        back = back[(day - self.tried[back] > last - first) | (last < day - _LATELY)]
        self.absence[0, back], self.absence[1, back] = self.tried[back] + 1, day - 1

    def _add_day(self, day: date, drives: Ints, rows: pa.Table) -> None:
        number = day_number(day)
        if day > latest_possible_day():
            self._future[drives] = number
            return
        answered = np.asarray(rows["unread"].is_null()) if "unread" in rows.column_names else np.ones(len(rows), bool)
        self._note_absences(number, drives)
        self.first[drives[self.first[drives] == NEVER]] = number
        self.tried[drives], self.answered[drives[answered]] = number, number
        read = drives[answered & tells_health(rows)]
        self.read_before[read], self.read[read] = self.read[read], number
        self.counted[drives[has_counters(rows)]] = number
        self.columns.add_day(number, drives, rows)
        stated = self._locations.add(drives, rows)
        self.paths.taken_on[read] = NEVER
        if day in self.strays:
            first = read[self._before_strays[read] == NEVER]
            self._before_strays[first] = self.read_before[first]
            self.tables.take_back(read)
            self.whole_tables.take_back(read)
            return
        for column in self._signs.keys() & set(rows.column_names):
            is_stated = answered & np.asarray(rows[column].is_valid())
            self._signs[column][drives[is_stated]] = np.where(shows_sign(rows, column)[is_stated], number, NEVER)

        awaited = read[self._locations.last["device_path"][read] < 0]
        if IMPORTED in rows.column_names:  # An imported history is no table of the drives that are in service.
            awaited = np.setdiff1d(awaited, drives[np.asarray(rows[IMPORTED].is_valid())])
        for tables, place, at_first in ((self.tables, SITE, 1), (self.whole_tables, FINEST_PLACE, _WEEKLY)):
            intervals = np.where(self.read_before == NEVER, at_first, self.read - self.read_before)
            tables.add_day(number, drives, read, self._locations.places(read, place), awaited, intervals)
        if (tried := np.flatnonzero((stated["host"] >= 0) & (stated["device_path"] >= 0))).size:
            self.paths.add_day(
                number, drives[tried], stated["host"][tried], stated["device_path"][tried], answered[tried]
            )
