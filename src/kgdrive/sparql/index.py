"""Keeps the SPARQL index, an Oxigraph store, in step with the workspace's triple tables.

Oxigraph cannot be read beside a writer, so a finished store is never written again. An update makes a hard-linked
copy of the newest store, changes that draft, and renames it into place as the next numbered generation. A crash leaves
only a draft, which the next run removes.
"""

import json
import logging
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import RdfFormat, Store, parse

from kgdrive._common.columns import text_bytes
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import make_folder, replacing, sync_folder
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.mapping.nquads import quad_lines
from kgdrive.sparql import checksums
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

STORE_ERRORS = (OSError, RuntimeError)  # What Oxigraph raises when it reads a damaged store.

_PARTS, _STORE = "parts.json", "oxigraph"
_BYTES_PER_LOAD = 16 << 20
_SECONDS_PER_STEP = 60  # A long load is saved this often, so an interruption loses little.

Parts = dict[str, str]  # The file name of each part of the graph, such as a day. See `Manifest.triple_files`.


@dataclass(frozen=True)
class _Generation:
    """One finished version of the index, and the parts of the graph that it holds."""

    folder: Path
    store: Store
    parts: Parts


def open_index(workspace: Workspace) -> Store:
    """Returns a read-only store of exactly the committed triples. It is updated first if it is behind or damaged."""
    wanted = workspace.manifest().triple_files()
    if (found := _open(_newest(workspace))) and found.parts == wanted:
        return found.store
    with workspace.locked("index"):
        # Another process may have done the work while this one waited for the lock.
        manifest, newest = workspace.manifest(), _newest(workspace)
        found, wanted = _open(newest), manifest.triple_files()
        if found and found.parts == wanted:
            return found.store
        if newest and not found:
            log.warning("The SPARQL index in %s is damaged, and is being rebuilt.", workspace.index)
        for path in workspace.index.glob("*"):
            if path != newest or not found:  # The newest generation stays, since queries may be reading it.
                shutil.rmtree(path, ignore_errors=True)
        current = found if found and _is_worth_updating(workspace, found.parts, wanted) else None
        missing = {part for part, name in wanted.items() if not current or current.parts.get(part) != name}
        if days := sum(str(day) in missing for day in manifest.days):
            log.info("Loading %d day(s) into the SPARQL index.", days)
        number = int(newest.name) if newest else 0
        with progress_bar("Indexing", len(missing)) as advance:
            while not current or current.parts != wanted:
                number += 1
                previous = current
                current = _next_generation(workspace, previous, wanted, workspace.index / str(number), advance)
                if previous and previous is not found:  # It lacked some parts, so no query is reading it.
                    shutil.rmtree(previous.folder, ignore_errors=True)
    return current.store


def distrust_index(workspace: Workspace) -> None:
    """Makes the next `open_index` verify every byte, and rebuild the index if need be. Call it after a store error."""
    if newest := _newest(workspace):
        checksums.distrust(newest / _STORE)


def _newest(workspace: Workspace) -> Path | None:
    generations = [path for path in workspace.index.glob("*") if path.name.isdigit()]
    return max(generations, key=lambda path: int(path.name), default=None)


def _open(folder: Path | None) -> _Generation | None:
    """Opens a generation. Returns None if there is none, or if it is damaged."""
    if folder and checksums.is_intact(folder / _STORE):
        with suppress(OSError, ValueError, TypeError, RuntimeError):
            parts = dict(json.loads((folder / _PARTS).read_bytes()))
            return _Generation(folder, Store.read_only(str(folder / _STORE)), parts)
    return None


def _is_worth_updating(workspace: Workspace, loaded: Parts, wanted: Parts) -> bool:
    """Returns whether to update the store rather than start an empty one.

    Removing a triple is slower than loading one, and is possible only while the table that it came from still exists.
    """
    if len(loaded.keys() - wanted.keys()) > len(wanted):
        return False
    with suppress(KgdriveError):
        return all(workspace.read(name) for part, name in loaded.items() if wanted.get(part) != name)
    return False


def _next_generation(
    workspace: Workspace, base: _Generation | None, wanted: Parts, folder: Path, advance: Callable[[float], None]
) -> _Generation:
    """Builds a generation in `folder` from `base`. It may lack some wanted parts, but holds no unwanted triple."""
    draft = workspace.index / f"draft-{uuid.uuid4().hex}"
    make_folder(draft)
    try:
        if base:
            base.store.backup(draft / _STORE)
        parts = _update_store(Store(draft / _STORE), workspace, base.parts if base else {}, wanted, advance)
        checksums.write_checksums(draft / _STORE, checksums.read_checksums(base.folder / _STORE) if base else {})
        with replacing(draft / _PARTS) as file:
            file.write(json.dumps(parts).encode())
        draft.rename(folder)
        sync_folder(workspace.index)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return _Generation(folder, Store.read_only(str(folder / _STORE)), parts)


def _update_store(
    store: Store, workspace: Workspace, loaded: Parts, wanted: Parts, advance: Callable[[float], None]
) -> Parts:
    """Changes a store from the `loaded` parts towards the `wanted` ones, and returns the parts that it then holds.

    It stops adding new parts after `_SECONDS_PER_STEP`.
    """

    def lines(name: str | None) -> Iterator[pa.Array]:
        return quad_lines(workspace.table(name)) if name else iter(())

    def only_in(name: str | None, other: str | None) -> list[pa.Array]:
        """Returns the N-Quads lines that the first table has and the other lacks."""
        first, second = (pa.chunked_array(lines(file), pa.string()) for file in (name, other))
        return first.filter(pc.invert(pc.is_in(first, second.combine_chunks()))).chunks

    # All removals come first, as a triple can move from one part to another.
    stale = [part for part, name in loaded.items() if wanted.get(part) != name]
    for part in stale:
        for chunk in only_in(loaded[part], wanted.get(part)):
            for quad in parse(bytes(text_bytes(chunk)), RdfFormat.N_QUADS, lenient=True):
                store.remove(quad)
    parts = {part: wanted[part] for part in loaded if part in wanted}

    def additions() -> Iterator[pa.Array]:
        deadline = time.monotonic() + _SECONDS_PER_STEP
        for part in (part for part in stale if part in wanted):
            yield from only_in(wanted[part], loaded[part])
            advance(1)
        for part in (part for part in wanted if part not in loaded):
            yield from lines(wanted[part])
            parts[part] = wanted[part]
            advance(1)
            if time.monotonic() >= deadline:
                return

    _load_lines(store, additions())
    store.flush()
    return parts


def _load_lines(store: Store, lines: Iterable[pa.Array]) -> None:
    """Loads N-Quads lines in several batches at once, because Oxigraph sorts and writes each on one core."""
    for _ in in_threads(partial(_load_batch, store), _batches(lines)):
        pass


def _batches(lines: Iterable[pa.Array]) -> Iterator[bytes]:
    pending: list[memoryview] = []
    for chunk in lines:
        pending.append(text_bytes(chunk))
        if sum(map(len, pending)) >= _BYTES_PER_LOAD:
            yield b"".join(pending)
            pending = []
    yield b"".join(pending)


def _load_batch(store: Store, quads: bytes) -> None:
    if b"_:" in quads:  # `bulk_load` renames blank nodes, which would cut them off from their other triples.
        store.bulk_extend(parse(quads, RdfFormat.N_QUADS, lenient=True))
    elif quads:
        store.bulk_load(quads, RdfFormat.N_QUADS, lenient=True)
