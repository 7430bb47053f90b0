"""Finds what a workspace already holds from smartctl, and takes out the stored rows that have to move."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import reduce
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.columns import arrow_reader
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import store_facts
from kgdrive.sources.merging import IMPORTED, TIME
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.identity import IDENTIFYING_COLUMNS
from kgdrive.sources.smartctl.reading import EXPORTER, SMARTD, SmartctlReading

# Every row from smartctl has a time and one of these columns.
_SMARTCTL_COLUMNS = ("device_path", "smart_passed", "unread", IMPORTED)
_DESCRIPTION = ("date", "serial_number", "model", "drive_kind", IMPORTED)


@dataclass
class SmartctlHistory:
    """The stored readings that matter for new outputs. They have only the values that tell drives apart.

    Attributes:
        latest: The latest reading of each drive from each of its places and sources, oldest first.
        driveless: The readings that are stored under a device, because no drive was known to be there: devices that
            did not answer, and RAID virtual disks.
        misdated: The readings of days that cannot be true.
        guessed: The imports whose model or kind may be a guess. They have no other values.
    """

    latest: list[SmartctlReading] = field(default_factory=list)
    driveless: list[SmartctlReading] = field(default_factory=list)
    misdated: list[SmartctlReading] = field(default_factory=list)
    guessed: list[SmartctlReading] = field(default_factory=list)

    @classmethod
    def load(cls, stored: StoredDays) -> Self:
        history = cls()
        settled: set[tuple[str | None, ...]] = (
            set()
        )  # the names, hosts, paths and sources whose latest reading was found
        impossible = _impossible_days(stored)
        for day in sorted(stored.manifest.days, reverse=True):
            if (rows := _smartctl_rows(stored, day)) is None:
                continue
            if day in impossible:
                history.misdated += _as_readings(rows)
                continue
            if IMPORTED in rows.column_names:
                imports = rows.filter(pc.is_in(rows[IMPORTED], pa.array([EXPORTER, SMARTD])))
                history.guessed += _as_readings(imports.select([n for n in _DESCRIPTION if n in rows.column_names]))
            keys = zip(
                *(_cells(rows, name) for name in ("serial_number", "host", "device_path", IMPORTED)), strict=True
            )
            for reading in _as_readings(rows.filter(pa.array([key not in settled for key in keys], pa.bool_()))):
                if reading.raid_controller or (not reading.answered and reading.name == reading.place):
                    history.driveless.append(reading)
                elif reading.answered:
                    history.latest.append(reading)
                    settled.add((reading.name, reading.host, reading.path, reading.imported_from))
        history.latest.reverse()
        return history


def take_out(stored: StoredDays, readings: Iterable[SmartctlReading]) -> list[SmartctlReading]:
    """Removes the rows of stored readings from the manifest's days, and returns them with all of their values."""
    names: dict[date, list[str]] = defaultdict(list)
    for reading in readings:
        names[reading.day].append(reading.name)
    days, taken = stored.manifest.days, []
    for day in names:
        rows = stored.readings(day)
        is_taken = pc.is_in(rows["serial_number"], pa.array(names[day], pa.string()))
        taken += _as_readings(rows.filter(is_taken))
        if len(kept := rows.filter(pc.invert(is_taken))):
            days[day], _ = stored.write(day, kept)
        else:
            del days[day]
    if names:
        store_facts(stored.workspace, stored.manifest, stored.facts_of_days(sorted(days)))
    return taken


def _impossible_days(stored: StoredDays) -> set[date]:
    """Returns the stored days that cannot be true.

    A day after tomorrow may instead mean that this machine's clock has fallen behind, and then it must stay as it is.
    So it counts only if it lay in the future when its file was written, or if it is one of a few that are years ahead.
    """
    days, today = stored.manifest.days, date.today()
    impossible = {day for day in days if not clock.is_possible(day)}
    ahead = {day for day in impossible if day > today}
    if ahead and min(ahead) > today + timedelta(365) and 2 * len(ahead) < len(days):
        return impossible
    written = {day: (stored.workspace.tables / days[day].readings_file).stat().st_mtime for day in ahead}
    return impossible - {day for day in ahead if day <= date.fromtimestamp(written[day]) + timedelta(1)}


def _smartctl_rows(stored: StoredDays, day: date) -> pa.Table | None:
    """Returns the identifying columns of a day's rows from smartctl, or None if the day has only rows from tables."""
    file = pq.ParquetFile(arrow_reader(stored.workspace.read(stored.manifest.days[day].readings_file)))
    present = file.schema_arrow.names
    if TIME not in present or not (marks := [name for name in _SMARTCTL_COLUMNS if name in present]):
        return None
    rows = file.read([name for name in dict.fromkeys([*IDENTIFYING_COLUMNS, *marks]) if name in present])
    return rows.filter(pc.and_(rows[TIME].is_valid(), reduce(pc.or_, (rows[name].is_valid() for name in marks))))


def _cells(rows: pa.Table, column: str) -> list[str | None]:
    return rows[column].to_pylist() if column in rows.column_names else [None] * len(rows)


def _as_readings(rows: pa.Table) -> list[SmartctlReading]:
    return [SmartctlReading.from_row(row) for row in rows.to_pylist()]
