"""The converter's first step: separates the triples about targets, which are many, from all others, which are few.

Targets are found where their class and time stand together in adjacent rows of a table. They are numbered in the order
in which they come, and their millions of names are compressed. Whatever other rows say of them is joined later.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.columns import flat, keep_where
from kgdrive._common.parallel import in_threads
from kgdrive.graph.numbering import as_mask, as_numbers, encode, object_terms
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.terms import pack
from kgdrive.graph.times import ALWAYS, as_times
from kgdrive.mapping.literals import NUMERIC
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable

_ROWS_AT_ONCE = 300_000
_LARGEST_VALUE = np.finfo(np.float32).max


@dataclass
class Targets:
    """The targets of a few tables, numbered from 0, with those tables' other triples in `rest`."""

    count: int = 0
    names: list[pa.Buffer] = field(default_factory=list)  # each table's, compressed
    bounds: list[str] = field(default_factory=list)  # each table's lowest name and highest
    times: list[Ints] = field(default_factory=list)
    values: dict[str, Floats] = field(default_factory=dict)
    links: dict[str, list[tuple[Ints, Ints]]] = field(default_factory=lambda: defaultdict(list))  # (targets, objects)
    objects: pa.Array = None  # the terms that the links' numbers stand for
    rest: list[TripleTable] = field(default_factory=list)

    def __len__(self) -> int:
        return self.count


def split_targets(tables: Iterable[TripleTable], spec: GraphSpec, wanted: Callable[[str], bool]) -> list[Targets]:
    """Splits the tables, a few at a time. Numeric values are kept only for the `wanted` predicates."""
    return list(in_threads(lambda some: _split(some, spec, wanted), _in_groups(tables)))


def exact_floats(cells: pa.Array) -> Floats:
    """Returns the numbers as float32 if that rounds none of them, and otherwise as float64.

    A number beyond the range of float32, in which the models compute, counts as missing.
    """
    numbers = as_numbers(cells).to_numpy(zero_copy_only=False)
    numbers = np.where(np.abs(numbers) <= _LARGEST_VALUE, numbers, np.nan)
    return narrowest(numbers)


def literal_numbers(terms: pa.Array) -> Floats:
    """Returns the value of each term that is a number, and NaN for the others."""
    return exact_floats(keep_where(pc.match_substring_regex(terms, '^[^":]+$'), terms))


def narrowest(numbers: Floats) -> Floats:
    """Returns the numbers as float32, which takes half the memory, unless that would round one of them."""
    rounded = numbers.astype(np.float32, copy=False)
    return numbers if rounded is not numbers and (np.abs(rounded - numbers) > 0).any() else rounded


def _in_groups(tables: Iterable[TripleTable]) -> Iterator[list[TripleTable]]:
    group: list[TripleTable] = []
    for table in filter(len, tables):
        group.append(table)
        if sum(map(len, group)) >= _ROWS_AT_ONCE:
            yield group
            group = []
    yield group


def _split(tables: list[TripleTable], spec: GraphSpec, wanted: Callable[[str], bool]) -> Targets:
    found, size = Targets(), sum(map(len, tables))
    links: list[tuple[str, Ints, pa.Array]] = []
    # One large block is quicker to get from the system than many small ones.
    numeric = {kind.predicate for table in tables for kind, _ in table.objects if kind.datatype in NUMERIC}
    blank = list(np.empty((sum(wanted(spec.short(predicate)) for predicate in numeric), size), np.float32))
    for table in tables:
        if not (is_target := _target_rows(table, spec)).all():
            found.rest.append(table.filter(pa.array(~is_target)))
            if not len(table := table.filter(pa.array(is_target))):
                continue
        begins, offset = _first_rows(table), len(found)
        ids = np.cumsum(begins, dtype=np.int32) + np.int32(offset - 1)
        names = table.subjects if begins.all() else table.subjects.filter(begins)
        found.count += len(names)
        found.names.append(pack(names))
        found.bounds += pc.min_max(names).as_py().values()
        found.times.append(np.full(len(names), ALWAYS))
        for kind, cells in table.objects:
            rows: Ints = ids
            if cells.null_count:
                rows, cells = ids[as_mask(cells.is_valid())], cells.drop_null()
            if spec.target and kind == Property(RDF_TYPE):
                rows, cells = rows[keep := ~_equal(cells, spec.target)], cells.filter(keep)
            if not len(rows):
                continue
            if kind.predicate == spec.time:
                np.maximum.at(found.times[-1], rows - offset, as_times(cells, spec))
            elif kind.datatype not in NUMERIC or kind.predicate == spec.label:
                links.append((kind.predicate, rows, object_terms(kind, cells) if kind.datatype else cells))
            elif wanted(spec.short(kind.predicate)):
                if kind.predicate not in found.values:
                    found.values[kind.predicate] = blank.pop()
                    found.values[kind.predicate].fill(np.nan)
                if (numbers := exact_floats(cells)).dtype == np.float64:
                    found.values[kind.predicate] = found.values[kind.predicate].astype(np.float64, copy=False)
                if len(rows) == len(table) == len(names):  # a row each, as is usual
                    np.fmax(place := found.values[kind.predicate][offset : offset + len(rows)], numbers, out=place)
                else:
                    np.fmax.at(found.values[kind.predicate], rows, numbers)
    found.objects, codes = encode([getattr(terms, "dictionary", terms) for *_, terms in links])
    for (predicate, rows, terms), code in zip(links, codes, strict=True):
        found.links[predicate].append((rows, code[terms.indices.to_numpy()] if hasattr(terms, "indices") else code))
    return found


def _first_rows(table: TripleTable) -> Mask:
    return np.append(True, as_mask(pc.not_equal(table.subjects[1:], table.subjects[:-1])))


def _equal(cells: pa.Array, term: str) -> Mask:
    if pa.types.is_dictionary(cells.type):
        return as_mask(pc.equal(cells.indices, pc.index(cells.dictionary, term).as_py()))
    return as_mask(pc.equal(flat(cells), term))


def _target_rows(table: TripleTable, spec: GraphSpec) -> Mask:
    typed, dated = np.zeros(len(table), bool), np.full(len(table), spec.time is None)
    if spec.target is None:
        return typed
    for kind, cells in table.objects:
        if kind == Property(RDF_TYPE):
            typed |= _equal(cells, spec.target)
        elif kind.predicate == spec.time:
            dated |= as_mask(cells.is_valid())
    if (typed & dated).all():
        return typed
    begins = _first_rows(table)
    typed, dated = (np.logical_or.reduceat(flags, np.flatnonzero(begins)) for flags in (typed, dated))
    return (typed & dated)[np.cumsum(begins) - 1]
