"""`kgdrive build-kg`: adds drive files and context to a workspace.

The new files are first read and checked (`read_sources.py`). Then each day's rows are merged with the stored ones
and mapped to triples (`map_days.py`). Contexts are added, the rules run again, and one commit makes it all visible.
"""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.parallel import in_threads
from kgdrive.formats.dates import DateOrder, checked_order
from kgdrive.ingest.checkpoint import Checkpoint
from kgdrive.ingest.cluster import Cluster, connect
from kgdrive.ingest.context import ContextReport, add_contexts, read_contexts
from kgdrive.ingest.drive_mapping import choose_mapping
from kgdrive.ingest.map_days import map_days
from kgdrive.ingest.read_sources import read_sources
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import facts_from_readings, store_facts
from kgdrive.reasoning.update import update_derived
from kgdrive.sources.discover import find_files, fingerprint, tables_in
from kgdrive.sparql.index import open_index
from kgdrive.workspace.folder import Workspace, is_workspace, require_readings
from kgdrive.workspace.manifest import Manifest

log = logging.getLogger(__name__)


@dataclass
class BuildReport:
    """What a call of `build_kg` changed.

    Attributes:
        files_read: The number of files that were read.
        files_known: The number of files that were skipped, because one with the same content was added before.
        days_changed: The number of days that are new or have changed.
        readings_added: How many more readings the workspace holds than before.
        conflicts: The number of drive-days that had differing rows. The later row was kept.
        contexts: A report on each context that was given.
    """

    files_read: int = 0
    files_known: int = 0
    days_changed: int = 0
    readings_added: int = 0
    conflicts: int = 0
    contexts: list[ContextReport] = field(default_factory=list)


def build_kg(
    *sources: PathLike,
    mapping: PathLike | None = None,
    context: PathLike | Sequence[PathLike] = (),
    again: bool = False,
    index: bool = True,
    date_order: str | None = None,
    scheduler: str | None = None,
    workspace: PathLike | None = None,
) -> BuildReport:
    """Adds drive files and context to the knowledge graph. After an error, nothing has been added.

    Args:
        *sources: Tables of readings, smartctl's JSON outputs, and zips or folders of those.
        mapping: "default", "paper", "full" or a YARRRML file. A workspace keeps the mapping that it was built with.
        context: One or more mappings of side tables to add or update, each a YARRRML file or one of "climate",
            "rooms", "firmware" and "firmware-history".
        again: Whether to read files that were added before. By default they are skipped.
        index: Whether to update the SPARQL index. Otherwise the next query does.
        date_order: "dmy", "mdy" or "ymd": how to read dates such as 01/02/2024, where a file leaves it open.
        scheduler: The address of a Dask cluster to read and map on. Its workers must see the same files.
        workspace: The workspace's folder, which is created if need be. By default $KGDRIVE_WORKSPACE, or else
            ./kgdrive-data.

    Returns:
        The numbers of files read and skipped, and of days and readings added.
    """
    contexts = [context] if isinstance(context, str | os.PathLike) else context
    if not sources and not contexts:
        raise KgdriveError("Name at least one file or folder to add, or a mapping with --context.")
    order, folder = checked_order(date_order), Workspace(workspace)
    if not sources:
        require_readings(folder, folder.manifest())
    paths = find_files([Path(source) for source in sources], leave_out=is_workspace)
    with folder.writing(create=True) as manifest:
        stored = StoredDays(folder, choose_mapping(mapping, manifest), manifest)
        new_contexts = read_contexts(contexts, stored, order)
        side_tables = {file for new in new_contexts for file in new.files}
        paths = [path for path in paths if path.resolve() not in side_tables]
        unread = _files_to_read(paths, manifest, again)
        report = BuildReport(files_read=len(unread), files_known=len(paths) - len(unread))
        try:
            if unread:
                connection = nullcontext() if scheduler is None else connect(scheduler, folder.scratch, unread.values())
                with connection as cluster:
                    _add_files(unread, stored, order, report, cluster)
            if new_contexts:
                report.contexts = add_contexts(stored, new_contexts)
            if manifest != folder.manifest():
                update_derived(folder, manifest)
                folder.commit(manifest)
        except Exception:  # not `finally`: after Ctrl-C the checkpoint stays, so that the build can resume
            shutil.rmtree(folder.unfinished, ignore_errors=True)
            raise
        shutil.rmtree(folder.unfinished, ignore_errors=True)
    if date_order and report.files_known and not report.files_read:
        log.warning("A file that was added before keeps its dates. To change them, `kgdrive remove` its days first.")
    if index:
        open_index(folder)
    return report


def _files_to_read(paths: Sequence[Path], manifest: Manifest, again: bool) -> dict[str, Path]:
    """Returns the files that were not added before, by the digest of their content.

    If all days of all the files have been removed, the user must want them back, so they are read again. A run from
    cron also names files whose days are still there, so it never brings back what was removed.
    """
    given: dict[str, Path] = {}
    for digest, path in zip(in_threads(fingerprint, paths), paths, strict=True):
        given.setdefault(digest, path)
    if again or all(manifest.source_days.get(digest) == [] for digest in given):
        return given
    known = set(manifest.sources)
    return {digest: path for digest, path in given.items() if digest not in known}


def _add_files(
    paths: dict[str, Path], stored: StoredDays, order: DateOrder | None, report: BuildReport, cluster: Cluster | None
) -> None:
    """Reads and maps the files, stores the resulting tables, and enters them in the manifest and the report."""
    workspace, manifest = stored.workspace, stored.manifest
    files = [(digest, file) for digest, path in paths.items() for file in tables_in(path)]
    checkpoint = Checkpoint(stored, order, [f"{digest} {file.name}" for digest, file in files])
    new_rows = read_sources(files, stored, order, checkpoint, cluster)
    for digest, days in checkpoint.progress.days_of.items():
        if other_days := set(manifest.source_days.get(digest, [])) - days:
            raise KgdriveError(
                f"{paths[digest]} was read before with other dates, and its readings would be there twice. "
                f"First run `kgdrive remove --since {min(other_days)} --until {max(other_days)}`."
            )
        manifest.source_days[digest] = sorted(days)
    manifest.sources = sorted({*manifest.sources, *paths})
    manifest.source_days = dict(sorted(manifest.source_days.items()))

    facts = map_days(new_rows, stored, checkpoint, cluster)
    mapped = checkpoint.progress.mapped
    report.conflicts, report.days_changed = mapped.conflicts, len(mapped.days)
    if not mapped.days:
        return
    report.readings_added = sum(day.readings for day in mapped.days.values())
    report.readings_added -= sum(manifest.days[day].readings for day in mapped.days if day in manifest.days)
    # If a correction took a fact from one day, only the rows of the other days can tell whether it still holds.
    unchanged = sorted(manifest.days.keys() - mapped.days.keys())
    facts.add([stored.facts_of_days(unchanged) if mapped.lost_a_fact else facts_from_readings(workspace, manifest)])
    store_facts(workspace, manifest, facts.merged())
    manifest.days = dict(sorted((manifest.days | mapped.days).items()))
    manifest.mapping, manifest.simulated = stored.mapping.stored, bool(mapped.simulated)
