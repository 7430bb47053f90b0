"""Adds triple tables to an Oxigraph store, and takes them out again."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import RdfFormat, Store, parse

from kgdrive._common.columns import text_bytes
from kgdrive._common.parallel import in_threads
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.tables import TripleTable

_BYTES_PER_LOAD = 16 << 20


def lines_only_in(table: TripleTable, other: TripleTable | None) -> list[pa.Array]:
    """Returns the N-Quads lines that the first table has and the other lacks."""
    lines = pa.chunked_array(quad_lines(table), pa.string())
    excluded = pa.chunked_array([] if other is None else quad_lines(other), pa.string())
    return lines.filter(pc.invert(pc.is_in(lines, excluded.combine_chunks()))).chunks


def remove_lines(store: Store, lines: Iterable[pa.Array]) -> None:
    for chunk in lines:
        for quad in parse(bytes(text_bytes(chunk)), RdfFormat.N_QUADS, lenient=True):
            store.remove(quad)


def load_lines(store: Store, lines: Iterable[pa.Array]) -> None:
    """Loads N-Quads lines in several batches at once, because Oxigraph sorts and writes each on one core."""
    for _ in in_threads(partial(_load_batch, store), _batches(lines)):
        pass


def _batches(lines: Iterable[pa.Array]) -> Iterator[bytes]:
    pending: list[memoryview] = []
    for chunk in lines:
        pending.append(text_bytes(chunk))
        if sum(map(len, pending)) >= _BYTES_PER_LOAD:
            yield b"".join(pending)
            pending = []
    yield b"".join(pending)


def _load_batch(store: Store, quads: bytes) -> None:
    if b"_:" in quads:  # `bulk_load` renames blank nodes, which would cut them off from their other triples.
        store.bulk_extend(parse(quads, RdfFormat.N_QUADS, lenient=True))
    elif quads:
        store.bulk_load(quads, RdfFormat.N_QUADS, lenient=True)
