"""Splits more triples than fit in memory into groups that can be cleared of repeats one at a time.

`map_tables` must write each triple once, however large its input is. Rows are partitioned in a temporary file by a
hash of their subject, so all copies of a triple land in the same partition. A partition that is still too large is
split again by further bits of the hash.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from kgdrive._common.parallel import in_threads
from kgdrive.mapping.hashing import text_hashes
from kgdrive.mapping.tables import TripleTable, compact

_GROUP_BYTES = 16 << 20
_SAMPLED_ROWS = 1000
_PARTITION_BITS = 5
_MOST_BITS = 24  # a partition that is still too large after this many bits holds a few subjects with very many triples


def disjoint_groups(tables: Iterable[TripleTable], scratch: Path | None) -> Iterator[list[TripleTable]]:
    """Yields groups of tables that fit in memory and share no triple, after it has read all of `tables`.

    The temporary files go in the folder `scratch`, or in the system's if that is None.
    """
    batches = map(TripleTable.to_arrow, tables)
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size > _GROUP_BYTES:
            released = (held.pop() for _ in range(len(held)))  # frees each batch once it is on disk
            yield from _split(chain(released, batches), scratch, 0, _PARTITION_BITS)
            return
    yield list(_merged(held))


def thinned(table: TripleTable) -> TripleTable:
    """Drops a table's repeated triples at once if its first subjects mostly repeat, so that fewer go to disk."""
    sample = table.subjects[:_SAMPLED_ROWS]
    return compact([table]) if len(sample.unique()) < len(sample) // 2 else table


def _split(
    batches: Iterable[pa.RecordBatch], scratch: Path | None, used_bits: int, bits: int
) -> Iterator[list[TripleTable]]:
    """Partitions rows by the `bits` of their subjects' hashes that follow the `used_bits`, and yields the groups."""
    with TemporaryFile(dir=scratch) as file:
        # For each partition, the schema, offset and length of each of its batches in the file.
        partitions: list[list[tuple[pa.Schema, int, int]]] = [[] for _ in range(1 << bits)]
        for schema, parts in in_threads(lambda batch: _partition(batch, used_bits, bits), batches):
            for number, content in parts.items():
                partitions[number].append((schema, file.tell(), file.write(content)))

        def read(schema: pa.Schema, start: int, length: int) -> pa.RecordBatch:
            file.seek(start)
            return pa.ipc.read_record_batch(pa.py_buffer(file.read(length)), schema)

        sizes = [sum(length for _, _, length in entries) for entries in partitions]
        for entries, size in zip(partitions, sizes, strict=True):
            tables = _merged(read(*entry) for entry in entries)
            if size > max(_GROUP_BYTES, 2 * min(sizes)):  # it may be large only because its triples repeat
                tables = (compact([table]) for table in tables)
            if size <= _GROUP_BYTES or used_bits + bits >= _MOST_BITS:
                yield list(tables)
            else:
                more_bits = min((size // _GROUP_BYTES).bit_length(), _PARTITION_BITS)
                yield from _split(map(TripleTable.to_arrow, tables), scratch, used_bits + bits, more_bits)


def _merged(batches: Iterable[pa.RecordBatch]) -> Iterator[TripleTable]:
    """Concatenates small batches that have the same schema, since every table takes a fixed time to handle."""
    waiting: dict[pa.Schema, list[pa.RecordBatch]] = {}
    size = 0
    for batch in batches:
        waiting.setdefault(batch.schema, []).append(batch)
        size += batch.get_total_buffer_size()
        if size > _GROUP_BYTES // 2:
            yield from (TripleTable.from_arrow(pa.Table.from_batches(parts)) for parts in waiting.values())
            waiting, size = {}, 0
    yield from (TripleTable.from_arrow(pa.Table.from_batches(parts)) for parts in waiting.values())


def _partition(batch: pa.RecordBatch, used_bits: int, bits: int) -> tuple[pa.Schema, dict[int, pa.Buffer]]:
    """Returns a batch's schema, and its serialised rows by the number of their partition."""
    numbers = ((text_hashes(batch["subject"]) << used_bits) >> (64 - bits)).astype(np.uint8)
    batch = batch.take(np.argsort(numbers, kind="stable"))
    counts = np.bincount(numbers)
    starts = np.cumsum(counts) - counts
    return batch.schema, {int(n): batch.slice(starts[n], counts[n]).serialize() for n in np.flatnonzero(counts)}
