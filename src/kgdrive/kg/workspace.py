"""The workspace folder: immutable files, and a manifest that commits them."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock, Timeout
from pydantic import ValidationError

from kgdrive.errors import KgdriveError
from kgdrive.files import PathLike, replacing
from kgdrive.kg.manifest import FORMAT_VERSION, Manifest, Version
from kgdrive.mapping.tables import TripleTable

log = logging.getLogger(__name__)

_MANIFEST = "kgdrive-manifest.json"


def is_workspace(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


def content_name(stem: str, content: bytes, suffix: str) -> str:
    return f"{stem}.{hashlib.sha256(content).hexdigest()[:24]}.{suffix}"


class Workspace:
    def __init__(self, root: PathLike | None = None) -> None:
        self.root = Path(root or os.environ.get("KGDRIVE_WORKSPACE") or "kgdrive-data").expanduser()
        self.tables = self.root / "tables"
        self.index = self.root / "index"
        self.models = self.root / "models"
        self.scratch = self.root / "scratch"

    def manifest(self) -> Manifest:
        path = self.root / _MANIFEST
        if not path.is_file():
            raise KgdriveError(
                f"There is no workspace at {self.root}. Make one with `kgdrive build-kg FILES`, or name one with -w."
            )
        content = path.read_bytes()
        try:
            if (version := Version.model_validate_json(content).format_version) > FORMAT_VERSION:
                raise KgdriveError(f"{self.root} has format {version}, from a newer kgdrive. Upgrade kgdrive.")
            return Manifest.model_validate_json(content)
        except ValidationError as error:
            raise KgdriveError(f"{path} is damaged. Restore it from a backup, or build a new workspace.") from error

    def read(self, name: str) -> bytes:
        path = self.tables / name
        stem, _, suffix = name.split(".")
        if path.is_file() and content_name(stem, content := path.read_bytes(), suffix) == name:
            return content
        raise KgdriveError(f"{path} is damaged or missing. Restore it from a backup, or build a new workspace.")

    def write(self, stem: str, content: bytes) -> str:
        """Store a table. It counts for nothing until a manifest that names it is committed."""
        name = content_name(stem, content, "parquet")
        self.tables.mkdir(exist_ok=True)
        with replacing(self.tables / name) as file:
            file.write(content)
        return name

    def commit(self, manifest: Manifest) -> None:
        with replacing(self.root / _MANIFEST) as file:
            file.write(manifest.model_dump_json(indent=1).encode())

    def triple_tables(self, manifest: Manifest, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """The days from `first` to `last`, and the undated facts that were known by `last`."""
        if manifest.facts:
            facts = TripleTable.from_parquet(self.read(manifest.facts.triples_file))
            yield facts if facts.since is None else facts.filter(pc.less_equal(facts.since, pa.scalar(last)))
        for day, entry in sorted(manifest.days.items()):
            if first <= day <= last:
                table = TripleTable.from_parquet(self.read(entry.triples_file))
                yield replace(table, since=pa.repeat(day, len(table)))

    @contextmanager
    def locked(self, part: str) -> Iterator[None]:
        lock = FileLock(self.root / f".{part}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.warning("Waiting for another kgdrive that is writing to %s.", self.root)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self) -> Iterator[Manifest]:
        """Be the only writer of tables, creating the workspace if need be. What is not committed is removed."""
        is_new = not self.root.exists()
        self._check_usable()
        self.root.mkdir(parents=True, exist_ok=True)
        with self.locked("tables"):
            if not is_workspace(self.root):
                self.commit(Manifest())
            before = self.manifest()
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            try:
                yield before
            except BaseException:
                if is_new and not self.manifest().days:
                    shutil.rmtree(self.root)
                raise
            finally:
                if self.root.exists():
                    self._tidy(before)

    def _check_usable(self) -> None:
        if is_workspace(self.root):
            self.manifest()
        elif self.root.exists() and (
            not self.root.is_dir()
            or any(not path.name.startswith(".") and path.name != "lost+found" for path in self.root.iterdir())
        ):
            raise KgdriveError(f"{self.root} holds other things, and no {_MANIFEST}. Name a new folder with -w.")

    def _tidy(self, before: Manifest) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        # The state before stays until the next build, for readers that are still on it and for the index to catch up.
        keep = before.files() | self.manifest().files()
        for path in [*self.tables.glob("*.parquet"), *self.tables.glob(".*.draft")]:
            if path.name not in keep:
                path.unlink()
