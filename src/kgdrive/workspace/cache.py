"""Keeps results that take long to work out, such as a day's risks, in the workspace's folder `cache`.

An entry is some named arrays. It belongs to a day, and its file is named by that day's digest (`digests.py`), so a
change to the workspace can never bring up an outdated entry. Nothing depends on the cache: an entry that is missing or
damaged, or that cannot be written, is worked out again. It needs no lock, since each file is replaced in one step.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kgdrive._common.files import replacing
from kgdrive.workspace.digests import code_digest, day_digests, digests_by_since
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import digest

Arrays = Mapping[str, pa.Array]

_UNUSED_SECONDS = 14 * 24 * 3600  # An entry that has not been read for this long is deleted.
# A file holds a checksum of the rest, the size of its Arrow stream, and that stream. LZ4 is the quickest to read.
_CHECKSUM_BYTES, _SIZE_BYTES, _CODEC = hashlib.sha256().digest_size, 8, "lz4_raw"

# The folder may be a link to one that holds other things, so only files that are named like this are ever deleted.
_OWN_NAME = re.compile(
    r"(?P<digest>[0-9a-f]{24})\.(digests|[a-z]+-\d{4}-\d\d-\d\d\.[0-9a-f]{24})|\.[0-9a-f]{32}\.draft"
)


def clear_cache(workspace: Workspace) -> None:
    """Deletes every entry."""
    for path, _ in _own_files(workspace.cache):
        path.unlink(missing_ok=True)


def _own_files(folder: Path) -> list[tuple[Path, str | None]]:
    """Returns each entry with the digest that its name starts with, and each unfinished one with None."""
    return [(path, found["digest"]) for path in folder.glob("*") if (found := _OWN_NAME.fullmatch(path.name))]


class Cache:
    """The cache of a workspace, as one version of its manifest sees it.

    An entry is named by a day, a `kind` such as "risks", and a `key`: any values on which it depends besides the
    workspace's content up to that day.
    """

    def __init__(self, workspace: Workspace, manifest: Manifest) -> None:
        self._folder, self._is_tidy = workspace.cache, False
        lasting = manifest.derived.lasting if any(rule.feeds for rule in manifest.derived.rules) else None
        self._undated = {
            digest(code_digest(), part.triples_file): part.triples_file for part in (manifest.facts, lasting) if part
        }
        undated = [pair for name, file in self._undated.items() for pair in self._digests_of(workspace, name, file)]
        self._digests = day_digests(manifest, undated)

    def has(self, day: date, kind: str, *key: object) -> bool:
        return os.access(self._path(day, kind, key), os.R_OK)

    def get(self, day: date, kind: str, *key: object) -> Arrays | None:
        return _read(self._path(day, kind, key))

    def put(self, day: date, kind: str, *key: object, arrays: Mapping[str, Any]) -> bool:
        """Stores Arrow or one-dimensional NumPy arrays of any lengths. Returns whether they could be written."""
        is_written = _write(self._path(day, kind, key), arrays)
        if is_written and not self._is_tidy:
            self._is_tidy = True
            self._delete_outdated()
        return is_written

    def _path(self, day: date, kind: str, key: tuple[object, ...]) -> Path:
        return self._folder / f"{self._digests[day]}.{kind}-{day}.{digest(*key)}"

    def _digests_of(self, workspace: Workspace, name: str, file: str) -> list[tuple[date, str]]:
        path = self._folder / f"{name}.digests"
        if kept := _read(path):
            return list(zip(kept["days"].to_pylist(), kept["digests"].to_pylist(), strict=True))
        pairs = digests_by_since(workspace.table(file))
        _write(path, {"days": [day for day, _ in pairs], "digests": [text for _, text in pairs]})
        return pairs

    def _delete_outdated(self) -> None:
        current, expired = {None, *self._undated, *self._digests.values()}, time.time() - _UNUSED_SECONDS
        for path, start in _own_files(self._folder):
            with suppress(OSError):
                if start not in current or path.stat().st_mtime < expired:
                    path.unlink()


class _StoredArrays(Arrays):
    """The arrays of a file, which holds them as the lists of a single row. Each is unwrapped when it is asked for."""

    def __init__(self, row: pa.RecordBatch) -> None:
        self._row, self._columns = row, {name: index for index, name in enumerate(row.schema.names)}

    def __getitem__(self, name: str) -> pa.Array:
        return self._row.column(self._columns[name]).values

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _read(path: Path) -> Arrays | None:
    try:
        with pa.OSFile(str(path)) as file:
            checksum, content = file.read(_CHECKSUM_BYTES), file.read_buffer()
    except OSError:
        return None
    if hashlib.sha256(content).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(path)  # records that the entry is still in use
    stream = pa.decompress(content[_SIZE_BYTES:], int.from_bytes(content[:_SIZE_BYTES]), _CODEC)
    return _StoredArrays(pa.ipc.open_stream(stream).read_next_batch())


def _write(path: Path, arrays: Mapping[str, Any]) -> bool:
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path, sync=False) as file:
            content = _encoded(arrays)
            file.write(hashlib.sha256(content).digest())
            file.write(content)
    except OSError:
        return False
    return True


def _encoded(arrays: Mapping[str, Any]) -> bytes:
    columns = (each if isinstance(each, pa.Array) else pa.array(each) for each in arrays.values())
    lists = [pa.ListArray.from_arrays(pa.array(np.array([0, len(each)], np.int32)), each) for each in columns]
    row = pa.record_batch(lists, list(arrays))
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), row.schema) as writer:
        writer.write_batch(row)
    stream = sink.getvalue()
    return stream.size.to_bytes(_SIZE_BYTES) + pa.compress(stream, _CODEC, asbytes=True)
