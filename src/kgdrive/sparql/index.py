"""Keeps the SPARQL index, an Oxigraph store, in step with the workspace's triple tables, and rebuilds a damaged one.

This module decides when the index is loaded. `generations` holds its versions on disk.
"""

import logging
import os
import shutil
from collections import Counter
from functools import lru_cache
from pathlib import Path

from pyoxigraph import Store

from kgdrive._common.progress import progress_bar
from kgdrive.sparql import checksums
from kgdrive.sparql.generations import (
    STORE,
    Generation,
    is_current,
    is_worth_updating,
    newest_generation,
    next_generation,
    read_generation,
    store_in_memory,
    wanted_parts,
)
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

log = logging.getLogger(__name__)

STORE_ERRORS = (OSError, RuntimeError)  # What Oxigraph raises when it reads a damaged store.
SMALL_GRAPH = 6_000_000  # In triples. Oxigraph loads these in about 20 seconds.
_QUICK_LOAD = 100_000  # In triples. A build starts an index only up to this size, which loads in 0.3 seconds.

_SECONDS_PER_STEP = 60  # A long load is saved this often, so an interruption loses little.


def update_index(workspace: Workspace, wanted: bool | None) -> None:
    """Updates the index after a build: always if `wanted` is True, and never if it is False.

    With None, it does so if there is little to load, or less than the index holds already. So a tiny graph gets an
    index, an index is kept up to date, and the first load of any other graph waits for a query that needs it.
    """
    if wanted:
        open_index(workspace)
    elif wanted is None:
        manifest, found = workspace.manifest(), read_generation(newest_generation(workspace))
        if _is_quick_to_update(manifest, found):
            _brought_up_to_date(workspace, manifest, found)
        elif sum(triple_counts(manifest).values()) > SMALL_GRAPH:
            log.info(
                "The SPARQL index will be loaded when a query needs it. Most queries do not; --index loads it now."
            )


def refresh_index(workspace: Workspace) -> None:
    """Catches up the index after a small change, if the workspace has a sound one. It never starts loading one."""
    found = read_generation(newest_generation(workspace))
    if found and _is_quick_to_update(manifest := workspace.manifest(), found):
        _brought_up_to_date(workspace, manifest, found)


def triple_counts(manifest: Manifest) -> dict[str, int]:
    """Returns the number of triples in each stored table of the graph, by the table's file name."""
    entries = [manifest.facts, *manifest.days.values(), *manifest.derived.parts().values()]
    counts = Counter[str]()
    for entry in filter(None, entries):
        counts[entry.triples_file] += entry.triples
    return counts


def open_index(workspace: Workspace) -> Store:
    """Returns a read-only store of exactly the committed triples. It is updated first if it is behind or damaged."""
    unsaved = unsaved_index(workspace)
    return open_generation(workspace).store if unsaved is None else unsaved


def unsaved_index(workspace: Workspace) -> Store | None:
    """Returns a store in memory if the index is behind and cannot be written, and the graph is small."""
    if os.access(workspace.root, os.W_OK):
        return None
    manifest = workspace.manifest()
    if is_current(workspace, manifest) or sum(triple_counts(manifest).values()) > SMALL_GRAPH:
        return None
    return _in_memory(workspace.root, tuple(wanted_parts(manifest).items()))


@lru_cache(maxsize=1)
def _in_memory(root: Path, parts: tuple[tuple[str, str], ...]) -> Store:
    return store_in_memory(Workspace(root), dict(parts))


def open_generation(workspace: Workspace) -> Generation:
    """Does what `open_index` does, and returns the store together with its folder."""
    return _brought_up_to_date(workspace, workspace.manifest(), read_generation(newest_generation(workspace)))


def _brought_up_to_date(workspace: Workspace, manifest: Manifest, found: Generation | None) -> Generation:
    """Takes the newest generation, which has just been verified, or None if there is no sound one."""
    if found and found.parts == wanted_parts(manifest):
        return found
    try:
        return _catch_up(workspace, found)
    except STORE_ERRORS:  # An update can be the first to read a damaged block.
        distrust_index(workspace)
        return _catch_up(workspace, None)


def _catch_up(workspace: Workspace, verified: Generation | None) -> Generation:
    """Updates the newest generation, or builds one from nothing if that is missing or damaged."""
    with workspace.locked("index"):
        # Another process may have done the work while this one waited for the lock.
        manifest, newest = workspace.manifest(), newest_generation(workspace)
        found = verified if verified and verified.folder == newest else read_generation(newest)
        wanted = wanted_parts(manifest)
        if found and found.parts == wanted:
            return found
        if newest and not found:
            log.warning("The SPARQL index in %s is damaged, and is being rebuilt.", workspace.index)
        for path in workspace.index.glob("*"):
            if path != newest or not found:  # The newest generation stays, since queries may be reading it.
                shutil.rmtree(path, ignore_errors=True)
        current = found if found and is_worth_updating(workspace, found.parts, wanted) else None
        missing = {part for part, name in wanted.items() if not current or current.parts.get(part) != name}
        files = {wanted[part] for part in missing}
        if days := sum(entry.triples_file in files for entry in manifest.days.values()):
            log.info("Loading %d day(s) into the SPARQL index.", days)
        number = int(newest.name) if newest else 0
        with progress_bar("Indexing", len(missing)) as advance:
            while not current or current.parts != wanted:
                number += 1
                previous = current
                current = next_generation(
                    workspace, previous, wanted, workspace.index / str(number), _SECONDS_PER_STEP, advance
                )
                if previous and previous is not found:  # It lacked some parts, so no query is reading it.
                    shutil.rmtree(previous.folder, ignore_errors=True)
    return current


def distrust_index(workspace: Workspace) -> None:
    """Makes the next `open_index` verify every byte, and rebuild the index if need be. Call it after a store error."""
    if newest := newest_generation(workspace):
        checksums.distrust(newest / STORE)


def _is_quick_to_update(manifest: Manifest, found: Generation | None) -> bool:
    """Returns whether the triples that the index lacks are few, or fewer than those that it holds."""
    counts, loaded = triple_counts(manifest), set(found.parts.values() if found else ())
    held = sum(count for name, count in counts.items() if name in loaded)
    return sum(counts.values()) - held <= max(SMALL_GRAPH if found else _QUICK_LOAD, held)
