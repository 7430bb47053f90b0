"""Adds drive files to a workspace's manifest, for `build_kg` to commit.

The new files are first read and checked (`read_sources.py`). Then each day's rows are merged with the stored ones and
mapped to triples (`map_days.py`).
"""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.formats.dates import DateOrder
from kgdrive.ingest.build_report import BuildReport
from kgdrive.ingest.checkpoint import BuildProgress, Checkpoint
from kgdrive.ingest.cluster import connect
from kgdrive.ingest.grown_files import FileHistory, InputFile
from kgdrive.ingest.map_days import map_days
from kgdrive.ingest.read_file import ReadingJob
from kgdrive.ingest.read_sources import read_sources
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.discover import fingerprint, path_key, tables_in
from kgdrive.workspace.manifest import FileVersion, Manifest

log = logging.getLogger(__name__)


def add_files(
    paths: Sequence[Path],
    stored: StoredDays,
    order: DateOrder | None,
    again: bool,
    scheduler: str | None,
    report: BuildReport,
) -> None:
    """Reads and maps the files, stores the resulting tables, and enters them in the manifest and the report."""
    workspace, manifest = stored.workspace, stored.manifest
    given: dict[str, tuple[Path, int]] = {}
    keys, changed = {path: path_key(path) for path in paths}, set[str]()
    versions = {path: manifest.file_versions.get(key) for path, key in keys.items()}
    for (size, digest), path in zip(in_threads(fingerprint, paths), paths, strict=True):
        given.setdefault(digest, (path, size))
        if (last := versions[path]) and last.digest != digest:  # It is read even if it has changed back.
            given[digest] = path, size
            changed.add(digest)
    # If all days of all the files have been removed, the user must want them back, so they are read again. A run from
    # cron also names files whose days are still there, so it never brings back what was removed.
    again = again or all(manifest.source_days.get(digest) == [] for digest in given)
    known = set(manifest.sources)
    skipped = set() if again else known - changed
    unread = {digest: path for digest, (path, _) in given.items() if digest not in skipped}
    report.files_read, report.files_known = len(unread), len(paths) - len(unread)
    if not unread:
        return

    with nullcontext() if scheduler is None else connect(scheduler, workspace.scratch, unread.values()) as cluster:
        sources = [
            InputFile(
                file,
                digest,
                was_added=digest in known,
                key=keys[path] + file.name.removeprefix(str(path)),
                has_changed=digest in changed,
                last_version=frozenset(last.contents if (last := versions[path]) else ()),
            )
            for digest, path in unread.items()
            for file in tables_in(path, (given[digest][1], digest))
        ]
        history = FileHistory(frozenset(manifest.contents), manifest.format_1_sources)
        job = ReadingJob(stored.mapping, order, history, again)
        checkpoint = Checkpoint(stored, order, again, [f"{source.digest} {source.file.name}" for source in sources])
        new_rows = read_sources(sources, job, stored, checkpoint, cluster)
        _record_sources(unread, keys, checkpoint.progress, manifest)
        facts = map_days(new_rows, stored, checkpoint, cluster)

    progress, mapped = checkpoint.progress, checkpoint.progress.mapped
    report.files_grown, report.rows_without_serial = len(progress.partly_known), progress.rows_without_serial
    if again:  # After --remap, the files may have brought all that the new mapping lacked.
        is_complete = manifest.days.keys() <= {day for rows in new_rows for day in rows.days}
        in_files = (name for name in report.columns_to_read if name in manifest.file_columns)
        report.columns_to_read = [] if is_complete else list(in_files)
    report.conflicts, report.days_changed = mapped.conflicts, len(mapped.days)
    manifest.known_rows = dict(sorted((manifest.known_rows | mapped.known_rows).items()))
    if mapped.outdated:
        log.warning(
            "Passed over the rows of %d reading(s): they were read before, and have been corrected or removed since. "
            "To go back to such a row, `kgdrive remove` its reading and add its file with --again.",
            mapped.outdated,
        )
    if not mapped.days:
        return
    report.readings_added = sum(day.readings for day in mapped.days.values())
    report.readings_added -= sum(manifest.days[day].readings for day in mapped.days if day in manifest.days)
    stored.update_facts(mapped.days, facts)
    manifest.days = dict(sorted((manifest.days | mapped.days).items()))
    manifest.mapping, manifest.simulated = stored.mapping.stored, bool(mapped.simulated)


def _record_sources(paths: dict[str, Path], keys: dict[Path, str], progress: BuildProgress, manifest: Manifest) -> None:
    """Enters the files in the manifest, so that a later build recognises them. `paths` has them by digest."""
    for digest, days in progress.days_of.items():
        if other_days := set(manifest.source_days.get(digest, [])) - days:
            raise KgdriveError(
                f"{paths[digest]} was read before with other dates, and its readings would be there twice. "
                f"First run `kgdrive remove --since {min(other_days)} --until {max(other_days)}`."
            )
        if digest not in progress.partly_known:  # Otherwise these are only the days of its new rows.
            manifest.source_days[digest] = sorted(days)
    for digest, tables in progress.tables_of.items():
        manifest.file_versions[keys[paths[digest]]] = FileVersion(digest=digest, contents=tables)
    manifest.file_versions = dict(sorted(manifest.file_versions.items()))
    manifest.sources = sorted({*manifest.sources, *paths})
    manifest.source_days = dict(sorted(manifest.source_days.items()))
    contents = {*manifest.contents, *progress.contents}
    manifest.contents = sorted(contents, key=lambda entry: (entry.size, entry.checksum))
    manifest.file_columns = sorted({*manifest.file_columns, *progress.columns_seen})
