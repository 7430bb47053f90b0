"""Turns files of smartctl output into rows of readings, one for each output, for `build_kg` to merge, map and store.

`sources.smartctl` parses each output on its own. This module does the steps that depend on what the workspace already
holds: it matches each reading to a known drive, and corrects the stored rows that the new outputs show to be wrong.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import pyarrow as pa

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.opening import is_text
from kgdrive.formats.table import TableFile, readable
from kgdrive.ingest.imported_readings import fit_imported
from kgdrive.ingest.read_file import REPEATED
from kgdrive.ingest.smartctl_history import SmartctlHistory, take_out
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.merging import is_time_column
from kgdrive.sources.readings import readings_schema
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.documents import SmartctlOutputs
from kgdrive.sources.smartctl.identity import DriveRegistry, is_placeholder
from kgdrive.sources.smartctl.imports.formats import format_of, head_of
from kgdrive.sources.smartctl.reading import SMARTD, UNDATED, SmartctlReading, is_covered, member_paths
from kgdrive.sources.smartctl.redating import is_ahead, redate_ahead, redate_if_behind, redate_impossible

log = logging.getLogger(__name__)

# Without these columns, the graph would show an SSD as a hard disk, and a failing or sleeping drive as a healthy one.
_NEEDED = ("drive_kind", "unread", "smart_passed", "host", "device_path", "reported_serial", "wwn")
_MOST_MESSAGES = 30


def is_smartctl(file: TableFile) -> bool:
    """Tells whether a file holds smartctl's JSON or a history to import, and not a table."""
    name = file.name.lower().removesuffix(".gz")
    if name.endswith((".json", ".jsonl", ".ndjson")):
        return True
    if not is_text(file):
        return False
    head = head_of(file)
    is_json = head.lstrip().startswith("{") and not name.endswith((".csv", ".tsv"))
    return is_json or format_of(head, file.name) is not None


def read_smartctl(
    files: Sequence[TableFile], repeated: Sequence[TableFile], stored: StoredDays
) -> dict[date, list[SmartctlReading]] | None:
    """Reads files of smartctl output. Every value is kept, whether or not the mapping maps it.

    Args:
        files: The files to read.
        repeated: Files that were added before and are read again. Their rows are marked as `REPEATED`.
        stored: The workspace. Stored rows that belong to another day or drive are taken out of its manifest.

    Returns:
        For each day, a reading for each output, and the stored readings that have moved to that day.
        None if the files hold no output.
    """
    outputs = SmartctlOutputs()
    _read_files(repeated, outputs)
    for reading in outputs.readings:
        reading.values[REPEATED] = True
    _read_files(files, outputs)
    _warn(outputs.problems)
    if not outputs.readings:
        return None
    if not clock.is_possible(date.today()):
        raise KgdriveError(f"This machine's clock says {date.today()}, so no reading can be dated. Set the clock.")
    if lacking := [name for name in _NEEDED if name not in stored.mapping.schema.names]:
        raise KgdriveError(
            f"{outputs.readings[0].source}: smartctl's outputs need the column {lacking[0]}, which the mapping "
            f"{stored.mapping.stored.name} lacks. Move to the default mapping with --mapping default --remap."
        )

    history = SmartctlHistory.load(stored)
    members = member_paths(history.latest + outputs.readings)
    readings = [reading for reading in outputs.readings if not is_covered(reading, members)]
    take_out(stored, history.on_all_days(each for each in history.driveless if is_covered(each, members)))
    _warn([f"{reading.source}: not read ({reading.unread})." for reading in readings if reading.unread])

    registry = DriveRegistry()
    for reading in history.latest:
        registry.add(reading)
    moved = _redate_stored(take_out(stored, history.misdated), outputs.readings, registry)
    _name_drives([reading for reading in readings if reading.answered], registry)
    moved += _move_back(history.latest, readings, stored)
    moved += fit_imported(readings, history, registry, stored)
    outputs.unpack()
    # A device that did not answer is taken for the drive that was seen at its place. Until there is one, the place is
    # its name, and its stored rows move to the drive later.
    waiting = (reading for reading in history.driveless if not reading.raid_controller)
    identified = take_out(stored, history.on_all_days(reading for reading in waiting if registry.occupant(reading)))
    for reading in identified + [reading for reading in readings if not reading.answered]:
        reading.name = (not reading.raid_controller and registry.occupant(reading)) or reading.place
    days = defaultdict(list)
    # Of two rows with the same time the later wins, so a failed status goes last.
    for reading in sorted(moved + identified + readings, key=lambda each: each.has_failed):
        days[reading.day].append(reading)
    return dict(days)


def _read_files(files: Sequence[TableFile], outputs: SmartctlOutputs) -> None:
    for file in files:
        with readable(file), file.open() as stream:
            content = stream.read(limits.JSON_BYTES + 1)
        outputs.read(content, file.name, int(file.modified))


def _redate_stored(
    misdated: list[SmartctlReading], new: Sequence[SmartctlReading], registry: DriveRegistry
) -> list[SmartctlReading]:
    """Gives believable times to the stored readings whose days cannot be true, and returns those readings."""
    if not misdated:
        return []
    days = ", ".join(sorted({str(reading.day) for reading in misdated})[:3])
    log.warning("Stored readings of %s cannot be of those days, and are now dated by their power-on hours.", days)
    latest = max(reading.time for reading in new)
    arrived = {(reading.place, reading.serial, reading.model): reading for reading in new}
    for reading in misdated:
        known = max(registry.latest(reading.name), key=lambda other: other.time, default=None)
        redate_impossible(reading, known or arrived.get((reading.place, reading.serial, reading.model)), latest)
    for reading in misdated:
        if reading.answered and reading.name not in registry:
            registry.add(reading)
    return misdated


def _move_back(
    latest: Sequence[SmartctlReading], new: Sequence[SmartctlReading], stored: StoredDays
) -> list[SmartctlReading]:
    """Dates anew the readings that a clock which was ahead put on too late a day. Returns the stored ones of them."""
    by_hours = sorted((each for each in (*latest, *new) if each.name), key=lambda each: each.hours or 0)
    most_hours = {reading.name: reading for reading in by_hours}

    def ahead(readings: Sequence[SmartctlReading]) -> list[SmartctlReading]:
        return [each for each in readings if each.name and is_ahead(each, most_hours[each.name])]

    moved, warnings = take_out(stored, ahead(latest)), []
    for reading in moved + ahead(new):
        stated = reading.day
        redate_ahead(reading, most_hours[reading.name])
        advice = "Its file states no time." if UNDATED in reading.values else "Check the host's clock."
        warnings.append(f"{reading.name}: by its hours, {stated}'s reading is of {reading.day}. {advice}")
    _warn(warnings)
    return moved


def _name_drives(readings: Sequence[SmartctlReading], registry: DriveRegistry) -> None:
    """Sets each reading's `name`, adds new drives to the registry, and warns of names that are not a plain serial."""
    placeholders, warnings = [], []
    # smartd's logs come last, so that a drive gets the true spelling of its serial number if any reading has it.
    for reading in sorted(readings, key=lambda each: (each.imported_from == SMARTD, each.time)):
        if reading.raid_controller:  # A virtual disk often has its controller's serial number, and is no drive.
            reading.name = reading.place or reading.model or ""
            continue
        name = reading.name = registry.name(reading)
        if redate_if_behind(reading, registry.latest(name)):
            warnings.append(f"{reading.source}: the drive's hours date this {reading.day}. Check the host's clock.")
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
    if placeholders:
        log.warning(
            "%d drive(s) have a placeholder for a serial number (%s). They are kept apart by model, host and device "
            "path, under names such as %r.",
            len(placeholders),
            ", ".join(sorted({reading.serial or "" for reading in placeholders})[:5]),
            placeholders[0].name,
        )
    _warn(warnings)


def as_table(readings: Sequence[SmartctlReading]) -> pa.Table:
    """Returns a row for each reading."""
    rows = [{REPEATED: False} | reading.row() for reading in readings]
    schema = readings_schema(set().union(*rows))
    types = {f.name: pa.int64() if is_time_column(f.name) else f.type for f in schema} | {REPEATED: pa.bool_()}
    return pa.table({name: _column([row.get(name) for row in rows], kind) for name, kind in types.items()})


def _column(values: list[object], kind: pa.DataType) -> pa.Array:
    """Converts numbers and booleans for a text column. Columns that Backblaze does not have are stored as text."""
    if kind == pa.string():
        values = [str(value).lower() if isinstance(value, int) else value for value in values]
    return pa.array(values, kind)


def _warn(messages: Sequence[str]) -> None:
    for message in messages[:_MOST_MESSAGES]:
        log.warning("%s", message)
    if len(messages) > _MOST_MESSAGES:
        log.warning("There are %d more such outputs.", len(messages) - _MOST_MESSAGES)
