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
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyoxigraph import NamedNode, Store

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import make_folder, replacing, sync_folder
from kgdrive._common.progress import progress_bar
from kgdrive.mapping.nquads import quad_lines
from kgdrive.sparql import checksums
from kgdrive.sparql.loading import lines_only_in, load_lines, remove_lines
from kgdrive.sparql.ontology import ONTOLOGY_GRAPH, ontology_table, ontology_version
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

log = logging.getLogger(__name__)

STORE_ERRORS = (OSError, RuntimeError)  # What Oxigraph raises when it reads a damaged store.
SMALL_GRAPH = 6_000_000  # In triples. Oxigraph loads these in about 20 seconds.

_PARTS, _STORE = "parts.json", "oxigraph"
_ONTOLOGY = "ontology"  # The one part of the index that is no stored table. A version stands for its file name.
_SECONDS_PER_STEP = 60  # A long load is saved this often, so an interruption loses little.

Parts = dict[str, str]  # The file name of each part of the graph, such as a day. See `Manifest.triple_files`.


@dataclass(frozen=True)
class _Generation:
    """One finished version of the index, and the parts of the graph that it holds."""

    folder: Path
    store: Store
    parts: Parts


def update_index(workspace: Workspace, wanted: bool | None) -> None:
    """Updates the index after a build: always if `wanted` is True, and never if it is False.

    With None, it does so if there is little to load, or less than the index holds already. So a small graph gets an
    index, an index is kept up to date, and the first load of a large graph waits for a query that needs it.
    """
    if wanted or (wanted is None and _is_quick_to_update(workspace, _open(_newest(workspace)))):
        open_index(workspace)
    elif wanted is None:
        log.info("The SPARQL index will be loaded when a query needs it. Most queries do not; --index loads it now.")


def refresh_index(workspace: Workspace) -> None:
    """Catches up the index after a small change, if the workspace has a sound one. It never starts loading one."""
    found = _open(_newest(workspace))
    if found and _is_quick_to_update(workspace, found):
        open_index(workspace)


def current_index(workspace: Workspace, manifest: Manifest) -> Store | None:
    """Returns a read-only store of exactly the manifest's triples and the ontology, or None if that needs loading."""
    found = _open(_newest(workspace))
    return found.store if found and found.parts == _wanted_parts(manifest) else None


def triple_counts(manifest: Manifest) -> dict[str, int]:
    """Returns the number of triples in each stored table of the graph, by the table's file name."""
    entries = [manifest.facts, *manifest.days.values(), *manifest.derived.parts().values()]
    return {entry.triples_file: entry.triples for entry in entries if entry}


def open_index(workspace: Workspace) -> Store:
    """Returns a read-only store of exactly the committed triples. It is updated first if it is behind or damaged."""
    if (store := current_index(workspace, workspace.manifest())) is not None:
        return store
    with workspace.locked("index"):
        # Another process may have done the work while this one waited for the lock.
        manifest, newest = workspace.manifest(), _newest(workspace)
        found, wanted = _open(newest), _wanted_parts(manifest)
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


def _wanted_parts(manifest: Manifest) -> Parts:
    return {_ONTOLOGY: ontology_version()} | manifest.triple_files()


def _is_quick_to_update(workspace: Workspace, found: _Generation | None) -> bool:
    """Returns whether the triples that the index lacks are few, or fewer than those that it holds."""
    counts, loaded = triple_counts(workspace.manifest()), set(found.parts.values() if found else ())
    held = sum(count for name, count in counts.items() if name in loaded)
    return sum(counts.values()) - held <= max(SMALL_GRAPH, held)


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
        return all(workspace.read(loaded[part]) for part in _stale_parts(loaded, wanted))
    return False


def _stale_parts(loaded: Parts, wanted: Parts) -> list[str]:
    """Returns the loaded parts whose stored tables have been replaced or removed."""
    return [part for part, name in loaded.items() if part != _ONTOLOGY and wanted.get(part) != name]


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
    # All removals come first, as a triple can move from one part to another.
    stale = _stale_parts(loaded, wanted)
    for part in stale:
        replacement = workspace.table(wanted[part]) if part in wanted else None
        remove_lines(store, lines_only_in(workspace.table(loaded[part]), replacement))
    if has_other_ontology := loaded.get(_ONTOLOGY) != wanted[_ONTOLOGY]:
        store.remove_graph(NamedNode(ONTOLOGY_GRAPH))
    parts = {part: wanted[part] for part in (_ONTOLOGY, *loaded) if part in wanted}

    def additions() -> Iterator[pa.Array]:
        deadline = time.monotonic() + _SECONDS_PER_STEP
        if has_other_ontology:
            yield from quad_lines(ontology_table())
            advance(1)
        for part in (part for part in stale if part in wanted):
            yield from lines_only_in(workspace.table(wanted[part]), workspace.table(loaded[part]))
            advance(1)
        for part in (part for part in wanted if part not in parts):
            yield from quad_lines(workspace.table(wanted[part]))
            parts[part] = wanted[part]
            advance(1)
            if time.monotonic() >= deadline:
                return

    load_lines(store, additions())
    store.flush()
    return parts
