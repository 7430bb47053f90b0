"""The Oxigraph copy of the triple tables.

Oxigraph cannot be read beside a writer, so a finished store is never written again. Catching up makes a hard-linked
snapshot, changes that, and renames it into place. A crash leaves only a draft, which the next run removes.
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

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import make_folder, replacing, sync_folder
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.mapping.nquads import joined, quad_lines
from kgdrive.sparql import checksums
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_PARTS, _STORE = "parts.json", "oxigraph"
_BYTES_PER_LOAD = 16 << 20
_SECONDS_PER_STEP = 60  # about the most that an interruption loses

Parts = dict[str, str]  # as `Manifest.triple_files` gives them


@dataclass(frozen=True)
class _Generation:
    folder: Path
    store: Store
    parts: Parts


def open_index(workspace: Workspace) -> Store:
    """A read-only store that holds exactly the committed triples, caught up first if it was behind or damaged."""
    wanted = workspace.manifest().triple_files()
    if (found := _open(_newest(workspace))) and found.parts == wanted:
        return found.store
    with workspace.locked("index"):
        manifest, newest = workspace.manifest(), _newest(workspace)
        found, wanted = _open(newest), manifest.triple_files()
        if found and found.parts == wanted:
            return found.store
        if newest and not found:
            log.warning("The SPARQL index in %s is damaged, and is being rebuilt.", workspace.index)
        for path in workspace.index.glob("*"):  # the one before stays, since readers may be on it
            if path != newest or not found:
                shutil.rmtree(path, ignore_errors=True)
        base = found if found and _is_worth_changing(workspace, found.parts, wanted) else None
        missing = {part for part, name in wanted.items() if not base or base.parts.get(part) != name}
        if days := sum(str(day) in missing for day in manifest.days):
            log.info("Loading %d day(s) into the SPARQL index.", days)
        number = int(newest.name) if newest else 0
        with progress_bar("Indexing", len(missing)) as advance:
            while not base or base.parts != wanted:
                number += 1
                before, base = base, _step(workspace, base, wanted, workspace.index / str(number), advance)
                if before and before is not found:  # it lacked some parts, so it never had a reader
                    shutil.rmtree(before.folder, ignore_errors=True)
    return base.store


def distrust_index(workspace: Workspace) -> None:
    """After an error from the store: the next `open_index` checks every byte, and rebuilds it if need be."""
    if newest := _newest(workspace):
        checksums.distrust(newest / _STORE)


def _newest(workspace: Workspace) -> Path | None:
    generations = [path for path in workspace.index.glob("*") if path.name.isdigit()]
    return max(generations, key=lambda path: int(path.name), default=None)


def _open(folder: Path | None) -> _Generation | None:
    if folder and checksums.is_whole(folder / _STORE):
        with suppress(OSError, ValueError, TypeError, RuntimeError):
            parts = dict(json.loads((folder / _PARTS).read_bytes()))
            return _Generation(folder, Store.read_only(str(folder / _STORE)), parts)
    return None


def _is_worth_changing(workspace: Workspace, loaded: Parts, wanted: Parts) -> bool:
    """Removing a triple is slower than loading one, and needs the table that it came from."""
    if len(loaded.keys() - wanted.keys()) > len(wanted):
        return False
    with suppress(KgdriveError):
        return all(workspace.read(name) for part, name in loaded.items() if wanted.get(part) != name)
    return False


def _step(
    workspace: Workspace, base: _Generation | None, wanted: Parts, folder: Path, advance: Callable[[float], None]
) -> _Generation:
    """The next generation. It may still lack some parts, but it holds no triple that is not wanted."""
    draft = workspace.index / f"draft-{uuid.uuid4().hex}"
    make_folder(draft)
    try:
        if base:
            base.store.backup(draft / _STORE)
        parts = _catch_up(Store(draft / _STORE), workspace, base.parts if base else {}, wanted, advance)
        checksums.write_checksums(draft / _STORE, checksums.read_checksums(base.folder / _STORE) if base else {})
        with replacing(draft / _PARTS) as file:
            file.write(json.dumps(parts).encode())
        draft.rename(folder)
        sync_folder(workspace.index)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return _Generation(folder, Store.read_only(str(folder / _STORE)), parts)


def _catch_up(
    store: Store, workspace: Workspace, loaded: Parts, wanted: Parts, advance: Callable[[float], None]
) -> Parts:
    def lines(name: str | None) -> Iterator[pa.Array]:
        return quad_lines(workspace.table(name)) if name else iter(())

    def only_in(name: str | None, other: str | None) -> list[pa.Array]:
        own, others = (pa.chunked_array(lines(file), pa.string()) for file in (name, other))
        return own.filter(pc.invert(pc.is_in(own, others.combine_chunks()))).chunks

    # All removals come first, as a triple can move from one part to another.
    stale = [part for part, name in loaded.items() if wanted.get(part) != name]
    for part in stale:
        for chunk in only_in(loaded[part], wanted.get(part)):
            for quad in parse(bytes(joined(chunk)), RdfFormat.N_QUADS, lenient=True):
                store.remove(quad)
    parts = {part: wanted[part] for part in loaded if part in wanted}

    def additions() -> Iterator[pa.Array]:
        deadline = time.monotonic() + _SECONDS_PER_STEP
        for part in filter(wanted.__contains__, stale):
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
    """Oxigraph sorts and writes a load on one core, so several go at once."""
    for _ in in_threads(partial(_load, store), _in_loads(lines)):
        pass


def _in_loads(lines: Iterable[pa.Array]) -> Iterator[bytes]:
    pending: list[memoryview] = []
    for chunk in lines:
        pending.append(joined(chunk))
        if sum(map(len, pending)) >= _BYTES_PER_LOAD:
            yield b"".join(pending)
            pending = []
    yield b"".join(pending)


def _load(store: Store, quads: bytes) -> None:
    if b"_:" in quads:  # `bulk_load` would rename blank nodes, and so part them from their other triples
        store.bulk_extend(parse(quads, RdfFormat.N_QUADS, lenient=True))
    elif quads:
        store.bulk_load(quads, RdfFormat.N_QUADS, lenient=True)
