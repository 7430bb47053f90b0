"""Runs a `MappingRules` over tables."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where, map_distinct
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.mapping.literals import LANG_STRING, language_tag, lexical, natural_datatype, typed
from kgdrive.mapping.rules import (
    DEFAULT_GRAPH,
    Join,
    MappingRules,
    Reference,
    Source,
    Statement,
    Template,
    Term,
    TriplesMap,
)
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.mapping.terms import Rows, evaluate, holds, located, term_values


def run_mapping(mapping: MappingRules, read: Callable[[Source], Rows]) -> dict[str, list[TripleTable]]:
    """The triples of each named mapping. A triple may occur more than once; `compact` makes a set of them."""
    sources = {source: read(source) for source in mapping.sources}
    for source, rows in sources.items():
        for reference in mapping.references(source):
            if reference.column not in rows.table.column_names:
                raise missing_column(reference, source.access, rows.table.column_names)
    mapper = Mapper(mapping, lambda source: [sources[source]])
    found: dict[str, list[TripleTable]] = {name: [] for name in mapping.maps}
    for source, rows in sources.items():
        for name, table in mapper.triples(source, rows):
            found[name].append(table)
    return found


def missing_column(reference: Reference, file: str, columns: Iterable[str]) -> KgdriveError:
    cure = suggest(reference.column, columns)
    return KgdriveError(f"{reference.place}: {file} has no column {reference.column!r}. {cure}")


class Mapper:
    """Maps any piece of a source. Of the sources, it holds only the keys and subjects that joins look up."""

    def __init__(self, mapping: MappingRules, pieces: Callable[[Source], Iterable[Rows]]) -> None:
        self.mapping = mapping
        targets = (statement.object for rule in mapping.maps.values() for statement in rule.statements)
        joins = dict.fromkeys(target for target in targets if isinstance(target, Join) and target.keys)
        self._parents = {join: self._gather_parents(join, pieces) for join in joins}

    def triples(self, source: Source, rows: Rows) -> Iterator[tuple[str, TripleTable]]:
        """Tables, each with the name of the mapping that made it."""
        piece = _Piece(self.mapping, source, rows, self._parents)
        for name, rule in self.mapping.maps.items():
            if source in rule.sources:
                yield from ((name, table) for table in piece.tables(rule))

    def _gather_parents(self, join: Join, pieces: Callable[[Source], Iterable[Rows]]) -> pa.Table:
        rule, names = self.mapping.maps[join.parent], [*_key_names(join), "parent"]
        found = [pa.table({name: pa.array([], pa.string()) for name in names})]
        for source in rule.sources:
            for rows in pieces(source):
                keys = [lexical(evaluate(key, rows)) for _, key in join.keys]
                for subjects in _Piece(self.mapping, source, rows, {}).subjects(rule):
                    # Repeated parents are dropped first, or they would multiply the pairs for nothing.
                    found.append(pa.table([*keys, subjects], names).group_by(names).aggregate([]).select(names))
        return pa.concat_tables(found).group_by(names).aggregate([])


@dataclass
class _Piece:
    mapping: MappingRules
    source: Source
    rows: Rows
    parents: dict[Join, pa.Table]
    known_subjects: dict[str, list[pa.Array]] = field(default_factory=dict)

    def subjects(self, rule: TriplesMap) -> list[pa.Array]:
        if rule.name not in self.known_subjects:
            wanted = holds(rule.conditions, self.rows)
            columns = [term_values(term, self.rows, self.mapping.base, wanted) for term in rule.subjects]
            if not columns:
                stem = f"_:r{list(self.mapping.maps).index(rule.name)}s{rule.sources.index(self.source)}n"
                numbers = pa.array(np.arange(len(self.rows))) if self.rows.numbers is None else self.rows.numbers
                fresh = pc.binary_join_element_wise(stem, lexical(numbers), "")
                columns = [fresh if wanted is None else keep_where(wanted, fresh)]
            self.known_subjects[rule.name] = columns
        return self.known_subjects[rule.name]

    def tables(self, rule: TriplesMap) -> Iterator[TripleTable]:
        rows = self.rows
        for subjects in self.subjects(rule):
            # Statements with one object a row share the subject column; joins and inverses need their own.
            wide: dict[Term | None, list[tuple[Property, pa.Array]]] = {}
            for statement in rule.statements:
                wanted = holds(statement.conditions, rows)
                if subjects.null_count:
                    wanted = subjects.is_valid() if wanted is None else pc.and_(wanted, subjects.is_valid())
                for picked, kind, objects in self._objects(statement, wanted):
                    for graph in statement.graphs or (None,):
                        if picked is None and not statement.inverse:
                            wide.setdefault(graph, []).append((kind, objects))
                            continue
                        table = self._table(subjects, graph, rows, picked)
                        ends = (objects, table.subjects) if statement.inverse else (table.subjects, objects)
                        yield replace(table, subjects=ends[0], objects=[(kind, ends[1])]).without_null_keys()
            for graph, columns in wide.items():
                yield replace(self._table(subjects, graph, rows, None), objects=columns).without_null_keys()

    def _table(self, subjects: pa.Array, graph: Term | None, rows: Rows, picked: pa.Array | None) -> TripleTable:
        graphs = None
        if graph is not None:
            graphs = term_values(graph, rows, self.mapping.base)
            graphs = pc.if_else(pc.equal(graphs, DEFAULT_GRAPH), "", graphs)
        table = TripleTable(subjects, [], graphs)
        return table if picked is None else table.take(picked)

    def _objects(
        self, statement: Statement, wanted: pa.Array | None
    ) -> Iterator[tuple[pa.Array | None, Property, pa.Array]]:
        """(rows, property, objects), where the objects belong to those rows or, for None, to every row."""
        rows, target = self.rows, statement.object
        for predicate, mask in self._cases(statement.predicate, rows, wanted):
            if isinstance(target, Join):
                for picked, parents in self._join(target, mask):
                    yield picked, Property(predicate), parents
            elif target.kind != "literal":
                yield None, Property(predicate), term_values(target, rows, self.mapping.base, mask)
            else:
                for datatype, language, values in self._literals(target, rows, mask):
                    yield None, Property(predicate, datatype, language), values

    def _literals(self, term: Term, rows: Rows, wanted: pa.Array | None) -> Iterator[tuple[str, str | None, pa.Array]]:
        values = term_values(term, rows, self.mapping.base, wanted)
        with located(rows, term):
            if term.language is not None:
                tags = keep_where(values.is_valid(), lexical(evaluate(term.language, rows)))
                for tag, mask in _split(map_distinct(tags, language_tag, pa.string())):
                    yield LANG_STRING, tag, keep_where(mask, lexical(values))
            elif term.datatype is not None:
                for datatype, where in self._cases(term.datatype, rows, None):
                    yield datatype, None, typed(values if where is None else keep_where(where, values), datatype)
            else:
                datatype = natural_datatype(values.type)
                yield datatype, None, typed(values, datatype)

    def _cases(self, term: Term, rows: Rows, wanted: pa.Array | None) -> list[tuple[str, pa.Array | None]]:
        """Each IRI that a predicate or datatype takes, with its rows."""
        if isinstance(term.value, Template) and term.value.constant is not None and not term.conditions:
            return [(term.value.constant, wanted)]
        return _split(term_values(term, rows, self.mapping.base, wanted))

    def _join(self, join: Join, wanted: pa.Array | None) -> Iterator[tuple[pa.Array | None, pa.Array]]:
        if not join.keys:
            for subjects in self.subjects(self.mapping.maps[join.parent]):
                yield None, subjects if wanted is None else keep_where(wanted, subjects)
            return
        own_keys = [lexical(evaluate(key, self.rows)) for key, _ in join.keys]
        children = pa.table([*own_keys, np.arange(len(self.rows))], [*_key_names(join), "row"])
        if wanted is not None:
            children = children.filter(wanted)
        pairs = children.join(self.parents[join], _key_names(join), join_type="inner").sort_by("row")
        yield flat(pairs["row"]), flat(pairs["parent"])


def _key_names(join: Join) -> list[str]:
    return [f"key{position}" for position in range(len(join.keys))]


def _split(values: pa.Array) -> list[tuple[str, pa.Array]]:
    return [(value, pc.equal(values, value)) for value in values.drop_null().unique().to_pylist()]
