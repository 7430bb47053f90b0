"""Triple tables, the form in which kgdrive holds and stores RDF.

A triple table has a row for each subject and a column for each property, and every cell that is not null is one
triple. A subject with several objects for one property takes several rows. The mapping engine makes these tables,
`compact` merges them and removes repeated triples, and the workspace stores them as Parquet.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kgdrive._common.columns import arrow_reader, flat, single_chunk


@dataclass(frozen=True)
class Property:
    """The predicate of a column's triples, with the datatype and language of their objects.

    With no datatype, the objects are nodes: IRIs, or blank nodes written `_:label`.
    """

    predicate: str
    datatype: str | None = None
    language: str | None = None

    @property
    def column_name(self) -> str:
        return json.dumps([self.predicate, self.datatype, self.language])


@lru_cache(maxsize=4096)
def property_named(column: str) -> Property | None:
    """Undoes `Property.column_name`. Returns None for the subject, graph and since columns."""
    return Property(*json.loads(column)) if column.startswith("[") else None


@dataclass(frozen=True)
class TripleTable:
    """A set of triples, as columns of equal length.

    Attributes:
        subjects: Each row's subject: an IRI, or a blank node written `_:label`.
        objects: Each property, with its object on each row or null.
        graphs: Each row's named graph, or "" for the default graph. None means that every row is in the default graph.
        since: The day on which each row's triples became known, if that is recorded.
    """

    subjects: pa.Array
    objects: Sequence[tuple[Property, pa.Array]]
    graphs: pa.Array | None = None
    since: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def triple_count(self) -> int:
        return sum(len(values) - values.null_count for _, values in self.objects)

    def counts_by_day(self) -> dict[date, int]:
        """Returns the number of triples of each day in `since`."""
        assert self.since is not None
        days, per_row = self.since.dictionary_encode(), np.zeros(len(self), np.int32)
        for _, values in self.objects:
            per_row += np.asarray(values.is_valid()) if values.null_count else 1
        counts = np.bincount(days.indices.to_numpy(), per_row).astype(np.int64).tolist()
        return dict(zip(days.dictionary.to_pylist(), counts, strict=True))

    def take(self, rows: pa.Array) -> Self:
        graphs, since = (None if column is None else column.take(rows) for column in (self.graphs, self.since))
        objects = [(prop, values.take(rows)) for prop, values in self.objects]
        return type(self)(self.subjects.take(rows), objects, graphs, since)

    def filter(self, keep: pa.Array) -> Self:
        return self if keep.true_count == len(self) else self.take(pc.indices_nonzero(keep))

    def without_null_keys(self) -> Self:
        """Drops the rows whose subject or graph is null, since they state no triple."""
        valid = self.subjects.is_valid()
        return self.filter(valid if self.graphs is None else pc.and_(valid, self.graphs.is_valid()))

    def to_arrow(self) -> pa.RecordBatch:
        """Returns the table as plain columns. A property's column is named by its fields, as a JSON list."""
        keys = {"subject": self.subjects, "graph": self.graphs, "since": self.since}
        columns = [(name, values) for name, values in keys.items() if values is not None]
        columns += [(prop.column_name, values) for prop, values in self.objects]
        return pa.record_batch([values for _, values in columns], [name for name, _ in columns])

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        """Undoes `to_arrow`."""
        columns = list(zip(table.column_names, map(single_chunk, table.columns), strict=True))
        objects = [(prop, values) for name, values in columns if (prop := property_named(name))]
        by_name = dict(columns)
        return cls(by_name["subject"], objects, by_name.get("graph"), by_name.get("since"))

    def to_parquet(self) -> bytes:
        return parquet_bytes(pa.Table.from_batches([self.to_arrow()]))

    @classmethod
    def from_parquet(cls, content: bytes) -> Self:
        metadata = pq.read_metadata(source := arrow_reader(content))
        # A column that repeats a few long IRIs stays dictionary-encoded, which saves memory.
        repeating = [
            name
            for i, name in enumerate(metadata.schema.names)
            if (prop := property_named(name))
            and not prop.datatype
            and metadata.row_group(0).column(i).has_dictionary_page
        ]
        return cls.from_arrow(pq.ParquetFile(source, metadata=metadata, read_dictionary=repeating).read())


def read_parquet(content: bytes) -> pa.Table:
    return pq.ParquetFile(arrow_reader(content)).read()


def parquet_bytes(table: pa.Table) -> bytes:
    """Encodes a table as compressed Parquet.

    Text that rarely repeats, such as sorted subjects, is stored as its difference from the row before. Every other
    column is dictionary-encoded.
    """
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
    """Merges tables into one sorted table that holds each triple once, with its earliest `since`.

    The result does not depend on the order of the input. A "node" below numbers a pair of subject and graph, and a
    "slot" numbers a node together with its `since`. Each slot becomes one or more adjacent rows of the result.
    """
    if not (tables := [table for table in tables if table.triple_count]):
        return TripleTable(pa.array([], pa.string()), [])
    if len(tables) == 1 and (ready := _already_compact(tables[0])):
        return ready
    subjects = pa.concat_arrays([table.subjects for table in tables])
    graphs = since = None
    if any(table.graphs is not None for table in tables):
        graphs = pa.concat_arrays([pa.repeat("", len(t)) if t.graphs is None else t.graphs for t in tables])
    if all(table.since is not None for table in tables):
        since = pa.concat_arrays([table.since for table in tables])
    node = _ranks(subjects if graphs is None else pc.binary_join_element_wise(subjects, graphs, " "))
    slot = node if since is None else _ranks(pa.array(node * len(node) + _ranks(since)))

    placements = [each for rows, columns in _column_groups(tables) for each in _place(rows, columns, node, slot)]
    # A slot gets as many rows as its fullest property has objects.
    height = np.zeros(slot.max() + 1, np.int64)
    for placement in placements:
        height = np.maximum(height, np.bincount(placement.slots, minlength=len(height)))
    start = np.cumsum(height) - height
    objects = []
    for placement in placements:
        source = np.full(height.sum(), -1)
        source[start[placement.slots] + placement.depths] = placement.kept
        picked = pa.array(source, mask=source < 0)
        objects += [(prop, values.take(picked)) for prop, values in placement.columns.items()]
    objects.sort(key=lambda column: column[0].column_name)
    row_of_slot = np.zeros(len(height), np.int64)
    row_of_slot[slot] = np.arange(len(slot))
    keys = TripleTable(subjects, [], graphs, since).take(pa.array(np.repeat(row_of_slot, height)))
    return TripleTable(keys.subjects, objects, keys.graphs, keys.since)


def _already_compact(table: TripleTable) -> TripleTable | None:
    """Returns the compact form of a table that needs no sorting or copying, and None for any other table.

    This is the usual case for a day's readings: the subjects are sorted, and each has one object for each property.
    """
    if table.graphs is not None or pc.greater_equal(table.subjects[:-1], table.subjects[1:]).true_count:
        return None
    columns: dict[Property, pa.Array] = {}
    for prop, cells in table.objects:
        if prop in columns and pc.and_(columns[prop].is_valid(), cells.is_valid()).true_count:
            return None
        if cells.null_count < len(cells):
            columns[prop] = pc.coalesce(columns[prop], flat(cells)) if prop in columns else flat(cells)
    if all(cells.null_count for cells in columns.values()):  # with no full column, a row may hold no triple
        return None
    return replace(table, objects=sorted(columns.items(), key=lambda column: column[0].column_name))


Indices = NDArray[np.int64]


class _Placement(NamedTuple):
    """Where the values of some columns go in the compacted table.

    Attributes:
        columns: The values of each property.
        kept: The indices of the values that are not repeats.
        slots: The slot of each kept value.
        depths: The row within its slot of each kept value, counted from 0.
    """

    columns: dict[Property, pa.Array]
    kept: Indices
    slots: Indices
    depths: Indices | int


def _ranks(values: pa.Array) -> Indices:
    """Numbers the distinct values from 0 in sorted order, and returns each row's number."""
    if not pa.types.is_floating(values.type) and not pc.greater(values[:-1], values[1:]).true_count:
        return np.cumsum(np.append(0, pc.not_equal(values[:-1], values[1:])))
    encoded = values.dictionary_encode()
    rank = np.empty(len(encoded.dictionary), np.int64)
    rank[pc.sort_indices(encoded.dictionary).to_numpy()] = np.arange(len(rank))
    return rank[encoded.indices.to_numpy()]


def _column_groups(tables: Sequence[TripleTable]) -> Iterator[tuple[Indices, dict[Property, pa.Array]]]:
    """Groups the properties that have objects on the same rows, so that a group can be placed in one step.

    Yields each group's row indices, counted as if the tables were stacked, and its objects on those rows.
    """
    found: dict[Property, list[tuple[int, pa.Array]]] = {}
    for offset, table in zip(accumulate(map(len, tables), initial=0), tables, strict=False):
        for prop, values in table.objects:
            if values.null_count < len(values):
                found.setdefault(prop, []).append((offset, flat(values)))
    groups: dict[Property | tuple[int, ...], list[Property]] = {}
    for prop, parts in found.items():
        has_gaps = any(values.null_count for _, values in parts)
        groups.setdefault(prop if has_gaps else tuple(offset for offset, _ in parts), []).append(prop)
    for props in groups.values():
        rows = np.concatenate([np.arange(offset, offset + len(values)) for offset, values in found[props[0]]])
        columns = {prop: pa.concat_arrays([values for _, values in found[prop]]) for prop in props}
        if (first := columns[props[0]]).null_count:
            rows, columns = rows[np.asarray(first.is_valid())], {props[0]: first.drop_null()}
        yield rows, columns


def _place(rows: Indices, columns: dict[Property, pa.Array], node: Indices, slot: Indices) -> Iterator[_Placement]:
    """Drops a group's repeated triples, and gives each remaining object a row within its slot."""
    nodes, slots = node[rows], slot[rows]
    if np.bincount(nodes).max() == 1:
        yield _Placement(columns, np.arange(len(rows)), slots, 0)
        return
    # A repeated subject usually has the same object every time. For such a property, its earliest row is enough.
    earliest = np.full(slot.max() + 1, -1)
    earliest[slots] = np.arange(len(rows))
    earliest = earliest[earliest >= 0]
    earliest = earliest[np.diff(nodes[earliest], prepend=-1) != 0]
    representative = np.zeros(nodes.max() + 1, np.int64)
    representative[nodes[earliest]] = earliest
    same = {
        prop: values
        for prop, values in columns.items()
        if not pa.types.is_floating(values.type) and values.equals(values.take(representative[nodes]))
    }
    if same:
        yield _Placement(same, earliest, slots[earliest], 0)
    for prop in columns.keys() - same.keys():
        triple = nodes * len(rows) + _ranks(columns[prop])
        order = np.lexsort((slots, triple))
        kept = order[np.diff(triple[order], prepend=-1) != 0]
        kept = kept[np.argsort(slots[kept], kind="stable")]
        depths = np.arange(len(kept)) - np.searchsorted(slots[kept], slots[kept])
        yield _Placement({prop: columns[prop]}, kept, slots[kept], depths)
