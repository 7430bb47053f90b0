"""The first step towards tensors: every term gets a number, and every triple becomes an edge or a value."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.columns import flat, map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.graph.spec import GraphSpec
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable

ALWAYS = -(2**31)  # the `since` of a triple whose table has none


@dataclass(frozen=True)
class Edges:
    """The triples of one predicate as pairs of term numbers, each with the day from which it holds."""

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
    terms: pa.Array  # IRIs, `_:blank` nodes, "quoted text", and bare numbers
    is_target: Mask
    is_literal: Mask
    edges: dict[str, Edges]
    values: dict[str, Floats]  # each numeric predicate of the targets, by term
    time: Ints  # by term; ALWAYS where there is none


def number_terms(source: Iterable[TripleTable], spec: GraphSpec) -> Numbered:
    tables = [table for table in source if len(table)]
    subjects, subject_ids = encode([table.subjects for table in tables])
    is_target = np.zeros(len(subjects), bool)
    for table, ids in zip(tables, subject_ids, strict=True):
        for kind, cells in table.objects:
            if kind == Property(RDF_TYPE):
                is_target[ids[as_mask(pc.equal(flat(cells), spec.target))]] = True

    values: dict[str, Floats] = defaultdict(lambda: np.full(len(subjects), np.nan, np.float32))
    time = np.full(len(subjects), ALWAYS, np.int32)
    pending: list[tuple[str, Ints, Ints, pa.DictionaryArray]] = []
    for table, ids in zip(tables, subject_ids, strict=True):
        since = np.full(len(ids), ALWAYS, np.int32) if table.since is None else table.since.cast(pa.int32()).to_numpy()
        for kind, cells in table.objects:
            rest = as_mask(cells.is_valid())
            if kind.predicate == spec.time or (kind.datatype in NUMERIC and kind.predicate != spec.label):
                own, rest = rest & is_target[ids], rest & ~is_target[ids]
                if own.any() and kind.predicate == spec.time:
                    np.maximum.at(time, ids[own], as_days(cells.filter(own), spec))
                elif own.any():
                    np.fmax.at(values[kind.predicate], ids[own], to_float32(as_numbers(cells.filter(own))))
            if rest.any():
                pending.append((kind.predicate, ids[rest], since[rest], object_terms(kind, cells.filter(rest))))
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
    return Numbered(
        terms=pa.concat_arrays([subjects, new]),
        is_target=np.pad(is_target, (0, len(new))),
        is_literal=np.pad(as_mask(pc.match_substring_regex(new, '^"|^[^:]*$')), (len(subjects), 0)),
        edges={name: Edges(*map(np.concatenate, zip(*found, strict=True))) for name, found in parts.items()},
        values=dict(values),
        time=np.pad(time, (0, len(new)), constant_values=ALWAYS),
    )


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


def as_days(cells: pa.Array, spec: GraphSpec) -> Ints:
    try:
        if not pa.types.is_date32(cells.type):
            cells = map_distinct(lexical(flat(cells)), lambda text: date.fromisoformat(text[:10]), pa.date32())
    except CellError as error:
        raise KgdriveError(f"{spec.time} must be a date, such as 2018-01-31: {error}.") from None
    return cells.cast(pa.int32()).to_numpy()


def object_terms(kind: Property, cells: pa.Array) -> pa.DictionaryArray:
    """Names each object as a term. A number is named by its value, because a store may spell it another way."""
    encoded = cells.dictionary_encode()
    names = encoded.dictionary
    if kind.datatype in NUMERIC:
        names = lexical(as_numbers(names))
    elif kind.datatype is not None:
        names = pc.binary_join_element_wise('"', lexical(names), f'"@{kind.language}' if kind.language else '"', "")
    return pa.DictionaryArray.from_arrays(encoded.indices, names)
