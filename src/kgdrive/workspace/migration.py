"""Brings a workspace of an older format to today's. Its first writer does this, and commits it with its own change.

No triple changes. Readers need no migration, since all that later formats add to the manifest has a default. The commit
moves small days into shared files, as every commit does.
"""

from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import pyarrow.compute as pc

from kgdrive._common.columns import keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import shipped
from kgdrive.mapping.document import read_mapping_text
from kgdrive.mapping.tables import parquet_bytes, read_parquet
from kgdrive.workspace.day_files import Read, Write
from kgdrive.workspace.manifest import FORMAT_VERSION, Format1Sources, Manifest

# Since format 1, these shipped mappings have changed only in how they map values that format 1 did not store.
_EXTENDED_MAPPINGS = ("default", "full")
# The column that says when smartctl read a drive's SMART status, in format 1 and in format 2.
_OLD_STATUS_TIME, _STATUS_TIME = "status_at", "Time of smart_passed"


def migrate(manifest: Manifest, tables: Path, read: Read, write: Write) -> None:
    """Changes a manifest into one of today's format. The other arguments are those of its `Workspace`."""
    for day, entry in manifest.days.items():
        with suppress(OSError):  # Older formats went by the time of a day's file.
            entry.was_future = day > date.fromtimestamp((tables / entry.readings_file).stat().st_mtime) + timedelta(1)
    if manifest.format_version == 1:
        _from_format_1(manifest, read, write)
    manifest.format_version = FORMAT_VERSION


def _from_format_1(manifest: Manifest, read: Read, write: Write) -> None:
    if manifest.days:
        manifest.format_1_sources = Format1Sources(digests=manifest.sources, last_day=max(manifest.days))
    if manifest.mapping and manifest.mapping.name in _EXTENDED_MAPPINGS:
        manifest.mapping.text = read_mapping_text(shipped("mappings") / f"{manifest.mapping.name}.yml")
    for day, entry in manifest.days.items():
        with suppress(KgdriveError):  # A damaged table must not keep out the writer that would repair it.
            content = read(entry.readings_file)
            if _OLD_STATUS_TIME.encode() in content and (converted := _with_status_time(content)):
                entry.readings_file = write(f"readings-{day}", converted)
                entry.version += entry.readings_file.split(".")[1]  # The rows have changed.


def _with_status_time(content: bytes) -> bytes | None:
    """Returns a day's rows with the status's time stored like that of any other value, or None if they have none."""
    rows = read_parquet(content)
    if not {_OLD_STATUS_TIME, "collected_at"} <= set(rows.column_names):
        return None
    times = keep_where(pc.not_equal(rows[_OLD_STATUS_TIME], rows["collected_at"]), rows[_OLD_STATUS_TIME])
    rows = rows.drop_columns([_OLD_STATUS_TIME])
    return parquet_bytes(rows.append_column(_STATUS_TIME, times) if times.null_count < len(times) else rows)
