"""Drops repeated triples in bounded memory: they are dealt by subject into piles on disk, each compacted alone."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kgdrive._common.parallel import in_threads
from kgdrive.mapping.tables import Property, TripleTable, compact

_GROUP_BYTES = 16 << 20
_PILE_BITS = 5
_MOST_BITS = 24  # a pile that is still large by then is a few subjects with very many triples
_HASHED_BYTES = 128

_Shape = tuple[pa.Schema, tuple[Property, ...]]
_Batch = tuple[_Shape, pa.RecordBatch]


def disjoint_groups(tables: Iterable[TripleTable], scratch: Path | None) -> Iterator[list[TripleTable]]:
    """Groups that fit in memory and share no triple. All of `tables` is read before the first comes."""
    tables, held, size = iter(tables), [], 0
    for table in tables:
        held.append(_as_batch(table))
        if (size := size + held[-1][1].nbytes) > _GROUP_BYTES:
            batches = chain((held.pop() for _ in range(len(held))), map(_as_batch, tables))
            yield from _split(batches, scratch, 0, _PILE_BITS)
            return
    yield [_as_table(batch) for batch in held]


def _split(batches: Iterable[_Batch], scratch: Path | None, used: int, bits: int) -> Iterator[list[TripleTable]]:
    """Deal by the next `bits` of the subjects' hashes, after those `used` already."""
    with TemporaryFile(dir=scratch) as file:
        piles: list[list[tuple[_Shape, int, int]]] = [[] for _ in range(1 << bits)]
        for shape, hands in in_threads(lambda batch: _deal(batch, used, bits), batches):
            for pile, hand in hands.items():
                piles[pile].append((shape, file.tell(), file.write(hand)))

        def read(shape: _Shape, start: int, length: int) -> _Batch:
            file.seek(start)
            return shape, pa.ipc.read_record_batch(pa.py_buffer(file.read(length)), shape[0])

        sizes = [sum(length for _, _, length in places) for places in piles]
        for places, size in zip(piles, sizes, strict=True):
            pile_batches = _gathered(read(*place) for place in places)
            if size > max(_GROUP_BYTES, 2 * min(sizes)):  # it may be large only because its triples repeat
                pile_batches = (_as_batch(compact([_as_table(batch)])) for batch in pile_batches)
            if size <= _GROUP_BYTES or used + bits >= _MOST_BITS:
                yield [_as_table(batch) for batch in pile_batches]
            else:
                needed = min((size // _GROUP_BYTES).bit_length(), _PILE_BITS)
                yield from _split(pile_batches, scratch, used + bits, needed)


def _gathered(batches: Iterable[_Batch]) -> Iterator[_Batch]:
    """Small batches of one shape joined into larger ones, since each costs a fixed time."""
    waiting: dict[_Shape, list[pa.RecordBatch]] = {}
    size = 0
    for item in chain(batches, [None]):
        if item:
            waiting.setdefault(item[0], []).append(item[1])
            size += item[1].get_total_buffer_size()
        if not item or size > _GROUP_BYTES // 2:
            yield from ((shape, _joined(parts)) for shape, parts in waiting.items())
            waiting, size = {}, 0


def _joined(parts: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.Table.from_batches(parts).combine_chunks().to_batches()[0]


def _as_batch(table: TripleTable) -> _Batch:
    graphs = [] if table.graphs is None else [table.graphs]
    columns = [table.subjects, *(values for _, values in table.objects), *graphs]
    batch = pa.record_batch(columns, list(map(str, range(len(columns)))))
    return (batch.schema, tuple(kind for kind, _ in table.objects)), batch


def _as_table(batch: _Batch) -> TripleTable:
    (_, kinds), (subjects, *columns) = batch[0], batch[1].columns
    graphs = columns.pop() if len(columns) > len(kinds) else None
    return TripleTable(subjects, list(zip(kinds, columns, strict=True)), graphs)


def _deal(batch: _Batch, used: int, bits: int) -> tuple[_Shape, dict[int, pa.Buffer]]:
    shape, rows = batch
    piles = ((_hashes(rows.column(0)) << used) >> (64 - bits)).astype(np.uint8)
    rows, counts = rows.take(np.argsort(piles, kind="stable")), np.bincount(piles)
    starts = np.cumsum(counts) - counts
    return shape, {int(pile): rows.slice(starts[pile], counts[pile]).serialize() for pile in np.flatnonzero(counts)}


def _hashes(text: pa.Array) -> NDArray[np.uint64]:
    """A hash of each string's last bytes, eight at a time. Arrow has no such function."""
    hashes = np.zeros(len(text), np.uint64)
    if not len(text):
        return hashes
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    padded = np.concatenate([np.zeros(8, np.uint8), np.frombuffer(data, np.uint8)])
    word_before = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    lengths = np.diff(bounds)
    for back in range(0, min(int(lengths.max()), _HASHED_BYTES), 8):
        foreign_bits = (8 * np.clip(8 + back - lengths, 0, 7)).astype(np.uint64)
        word = word_before[np.maximum(bounds[1:] - back, 0)] >> foreign_bits
        mixed = (hashes ^ (hashes >> 29) ^ word) * 0x9E3779B97F4A7C15
        hashes = np.where(lengths > back, mixed, hashes)
    return (hashes ^ (hashes >> 32)) * 0x9E3779B97F4A7C15
