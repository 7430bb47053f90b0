"""Reading and writing the derived parts' tables."""

import hashlib

from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.derived import Part, in_graphs
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, FactsEntry


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def read_table(workspace: Workspace, part: Part | DayEntry | FactsEntry | None) -> TripleTable:
    return TripleTable.from_parquet(workspace.read(part.triples_file)) if part else compact([])


def write_part(workspace: Workspace, stem: str, tables: list[TripleTable]) -> Part | None:
    if not len(table := compact(tables)):
        return None
    return Part(triples_file=workspace.write(stem, table.to_parquet()), triples=in_graphs(table, [""]).triple_count)
