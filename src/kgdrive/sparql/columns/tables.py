"""The triple tables that a query runs on, in Parquet files or in memory, and what can cheaply be learnt about them."""

import glob
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.columns import flat
from kgdrive.mapping.tables import Property, TripleTable, property_named
from kgdrive.sparql.columns.database import Database


class SourceTable:
    """One triple table. In SQL its columns are named by position: c0 is the subject, then come c1, c2 and so on.

    Attributes:
        names: The names of its columns, as `TripleTable.to_arrow` gives them.
        data: Its Parquet file, or its columns.
        is_day: Whether it holds one day's readings. No two such tables have a subject in common, because the day is
            part of each subject's name.
        columns: For each predicate, its columns' properties and positions.
    """

    def __init__(self, names: Sequence[str], data: Path | pa.Table, is_day: bool) -> None:
        self.names, self.data, self.is_day = tuple(names), data, is_day
        self.columns: dict[str, list[tuple[Property, int]]] = {}
        for position, name in enumerate(names):
            if kind := property_named(name):
                self.columns.setdefault(kind.predicate, []).append((kind, position))
        self._known: dict[tuple[object, ...], Any] = {}

    @classmethod
    def in_file(cls, path: Path, content: bytes, is_day: bool) -> Self:
        """Describes a Parquet file, given its content."""
        return cls(pq.read_metadata(pa.BufferReader(content)).schema.names, path, is_day)

    @classmethod
    def in_memory(cls, table: TripleTable, is_day: bool = False) -> Self:
        batch = table.to_arrow()
        columns = pa.table({f"c{position}": flat(column) for position, column in enumerate(batch.columns)})
        return cls(batch.schema.names, columns, is_day)

    @property
    def graph_column(self) -> str | None:
        return f"c{self.names.index('graph')}" if "graph" in self.names else None

    def holds(self, position: int, node: str) -> bool:
        """Returns whether a column of nodes holds one node."""
        return self._learn(position, node, lambda cells: bool(pc.any(pc.equal(cells, node)).as_py()))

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
        return len((subjects := self._read(0)).unique()) == len(subjects)

    def _learn(self, position: int, key: object, compute: Callable[[pa.ChunkedArray], Any]) -> Any:
        if (position, key) not in self._known:
            self._known[position, key] = compute(self._read(position))
        return self._known[position, key]

    def _read(self, position: int) -> pa.ChunkedArray:
        if isinstance(self.data, pa.Table):
            return self.data.column(position)
        with pq.ParquetFile(self.data) as file:
            return file.reader.read_column(position)


def file_patterns(tables: Iterable[SourceTable]) -> list[str]:
    """Returns the tables' files as DuckDB takes them, which is as glob patterns."""
    return [glob.escape(str(table.data)) for table in tables if isinstance(table.data, Path)]


def alike(tables: Iterable[SourceTable]) -> list[list[SourceTable]]:
    """Groups the tables that have the same columns, and so can be read as one."""
    groups: dict[object, list[SourceTable]] = {}
    for table in tables:
        groups.setdefault((table.names, isinstance(table.data, Path)), []).append(table)
    return list(groups.values())


def read_sql(database: Database, tables: Sequence[SourceTable]) -> str:
    """Returns the SQL that reads tables with the same columns."""
    if not (files := file_patterns(tables)):
        return database.register(pa.concat_tables([table.data for table in tables]))
    names = ", ".join(f"c{position}" for position in range(len(tables[0].names)))
    return f"read_parquet({database.parameter(files, 'VARCHAR[]')}, hive_partitioning = false) AS t({names})"
