"""`kgdrive build-kg`: adds drive files and context to a workspace.

Damaged tables are restored (`repair.py`) and the stored days mapped anew (`remap.py`), if the user asks for that. Then
files (`add_files.py`) and contexts are added, the rules run again, and one commit makes it all visible.
"""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive.formats.database import SourceDatabase
from kgdrive.formats.dates import checked_order
from kgdrive.ingest.add_files import add_files
from kgdrive.ingest.build_report import BuildReport
from kgdrive.ingest.collected_groups import add_collected_groups
from kgdrive.ingest.context import add_contexts, read_contexts, warn_of_leaks
from kgdrive.ingest.drive_mapping import choose_mapping, load_mapping
from kgdrive.ingest.frame_files import frames_as_files
from kgdrive.ingest.remap import remap_days
from kgdrive.ingest.repair import Repair, repair, warn_of_lost_rows
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.mapping.inputs import Inputs
from kgdrive.reasoning.update import update_derived
from kgdrive.sources.discover import find_files
from kgdrive.sparql.index import update_index
from kgdrive.workspace.folder import Workspace, is_workspace, require_readings

log = logging.getLogger(__name__)


def build_kg(
    *sources: PathLike | Any,
    mapping: PathLike | None = None,
    remap: bool = False,
    context: PathLike | Sequence[PathLike] = (),
    tables: Mapping[str, Any] | None = None,
    database: PathLike | None = None,
    again: bool = False,
    index: bool | None = None,
    date_order: str | None = None,
    scheduler: str | None = None,
    workspace: PathLike | None = None,
) -> BuildReport:
    """Adds drive files and context to the knowledge graph. After an error, nothing has been added.

    Args:
        *sources: Tables of readings, smartctl's JSON or text, smartd's attribute logs, Ceph's health metrics,
            smartctl_exporter's metrics, and zips or folders of those. A table may also be a DataFrame or Arrow table.
        mapping: "default", "paper", "full" or a YARRRML or RML file. A workspace keeps the one that it was built with.
        remap: Whether to move the workspace to `mapping`, by mapping its stored rows anew.
        context: One or more mappings of side tables to add or update, each a YARRRML or RML file or one of "climate",
            "rooms", "firmware", "firmware-history", "groups" and "groups-history".
        tables: DataFrames or Arrow tables for the contexts, each by the name of the file or database table that it
            stands in for.
        database: Where a context's tables and queries are read: `postgresql://USER@HOST/NAME`, `sqlite:///FILE` or a
            SQLite file's path. It is opened read-only, and the workspace keeps no record of it.
        again: Whether to restore damaged tables, and to read rows that were added before. Those rows fill in what is
            missing, and replace no stored value. By default they are skipped.
        index: Whether to update the SPARQL index. By default that is done if it is quick. Otherwise the next query
            that needs the index updates it.
        date_order: "dmy", "mdy" or "ymd": how to read dates such as 01/02/2024, where a file leaves it open.
        scheduler: The address of a Dask cluster to read and map on. Its workers must see the same files.
        workspace: The workspace's folder, which is created if need be. By default $KGDRIVE_WORKSPACE, or else
            ./kgdrive-data.

    Returns:
        The numbers of files read and skipped, and of days and readings added.
    """
    contexts = [context] if isinstance(context, str | os.PathLike) else context
    if remap and mapping is None:
        raise KgdriveError("--remap needs --mapping, with the mapping to move the workspace to.")
    if not (sources or contexts or again or remap):
        raise KgdriveError("Name at least one file or folder to add, or a mapping with --context.")
    if database and not contexts:
        raise KgdriveError("--database is read by a context's mapping. Name that mapping with --context.")
    if tables and not contexts:
        raise KgdriveError("`tables` are read by a context's mapping. Name that mapping with `context`.")
    order, folder = checked_order(date_order), Workspace(workspace)
    inputs = Inputs(Path(), order, SourceDatabase.at(database) if database else None, tables or {})
    if not sources:
        require_readings(folder, folder.manifest())
    found: list[Any] = []
    for source in sources:
        found += find_files([Path(source)], is_workspace) if isinstance(source, str | os.PathLike) else [source]
    with folder.writing(create=True) as manifest:
        stored = StoredDays(folder, choose_mapping(None if remap else mapping, manifest), manifest)
        before, report = manifest.model_dump_json(), BuildReport()
        versions = {day: entry.version for day, entry in manifest.days.items()}
        repaired = repair(stored) if again else Repair()
        if remap and mapping is not None:
            old, stored = stored, StoredDays(folder, load_mapping(mapping), manifest)
            if manifest.days:
                report.days_remapped, report.columns_to_read = len(manifest.days), remap_days(old, stored.mapping)
        new_contexts = read_contexts(contexts, stored, inputs)
        side_tables = {file for new in new_contexts for file in new.files}
        try:
            with frames_as_files(found, folder.scratch, manifest) as paths:
                paths = [path for path in paths if not side_tables or path.resolve() not in side_tables]
                add_files(paths, stored, order, again, scheduler, report)
            if new_contexts:
                report.contexts = add_contexts(stored, new_contexts)
            add_collected_groups(stored, versions)
            repaired.require_complete(manifest)
            report.tables_restored = repaired.tables
            if repaired.tables or manifest.model_dump_json() != before:
                update_derived(folder, manifest)
            folder.commit(manifest)  # A migration alone is committed too.
        except Exception:  # not `finally`: after Ctrl-C the checkpoint stays, so that the build can resume
            shutil.rmtree(folder.unfinished, ignore_errors=True)
            raise
        shutil.rmtree(folder.unfinished, ignore_errors=True)
    if again:
        warn_of_lost_rows(manifest)
    warn_of_leaks(folder, manifest)
    if date_order and report.files_known and not report.files_read:
        log.warning("A file that was added before keeps its dates. To change them, `kgdrive remove` its days first.")
    update_index(folder, index)
    return report
