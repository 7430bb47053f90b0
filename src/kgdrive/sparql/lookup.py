"""Looks up single predicates, nodes and texts in a workspace's default graph, by reading only the columns concerned."""

from collections.abc import Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.columns import arrow_reader
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_MOST_VALUES = 30_000  # `some` reads no further table once it has this many.


class GraphLookup:
    """Reads a manifest's triple tables when they are first needed. In place of a property, None means the subjects."""

    def __init__(self, workspace: Workspace, manifest: Manifest) -> None:
        self._workspace, self._manifest = workspace, manifest

    @property
    def predicates(self) -> list[str]:
        """The predicates of all graphs."""
        return sorted({kind.predicate for kind in self._properties})

    def properties(self, predicate: str) -> list[Property]:
        """Returns a predicate's properties in all graphs, one for each datatype."""
        return [kind for kind in self._properties if kind.predicate == predicate]

    def has_predicate(self, predicate: str) -> bool:
        return any(len(cells) for kind in self.properties(predicate) for cells in self._columns(kind))

    def has(self, kind: Property | None, value: str) -> bool:
        return any(pc.index(cells, value).as_py() >= 0 for cells in self._columns(kind))

    def share_a_subject(self, one: str, other: str) -> bool:
        """Returns whether any subject has both predicates, in whichever graphs."""
        if one == other:
            return True
        seen: dict[str, list[pa.Array]] = {one: [], other: []}
        for file in self._files:
            for predicate, subjects in seen.items():
                for name in {kind.column_name for kind in self.properties(predicate)} & set(file.schema.names):
                    subjects += file.read(["subject", name]).drop_null()["subject"].chunks
            if _overlap(*(subjects[-1:] for subjects in seen.values())):  # Mostly the first table settles it.
                return True
        return _overlap(*seen.values())

    def some(self, kind: Property | None) -> list[str]:
        """Returns a property's distinct values, from the undated facts first. There may be more."""
        found: set[str] = set()
        for cells in self._columns(kind):
            found.update(cells.unique().to_pylist())
            if len(found) >= _MOST_VALUES:
                break
        return sorted(found)

    def _columns(self, kind: Property | None) -> Iterator[pa.ChunkedArray]:
        """Yields a property's values in the default graph, table by table."""
        name = kind.column_name if kind else "subject"
        for file in self._files:
            if name in (names := file.schema.names):
                rows = file.read([name, "graph"] if "graph" in names else [name])
                yield (rows.filter(pc.equal(rows["graph"], "")) if "graph" in names else rows)[name].drop_null()

    @cached_property
    def _files(self) -> list[pq.ParquetFile]:
        names = self._manifest.triple_files().values()
        return [pq.ParquetFile(arrow_reader(self._workspace.read(name))) for name in names]

    @cached_property
    def _properties(self) -> set[Property]:
        schemas = {tuple(file.schema.names): file for file in self._files}.values()
        return {kind for file in schemas for kind, _ in TripleTable.from_arrow(file.schema_arrow.empty_table()).objects}


def _overlap(*lists: list[pa.Array]) -> bool:
    few, many = sorted((pa.chunked_array(arrays, pa.string()) for arrays in lists), key=len)
    return bool(pc.any(pc.is_in(many, few.combine_chunks())).as_py())
