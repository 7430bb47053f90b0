"""Gives every term of some triple tables a number, so that every triple becomes an edge or a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.columns import map_distinct
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.times import ALWAYS, as_times
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.tables import Property, TripleTable


@dataclass(frozen=True)
class Edges:
    """The triples of one predicate as pairs of term numbers, each with the time from which it holds."""

    source: Ints
    target: Ints
    since: Ints

    def select(self, keep: Mask | Ints) -> "Edges":
        return Edges(self.source[keep], self.target[keep], self.since[keep])

    def distinct(self) -> "Edges":
        """Returns the edges sorted and without repeats, each with its earliest `since`."""
        key = self.source.astype(np.int64) * (int(self.target.max()) + 1) + self.target
        order = np.argsort(key, kind="stable")
        firsts = np.flatnonzero(np.diff(key[order], prepend=-1))
        kept = order[firsts]
        return Edges(self.source[kept], self.target[kept], np.minimum.reduceat(self.since[order], firsts))


@dataclass(frozen=True)
class Numbered:
    terms: pa.Array  # the subjects, and then the other terms: IRIs, `_:blank` nodes, "quoted text", and bare numbers
    edges: dict[str, Edges]
    time: Ints  # of each subject; ALWAYS where there is none


def number_terms(source: Iterable[TripleTable], spec: GraphSpec) -> Numbered:
    tables = [table for table in source if len(table)]
    subjects, subject_ids = encode([table.subjects for table in tables])
    time = np.full(len(subjects), ALWAYS)
    pending: list[tuple[str, Ints, Ints, pa.DictionaryArray]] = []
    for table, ids in zip(tables, subject_ids, strict=True):
        since = np.full(len(ids), ALWAYS) if table.since is None else as_times(table.since, spec)
        for kind, cells in table.objects:
            if not (valid := as_mask(cells.is_valid())).any():
                continue
            if kind.predicate == spec.time:
                np.maximum.at(time, ids[valid], as_times(cells.filter(valid), spec))
            else:
                pending.append((kind.predicate, ids[valid], since[valid], object_terms(kind, cells.filter(valid))))
    del tables

    objects, object_ids = encode([terms.dictionary for *_, terms in pending])
    # Hash the few objects and stream the many subjects past them.
    position = pc.index_in(subjects, objects).fill_null(-1).to_numpy()
    number = np.full(len(objects), -1, np.int32)
    number[position[position >= 0]] = np.flatnonzero(position >= 0)
    new = objects.filter(number < 0)
    number[number < 0] = len(subjects) + np.arange(len(new))
    parts: dict[str, list[tuple[Ints, Ints, Ints]]] = defaultdict(list)
    for (predicate, sources, since, terms), ids in zip(pending, object_ids, strict=True):
        parts[predicate].append((sources, number[ids][terms.indices.to_numpy()], since))
    edges = {name: Edges(*map(np.concatenate, zip(*found, strict=True))) for name, found in parts.items()}
    return Numbered(pa.concat_arrays([subjects, new]), edges, time)


def to_float32(numbers: pa.Array) -> Floats:
    """Converts to float32, with NaN for whatever that cannot hold."""
    wide = numbers.to_numpy(zero_copy_only=False)
    return np.where(np.abs(wide) <= np.finfo(np.float32).max, wide, np.nan).astype(np.float32)


def as_mask(flags: pa.Array) -> Mask:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def encode(columns: Sequence[pa.Array]) -> tuple[pa.Array, list[Ints]]:
    """Returns the distinct texts, and each column as positions among them. No column may be empty."""
    if not columns:
        return pa.array([], pa.large_string()), []
    encoded = pa.chunked_array([column.cast(pa.large_string()) for column in columns]).dictionary_encode()
    return encoded.chunks[-1].dictionary, [chunk.indices.to_numpy() for chunk in encoded.chunks]


def as_numbers(cells: pa.Array) -> pa.Array:
    def read(text: str) -> float:
        with suppress(ValueError):
            return float({"true": "1", "false": "0"}.get(text, text))
        return float("nan")

    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64(), safe=False)
    return map_distinct(cells, read, pa.float64())


def object_terms(kind: Property, cells: pa.Array) -> pa.DictionaryArray:
    """Names each object as a term. A number is named by its value, because a store may spell it another way."""
    encoded = cells.dictionary_encode()
    names = encoded.dictionary
    if kind.datatype in NUMERIC:
        names = lexical(as_numbers(names))
    elif kind.datatype is not None:
        names = pc.binary_join_element_wise('"', lexical(names), f'"@{kind.language}' if kind.language else '"', "")
    return pa.DictionaryArray.from_arrays(encoded.indices, names)
