"""The workspace folder: immutable files, and a manifest that commits them."""

import logging
import os
import shlex
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock, Timeout

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, make_folder, replacing
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.checked_files import content_name, read_checked, read_versioned
from kgdrive.workspace.manifest import Manifest

log = logging.getLogger(__name__)

_MANIFEST = "kgdrive-manifest.json"
_GRACE_SECONDS = 24 * 3600
_RESTORE = "Restore it from a backup, or build a new workspace."


def is_workspace(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


def _this_process() -> str:
    command = shlex.join([Path(sys.argv[0]).name.replace("__main__.py", "kgdrive"), *sys.argv[1:]])
    shown = command if len(command) <= 80 else f"{command[:77]}..."
    return f"`{shown}` (process {os.getpid()} on {socket.gethostname()}, since {datetime.now():%Y-%m-%d %H:%M:%S})"


class Workspace:
    def __init__(self, root: PathLike | None = None) -> None:
        self.root = Path(root or os.environ.get("KGDRIVE_WORKSPACE") or "kgdrive-data").expanduser()
        self.tables = self.root / "tables"
        self.index = self.root / "index"
        self.models = self.root / "models"
        self.scratch = self.root / "scratch"
        self.unfinished = self.root / "unfinished"  # what an interrupted build resumes from

    def manifest(self) -> Manifest:
        path = self.root / _MANIFEST
        if not path.is_file():
            raise KgdriveError(
                f"There is no workspace at {self.root}. Make one with `kgdrive build-kg FILES`, or name one with -w."
            )
        return read_versioned(path, Manifest, _RESTORE)

    def read(self, name: str) -> bytes:
        return read_checked(self.tables / name, _RESTORE)

    def table(self, name: str) -> TripleTable:
        return TripleTable.from_parquet(self.read(name))

    def write(self, stem: str, content: bytes) -> str:
        """Store a table. It counts for nothing until a manifest that names it is committed."""
        name = content_name(f"{stem}.parquet", content)
        make_folder(self.tables)
        with replacing(self.tables / name) as file:
            file.write(content)
        return name

    def commit(self, manifest: Manifest) -> None:
        with replacing(self.root / _MANIFEST, "manifest") as file:
            file.write(manifest.model_dump_json(indent=1).encode())

    def triple_tables(self, manifest: Manifest, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """What a model may read: the stated triples, and the conclusions of the rules that feed models."""
        yield from self.stated_tables(manifest, first, last)
        yield from manifest.derived.input_tables(self.read, first, last)

    def stated_tables(self, manifest: Manifest, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """The days from `first` to `last`, and the facts and context that were known by `last`."""
        if manifest.facts:
            facts = self.table(manifest.facts.triples_file)
            yield facts if facts.since is None else facts.filter(pc.less_equal(facts.since, pa.scalar(last)))
        for day, entry in sorted(manifest.days.items()):
            if first <= day <= last:
                table = self.table(entry.triples_file)
                yield replace(table, since=pa.repeat(day, len(table)))

    @contextmanager
    def locked(self, part: str) -> Iterator[None]:
        """The system frees the lock when its holder dies, so none is ever stale."""
        lock, holder = FileLock(self._lock_file(part)), self._lock_file(f"{part}-holder")
        try:
            lock.acquire(timeout=0.2)  # time for a new holder to give its name
        except Timeout:
            who = ""
            with suppress(OSError):
                who = holder.read_text("utf-8", "replace")
            log.warning("Waiting for %s, which is writing to %s.", who or "another kgdrive", self.root)
            lock.acquire()
        try:
            with suppress(OSError):
                holder.write_text(_this_process(), "utf-8", "replace")
            yield
        finally:
            holder.unlink(missing_ok=True)
            lock.release()

    @contextmanager
    def writing(self) -> Iterator[Manifest]:
        """Be the only writer of tables, creating the workspace if need be.

        What is not committed is removed, except after Ctrl-C: as after a kill, a build can then resume from it.
        """
        is_new = not self.root.exists()
        self._check_usable()
        make_folder(self.root)
        with self.locked("tables"):
            if not is_workspace(self.root):
                self.commit(Manifest(mapping=None, days={}, facts=None, sources=[], simulated=False))
            before, found = self.manifest(), {path.name for path in self.tables.glob("*.parquet")}
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()

            def finish() -> None:
                after = self.manifest()
                if is_new and not after.sources:
                    self._remove()
                else:
                    self._tidy(found, before.files(), after.files())

            try:
                yield before
            except Exception:
                finish()
                raise
            finish()

    def _check_usable(self) -> None:
        # Listed first, as another writer may be creating the workspace, manifest first.
        is_used = any(path.name != "lost+found" for path in self.root.glob("[!.]*"))
        if is_workspace(self.root):
            self.manifest()
        elif self.root.is_file():
            raise KgdriveError(f"{self.root} is a file. Name a folder with -w.")
        elif is_used:
            raise KgdriveError(f"{self.root} holds other things, and no {_MANIFEST}. Name a new folder with -w.")

    def _remove(self) -> None:
        """Undo a first build. The lock goes last, since a writer that waits for it starts at once."""
        for folder in (self.scratch, self.unfinished, self.tables):
            shutil.rmtree(folder, ignore_errors=True)
        (self.root / _MANIFEST).unlink()
        with suppress(OSError):
            self._lock_file("tables-holder").unlink(missing_ok=True)
            self._lock_file("tables").unlink()
            self.root.rmdir()

    def _lock_file(self, part: str) -> Path:
        return self.root / f".{part}.lock"

    def _tidy(self, found: set[str], before: set[str], after: set[str]) -> None:
        """Replaced tables stay for a day, for readers that are on them and for the index to catch up."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        for path in [*self.tables.glob("*.parquet"), *self.tables.glob(".*.draft"), *self.root.glob(".*.draft")]:
            if path.name in after:
                continue
            if path.name in before:
                path.touch()
            elif path.name not in found or (before != after and time.time() - path.stat().st_mtime > _GRACE_SECONDS):
                path.unlink()


def require_readings(workspace: Workspace, manifest: Manifest, first: date = date.min, last: date = date.max) -> None:
    if not manifest.days:
        raise KgdriveError(f"{workspace.root} holds no readings yet. Add some with `kgdrive build-kg FILES`.")
    if not any(first <= day <= last for day in manifest.days):
        asked = " ".join([f"from {first}"] * (first > date.min) + [f"up to {last}"] * (last < date.max))
        raise KgdriveError(
            f"There are no readings {asked}. The workspace runs from {min(manifest.days)} to {max(manifest.days)}."
        )
