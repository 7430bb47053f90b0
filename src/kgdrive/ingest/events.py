"""`record-failure` and `retire`, with which an operator says what became of a drive, and the storing of all events.

An event is no reading. It is listed in the manifest, and stated on the drive in the graph (`reasoning/update.py`).
"""

import datetime
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import cells_of
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.ingest.drive_mapping import choose_mapping
from kgdrive.ingest.reading_times import reading_times
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.reasoning.update import update_derived
from kgdrive.sparql.index import refresh_index
from kgdrive.workspace.derived import Event, EventKind
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.selection import reporting_days, triples_with
from kgdrive.workspace.vocabulary import KG

log = logging.getLogger(__name__)


def record_failure(
    serial: str, *, date: DateLike | None = None, undo: bool = False, workspace: PathLike | None = None
) -> datetime.date:
    """Records that a drive failed. It leaves the list, and counts in failure rates and in training.

    Args:
        serial: The drive's serial number, as the workspace lists it.
        date: The day on which it failed. The default is the last day on which it was read.
        undo: Whether to take back the drive's failures instead, or only the one on `date`. This includes a failure
            that a table stated.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The day that was recorded, or the first day that was taken back.
    """
    day, folder = as_date(date, "date"), Workspace(workspace)
    with changing_events(folder, serial) as manifest:
        if undo:
            days = _clear_failure_flags(folder, manifest, serial, day) + drop_events(manifest, serial, "failed", day)
            return first_undone(days, serial, f"has no failure{f' on {day}' if day else ''}")
        event = _new_event(folder, manifest, "failed", serial, day)
        drop_events(manifest, serial, "failed", event.day)
        if event.day not in manifest.days or serial not in manifest.days[event.day].failed:
            manifest.derived.events.append(event)
        return event.day


def retire(
    serial: str, *, date: DateLike | None = None, undo: bool = False, workspace: PathLike | None = None
) -> datetime.date:
    """Records that a drive was taken out without having failed. It leaves the list, and keeps its history.

    Args:
        serial: The drive's serial number, as the workspace lists it.
        date: Its last day in service. The default is the last day on which it was read.
        undo: Whether to take the retirement back instead.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The day that was recorded or taken back.
    """
    day, folder = as_date(date, "date"), Workspace(workspace)
    with changing_events(folder, serial) as manifest:
        if undo:
            days = drop_events(manifest, serial, "retired", day)
            return first_undone(days, serial, f"was not retired{f' on {day}' if day else ''}")
        event = _new_event(folder, manifest, "retired", serial, day)
        drop_events(manifest, serial, "retired")
        manifest.derived.events.append(event)
        return event.day


@contextmanager
def changing_events(workspace: Workspace, serial: str) -> Iterator[Manifest]:
    """Yields the manifest of a workspace that has this drive, and then commits the caller's changes to its events."""
    with workspace.writing() as manifest:
        require_readings(workspace, manifest)
        found = triples_with(read_table(workspace, manifest.facts), KG + "serialNumber")
        if serial not in (known := {text for _, texts in found for text in texts.to_pylist()}):
            raise KgdriveError(f"There is no drive {serial!r} in {workspace.root}. {suggest(serial, known)}")
        yield manifest
        update_derived(workspace, manifest)
        workspace.commit(manifest)
    refresh_index(workspace)


def drop_events(
    manifest: Manifest, serial: str, kind: EventKind, day: datetime.date | None = None
) -> list[datetime.date]:
    """Removes a drive's events of one kind, or only those on `day`. Returns their days."""
    events = manifest.derived.events
    dropped = [event for event in events if (event.serial, event.kind, event.day) == (serial, kind, day or event.day)]
    manifest.derived.events = [event for event in events if event not in dropped]
    return [event.day for event in dropped]


def first_undone(days: list[datetime.date], serial: str, otherwise: str) -> datetime.date:
    """Returns the first of the days that `--undo` took back. With none, `otherwise` ends the error's sentence."""
    if not days:
        raise KgdriveError(f"There is nothing to undo: the drive {serial!r} {otherwise}.")
    return min(days)


def _new_event(
    workspace: Workspace, manifest: Manifest, kind: EventKind, serial: str, day: datetime.date | None
) -> Event:
    """Makes an event on `day` if that is possible, and by default on the day of the drive's last reading."""
    last = _last_day_read(workspace, manifest, serial)
    day = day or last
    if day > max(last, datetime.date.today()):
        raise KgdriveError(f"--date {day} is in the future. Give the day on which it happened.")
    if day < last:
        if not any(earlier <= day for earlier in reporting_days(workspace, manifest, serial)):
            raise KgdriveError(f"--date {day} is before the first reading of {serial!r}. Check the date.")
        log.warning("%s was still read on %s, so it stays on the list. Leave out --date to take it off.", serial, last)
    read_at = reading_times(workspace, manifest, last, [serial]).get(serial, 0)
    return Event(kind=kind, serial=serial, day=day, read_at=read_at)


def _last_day_read(workspace: Workspace, manifest: Manifest, serial: str) -> datetime.date:
    """Returns the last day on which a drive was read or, if it never answered, the last on which it was tried."""
    days_tried = []
    tomorrow = datetime.date.today() + datetime.timedelta(1)
    for rows in workspace.rows_by_file(manifest, sorted(manifest.days, reverse=True), ["serial_number", "unread"]):
        for day, unread in reversed(cells_of(rows.filter(pc.equal(rows["serial_number"], serial)), "date", "unread")):
            if day <= tomorrow and not unread:
                return day
            days_tried.append(day)
    return days_tried[0]


def _clear_failure_flags(
    workspace: Workspace, manifest: Manifest, serial: str, only: datetime.date | None
) -> list[datetime.date]:
    """Clears the drive's failure flags in the stored rows, or only the one on the day `only`. Returns their days."""
    days = [day for day, entry in manifest.days.items() if serial in entry.failed and day == (only or day)]
    stored = StoredDays(workspace, choose_mapping(None, manifest), manifest)
    for day in days:
        rows = stored.readings([day])
        is_drive = pc.equal(rows["serial_number"], serial)
        filled = {name for name, cell in rows.filter(is_drive).to_pylist()[0].items() if cell is not None}
        # Format 1 stored a failure on a day without a reading as a row that held nothing else.
        if filled <= {"date", "serial_number", "failure"} and min(reporting_days(workspace, manifest, serial)) < day:
            rows = rows.filter(pc.invert(is_drive))
        else:
            flags = pc.if_else(is_drive, pa.scalar(0, rows["failure"].type), rows["failure"])
            rows = rows.set_column(rows.column_names.index("failure"), "failure", flags)
        stored.replace([day], rows)
    for digest, of_source in manifest.source_days.items():
        manifest.source_days[digest] = [day for day in of_source if day in manifest.days]
    return days
