"""Takes readings or context out of a workspace, and all that rested on them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.drive_mapping import choose_mapping
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator, own_facts, store_facts
from kgdrive.mapping.tables import TripleTable
from kgdrive.reasoning.update import update_derived
from kgdrive.workspace.folder import Workspace, require_readings


@dataclass
class RemovalReport:
    readings: int = 0
    days: int = 0  # that lost readings
    contexts: list[str] = field(default_factory=list)


def remove(
    *,
    drive: str | Sequence[str] = (),
    since: DateLike | None = None,
    until: DateLike | None = None,
    context: str | Sequence[str] = (),
    workspace: PathLike | None = None,
) -> RemovalReport:
    """Take out drives, a range of days, those drives on those days, or contexts by name."""
    serials, contexts = ([given] if isinstance(given, str) else given for given in (drive, context))
    first, last, folder = as_date(since, "since"), as_date(until, "until"), Workspace(workspace)
    span = (first or date.min, last or date.max) if serials or first or last else None
    if bool(span) == bool(contexts):
        raise KgdriveError("Say what to remove: readings with --drive, --since or --until, or else a --context.")
    if span:
        require_readings(folder, folder.manifest(), *span)
    names = [Path(name).stem if name.endswith((".yml", ".yaml")) else name for name in contexts]
    return remove_parts(folder, [serial.strip() for serial in serials], span, names)


def remove_parts(
    workspace: Workspace, serials: Collection[str], span: tuple[date, date] | None, contexts: Collection[str]
) -> RemovalReport:
    """The readings in `span`, of `serials` or else of every drive, and the named contexts."""
    workspace.manifest()  # or `writing` would make a workspace
    with workspace.writing() as before:
        manifest, report = before.model_copy(deep=True), RemovalReport(contexts=sorted(set(contexts)))
        for name in report.contexts:
            if manifest.contexts.pop(name, None) is None:
                cure = suggest(name, before.contexts) if before.contexts else "It has none."
                raise KgdriveError(f"{workspace.root} has no context named {name!r}. {cure}")
        if span:
            own = _remove_readings(StoredDays(workspace, choose_mapping(None, before), manifest), serials, span, report)
        else:
            own = own_facts(workspace, before)
        store_facts(workspace, manifest, own)
        for digest, days in manifest.source_days.items():
            manifest.source_days[digest] = [day for day in days if day in manifest.days]
        if not manifest.days:
            manifest.mapping, manifest.simulated = None, False
        update_derived(workspace, manifest)
        workspace.commit(manifest)
    return report


def _remove_readings(
    stored: StoredDays, serials: Collection[str], span: tuple[date, date], report: RemovalReport
) -> TripleTable:
    """Returns the facts that the remaining readings state."""
    days, pile, changed, unseen = stored.manifest.days, FactAccumulator(), set(), set(serials)
    chosen = [day for day in days if span[0] <= day <= span[1]]
    with progress_bar("Removing", len(chosen)) as advance:
        for day in chosen:
            kept: pa.Table | tuple[()] = ()
            if serials:
                readings = stored.readings(day)
                goes = pc.is_in(readings["serial_number"], pa.array(list(serials), pa.string()))
                unseen -= set(readings["serial_number"].filter(goes).to_pylist())
                kept = readings.filter(pc.invert(goes)).combine_chunks()
            if lost := days[day].readings - len(kept):
                report.readings += lost
                changed.add(day)
                if len(kept):
                    days[day], facts = stored.write(day, kept)
                    pile.add(facts)
                else:
                    del days[day]
            advance(1)
    if unseen:
        when = "" if span == (date.min, date.max) else " on those days"
        raise KgdriveError(f"There are no readings of the drive {min(unseen)!r}{when}. Check its serial number.")
    report.days = len(changed)
    pile.add([stored.facts_of_all(sorted(days.keys() - changed))])
    return pile.merged()
