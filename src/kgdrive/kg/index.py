"""The Oxigraph copy of the triple tables.

Oxigraph cannot be read beside a writer, so a finished store is never written again. Catching up makes a hard-linked
snapshot, changes that, and renames it into place. A crash leaves only a draft, which the next run removes.
"""

import json
import logging
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import RdfFormat, Store, parse

from kgdrive.errors import KgdriveError
from kgdrive.kg.manifest import Manifest
from kgdrive.kg.workspace import Workspace
from kgdrive.mapping.nquads import joined, quad_lines
from kgdrive.mapping.tables import TripleTable
from kgdrive.progress import progress_bar

log = logging.getLogger(__name__)

_PARTS, _STORE = "parts.json", "oxigraph"
_BYTES_PER_LOAD = 100 << 20


def open_index(workspace: Workspace) -> Store:
    """A read-only store that holds exactly the committed triples, caught up first if it was behind."""
    wanted = workspace.manifest().triple_files()
    store, _, parts = _newest(workspace)
    if store is not None and parts == wanted:
        return store
    with workspace.locked("index"):
        manifest = workspace.manifest()
        store, generation, parts = _newest(workspace)
        if store is not None and parts == manifest.triple_files():
            return store
        for path in workspace.index.glob("*"):  # the one before stays, since readers may be on it
            if path != generation:
                shutil.rmtree(path)
        draft = workspace.index / f"draft-{uuid.uuid4().hex}"
        draft.mkdir(parents=True)
        try:
            stale = [name for part, name in parts.items() if manifest.triple_files().get(part) != name]
            if store is not None and all(_is_whole(workspace, name) for name in stale):
                store.backup(draft / _STORE)
            else:
                parts = {}
            _catch_up(draft, workspace, parts, manifest)
            finished = draft.rename(workspace.index / str(int(generation.name) + 1 if generation else 1))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return Store.read_only(str(finished / _STORE))


def _load_lines(store: Store, lines: Iterable[pa.Array]) -> None:
    pending = bytearray()
    for chunk in lines:
        pending += joined(chunk)
        if len(pending) >= _BYTES_PER_LOAD:
            _load(store, pending)
    _load(store, pending)


def _load(store: Store, quads: bytearray) -> None:
    if b"_:" in quads:  # `bulk_load` would rename blank nodes, and so part them from their other triples
        store.bulk_extend(parse(bytes(quads), RdfFormat.N_QUADS, lenient=True))
    elif quads:
        store.bulk_load(bytes(quads), RdfFormat.N_QUADS, lenient=True)
    quads.clear()


def _newest(workspace: Workspace) -> tuple[Store | None, Path | None, dict[str, str]]:
    """(the newest store if it opens, its folder, the triple tables that it holds)."""
    generations = [path for path in workspace.index.glob("*") if path.name.isdigit()]
    generation = max(generations, key=lambda path: int(path.name), default=None)
    if generation is not None:
        with suppress(OSError, ValueError, RuntimeError):
            return Store.read_only(str(generation / _STORE)), generation, json.loads((generation / _PARTS).read_bytes())
    return None, generation, {}


def _is_whole(workspace: Workspace, name: str) -> bool:
    with suppress(KgdriveError):
        return bool(workspace.read(name))
    return False


def _catch_up(draft: Path, workspace: Workspace, loaded: dict[str, str], manifest: Manifest) -> None:
    wanted = manifest.triple_files()
    changed = [part for part in loaded | wanted if loaded.get(part) != wanted.get(part)]
    store = Store(draft / _STORE)

    def lines(name: str | None) -> Iterator[pa.Array]:
        return quad_lines(TripleTable.from_parquet(workspace.read(name))) if name else iter(())

    def additions() -> Iterator[pa.Array]:
        with progress_bar("Indexing", len(changed)) as advance:
            for part in changed:
                if part in loaded:
                    old, new = (pa.chunked_array(lines(files.get(part)), pa.string()) for files in (loaded, wanted))
                    for chunk in _missing_from(new, old):
                        for quad in parse(bytes(joined(chunk)), RdfFormat.N_QUADS, lenient=True):
                            store.remove(quad)
                    yield from _missing_from(old, new)
                else:
                    yield from lines(wanted[part])
                advance(1)

    if days := sum(str(day) in changed for day in manifest.days):
        log.info("Loading %d day(s) into the SPARQL index.", days)
    _load_lines(store, additions())
    store.flush()
    (draft / _PARTS).write_text(json.dumps(wanted))


def _missing_from(present: pa.ChunkedArray, lines: pa.ChunkedArray) -> list[pa.Array]:
    return lines.filter(pc.invert(pc.is_in(lines, present.combine_chunks()))).chunks
