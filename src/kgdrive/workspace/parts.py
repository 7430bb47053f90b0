"""Reads the table behind an entry of the manifest, and stores derived triples as a new entry."""

import hashlib
from dataclasses import replace
from datetime import date

from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.day_files import read_triples
from kgdrive.workspace.derived import Part, in_graphs
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, FactsEntry


def digest(*values: object) -> str:
    """Returns a short hash of the values' `repr`. Digests are stored, so that `repr` must not change."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def read_table(workspace: Workspace, part: Part | FactsEntry | None) -> TripleTable:
    """Returns the triples of an entry that belongs to no day, or an empty table if there is no entry."""
    return workspace.table(part.triples_file) if part else compact([])


def read_day(workspace: Workspace, part: Part | DayEntry | None, day: date) -> TripleTable:
    """Returns the triples of a day's entry, or an empty table if there is no entry."""
    return replace(next(read_triples(workspace.read, [(day, part.triples_file)])), since=None) if part else compact([])


def write_part(workspace: Workspace, stem: str, tables: list[TripleTable]) -> Part | None:
    """Stores the tables as one, and returns its entry for the manifest. Returns None if they hold no triples."""
    if not len(table := compact(tables)):
        return None
    return Part(triples_file=workspace.write(stem, table.to_parquet()), triples=in_graphs(table, [""]).triple_count)
