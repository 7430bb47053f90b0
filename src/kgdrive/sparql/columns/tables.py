"""The triple tables that a query runs on, in Parquet files or in memory, and what can cheaply be learnt about them."""

import glob
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.columns import flat
from kgdrive.mapping.tables import Property, TripleTable, property_named
from kgdrive.sparql.columns.database import Database


class SourceTable(ABC):
    """One triple table. In SQL its columns are named by position: c0 is the subject, then come c1, c2 and so on.

    Attributes:
        names: The names of its columns, as `TripleTable.to_arrow` gives them.
        is_day: Whether it holds the readings of whole days. No two such tables have a subject in common, because the
            day is part of each subject's name.
        columns: For each predicate, its columns' properties and positions.
    """

    def __init__(self, names: Sequence[str], is_day: bool) -> None:
        self.names, self.is_day = tuple(names), is_day
        self.columns: dict[str, list[tuple[Property, int]]] = {}
        for position, name in enumerate(names):
            if kind := property_named(name):
                self.columns.setdefault(kind.predicate, []).append((kind, position))
        self._known: dict[tuple[object, ...], Any] = {}

    @property
    def graph_column(self) -> str | None:
        return f"c{self.names.index('graph')}" if "graph" in self.names else None

    def may_hold(self, position: int, node: str) -> bool:
        """Returns false only if a column of nodes lacks one node. `pc.equal` would have pyarrow import pandas."""
        return self._learn(position, node, lambda cells: bool(pc.any(pc.starts_with(cells, node)).as_py()))

    def span(self, position: int) -> tuple[Any, Any]:
        """Returns a column's least and greatest values."""
        return self._learn(position, None, lambda cells: tuple(pc.min_max(cells).as_py().values()))

    @cached_property
    def has_one_row_per_subject(self) -> bool:
        # A table holds each triple once. So if all rows have the same date, they have different subjects. That is far
        # quicker to find out than whether any subject repeats.
        for columns in self.columns.values():
            for kind, position in columns:
                is_date = (kind.datatype or "").endswith("#date")
                if is_date and not (days := self._read(position)).null_count and len(days.unique()) == 1:
                    return True
        if self.is_day and "since" in self.names:  # Several small days, each sorted by itself.
            return len(self._read(0).unique()) == len(self._read(0))
        subjects = self._read(0)  # Stored subjects are sorted. Any that are not count as repeated, which is safe.
        return not pc.any(pc.greater_equal(subjects[:-1], subjects[1:])).as_py()

    def _learn(self, position: int, key: object, compute: Callable[[pa.ChunkedArray], Any]) -> Any:
        if (position, key) not in self._known:
            self._known[position, key] = compute(self._read(position))
        return self._known[position, key]

    @abstractmethod
    def _read(self, position: int) -> pa.ChunkedArray: ...


class FileTable(SourceTable):
    """A table in a Parquet file, which has the given content. `pattern` is its path as DuckDB takes it, as a glob."""

    def __init__(self, path: Path, content: bytes, is_day: bool) -> None:
        super().__init__(pq.read_metadata(pa.BufferReader(content)).schema.names, is_day)
        self.path, self.pattern = path, glob.escape(str(path))

    def _read(self, position: int) -> pa.ChunkedArray:
        with pq.ParquetFile(self.path) as file:
            return file.reader.read_column(position)


class MemoryTable(SourceTable):
    """A table in memory."""

    def __init__(self, triples: TripleTable, is_day: bool = False) -> None:
        super().__init__(triples.to_arrow().schema.names, is_day)
        self.triples = triples

    @cached_property
    def arrow(self) -> pa.Table:
        return pa.table({f"c{n}": flat(column) for n, column in enumerate(self.triples.to_arrow().columns)})

    def _read(self, position: int) -> pa.ChunkedArray:
        return self.arrow.column(position)


def alike(tables: Iterable[SourceTable]) -> list[list[SourceTable]]:
    """Groups the tables that have the same columns, and so can be read as one."""
    groups: dict[object, list[SourceTable]] = {}
    for table in tables:
        groups.setdefault((table.names, type(table)), []).append(table)
    return list(groups.values())


def read_sql(database: Database, tables: Sequence[SourceTable]) -> str:
    """Returns the SQL that reads tables with the same columns."""
    if not (files := [table.pattern for table in tables if isinstance(table, FileTable)]):
        return database.register([table.arrow for table in tables if isinstance(table, MemoryTable)])
    names = ", ".join(f"c{position}" for position in range(len(tables[0].names)))
    return f"read_parquet({database.parameter(files, 'VARCHAR[]')}, hive_partitioning = false) AS t({names})"
