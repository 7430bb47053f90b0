"""Adds drive files and context to a workspace: all of them or none."""

import logging
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.parallel import in_threads
from kgdrive.formats.dates import DateOrder, checked_order
from kgdrive.ingest.checkpoint import Checkpoint
from kgdrive.ingest.context import ContextReport, add_contexts, read_contexts
from kgdrive.ingest.drive_mapping import choose_mapping
from kgdrive.ingest.map_days import map_days
from kgdrive.ingest.read_sources import SourceReader
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import own_facts, store_facts
from kgdrive.reasoning.update import update_derived
from kgdrive.sources.discover import find_files, fingerprint, tables_in
from kgdrive.sparql.index import open_index
from kgdrive.workspace.folder import Workspace, is_workspace, require_readings
from kgdrive.workspace.manifest import Manifest

if TYPE_CHECKING:
    from kgdrive.ingest.cluster import Cluster


@dataclass
class BuildReport:
    files_read: int = 0
    files_known: int = 0  # passed over, because a file with the same content was added before
    days_changed: int = 0
    readings_added: int = 0
    conflicts: int = 0  # drive-days with differing rows, of which the later won
    contexts: list[ContextReport] = field(default_factory=list)


log = logging.getLogger(__name__)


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
    """Add files, folders and zips, and the side tables of `context`'s mappings: all of them or, on an error, none.

    A file that was added before is passed over, unless `again`. `scheduler` is the address of a Dask cluster.
    """
    contexts = [context] if isinstance(context, str | os.PathLike) else context
    if not sources and not contexts:
        raise KgdriveError("Name at least one file or folder to add, or a mapping with --context.")
    order, folder = checked_order(date_order), Workspace(workspace)
    if not sources:
        require_readings(folder, folder.manifest())
    report = build(folder, [Path(source) for source in sources], contexts, mapping, order, again, scheduler)
    if date_order and report.files_known and not report.files_read:
        log.warning("A file that was added before keeps its dates. To change them, `kgdrive remove` its days first.")
    if index:
        open_index(folder)
    return report


def build(
    workspace: Workspace,
    sources: Sequence[Path],
    contexts: Sequence[PathLike],
    mapping_name: PathLike | None,
    date_order: DateOrder | None,
    again: bool,
    scheduler: str | None = None,
) -> BuildReport:
    paths = find_files(sources, leave_out=is_workspace)
    with workspace.writing() as before:
        manifest = before.model_copy(deep=True)
        stored = StoredDays(workspace, choose_mapping(mapping_name, before), manifest)
        new_contexts = read_contexts(contexts, stored, date_order)
        side_tables = {file for context in new_contexts for file in context.files}
        paths = [path for path in paths if path.resolve() not in side_tables]
        new = _unread(paths, before, again)
        report = BuildReport(files_read=len(new), files_known=len(paths) - len(new))
        try:
            if new:
                with _cluster(scheduler, workspace, new.values()) as cluster:
                    _add_files(new, stored, date_order, report, cluster)
            if new_contexts:
                report.contexts = add_contexts(stored, new_contexts)
            if manifest != before:
                update_derived(workspace, manifest)
                workspace.commit(manifest)
        except Exception:  # but not Ctrl-C, after which the build can resume
            shutil.rmtree(workspace.unfinished, ignore_errors=True)
            raise
        shutil.rmtree(workspace.unfinished, ignore_errors=True)
    return report


def _cluster(
    scheduler: str | None, workspace: Workspace, sources: Iterable[Path]
) -> AbstractContextManager["Cluster | None"]:
    if scheduler is None:
        return nullcontext()
    from kgdrive.ingest.cluster import connect

    return connect(scheduler, workspace.scratch, sources)


def _unread(paths: Sequence[Path], manifest: Manifest, again: bool) -> dict[str, Path]:
    """A run from cron names files that are still in the workspace, so it never brings back what was removed."""
    given: dict[str, Path] = {}
    for digest, path in zip(in_threads(fingerprint, paths), paths, strict=True):
        given.setdefault(digest, path)
    if again or all(manifest.source_days.get(digest) == [] for digest in given):
        return given
    known = set(manifest.sources)
    return {digest: path for digest, path in given.items() if digest not in known}


def _add_files(
    new: dict[str, Path],
    stored: StoredDays,
    date_order: DateOrder | None,
    report: BuildReport,
    cluster: "Cluster | None",
) -> None:
    workspace, manifest, mapping = stored.workspace, stored.manifest, stored.mapping
    files = [(digest, file) for digest, path in new.items() for file in tables_in(path)]
    names = [f"{digest} {file.name}" for digest, file in files]
    notebook = Checkpoint(workspace, manifest, mapping.stored, date_order, names)
    intake = SourceReader(stored, files, notebook)
    intake.read(date_order, cluster)
    if not manifest.days:
        intake.check_own_columns()
    for digest, days in notebook.notes.days_of.items():
        if other := set(manifest.source_days.get(digest, [])) - days:
            raise KgdriveError(
                f"{new[digest]} was read before with other dates, and its readings would be there twice. "
                f"First run `kgdrive remove --since {min(other)} --until {max(other)}`."
            )
        manifest.source_days[digest] = sorted(days)
    manifest.sources = sorted({*manifest.sources, *new})
    manifest.source_days = dict(sorted(manifest.source_days.items()))

    mapped = notebook.notes.mapped
    pile = map_days(intake, stored, mapped, cluster)
    report.conflicts, report.days_changed = mapped.conflicts, len(mapped.days)
    if not mapped.days:
        return
    report.readings_added = sum(day.readings for day in mapped.days.values())
    report.readings_added -= sum(manifest.days[day].readings for day in mapped.days if day in manifest.days)
    # Only the other days' rows can tell whether one of them states a lost fact too.
    others = sorted(manifest.days.keys() - mapped.days.keys())
    pile.add([stored.facts_of_all(others) if mapped.lost_a_fact else own_facts(workspace, manifest)])
    store_facts(workspace, manifest, pile.merged())
    manifest.days = dict(sorted((manifest.days | mapped.days).items()))
    manifest.mapping, manifest.simulated = mapping.stored, bool(mapped.simulated)
