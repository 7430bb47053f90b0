"""Turns files of smartctl output into rows of readings, one for each drive and day, for `build_kg` to map and store.

`sources.smartctl` parses each output on its own. This module does the steps that depend on what the workspace already
holds: it matches each reading to a known drive, and merges it with that drive's other readings of the same day.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import TextReader
from kgdrive.formats.table import TableFile, readable
from kgdrive.sources.smartctl.documents import SmartctlOutputs
from kgdrive.sources.smartctl.identity import DriveRegistry, is_placeholder
from kgdrive.sources.smartctl.reading import TIME, SmartctlReading

log = logging.getLogger(__name__)

Stored = Mapping[date, Callable[[], pa.Table]]  # for each stored day, a function that loads its readings

# Without these columns, an SSD would be taken for a hard disk, and a failing or sleeping drive for a healthy one.
_NEEDED = ("drive_kind", "unread", "smart_passed", "host", "device_path", "reported_serial", "wwn")
_COUNTERS = ("smart_5_raw", "smart_197_raw", "media_errors", "grown_defects", "uncorrected_errors")
_STATUS_TIME = "status_at"  # when the status was read, which may be later than the counters
_MOST_MESSAGES = 30


def is_smartctl(file: TableFile) -> bool:
    name = file.name.lower().removesuffix(".gz")
    if name.endswith((".json", ".jsonl", ".ndjson")):
        return True
    if name.endswith((".csv", ".tsv", ".parquet")):
        return False
    with readable(file), TextReader(file.open(), "utf-8", errors="replace") as text:
        return text.read(64).lstrip().startswith("{")


def read_smartctl(
    files: Sequence[TableFile], schema: pa.Schema, mapping_name: str, stored: Stored
) -> tuple[pa.Table, dict[date, set[str]]]:
    """Reads files of smartctl output, and merges their readings with those already stored.

    Args:
        files: The files to read.
        schema: The columns that the workspace's mapping uses.
        mapping_name: The mapping's name, for messages.
        stored: The days that the workspace holds.

    Returns:
        A table with a row for each drive and day in the files, and for each day the serial numbers whose stored rows
        the table replaces.
    """
    outputs = SmartctlOutputs(set(schema.names))
    for file in files:
        with readable(file), file.open() as stream:
            content = stream.read(limits.JSON_BYTES + 1)
        outputs.read(content, file.name, int(file.modified))
    outputs.unpack()
    readings = outputs.readings
    # `record-failure` writes entries that name their drive, and need none of smartctl's columns.
    only_failures = all(reading.failure for reading in readings)
    if (lacking := [name for name in _NEEDED if name not in schema.names]) and not only_failures:
        raise KgdriveError(
            f"{readings[0].source}: smartctl's outputs need the column {lacking[0]}, which the mapping {mapping_name} "
            "lacks. Add the outputs to a new workspace, with the default mapping or a copy of it."
        )
    _warn(outputs.problems + [f"{each.source}: not read ({each.unread})." for each in readings if each.unread])

    registry, unidentified = _known_drives({} if only_failures else stored)
    _assign_names(readings, registry)
    replaced: dict[date, set[str]] = defaultdict(set)
    # A device that never answered was stored under its path. Once its drive is known, those rows move to the drive.
    for reading in unidentified:
        if (name := registry.occupant(reading)) and name != reading.name:
            replaced[reading.day].add(reading.name)
            readings.append(replace(reading, name=name, serial=name))
    rows = []
    for day, drives in _by_day_and_drive(readings, stored).items():
        replaced[day] |= drives.keys()
        rows += [_merged(of_drive).row() for of_drive in drives.values()]
    schema = pa.schema([*schema, (TIME, pa.int64()), (_STATUS_TIME, pa.int64())])
    columns = [pa.array([_cell(row.get(f.name), f.type) for row in rows], f.type) for f in schema]
    return pa.table(columns, schema=schema), dict(replaced)


def _known_drives(stored: Stored) -> tuple[DriveRegistry, list[SmartctlReading]]:
    """Returns a registry of the stored drives, and the stored readings of devices that were never identified."""
    latest: list[SmartctlReading] = []  # each drive's latest reading at each place, newest day first
    unidentified: list[SmartctlReading] = []
    seen = pa.array([], pa.string())
    for day in sorted(stored, reverse=True):
        if TIME not in (rows := stored[day]()).column_names or "unread" not in rows.column_names:
            continue
        rows = rows.filter(rows[TIME].is_valid())  # rows that came from tables have no time
        no_answer = pc.and_(rows["unread"].is_valid(), rows["model"].is_null())
        unidentified += [reading for reading in _as_readings(rows.filter(no_answer)) if reading.serial == ""]
        rows = rows.filter(pc.invert(no_answer))
        parts = (rows[name].fill_null("") for name in ("serial_number", "host", "device_path"))
        keys = pc.binary_join_element_wise(*parts, "\0")
        is_latest = pc.invert(pc.is_in(keys, seen))
        latest += _as_readings(rows.filter(is_latest))
        seen = pa.concat_arrays([seen, *keys.filter(is_latest).chunks])
    registry = DriveRegistry()
    for reading in reversed(latest):
        registry.add(reading)
    return registry, unidentified


def _as_readings(rows: pa.Table) -> list[SmartctlReading]:
    return [SmartctlReading.from_row(row) for row in rows.to_pylist()]


def _assign_names(readings: Sequence[SmartctlReading], registry: DriveRegistry) -> None:
    """Sets each reading's `name`, adds new drives to the registry, and warns of names that are not a plain serial."""
    unanswered, placeholders, warnings = [], [], []
    for reading in sorted((each for each in readings if not each.name), key=lambda each: each.time or 0):
        if reading.unread and reading.is_anonymous:
            reading.name = (reading.host and registry.occupant(reading)) or ""
            unanswered.append(reading)
            continue
        name = reading.name = registry.name(reading)
        if name not in registry and name != reading.serial:
            if not reading.serial:
                warnings.append(
                    f"{reading.source}: no serial number, so the drive is named {name!r}. Run smartctl with --info."
                )
            elif is_placeholder(reading.serial):
                placeholders.append(reading)
            else:
                warnings.append(f"{reading.source}: another drive has this serial too, so this one is named {name!r}.")
        registry.add(reading)
    # A device that gave no answer gets the name of the drive that any reading saw at the same host and path.
    for reading in unanswered:
        reading.serial = reading.name or registry.occupant(reading) or ""
        reading.name = reading.serial or reading.place
    if placeholders:
        log.warning(
            "%d drive(s) have a placeholder for a serial number (%s). They are kept apart by model, host and device "
            "path, under names such as %r.",
            len(placeholders),
            ", ".join(sorted({reading.serial or "" for reading in placeholders})[:5]),
            placeholders[0].name,
        )
    _warn(warnings)


def _by_day_and_drive(readings: list[SmartctlReading], stored: Stored) -> dict[date, dict[str, list[SmartctlReading]]]:
    """Groups readings by day and drive. If the drive has a stored reading on that day, it comes first in the group."""
    days: dict[date, dict[str, list[SmartctlReading]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        days[reading.day][reading.name].append(reading)
    for day in days.keys() & stored.keys():
        rows = stored[day]()
        for reading in _as_readings(rows.filter(pc.is_in(rows["serial_number"], pa.array(list(days[day]))))):
            days[day][reading.name].insert(0, reading)
    return days


def _merged(readings: Sequence[SmartctlReading]) -> SmartctlReading:
    """Merges one drive's readings of one day.

    The result is the newest reading that has counters, with the newest health status of any of them. It has a failure
    flag if any of them has.
    """

    def preference(reading: SmartctlReading) -> tuple[bool, bool, int, int, bool]:
        has_counters = any(name in reading.values for name in _COUNTERS)
        was_read = bool(reading.values) and not reading.unread
        return has_counters, was_read, reading.time or 0, reading.values.get("smart_9_raw", 0), _is_failing(reading)

    best = max(reversed(readings), key=preference)  # of equal readings, the last one wins
    with_status = [each for each in readings if "smart_passed" in each.values]
    if with_status:
        time, failing = max((each.values.get(_STATUS_TIME, each.time or 0), _is_failing(each)) for each in with_status)
        best = replace(best, values=best.values | {_STATUS_TIME: time, "smart_passed": not failing})
    return replace(best, failure=max(each.failure for each in readings))


def _is_failing(reading: SmartctlReading) -> bool:
    """Tells whether the drive failed its own health check. The status is a boolean when new, and text once stored."""
    return _cell(reading.values.get("smart_passed"), pa.string()) in ("false", "0")


def _cell(value: object, kind: pa.DataType) -> object:
    """Converts a number or a boolean for a text column. Columns that Backblaze does not have are stored as text."""
    return str(value).lower() if isinstance(value, int) and kind == pa.string() else value


def _warn(messages: Sequence[str]) -> None:
    for message in messages[:_MOST_MESSAGES]:
        log.warning("%s", message)
    if len(messages) > _MOST_MESSAGES:
        log.warning("There are %d more such outputs.", len(messages) - _MOST_MESSAGES)
