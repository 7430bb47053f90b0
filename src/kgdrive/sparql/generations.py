"""Opens and builds the generations of the SPARQL index, each of which is an Oxigraph store.

Oxigraph cannot be read beside a writer, so a finished store is never written again. An update makes a hard-linked
copy of the newest store, changes that draft, and renames it into place as the next numbered generation. A crash leaves
only a draft, which the next run removes.
"""

import json
import math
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
from kgdrive.mapping.nquads import quad_lines
from kgdrive.sparql import checksums
from kgdrive.sparql.loading import lines_only_in, load_lines, remove_lines
from kgdrive.sparql.ontology import ONTOLOGY_GRAPH, ontology_table, ontology_version
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_PARTS, STORE = "parts.json", "oxigraph"
_ONTOLOGY = "ontology"  # The one part of the index that is no stored table. A version stands for its file name.

Parts = dict[str, str]  # The file name of each part of the graph, such as a day. See `Manifest.triple_files`.


@dataclass(frozen=True)
class Generation:
    """One finished version of the index, and the parts of the graph that it holds."""

    folder: Path
    store: Store
    parts: Parts

    @property
    def store_folder(self) -> Path:
        return self.folder / STORE


def is_current(workspace: Workspace, manifest: Manifest) -> bool:
    """Returns whether the index was last loaded with exactly the manifest's triples. It does not look for damage."""
    newest = newest_generation(workspace)
    with suppress(OSError, ValueError):
        return newest is not None and json.loads((newest / _PARTS).read_bytes()) == wanted_parts(manifest)
    return False


def wanted_parts(manifest: Manifest) -> Parts:
    return {_ONTOLOGY: ontology_version()} | manifest.triple_files()


def newest_generation(workspace: Workspace) -> Path | None:
    generations = [path for path in workspace.index.glob("*") if path.name.isdigit()]
    return max(generations, key=lambda path: int(path.name), default=None)


def read_generation(folder: Path | None) -> Generation | None:
    """Opens a generation. Returns None if there is none, or if it is damaged."""
    if folder and checksums.is_intact(folder / STORE):
        with suppress(OSError, ValueError, TypeError, RuntimeError):
            parts = dict(json.loads((folder / _PARTS).read_bytes()))
            return Generation(folder, Store.read_only(str(folder / STORE)), parts)
    return None


def is_worth_updating(workspace: Workspace, loaded: Parts, wanted: Parts) -> bool:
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


def next_generation(
    workspace: Workspace,
    base: Generation | None,
    wanted: Parts,
    folder: Path,
    seconds: float,
    advance: Callable[[float], None],
) -> Generation:
    """Builds a generation in `folder` from `base`. It may lack some wanted parts, but holds no unwanted triple."""
    draft = workspace.index / f"draft-{uuid.uuid4().hex}"
    make_folder(draft)
    try:
        if base:
            base.store.backup(draft / STORE)
        parts = _update_store(Store(draft / STORE), workspace, base.parts if base else {}, wanted, seconds, advance)
        checksums.write_checksums(draft / STORE, checksums.read_checksums(base.folder / STORE) if base else {})
        with replacing(draft / _PARTS) as file:
            file.write(json.dumps(parts).encode())
        draft.rename(folder)
        sync_folder(workspace.index)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Generation(folder, Store.read_only(str(folder / STORE)), parts)


def store_in_memory(workspace: Workspace, wanted: Parts) -> Store:
    """Loads the wanted parts into a store that is not saved."""
    _update_store(store := Store(), workspace, {}, wanted, math.inf, lambda _: None)
    return store


def _update_store(
    store: Store, workspace: Workspace, loaded: Parts, wanted: Parts, seconds: float, advance: Callable[[float], None]
) -> Parts:
    """Changes a store from the `loaded` parts towards the `wanted` ones, and returns the parts that it then holds.

    It stops adding new parts after `seconds`.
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
        deadline = time.monotonic() + seconds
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
