"""Triple tables: a row for each subject and a column for each property. Every cell that is not null is a triple."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kgdrive._common.columns import flat, whole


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
        layout = pq.read_metadata(source := pa.BufferReader(content))
        kinds = {name: Property(*json.loads(name)) for name in layout.schema.names if name.startswith("[")}
        # A node column that repeats a few long IRIs stays a dictionary.
        repeating = [
            name
            for place, name in enumerate(layout.schema.names)
            if name in kinds and not kinds[name].datatype and layout.row_group(0).column(place).has_dictionary_page
        ]
        table = pq.ParquetFile(source, metadata=layout, read_dictionary=repeating).read()
        columns = {name: whole(table[name]) for name in table.column_names}
        objects = [(kind, columns[name]) for name, kind in kinds.items()]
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
    if len(tables) == 1 and (ready := _if_in_order(tables[0])):
        return ready
    subjects = pa.concat_arrays([table.subjects for table in tables])
    graphs = since = None
    if any(table.graphs is not None for table in tables):
        graphs = pa.concat_arrays([pa.repeat("", len(t)) if t.graphs is None else t.graphs for t in tables])
    if all(table.since is not None for table in tables):
        since = pa.concat_arrays([table.since for table in tables])
    node = _ranks(subjects if graphs is None else pc.binary_join_element_wise(subjects, graphs, " "))
    slot = node if since is None else _ranks(pa.array(node * len(node) + _ranks(since)))

    layouts = [layout for rows, columns in _by_rows(tables) for layout in _place(rows, columns, node, slot)]
    # A subject gets as many rows as its fullest property has objects.
    height = np.zeros(slot.max() + 1, np.int64)
    for layout in layouts:
        height = np.maximum(height, np.bincount(layout.slots, minlength=len(height)))
    start = np.cumsum(height) - height
    objects = []
    for layout in layouts:
        source = np.full(height.sum(), -1)
        source[start[layout.slots] + layout.depths] = layout.kept
        picked = pa.array(source, mask=source < 0)
        objects += [(kind, values.take(picked)) for kind, values in layout.columns.items()]
    objects.sort(key=lambda column: column[0].column_name)
    example = np.zeros(len(height), np.int64)
    example[slot] = np.arange(len(slot))
    keys = TripleTable(subjects, [], graphs, since).take(pa.array(np.repeat(example, height)))
    return TripleTable(keys.subjects, objects, keys.graphs, keys.since)


def _if_in_order(table: TripleTable) -> TripleTable | None:
    """A day's table mostly has its subjects sorted, with one object a property. It then needs no copy."""
    if table.graphs is not None or pc.greater_equal(table.subjects[:-1], table.subjects[1:]).true_count:
        return None
    columns: dict[Property, pa.Array] = {}
    for kind, cells in table.objects:
        if kind in columns and pc.and_(columns[kind].is_valid(), cells.is_valid()).true_count:
            return None
        if cells.null_count < len(cells):
            columns[kind] = pc.coalesce(columns[kind], flat(cells)) if kind in columns else flat(cells)
    if all(cells.null_count for cells in columns.values()):  # a row may be empty
        return None
    return replace(table, objects=sorted(columns.items(), key=lambda column: column[0].column_name))


Indices = NDArray[np.int64]


class _Layout(NamedTuple):
    """Which of some columns' values stay, and where: in which slot, and how far down among its objects."""

    columns: dict[Property, pa.Array]
    kept: Indices
    slots: Indices
    depths: Indices | int


def _ranks(values: pa.Array) -> Indices:
    if not pa.types.is_floating(values.type) and not pc.greater(values[:-1], values[1:]).true_count:
        return np.cumsum(np.append(0, pc.not_equal(values[:-1], values[1:])))
    encoded = values.dictionary_encode()
    rank = np.empty(len(encoded.dictionary), np.int64)
    rank[pc.sort_indices(encoded.dictionary).to_numpy()] = np.arange(len(rank))
    return rank[encoded.indices.to_numpy()]


def _by_rows(tables: Sequence[TripleTable]) -> Iterator[tuple[Indices, dict[Property, pa.Array]]]:
    """Rows of the stacked tables, with the objects of the properties that fill just those rows."""
    found: dict[Property, list[tuple[int, pa.Array]]] = {}
    for offset, table in zip(accumulate(map(len, tables), initial=0), tables, strict=False):
        for kind, values in table.objects:
            if values.null_count < len(values):
                found.setdefault(kind, []).append((offset, flat(values)))
    groups: dict[Property | tuple[int, ...], list[Property]] = {}
    for kind, parts in found.items():
        has_gaps = any(values.null_count for _, values in parts)
        groups.setdefault(kind if has_gaps else tuple(offset for offset, _ in parts), []).append(kind)
    for kinds in groups.values():
        rows = np.concatenate([np.arange(offset, offset + len(values)) for offset, values in found[kinds[0]]])
        columns = {kind: pa.concat_arrays([values for _, values in found[kind]]) for kind in kinds}
        if (first := columns[kinds[0]]).null_count:
            rows, columns = rows[np.asarray(first.is_valid())], {kinds[0]: first.drop_null()}
        yield rows, columns


def _place(rows: Indices, columns: dict[Property, pa.Array], node: Indices, slot: Indices) -> Iterator[_Layout]:
    """Drop repeated triples, and number the objects that share a slot."""
    nodes, slots = node[rows], slot[rows]
    if np.bincount(nodes).max() == 1:
        yield _Layout(columns, np.arange(len(rows)), slots, 0)
        return
    # Most often a subject that comes again has the same objects. Then its earliest row stands for them all.
    earliest = np.full(slot.max() + 1, -1)
    earliest[slots] = np.arange(len(rows))
    earliest = earliest[earliest >= 0]
    earliest = earliest[np.diff(nodes[earliest], prepend=-1) != 0]
    stand_in = np.zeros(nodes.max() + 1, np.int64)
    stand_in[nodes[earliest]] = earliest
    same = {
        kind: values
        for kind, values in columns.items()
        if not pa.types.is_floating(values.type) and values.equals(values.take(stand_in[nodes]))
    }
    if same:
        yield _Layout(same, earliest, slots[earliest], 0)
    for kind in columns.keys() - same.keys():
        triple = nodes * len(rows) + _ranks(columns[kind])
        order = np.lexsort((slots, triple))
        kept = order[np.diff(triple[order], prepend=-1) != 0]
        kept = kept[np.argsort(slots[kept], kind="stable")]
        depths = np.arange(len(kept)) - np.searchsorted(slots[kept], slots[kept])
        yield _Layout({kind: columns[kind]}, kept, slots[kept], depths)
