"""Reads and writes the tables of days. The days of a small fleet share files, and each large day has its own.

A file that holds several days has them in order, with each row's day in a column, and its name says how many they are.
A change writes only the days that it changes. `sharing.py` then moves them in with their neighbours.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.columns import arrow_reader, flat
from kgdrive.mapping.tables import TripleTable, parquet_bytes

Read = Callable[[str], bytes]  # returns a stored table's content, as `Workspace.read` does
Write = Callable[[str, bytes], str]  # stores a table and returns its name, as `Workspace.write` does

_MOST_READINGS = 8192  # in a file of several days
_FIRST_ROW_COLUMNS = ("date", "serial_number", "failure", "model")  # These are stored even if they are empty.


def group_days(readings: Mapping[date, int]) -> list[list[date]]:
    """Groups days, given their numbers of readings, into those that share a file.

    A calendar month is one group. If it has too many readings, it is halved until each part fits or is a single day.
    """

    def split(days: list[date], length: int) -> Iterator[list[date]]:
        if len(days) == 1 or sum(readings[day] for day in days) <= _MOST_READINGS:
            yield days
        else:
            for _, half in groupby(days, lambda day: (day.day - 1) // (length // 2)):
                yield from split(list(half), length // 2)

    months = groupby(sorted(readings), lambda day: (day.year, day.month))
    return [group for _, days in months for group in split(list(days), 32)]


def day_count(name: str) -> int:
    """Returns the number of days in the file of this name."""
    return int(name.split(".")[0].partition("_")[2] or 1)


def by_file(files: Iterable[tuple[date, str]]) -> Iterator[tuple[str, list[date]]]:
    """Takes days with their files, and yields each file with the successive days that it holds."""
    return ((name, [day for day, _ in pairs]) for name, pairs in groupby(files, lambda pair: pair[1]))


def day_slices(days: pa.Array | pa.ChunkedArray) -> dict[date, tuple[int, int]]:
    """Returns the first row and the number of rows of each day in a sorted column of dates."""
    counted = flat(days).value_counts()
    counts = counted.field("counts").to_numpy()
    slices = zip((np.cumsum(counts) - counts).tolist(), counts.tolist(), strict=True)
    return dict(zip(counted.field("values").to_pylist(), slices, strict=True))


def on_days(column: pa.Array | pa.ChunkedArray, days: Iterable[date]) -> pa.Array:
    """Marks the cells of a column of dates that are among `days`."""
    return pc.is_in(flat(column), pa.array(list(days), pa.date32()))


def read_rows(read: Read, name: str, days: Sequence[date], columns: Collection[str] | None = None) -> pa.Table:
    """Returns some days' rows from a file, with the column `date` and those of `columns` that it has, or all."""
    file = pq.ParquetFile(arrow_reader(read(name)))
    names = [column for column in file.schema_arrow.names if columns is None or column in columns or column == "date"]
    rows = file.read(names, use_threads=day_count(name) == 1)
    if "date" not in names:  # Format 2 stored a day's known rows without it.
        return rows.add_column(0, "date", pa.repeat(days[0], len(rows)))
    return rows if len(days) == day_count(name) else rows.filter(on_days(rows["date"], days))


def write_rows(write: Write, kind: str, days: Sequence[date], rows: pa.Table) -> str:
    """Stores rows that are sorted by their column `date`, without the empty columns. Returns the file's name."""
    filled = {name for name, cells in zip(rows.column_names, rows.columns, strict=True) if cells.null_count < len(rows)}
    first = [name for name in _FIRST_ROW_COLUMNS if name in rows.column_names]
    rows = rows.select([*first, *sorted(filled.difference(first))])
    return write(_stem(kind, days), parquet_bytes(rows.combine_chunks()))


def read_triples(read: Read, files: Iterable[tuple[date, str]]) -> Iterator[TripleTable]:
    """Takes days with their files, and yields their triples a file at a time. Each row has its day as `since`."""
    for name, days in by_file(files):
        table = TripleTable.from_parquet(read(name))
        if table.since is None:
            yield replace(table, since=pa.repeat(days[0], len(table)))
        else:
            yield table if len(days) == day_count(name) else _trimmed(table.filter(on_days(table.since, days)))


def write_triples(write: Write, kind: str, days: Sequence[date], table: TripleTable) -> str:
    """Stores triples that are sorted by `since`, which is their day. Returns the file's name."""
    table = _trimmed(table if len(days) > 1 else replace(table, since=None))
    return write(_stem(kind, days), table.to_parquet())


def _trimmed(table: TripleTable) -> TripleTable:
    """Leaves out the columns that only other days needed, so that the same triples always make the same file."""
    objects = sorted(
        (each for each in table.objects if each[1].null_count < len(table)), key=lambda e: e[0].column_name
    )
    has_graphs = table.graphs is not None and pc.not_equal(table.graphs, "").true_count
    return replace(table, objects=objects, graphs=table.graphs if has_graphs else None)


def _stem(kind: str, days: Sequence[date]) -> str:
    return f"{kind}-{days[0]}" if len(days) == 1 else f"{kind}-{days[0]}_{len(days)}"
