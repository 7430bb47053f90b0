"""`kgdrive remove`: takes readings or a context out of a workspace, with everything that was derived from them."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import cells_of
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.drive_mapping import choose_mapping
from kgdrive.ingest.known_rows import KnownRows
from kgdrive.ingest.repair import repair, warn_of_lost_rows
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator, facts_from_readings, store_facts
from kgdrive.mapping.tables import TripleTable
from kgdrive.reasoning.update import update_derived
from kgdrive.workspace.cache import clear_cache
from kgdrive.workspace.folder import Workspace, require_readings


@dataclass
class RemovalReport:
    """What a call of `remove` took out.

    Attributes:
        readings: The number of readings that were removed.
        days: The number of days that lost readings.
        contexts: The names of the contexts that were removed.
    """

    readings: int = 0
    days: int = 0
    contexts: list[str] = field(default_factory=list)


def remove(
    *,
    drive: str | Sequence[str] = (),
    since: DateLike | None = None,
    until: DateLike | None = None,
    context: str | Sequence[str] = (),
    damaged: bool = False,
    workspace: PathLike | None = None,
) -> RemovalReport:
    """Removes readings or contexts, with the facts, conclusions and stored risks that rested on them.

    Args:
        drive: One or more serial numbers, to remove only these drives' readings.
        since: The first day whose readings are removed. By default the workspace's first.
        until: The last day whose readings are removed. By default the workspace's last.
        context: One or more contexts to remove, by name. It cannot be combined with the three arguments above.
        damaged: Whether to restore the damaged tables that can be restored, and remove the days and contexts of the
            others. It cannot be combined with the arguments above.
        workspace: The workspace's folder. By default $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        The number of readings that were removed and of days that lost some, and the names of the removed contexts.
    """
    serials = {serial.strip() for serial in ([drive] if isinstance(drive, str) else drive)}
    contexts = [context] if isinstance(context, str) else context
    first, last = as_date(since, "since"), as_date(until, "until")
    span = (first or date.min, last or date.max) if serials or first or last else None
    if bool(span) + bool(contexts) + damaged != 1:
        raise KgdriveError("Say what to remove: readings with --drive, --since or --until, a --context, or --damaged.")
    folder = Workspace(workspace)
    if span:
        require_readings(folder, folder.manifest(), *span)
    names = {Path(name).stem if name.endswith((".yml", ".yaml", ".ttl")) else name for name in contexts}
    report = RemovalReport(contexts=sorted(names))
    with folder.writing() as manifest:
        if damaged:
            _remove_damaged(StoredDays(folder, choose_mapping(None, manifest), manifest), report)
        if unknown := names - manifest.contexts.keys():
            advice = suggest(min(unknown), manifest.contexts) if manifest.contexts else "It has none."
            raise KgdriveError(f"{folder.root} has no context named {min(unknown)!r}. {advice}")
        manifest.contexts = {name: entry for name, entry in manifest.contexts.items() if name not in names}
        if span:
            stored = StoredDays(folder, choose_mapping(None, manifest), manifest)
            _remove_readings(stored, serials, span, report)
            if not (first or last):  # Otherwise the events stay, for when the readings are added again.
                manifest.derived.events = [event for event in manifest.derived.events if event.serial not in serials]
        else:
            store_facts(folder, manifest, facts_from_readings(folder, manifest))
        for digest, days in manifest.source_days.items():
            manifest.source_days[digest] = [day for day in days if day in manifest.days]
        if not manifest.days:
            manifest.mapping, manifest.simulated, manifest.known_rows = None, False, {}
            manifest.lost_rows = manifest.lost_rows if damaged else {}
        update_derived(folder, manifest)
        if serials and not (first or last):  # The person may want these drives forgotten.
            clear_cache(folder)
        folder.commit(manifest)
    if damaged:
        warn_of_lost_rows(manifest)
    return report


def _remove_damaged(stored: StoredDays, report: RemovalReport) -> None:
    """Repairs the workspace, and accepts the loss of whatever that leaves out."""
    left = repair(stored)
    lost = [entry for day, entry in left.days.items() if day not in stored.manifest.days]
    report.readings, report.days, report.contexts = sum(entry.readings for entry in lost), len(lost), left.contexts


def _record_removed(stored: StoredDays, days: list[date], readings: pa.Table | None) -> None:
    """Adds readings, or all of `days`, to the known rows, so that no old file brings them back."""
    with suppress(KgdriveError):  # A day with a damaged table can be removed too.
        known = KnownRows.load(stored.workspace, stored.manifest, days)
        known.add_removed(stored.readings(days) if readings is None else readings)
        stored.manifest.known_rows.update(known.write(stored.workspace))


def _remove_readings(stored: StoredDays, serials: set[str], span: tuple[date, date], report: RemovalReport) -> None:
    """Removes the readings of `serials`, or of all drives, in `span`, with the facts that only they stated."""
    entries, facts = stored.manifest.days, FactAccumulator()
    before, changed = sum(entry.readings for entry in entries.values()), [d for d in entries if span[0] <= d <= span[1]]
    if serials:
        changed = _days_with(stored, serials, changed, "" if span == (date.min, date.max) else " on those days")

    def remove_from(days: list[date]) -> list[TripleTable]:
        """Changes only these days' entries in the manifest, so that several groups can be done at once."""
        removed, kept = None, pa.table({})
        if serials:
            readings = stored.readings(days)
            is_removed = pc.is_in(readings["serial_number"], pa.array(list(serials), pa.string()))
            removed, kept = readings.filter(is_removed), readings.filter(pc.invert(is_removed))
        _record_removed(stored, days, removed)
        return stored.replace(days, kept)

    groups = stored.groups(changed)
    with progress_bar("Removing", len(changed)) as advance, closing(in_threads(remove_from, groups)) as results:
        for days, remaining_facts in zip(groups, results, strict=True):
            facts.add(remaining_facts)
            advance(len(days))
    report.readings, report.days = before - sum(entry.readings for entry in entries.values()), len(changed)
    stored.update_facts(set(changed), facts)


def _days_with(stored: StoredDays, serials: set[str], days: list[date], when: str) -> list[date]:
    """Returns those of `days` on which any of the drives has a reading. A drive that has none is an error."""
    found, wanted = [], pa.array(list(serials), pa.string())
    for rows in stored.workspace.rows_by_file(stored.manifest, days, ["serial_number"]):
        found += cells_of(rows.filter(pc.is_in(rows["serial_number"], wanted)), "date", "serial_number")
    if not_found := serials - {serial for _, serial in found}:
        raise KgdriveError(f"There are no readings of the drive {min(not_found)!r}{when}. Check its serial number.")
    return sorted({day for day, _ in found})
