"""Applies a parsed mapping to rows of its sources, and gives triple tables.

`run_mapping` maps sources that fit in memory. `Mapper` maps a large source one batch of rows at a time. Both work on
whole Arrow columns, and `terms` computes the column for each subject, predicate and object.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where, map_distinct
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.formats.table import TYPE_SUFFIX
from kgdrive.mapping.join_index import JoinIndex
from kgdrive.mapping.literals import LANG_STRING, language_tag, lexical, natural_datatype, typed
from kgdrive.mapping.rules import XSD, Join, MappingRules, Reference, Source, Statement, Template, Term, TriplesMap
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.mapping.terms import Rows, evaluate, located, rows_where, term_values

_DEFAULT_GRAPH = "http://www.w3.org/ns/r2rml#defaultGraph"


def run_mapping(mapping: MappingRules, read: Callable[[Source], Rows]) -> dict[str, list[TripleTable]]:
    """Maps the rows that `read` gives for each source, and returns the triples by the name of their triples map.

    A triple may occur more than once. `tables.compact` removes the repeats.
    """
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
    """Returns the error for a reference to a column that is not among a file's `columns`."""
    hint = suggest(reference.column, columns)
    return KgdriveError(f"{reference.place}: {file} has no column {reference.column!r}. {hint}")


class Mapper:
    """Maps a source one batch of rows at a time.

    A join may match a row in any batch, so the sources that are joined to are read once in advance, through
    `read_batches`. Only their join keys and subjects stay in memory.
    """

    def __init__(self, mapping: MappingRules, read_batches: Callable[[Source], Iterable[Rows]]) -> None:
        self.mapping = mapping
        targets = (statement.object for rule in mapping.maps.values() for statement in rule.statements)
        joins = dict.fromkeys(target for target in targets if isinstance(target, Join) and target.keys)
        self._parents = {join: self._read_parents(join, read_batches) for join in joins}

    def triples(self, source: Source, rows: Rows) -> Iterator[tuple[str, TripleTable]]:
        """Yields the triple tables of one batch, each with the name of the triples map that made it."""
        batch = _BatchMapper(self.mapping, source, rows, self._parents)
        for name, rule in self.mapping.maps.items():
            if source in rule.sources:
                yield from ((name, table.without_null_keys()) for table in batch.tables(rule))

    def _read_parents(self, join: Join, read_batches: Callable[[Source], Iterable[Rows]]) -> JoinIndex:
        """Returns the distinct combinations of join keys and subject in the triples map that `join` refers to."""
        rule = self.mapping.maps[join.parent]

        def batches() -> Iterator[tuple[list[pa.Array], pa.Array]]:
            for source in rule.sources:
                for rows in read_batches(source):
                    keys = [lexical(evaluate(key, rows)) for _, key in join.keys]
                    for subjects in _BatchMapper(self.mapping, source, rows, {}).subjects(rule):
                        yield keys, subjects

        return JoinIndex(batches())


class _BatchMapper:
    """Maps one batch of a source's rows. In every method, `wanted` is a mask of the rows that should give a term."""

    def __init__(self, mapping: MappingRules, source: Source, rows: Rows, parents: dict[Join, JoinIndex]) -> None:
        self.mapping, self.source, self.rows, self.parents = mapping, source, rows, parents
        self._every_row = pa.repeat(True, len(rows))
        self._subjects: dict[str, list[pa.Array]] = {}

    def subjects(self, rule: TriplesMap) -> list[pa.Array]:
        """Returns a column for each subject of a triples map. They are cached, since joins ask for them again."""
        if rule.name not in self._subjects:
            wanted = rows_where(rule.conditions, self.rows, self._every_row)
            columns = [self._values(term, wanted) for term in rule.subjects]
            if not columns:  # each row gets a blank node, labelled with its triples map, source and row number
                stem = f"_:r{list(self.mapping.maps).index(rule.name)}s{rule.sources.index(self.source)}n"
                numbers = pa.array(np.arange(len(self.rows))) if self.rows.numbers is None else self.rows.numbers
                columns = [keep_where(wanted, pc.binary_join_element_wise(stem, lexical(numbers), ""))]
            self._subjects[rule.name] = columns
        return self._subjects[rule.name]

    def tables(self, rule: TriplesMap) -> Iterator[TripleTable]:
        """Yields the triples of one triples map. A row's subject or graph may still be null.

        The statements that give one object for each row share one table for each graph. A join with keys and an
        inverse predicate have other subjects, so each gets a table of its own.
        """
        for subjects in self.subjects(rule):
            has_subject = subjects.is_valid()
            shared: dict[Term | None, list[tuple[Property, pa.Array]]] = {}
            for statement in rule.statements:
                wanted = rows_where(statement.conditions, self.rows, has_subject)
                for matched, prop, objects in self._objects(statement, wanted):
                    for graph in statement.graphs or (None,):
                        if matched is None and not statement.inverse:
                            shared.setdefault(graph, []).append((prop, objects))
                            continue
                        keys = TripleTable(subjects, [], self._graph_names(graph))
                        keys = keys if matched is None else keys.take(matched)
                        first, last = (objects, keys.subjects) if statement.inverse else (keys.subjects, objects)
                        yield TripleTable(first, [(prop, last)], keys.graphs)
            for graph, columns in shared.items():
                yield TripleTable(subjects, columns, self._graph_names(graph))

    def _values(self, term: Term, wanted: pa.Array) -> pa.Array:
        return term_values(term, self.rows, self.mapping.base, wanted)

    def _graph_names(self, graph: Term | None) -> pa.Array | None:
        if graph is None:
            return None
        names = self._values(graph, self._every_row)
        return pc.if_else(pc.equal(names, _DEFAULT_GRAPH), "", names)

    def _objects(self, statement: Statement, wanted: pa.Array) -> Iterator[tuple[pa.Array | None, Property, pa.Array]]:
        """Yields a statement's objects as (row indices, property, objects).

        The indices say which row each object belongs to. They are None if there is exactly one object for each row.
        """
        target = statement.object
        for predicate, mask in self._distinct_iris(statement.predicate, wanted):
            if isinstance(target, Join):
                for matched, parents in self._join(target, mask):
                    yield matched, Property(predicate), parents
            elif target.kind != "literal":
                yield None, Property(predicate), self._values(target, mask)
            else:
                for datatype, language, values in self._literals(target, mask):
                    yield None, Property(predicate, datatype, language), values

    def _literals(self, term: Term, wanted: pa.Array) -> Iterator[tuple[str, str | None, pa.Array]]:
        """Yields (datatype, language, values) for each datatype or language that a literal takes."""
        values = self._values(term, wanted)
        with located(self.rows, term):
            if term.language is not None:
                tags = keep_where(values.is_valid(), lexical(evaluate(term.language, self.rows)))
                for tag, mask in _masks_by_value(map_distinct(tags, language_tag, pa.string())):
                    yield LANG_STRING, tag, keep_where(mask, lexical(values))
            elif term.datatype is not None:
                for datatype, mask in self._distinct_iris(term.datatype, self._every_row):
                    yield datatype, None, typed(keep_where(mask, values), datatype)
            elif isinstance(term.value, Reference) and term.value.column + TYPE_SUFFIX in self.rows.table.column_names:
                names = flat(self.rows.table[term.value.column + TYPE_SUFFIX])
                for name, mask in _masks_by_value(keep_where(values.is_valid(), names)):
                    yield XSD + name, None, typed(keep_where(mask, values), XSD + name)
            else:
                datatype = natural_datatype(values.type)
                yield datatype, None, typed(values, datatype)

    def _distinct_iris(self, term: Term, wanted: pa.Array) -> list[tuple[str, pa.Array]]:
        """Returns each IRI that a predicate or a datatype takes, with a mask of the rows on which it does."""
        if isinstance(term.value, Template) and term.value.constant is not None and not term.conditions:
            return [(term.value.constant, wanted)]
        return _masks_by_value(self._values(term, wanted))

    def _join(self, join: Join, wanted: pa.Array) -> Iterator[tuple[pa.Array | None, pa.Array]]:
        """Yields (row indices, the parent subjects that those rows match), as `_objects` does."""
        if not join.keys:
            for subjects in self.subjects(self.mapping.maps[join.parent]):
                yield None, keep_where(wanted, subjects)
            return
        keys = [lexical(evaluate(key, self.rows)) for key, _ in join.keys]
        yield self.parents[join].matches(keys, wanted)


def _masks_by_value(values: pa.Array) -> list[tuple[str, pa.Array]]:
    return [(value, pc.equal(values, value)) for value in values.drop_null().unique().to_pylist()]
