"""Finds the subjects that a join's keys match.

Arrow's own join would build its hash table anew for each batch of rows, so its time would grow with the product of the
two tables' sizes. This index is built once: it is the keys' hashes, sorted.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgdrive._common.columns import flat
from kgdrive.mapping.hashing import text_hashes

_HASH = "hash"


class JoinIndex:
    """The distinct combinations of keys and subject on the parent's side of a join."""

    def __init__(self, batches: Iterable[tuple[Sequence[pa.Array], pa.Array]]) -> None:
        """Indexes batches of key columns with their subjects, all as text. A row with a null matches nothing."""
        tables = []
        for keys, subjects in batches:
            # With large strings, a column may hold over 2 GB.
            columns = {str(n): column.cast(pa.large_string()) for n, column in enumerate([*keys, subjects])}
            tables.append(_sorted_distinct(pa.table({**columns, _HASH: _key_hashes(keys)}).drop_null()))
        table = _sorted_distinct(pa.concat_tables(tables)) if tables else pa.table({"0": [], _HASH: []})
        *self._keys, self._subjects, hashes = map(flat, table.columns)
        self._hashes = np.asarray(hashes, np.uint64)

    def __len__(self) -> int:
        return len(self._hashes)

    def matches(self, keys: Sequence[pa.Array], wanted: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Returns the row and the subject of every pair that matches, among the rows in the mask `wanted`."""
        if not len(self):
            return pa.array([], pa.int64()), pa.array([], pa.string())
        rows = pc.indices_nonzero(wanted).to_numpy().astype(np.int64)
        hashes = _key_hashes(keys)[rows]
        order = np.argsort(hashes)  # Searching in order is several times as fast.
        first, end = np.empty((2, len(rows)), np.int64)
        first[order] = np.searchsorted(self._hashes, hashes[order], "left")
        end[order] = np.searchsorted(self._hashes, hashes[order], "right")
        counts = end - first
        rows, found = np.repeat(rows, counts), np.arange(counts.sum()) + np.repeat(end - np.cumsum(counts), counts)
        # Different keys may have the same hash.
        same = reduce(pc.and_, (pc.equal(a.take(rows), b.take(found)) for a, b in zip(keys, self._keys, strict=True)))
        return pa.array(rows).filter(same), self._subjects.take(pa.array(found).filter(same)).cast(pa.string())


def _key_hashes(keys: Sequence[pa.Array]) -> NDArray[np.uint64]:
    return reduce(lambda earlier, hashes: earlier * np.uint64(31) + hashes, map(text_hashes, keys))


def _sorted_distinct(table: pa.Table) -> pa.Table:
    """Sorts rows by their hash, and drops repeated rows, each of which would repeat every match."""
    ordered = np.sort(table[_HASH].to_numpy())
    if (ordered[1:] == ordered[:-1]).any():
        table = table.group_by(table.column_names).aggregate([]).select(table.column_names)
    return table.take(np.argsort(table[_HASH].to_numpy()))
