"""Maps one batch of a source's rows to triple tables, for `engine`.

It works on whole Arrow columns, and `terms` computes the column for each subject, predicate and object.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where, map_distinct
from kgdrive.formats.numbers import scientific_text
from kgdrive.formats.table import TYPE_SUFFIX
from kgdrive.mapping.join_index import JoinIndex
from kgdrive.mapping.literals import LANG_STRING, language_tag, lexical, natural_datatype, spelled, typed
from kgdrive.mapping.rules import XSD, Join, MappingRules, Statement, TriplesMap
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.mapping.targets import addressed, destinations
from kgdrive.mapping.term_rules import Reference, Target, Template, Term
from kgdrive.mapping.terms import Rows, evaluate, located, rows_where, term_values

_DEFAULT_GRAPHS = ["http://www.w3.org/ns/r2rml#defaultGraph", "http://w3id.org/rml/defaultGraph"]


class BatchMapper:
    """Maps one batch of a source's rows. In every method, `wanted` is a mask of the rows that should give a term."""

    def __init__(self, mapping: MappingRules, rows: Rows, parents: dict[Join, JoinIndex], as_text: bool) -> None:
        self.mapping, self.rows, self.parents, self.as_text = mapping, rows, parents, as_text
        self._every_row = pa.repeat(True, len(rows))
        self._subjects: dict[str, list[pa.Array]] = {}

    def subjects(self, rule: TriplesMap) -> list[pa.Array]:
        """Returns a column for each subject of a triples map. They are cached, since joins ask for them again."""
        if rule.name not in self._subjects:
            wanted = rows_where(rule.conditions, self.rows, self._every_row)
            columns = [self._values(term, wanted) for term in rule.subjects]
            if not columns:  # each row gets a blank node, labelled with its triples map, source and row number
                columns = [keep_where(wanted, self.rows.labels(f"_:r{list(self.mapping.maps).index(rule.name)}"))]
            self._subjects[rule.name] = columns
        return self._subjects[rule.name]

    def tables(self, rule: TriplesMap) -> Iterator[TripleTable]:
        """Yields the triples of one triples map. A row's subject or graph may still be null.

        The statements that give one object for each row share one table for each graph and target. A join with keys
        and an inverse predicate have other subjects, so each gets a table of its own.
        """
        for subject, subjects in zip(rule.subjects or (None,), self.subjects(rule), strict=True):
            has_subject = subjects.is_valid()
            shared: dict[tuple[Term | None, Target | None], list[tuple[Property, pa.Array]]] = {}
            for statement in rule.statements:
                wanted = rows_where(statement.conditions, self.rows, has_subject)
                for matched, prop, objects in self._objects(statement, wanted):
                    for destination in destinations(subject, statement):
                        if matched is None and not statement.inverse:
                            shared.setdefault(destination, []).append((prop, objects))
                            continue
                        keys = TripleTable(subjects, [], self._graph_names(*destination, has_subject), self.rows.since)
                        keys = keys if matched is None else keys.take(matched)
                        first, last = (objects, keys.subjects) if statement.inverse else (keys.subjects, objects)
                        yield TripleTable(first, [(prop, last)], keys.graphs, keys.since)
            for destination, columns in shared.items():
                yield TripleTable(subjects, columns, self._graph_names(*destination, has_subject), self.rows.since)

    def _values(self, term: Term, wanted: pa.Array) -> pa.Array:
        return term_values(term, self.rows, wanted)

    def _graph_names(self, graph: Term | None, target: Target | None, wanted: pa.Array) -> pa.Array | None:
        names = None
        if graph is not None:
            names = self._values(graph, wanted)
            names = pc.if_else(pc.is_in(names, pa.array(_DEFAULT_GRAPHS)), "", names)
        return addressed(names, target, evaluate(target.access, self.rows)) if target else names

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
        values, convert = self._values(term, wanted), spelled if self.as_text else typed
        with located(self.rows, term):
            if term.language is not None:
                tags = keep_where(values.is_valid(), lexical(evaluate(term.language, self.rows, values.is_valid())))
                for tag, mask in _masks_by_value(map_distinct(tags, language_tag, pa.string())):
                    yield LANG_STRING, tag, keep_where(mask, lexical(values))
            elif term.datatype is not None:
                for datatype, mask in self._distinct_iris(term.datatype, wanted):
                    yield datatype, None, convert(keep_where(mask, values), datatype)
            elif isinstance(term.value, Reference) and term.value.column + TYPE_SUFFIX in self.rows.table.column_names:
                names = flat(self.rows.table[term.value.column + TYPE_SUFFIX])
                for name, mask in _masks_by_value(keep_where(values.is_valid(), names)):
                    yield XSD + name, None, convert(keep_where(mask, values), XSD + name)
            else:
                datatype = natural_datatype(values.type)
                is_double = self.as_text and pa.types.is_floating(values.type)
                yield datatype, None, scientific_text(lexical(values)) if is_double else typed(values, datatype)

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
        keys = [lexical(evaluate(key, self.rows, wanted)) for key, _ in join.keys]
        yield self.parents[join].matches(keys, wanted)


def _masks_by_value(values: pa.Array) -> list[tuple[str, pa.Array]]:
    return [(value, pc.equal(values, value)) for value in values.drop_null().unique().to_pylist()]
