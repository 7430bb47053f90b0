"""Says when each drive was last read, and whether it has gone, failed or been retired. It needs no model.

`sightings.py` reads the rows, and this module adds what people recorded. Days are numbers (`_common/days.py`), and
NEVER stands for none.
"""

from collections.abc import Iterable
from datetime import date
from functools import cached_property

import numpy as np

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.days import day_number
from kgdrive.fleet.clock import allowed_silence, current_day, far_ahead, latest_possible_day, stray_days
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.roster import Roster
from kgdrive.fleet.sightings import Sightings
from kgdrive.ingest.reading_times import reading_times
from kgdrive.workspace.cache import Cache
from kgdrive.workspace.derived import Event
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest

_VERIFIED_READINGS = 200_000  # Their tables take a few milliseconds to check.


class Census(Sightings):
    """What the rows and events up to the day `last` say about each drive. Each array has an entry for each drive.

    Attributes:
        serials: The drives' serial numbers.
        nodes: Their IRIs.
        misdated: Those `strays` that are far ahead of the others.
        newest: The last day that is not among those.
        last_stored: The last day that has rows, whether or not it is among those.
        last_loss: The last day of which some values were lost to damage.
        is_out: Marks the drives that have failed or been retired, and have not answered since.
        failed: The day of its last failure.
        retired: The day on which it was retired.
        acknowledgements: The last acknowledgement of each drive that has one.
    """

    def __init__(
        self, workspace: Workspace, manifest: Manifest, last: date = date.max, stale_days: int | None = None
    ) -> None:
        require_readings(workspace, manifest, last=last)
        days = {day: entry.readings for day, entry in sorted(manifest.days.items()) if day <= last}
        silence = allowed_silence(stale_days)
        super().__init__(Roster(workspace, manifest), Cache(workspace, manifest), silence, stray_days(days))
        self.nodes, self.serials, self.last = self.roster.nodes, self.roster.serials, last
        self.misdated = far_ahead(self.strays, days)
        self.newest, self.last_stored = max(days.keys() - set(self.misdated) or days), max(days)
        lost = (day for day in manifest.lost_rows if day <= min(last, latest_possible_day()))
        self.last_loss = max(map(day_number, lost), default=NEVER)
        _verify_newest(workspace, manifest, days)
        self._read_days(workspace, manifest, list(days))

        self.failures = failure_days(manifest, last)
        events = [event for event in manifest.derived.events if event.day <= last]
        self.recorded_failures = [event for event in events if event.kind == "failed"]
        self.failed = self.per_drive({serial: days[-1] for serial, days in self.failures.items()})
        self.retired = self.per_drive({event.serial: event.day for event in events if event.kind == "retired"})
        acknowledged = [event for event in events if event.acknowledged]
        drives = self.find(event.serial for event in acknowledged).tolist()
        self.acknowledgements: dict[int, Event] = dict(zip(drives, acknowledged, strict=True))
        self.acknowledgements.pop(-1, None)  # These drives' readings have been removed.
        self.is_out = (self.ended != NEVER) & (self.ended >= self.answered)
        self.is_out[self._read_later_that_day(workspace, manifest, events)] = False

    def find(self, serials: Iterable[str]) -> Ints:
        """Returns each drive's position in the arrays, or -1 for an unknown serial number."""
        return self.roster.find(serials)

    @cached_property
    def shown(self) -> Ints:
        """The day of the row that stands for each drive: its last reading or, lacking one, the best row that it has."""
        return np.select([day != NEVER for day in self._by_preference], self._by_preference, NEVER)

    @property
    def last_row(self) -> Ints:
        """The day of each drive's last row, even if that is dated in the future."""
        return np.maximum(self.tried, self._future)

    @property
    def ended(self) -> Ints:
        """The day of each drive's last failure or retirement."""
        return np.maximum(self.failed, self.retired)

    @property
    def has_unread_successor(self) -> Mask:
        """Marks the failed and retired drives at whose path the host's last collection got no answer.

        Such calls are stored under the last drive that was read there, but they may be of its replacement.
        """
        hosts, has_path = self._locations.last["host"] + 1, self._locations.last["device_path"] >= 0
        collected = np.full(hosts.max() + 1, NEVER)
        np.maximum.at(collected, hosts[has_path], self.tried[has_path])
        is_still_tried = has_path & (self.tried == collected[hosts]) & (self.paths.taken_on == NEVER)
        found: Mask = self.is_out & (self.tried > self.ended) & is_still_tried
        return found

    def has_ended(self, today: date) -> bool:
        """Tells whether `today` is the last day of a record of the past, after which no table will come."""
        return self.last == date.max and today < current_day()

    def unanswered_days(self, drives: Ints) -> Ints:
        """Returns more days on which an alarm would still stand: a row for each kind, a column for each of `drives`.

        They are the days of rows after the last reading, of the last reading before the `strays`, and of signs whose
        columns no later row has filled.
        """
        days = np.stack(
            [each[drives] for each in (self.answered, self._future, self._before_strays, *self._signs.values())]
        )
        return np.where(days == self.shown[drives], NEVER, days)

    @property
    def _by_preference(self) -> list[Ints]:
        return [self.read, self.answered, self.tried, self._future]

    def _read_later_that_day(self, workspace: Workspace, manifest: Manifest, events: list[Event]) -> list[int]:
        """Finds the drives that were read again on the very day of their end, after it was recorded."""
        ends, ended = [event for event in events if not event.acknowledged], self.ended
        by_day: dict[date, dict[str, int]] = {}
        for drive, event in zip(self.find(event.serial for event in ends), ends, strict=True):
            if drive >= 0 and day_number(event.day) == ended[drive] == self.answered[drive]:
                known = by_day.setdefault(event.day, {})
                known[event.serial] = max(event.read_at, known.get(event.serial, 0))
        later = []
        for day, known in by_day.items():
            times = reading_times(workspace, manifest, day, known)
            later += [serial for serial, time in times.items() if time > known[serial]]
        return list(self.find(later))

    def per_drive(self, days: dict[str, date]) -> Ints:
        """Turns days by serial number into an array of day numbers, with NEVER for the other drives."""
        found, drives = np.full(len(self.serials), NEVER), self.find(days)
        found[drives[drives >= 0]] = np.array([day_number(day) for day in days.values()], int)[drives >= 0]
        return found


def _verify_newest(workspace: Workspace, manifest: Manifest, readings: dict[date, int]) -> None:
    """Raises an error if a table of the newest days is damaged, even though the cache could do without it.

    Such a table keeps new readings out, so the kept verdicts would go on looking current. A small fleet's are all read.
    """
    names, count = set[str](), 0
    for day in reversed(readings):
        names |= {manifest.days[day].readings_file, manifest.days[day].triples_file}
        if (count := count + readings[day]) >= _VERIFIED_READINGS:
            break
    for name in sorted(names):
        workspace.read(name)
