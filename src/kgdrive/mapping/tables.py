"""Triple tables: a row for each subject and a column for each property. Every cell that is not null is a triple."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kgdrive.columns import flat


@dataclass(frozen=True)
class Property:
    """What a column holds. With no datatype its objects are nodes: IRIs, or blank nodes written `_:label`."""

    predicate: str
    datatype: str | None = None
    language: str | None = None

    @property
    def column_name(self) -> str:
        return json.dumps(astuple(self))


@dataclass(frozen=True)
class TripleTable:
    subjects: pa.Array
    objects: Sequence[tuple[Property, pa.Array]]
    graphs: pa.Array | None = None  # each row's named graph; "" or no column is the default graph
    since: pa.Array | None = None  # the day on which each row's triples became known, if that is recorded

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def triple_count(self) -> int:
        return sum(len(values) - values.null_count for _, values in self.objects)

    def take(self, rows: pa.Array) -> Self:
        graphs, since = (None if column is None else column.take(rows) for column in (self.graphs, self.since))
        objects = [(kind, values.take(rows)) for kind, values in self.objects]
        return type(self)(self.subjects.take(rows), objects, graphs, since)

    def filter(self, keep: pa.Array) -> Self:
        return self if keep.true_count == len(self) else self.take(pc.indices_nonzero(keep))

    def without_null_keys(self) -> Self:
        valid = self.subjects.is_valid()
        return self.filter(valid if self.graphs is None else pc.and_(valid, self.graphs.is_valid()))

    def to_parquet(self) -> bytes:
        keys = {"subject": self.subjects, "graph": self.graphs, "since": self.since}
        columns = {name: values for name, values in keys.items() if values is not None}
        return parquet_bytes(pa.table(columns | {kind.column_name: values for kind, values in self.objects}))

    @classmethod
    def from_parquet(cls, content: bytes) -> Self:
        table = read_parquet(content)
        columns = {name: flat(table[name]) for name in table.column_names}
        kinds = {name: Property(*json.loads(name)) for name in columns if name.startswith("[")}
        # Node columns mostly repeat a few long IRIs.
        objects = [(kind, columns[n] if kind.datatype else columns[n].dictionary_encode()) for n, kind in kinds.items()]
        return cls(columns["subject"], objects, columns.get("graph"), columns.get("since"))


def read_parquet(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.py_buffer(content)).read()


def parquet_bytes(table: pa.Table) -> bytes:
    """Compact Parquet. Sorted text that rarely repeats is stored as the difference from the row before."""
    text = [name for name in table.column_names if pa.types.is_string(table[name].type)]
    varied = [name for name in text if len(table[name].slice(0, 200).unique()) > 100]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in varied],
        column_encoding=dict.fromkeys(varied, "DELTA_BYTE_ARRAY"),
        write_statistics=False,
        store_schema=False,
    )
    return sink.getvalue().to_pybytes()


def compact(tables: Sequence[TripleTable]) -> TripleTable:
    """One sorted table that holds each triple once, with its earliest `since`. The inputs' order leaves no trace."""
    if not (tables := [table for table in tables if table.triple_count]):
        return TripleTable(pa.array([], pa.string()), [])
    subjects = pa.concat_arrays([table.subjects for table in tables])
    graphs = since = None
    if any(table.graphs is not None for table in tables):
        graphs = pa.concat_arrays([pa.repeat("", len(t)) if t.graphs is None else t.graphs for t in tables])
    if all(table.since is not None for table in tables):
        since = pa.concat_arrays([table.since for table in tables])
    node = _ranks(subjects if graphs is None else pc.binary_join_element_wise(subjects, graphs, " "))
    slot = node if since is None else _ranks(pa.array(node * len(node) + _ranks(since)))

    cells = {kind: _distinct(rows, values, node, slot) for kind, (rows, values) in _by_property(tables).items()}
    # A subject gets as many rows as its fullest property has objects.
    height = np.zeros(slot.max() + 1, np.int64)
    for rows, _, _ in cells.values():
        height = np.maximum(height, np.bincount(slot[rows], minlength=len(height)))
    start = np.cumsum(height) - height
    objects = []
    for kind in sorted(cells, key=lambda kind: kind.column_name):
        rows, values, depth = cells[kind]
        source = np.full(height.sum(), -1)
        source[start[slot[rows]] + depth] = np.arange(len(rows))
        objects.append((kind, values.take(pa.array(source, mask=source < 0))))
    example = np.zeros(len(height), np.int64)
    example[slot] = np.arange(len(slot))
    keys = TripleTable(subjects, [], graphs, since).take(pa.array(np.repeat(example, height)))
    return TripleTable(keys.subjects, objects, keys.graphs, keys.since)


Indices = NDArray[np.int64]


def _ranks(values: pa.Array) -> Indices:
    encoded = values.dictionary_encode()
    rank = np.empty(len(encoded.dictionary), np.int64)
    rank[pc.sort_indices(encoded.dictionary).to_numpy()] = np.arange(len(rank))
    return rank[encoded.indices.to_numpy()]


def _by_property(tables: Sequence[TripleTable]) -> dict[Property, tuple[Indices, pa.Array]]:
    """Each property's objects, with their rows in the stacked tables."""
    found: dict[Property, list[tuple[Indices, pa.Array]]] = {}
    offset = 0
    for table in tables:
        for kind, values in table.objects:
            if values.null_count < len(values):
                rows = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False)) + offset
                found.setdefault(kind, []).append((rows, flat(values).drop_null()))
        offset += len(table)
    return {
        kind: (np.concatenate([rows for rows, _ in parts]), pa.concat_arrays([values for _, values in parts]))
        for kind, parts in found.items()
    }


def _distinct(rows: Indices, values: pa.Array, node: Indices, slot: Indices) -> tuple[Indices, pa.Array, Indices]:
    """Drop repeated triples, and number the objects that share a slot."""
    if np.bincount(node[rows]).max() == 1:
        return rows, values, np.zeros(len(rows), np.int64)
    triple = node[rows] * len(rows) + _ranks(values)
    order = np.lexsort((slot[rows], triple))
    kept = order[np.diff(triple[order], prepend=-1) != 0]
    kept = kept[np.argsort(slot[rows[kept]], kind="stable")]
    slots = slot[rows[kept]]
    return rows[kept], values.take(kept), np.arange(len(kept)) - np.searchsorted(slots, slots)
