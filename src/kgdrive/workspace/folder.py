"""The workspace folder: reads and writes its tables and its manifest, and lets one writer in at a time.

A writer takes the lock with `writing`, stores new tables with `write`, and then calls `commit` with a manifest that
names them. Readers take no lock, since a stored table never changes and a replaced one is kept for a day.
"""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date
from pathlib import Path

import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, make_folder, replacing
from kgdrive._common.parallel import in_threads
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.checked_files import is_sound, read_checked, read_versioned, write_checked
from kgdrive.workspace.day_files import by_file, day_slices, read_rows, read_triples
from kgdrive.workspace.derived import known_by
from kgdrive.workspace.locks import lock_file, locked
from kgdrive.workspace.manifest import FORMAT_VERSION, Manifest
from kgdrive.workspace.migration import migrate
from kgdrive.workspace.sharing import share_files

_MANIFEST = "kgdrive-manifest.json"
_GRACE_SECONDS = 24 * 3600  # how long a replaced table is kept
_RESTORE = "Restore it from a backup, or build a new workspace."
REPAIR = "Run `kgdrive build-kg --again`, with your drive files if you have them, to restore what is damaged."


def is_workspace(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


class Workspace:
    """The folder `root`, or else $KGDRIVE_WORKSPACE, or else ./kgdrive-data. It need not exist yet."""

    def __init__(self, root: PathLike | None = None) -> None:
        self.root = Path(root or os.environ.get("KGDRIVE_WORKSPACE") or "kgdrive-data").expanduser()
        self.tables = self.root / "tables"
        self.index = self.root / "index"
        self.models = self.root / "models"
        self.cache = self.root / "cache"
        self.scratch = self.root / "scratch"
        self.unfinished = self.root / "unfinished"  # what an interrupted build resumes from

    def manifest(self) -> Manifest:
        """Reads the manifest as it was last committed."""
        path = self.root / _MANIFEST
        if not path.is_file():
            raise KgdriveError(
                f"There is no workspace at {self.root}. Make one with `kgdrive build-kg FILES`, or name one with -w."
            )
        return read_versioned(path, Manifest, _RESTORE)

    def read(self, name: str) -> bytes:
        """Returns the verified content of a table that the manifest names."""
        return read_checked(self.tables / name, REPAIR)

    def damaged(self, manifest: Manifest) -> list[str]:
        """Reads every table that the manifest names, and returns the names of those that are missing or damaged."""
        return [name for name in sorted(manifest.files()) if not is_sound(self.tables / name)]

    def table(self, name: str) -> TripleTable:
        return TripleTable.from_parquet(self.read(name))

    def write(self, stem: str, content: bytes) -> str:
        """Stores a table and returns its name. It is not part of the graph until a committed manifest names it."""
        make_folder(self.tables)
        return write_checked(self.tables, f"{stem}.parquet", content)

    def commit(self, manifest: Manifest) -> None:
        """Moves the changed days into the files that they share, and replaces the manifest if it differs."""
        share_files(manifest, self.read, self.write)
        for day, entry in manifest.days.items():
            if manifest.lost_rows.get(day) == entry.readings_file:  # A file is named by its content.
                del manifest.lost_rows[day]
        path, content = self.root / _MANIFEST, manifest.model_dump_json(indent=1).encode()
        if not path.is_file() or path.read_bytes() != content:
            with replacing(path, "manifest") as file:
                file.write(content)

    def rows_by_day(
        self, manifest: Manifest, days: Iterable[date], columns: Collection[str]
    ) -> Iterator[tuple[date, pa.Table]]:
        """Yields the stored rows of `days` in the order given, with those of `columns` that are stored."""
        days = list(days)
        in_files = by_file((day, manifest.days[day].readings_file) for day in days)
        for (_, held), rows in zip(in_files, self.rows_by_file(manifest, days, columns), strict=True):
            slices = day_slices(rows["date"]) if len(held) > 1 else {held[0]: (0, len(rows))}
            rows = rows if "date" in columns else rows.drop_columns(["date"])
            yield from ((day, rows.slice(*slices[day])) for day in held)

    def rows_by_file(
        self, manifest: Manifest, days: Iterable[date], columns: Collection[str] | None = None
    ) -> Iterator[pa.Table]:
        """Does what `rows_by_day` does, but yields the days of one file together, sorted by their column `date`."""
        in_files = by_file((day, manifest.days[day].readings_file) for day in days)
        return in_threads(lambda file: read_rows(self.read, *file, columns), in_files)

    def triple_tables(self, manifest: Manifest, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """Yields what a model may read: the stated triples, and the conclusions of the rules that feed models."""
        yield from self.stated_tables(manifest, first, last)
        yield from manifest.derived.input_tables(self.read, first, last)

    def stated_tables(self, manifest: Manifest, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """Yields the facts and context that were known by `last`, then the days from `first` to `last`."""
        if manifest.facts:
            yield known_by(self.table(manifest.facts.triples_file), last)
        days = sorted((day, entry.triples_file) for day, entry in manifest.days.items() if first <= day <= last)
        yield from read_triples(self.read, days)

    def locked(self, part: str) -> AbstractContextManager[None]:
        """Holds the lock on one part of the workspace: "tables", "index" or "models"."""
        return locked(self.root, part)

    @contextmanager
    def writing(self, create: bool = False) -> Iterator[Manifest]:
        """Locks the tables, and yields the manifest for the caller to change and commit.

        A manifest of an older format is yielded in today's, so the caller's commit also migrates the workspace.
        With `create`, a missing workspace is made. Tables that were written but not committed are deleted at the end,
        except after Ctrl-C, so that an interrupted build can resume from them as it can after a kill.
        """
        is_new = not self.root.exists()
        self._check_usable(create)
        make_folder(self.root)
        with self.locked("tables"):
            if not is_workspace(self.root):
                self.commit(Manifest(mapping=None, days={}, facts=None, sources=[], simulated=False))
            manifest = self.manifest()
            used_before, on_disk_before = manifest.files(), {path.name for path in self.tables.glob("*.parquet")}
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()

            def clean_up() -> None:
                committed = self.manifest()
                if is_new and not committed.sources:
                    self._delete()
                else:
                    self._delete_unused(on_disk_before, used_before, committed.files())

            try:
                if manifest.format_version < FORMAT_VERSION:
                    migrate(manifest, self.tables, self.read, self.write)
                yield manifest
            except Exception:
                clean_up()
                raise
            clean_up()

    def _check_usable(self, create: bool) -> None:
        # Another writer may be creating the workspace right now. It writes the manifest before anything else, so
        # looking for other files before looking for the manifest never mistakes its files for a stranger's.
        has_files = any(path.name != "lost+found" for path in self.root.glob("[!.]*"))
        if is_workspace(self.root) or not create:
            self.manifest()
        elif self.root.is_file():
            raise KgdriveError(f"{self.root} is a file. Name a folder with -w.")
        elif has_files:
            raise KgdriveError(f"{self.root} holds other things, and no {_MANIFEST}. Name a new folder with -w.")

    def _delete(self) -> None:
        """Deletes a workspace whose first build failed. The lock goes last, as a waiting writer then starts at once."""
        for folder in (self.scratch, self.unfinished, self.tables):
            shutil.rmtree(folder, ignore_errors=True)
        (self.root / _MANIFEST).unlink()
        with suppress(OSError):
            lock_file(self.root, "tables-holder").unlink(missing_ok=True)
            lock_file(self.root, "tables").unlink()
            self.root.rmdir()

    def _delete_unused(self, on_disk_before: set[str], used_before: set[str], used: set[str]) -> None:
        """Deletes what this writer did not commit and, if it changed the graph, the tables replaced over a day ago.

        A replaced table is kept that long for readers that are still using it, and for the index to catch up.
        """
        shutil.rmtree(self.scratch, ignore_errors=True)
        has_changed, expired = used != used_before, time.time() - _GRACE_SECONDS
        for path in [*self.tables.glob("*.parquet"), *self.tables.glob(".*.draft"), *self.root.glob(".*.draft")]:
            if path.name in used:
                continue
            if path.name in used_before:
                path.touch()  # records when it was replaced
            elif path.name not in on_disk_before or (has_changed and path.stat().st_mtime < expired):
                path.unlink()


def require_readings(workspace: Workspace, manifest: Manifest, first: date = date.min, last: date = date.max) -> None:
    """Raises an error unless the workspace has readings on some day from `first` to `last`."""
    if not manifest.days:
        raise KgdriveError(f"{workspace.root} holds no readings yet. Add some with `kgdrive build-kg FILES`.")
    if not any(first <= day <= last for day in manifest.days):
        since = f" from {first}" if first > date.min else ""
        until = f" up to {last}" if last < date.max else ""
        stored = f"from {min(manifest.days)} to {max(manifest.days)}"
        raise KgdriveError(f"There are no readings{since}{until}. The workspace runs {stored}.")
