"""Finds what a workspace already holds from smartctl, and takes out the stored rows that have to move."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import cells_of
from kgdrive.ingest.smartctl_rows import DEVICE_COLUMNS, device_digests, smartctl_rows
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.sources.merging import IMPORTED, TIME
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.identity import IDENTIFYING_COLUMNS
from kgdrive.sources.smartctl.reading import EXPORTER, SMARTD, SmartctlReading

_COLUMNS = frozenset([*IDENTIFYING_COLUMNS, *DEVICE_COLUMNS])
_DESCRIPTION = ("date", "serial_number", "model", "drive_kind", IMPORTED)


@dataclass
class SmartctlHistory:
    """The stored readings that matter for new outputs. They have only the values that tell drives apart.

    Of the days that have the same devices, only the newest is read. `on_all_days` finds the others' readings.

    Attributes:
        latest: The latest reading of each drive from each of its places and sources, oldest first.
        driveless: The readings that are stored under a device, because no drive was known to be there: devices that
            did not answer, and RAID virtual disks.
        misdated: The readings of days that cannot be true.
        guessed: The imports whose model or kind may be a guess. They have no other values.
        like_days: For each day that was read, all days that have the same devices.
    """

    latest: list[SmartctlReading] = field(default_factory=list)
    driveless: list[SmartctlReading] = field(default_factory=list)
    misdated: list[SmartctlReading] = field(default_factory=list)
    guessed: list[SmartctlReading] = field(default_factory=list)
    like_days: dict[date, list[date]] = field(default_factory=dict)

    @classmethod
    def load(cls, stored: StoredDays) -> Self:
        _fill_in_devices(stored)
        workspace, manifest, impossible = stored.workspace, stored.manifest, _impossible_days(stored)
        by_devices = defaultdict(list)
        for day, entry in sorted(manifest.days.items(), reverse=True):
            if entry.devices and day not in impossible:
                by_devices[entry.devices].append(day)
        history = cls(like_days={days[0]: days for days in by_devices.values()})
        for rows in workspace.rows_by_file(manifest, sorted(impossible, reverse=True), _COLUMNS):
            history.misdated += _as_readings(smartctl_rows(rows))
        settled = set()  # the names, hosts, paths and sources whose latest reading was found
        for rows in map(smartctl_rows, workspace.rows_by_file(manifest, history.like_days, _COLUMNS)):
            if IMPORTED in rows.column_names:
                imports = rows.filter(pc.is_in(rows[IMPORTED], pa.array([EXPORTER, SMARTD])))
                history.guessed += _as_readings(imports.select([n for n in _DESCRIPTION if n in rows.column_names]))
            for row, key in reversed(list(enumerate(cells_of(rows, "serial_number", "host", "device_path", IMPORTED)))):
                for reading in () if key in settled else _as_readings(rows.slice(row, 1)):
                    if reading.raid_controller or (not reading.answered and reading.name == reading.place):
                        history.driveless.append(reading)
                    elif reading.answered:
                        history.latest.append(reading)
                        settled.add(key)
        history.latest.reverse()
        return history

    def on_all_days(self, readings: Iterable[SmartctlReading]) -> list[SmartctlReading]:
        """Repeats some of `driveless` or `guessed` for each day that has the same devices, for `take_out`."""
        return [replace(reading, day=day) for reading in readings for day in self.like_days[reading.day]]


def take_out(stored: StoredDays, readings: Iterable[SmartctlReading]) -> list[SmartctlReading]:
    """Removes the rows of stored readings from the manifest's days, and returns them with all of their values."""
    keys = {(reading.day, reading.name) for reading in readings}
    changed, facts, taken = {day for day, _ in keys} & stored.manifest.days.keys(), FactAccumulator(), []
    for days in stored.groups(changed):
        rows = stored.readings(days)
        is_taken = pa.array([key in keys for key in cells_of(rows, "date", "serial_number")], pa.bool_())
        taken += _as_readings(rows.filter(is_taken))
        facts.add(stored.replace(days, rows.filter(pc.invert(is_taken))))
    if changed:
        stored.update_facts(changed, facts)
    return taken


def _fill_in_devices(stored: StoredDays) -> None:
    """Gives the days that an older format stored their digest of devices."""
    days = stored.manifest.days
    lacking = [day for day, entry in days.items() if entry.devices is None]
    for rows in stored.workspace.rows_by_file(stored.manifest, lacking, [TIME, *DEVICE_COLUMNS]):
        digests = device_digests(rows)
        for day in rows["date"].unique().to_pylist():
            days[day] = days[day].model_copy(update={"devices": digests.get(day, "")})


def _impossible_days(stored: StoredDays) -> set[date]:
    """Returns the stored days that cannot be true.

    A day after tomorrow may instead mean that this machine's clock has fallen behind, and then it must stay as it is.
    So it counts only if it lay in the future when it was stored, or if it is one of a few that are years ahead.
    """
    days, today = stored.manifest.days, date.today()
    impossible = {day for day in days if not clock.is_possible(day)}
    ahead = {day for day in impossible if day > today}
    if ahead and min(ahead) > today + timedelta(365) and 2 * len(ahead) < len(days):
        return impossible
    return impossible - {day for day in ahead if not days[day].was_future}


def _as_readings(rows: pa.Table) -> list[SmartctlReading]:
    return [SmartctlReading.from_row(row) for row in rows.to_pylist()]
