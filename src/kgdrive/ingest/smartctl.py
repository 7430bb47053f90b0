"""smartctl's outputs to readings. Who a call is of, and whether it is the day's newest, depends on what is stored."""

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
from kgdrive.sources.smartctl.documents import Documents
from kgdrive.sources.smartctl.identity import DriveRegistry, is_placeholder
from kgdrive.sources.smartctl.reading import TIME, SmartctlReading

log = logging.getLogger(__name__)

Stored = Mapping[date, Callable[[], pa.Table]]

# Without these, an SSD would pass for a hard disk, and a failing or sleeping drive for a sound one.
_NEEDED = ("drive_kind", "unread", "smart_passed", "host", "device_path", "reported_serial", "wwn")
_COUNTERS = ("smart_5_raw", "smart_197_raw", "media_errors", "grown_defects", "uncorrected_errors")
_STATUS_TIME = "status_at"  # later than the counters, where a call asked for the status alone
_MOST_MESSAGES = 30


def is_smartctl(file: TableFile) -> bool:
    name = file.name.lower().removesuffix(".gz")
    if name.endswith((".json", ".jsonl", ".ndjson")):
        return True
    if name.endswith((".csv", ".tsv", ".parquet")):
        return False
    with readable(file), TextReader(file.open(), "utf-8", errors="replace") as text:
        return text.read(64).lstrip().startswith("{")


def read_calls(
    files: Sequence[TableFile], schema: pa.Schema, mapping_name: str, stored: Stored
) -> tuple[pa.Table, dict[date, set[str]]]:
    """(a row for each drive and day that the files touch, the stored rows that those replace)."""
    documents = Documents(set(schema.names))
    for file in files:
        with readable(file), file.open() as stream:
            content = stream.read(limits.JSON_BYTES + 1)
        documents.read(content, file.name, int(file.modified))
    documents.unpack()
    calls = documents.calls
    if (lacking := [name for name in _NEEDED if name not in schema.names]) and not all(c.failure for c in calls):
        raise KgdriveError(
            f"{calls[0].source}: smartctl's outputs need the column {lacking[0]}, which the mapping {mapping_name} "
            "lacks. Add them to a new workspace, with the default mapping or a copy of it."
        )
    _warn(documents.problems + [f"{call.source}: not read ({call.unread})." for call in calls if call.unread])

    register, nameless = _remember(stored) if not all(call.failure for call in calls) else (DriveRegistry(), [])
    _name(calls, register)
    replaced: dict[date, set[str]] = defaultdict(set)
    for call in nameless:
        if (name := register.occupant(call)) and name != call.name:
            replaced[call.day].add(call.name)
            calls.append(replace(call, name=name, serial=name))
    rows = []
    for day, drives in _by_day_and_drive(calls, stored).items():
        replaced[day] |= drives.keys()
        rows += [_merged(found).row() for found in drives.values()]
    schema = pa.schema([*schema, (TIME, pa.int64()), (_STATUS_TIME, pa.int64())])
    columns = [pa.array([_cell(row.get(f.name), f.type) for row in rows], f.type) for f in schema]
    return pa.table(columns, schema=schema), dict(replaced)


def _remember(stored: Stored) -> tuple[DriveRegistry, list[SmartctlReading]]:
    """(the stored drives, the stored calls that got no answer from a place where no drive was known)."""
    sightings: list[SmartctlReading] = []
    nameless: list[SmartctlReading] = []
    known = pa.array([], pa.string())
    for day in sorted(stored, reverse=True):
        if TIME not in (rows := stored[day]()).column_names or "unread" not in rows.column_names:
            continue
        rows = rows.filter(rows[TIME].is_valid())
        no_answer = pc.and_(rows["unread"].is_valid(), rows["model"].is_null())
        nameless += [
            call for call in map(SmartctlReading.from_row, rows.filter(no_answer).to_pylist()) if call.serial == ""
        ]
        rows = rows.filter(pc.invert(no_answer))
        parts = (rows[name].fill_null("") for name in ("serial_number", "host", "device_path"))
        keys = pc.binary_join_element_wise(*parts, "\0")
        is_newest = pc.invert(pc.is_in(keys, known))
        sightings += map(SmartctlReading.from_row, rows.filter(is_newest).to_pylist())
        known = pa.concat_arrays([known, *keys.filter(is_newest).chunks])
    register = DriveRegistry()
    for call in reversed(sightings):
        register.add(call)
    return register, nameless


def _name(calls: Sequence[SmartctlReading], register: DriveRegistry) -> None:
    waiting, placeholders, notes = [], [], []
    for call in sorted((call for call in calls if not call.name), key=lambda call: call.time or 0):
        if call.unread and call.is_anonymous:
            call.name = (call.host and register.occupant(call)) or ""
            waiting.append(call)
            continue
        call.name = register.name(call)
        if call.name not in register and call.name != call.serial:
            if not call.serial:
                notes.append(f"{call.source}: no serial number, so the drive is named {call.name!r}. Add --info.")
            elif is_placeholder(call.serial):
                placeholders.append(call)
            else:
                notes.append(f"{call.source}: another drive has this serial too, so this one is named {call.name!r}.")
        register.add(call)
    for call in waiting:
        name = call.name or register.occupant(call)
        call.name, call.serial = name or call.place, name or ""
    if placeholders:
        log.warning(
            "%d drive(s) have a placeholder for a serial number (%s). They are kept apart by model, host and device "
            "path, under names such as %r.",
            len(placeholders),
            ", ".join(sorted({call.serial or "" for call in placeholders})[:5]),
            placeholders[0].name,
        )
    _warn(notes)


def _by_day_and_drive(calls: Sequence[SmartctlReading], stored: Stored) -> dict[date, dict[str, list[SmartctlReading]]]:
    """The calls, each drive's after its stored row of that day."""
    days: dict[date, dict[str, list[SmartctlReading]]] = defaultdict(lambda: defaultdict(list))
    for call in calls:
        days[call.day][call.name].append(call)
    for day in days.keys() & stored.keys():
        rows = stored[day]()
        for row in rows.filter(pc.is_in(rows["serial_number"], pa.array(list(days[day])))).to_pylist():
            days[day][row["serial_number"]].insert(0, SmartctlReading.from_row(row))
    return days


def _merged(calls: Sequence[SmartctlReading]) -> SmartctlReading:
    """A day's reading is its newest call with counters, under its newest status. A failure flag is never lost."""

    def newness(call: SmartctlReading) -> tuple[int, int, bool]:
        return call.time or 0, call.values.get("smart_9_raw", 0), not _passed(call)

    def worth(call: SmartctlReading) -> tuple[bool, bool]:
        return any(name in call.values for name in _COUNTERS), bool(call.values) and not call.unread

    calls = sorted(calls, key=newness)
    best = sorted(calls, key=worth)[-1]
    statuses = [(c.values.get(_STATUS_TIME, c.time or 0), not _passed(c)) for c in calls if "smart_passed" in c.values]
    status = {_STATUS_TIME: max(statuses)[0], "smart_passed": not max(statuses)[1]} if statuses else {}
    return replace(best, values=best.values | status, failure=max(call.failure for call in calls))


def _passed(call: SmartctlReading) -> bool:
    return _cell(call.values.get("smart_passed"), pa.string()) not in ("false", "0")


def _cell(value: object, kind: pa.DataType) -> object:
    """Columns that Backblaze does not have are stored as text."""
    return str(value).lower() if isinstance(value, int) and kind == pa.string() else value


def _warn(messages: Sequence[str]) -> None:
    for message in messages[:_MOST_MESSAGES]:
        log.warning("%s", message)
    if len(messages) > _MOST_MESSAGES:
        log.warning("There are %d more such outputs.", len(messages) - _MOST_MESSAGES)
