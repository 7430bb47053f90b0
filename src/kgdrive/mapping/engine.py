"""Runs a `Mapping` over tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.columns import flat, keep_where, map_distinct
from kgdrive.errors import KgdriveError, suggest
from kgdrive.mapping.literals import LANG_STRING, language_tag, lexical, natural_datatype, typed
from kgdrive.mapping.rules import DEFAULT_GRAPH, Join, Mapping, Source, Statement, Template, Term, TriplesMap
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.mapping.terms import Rows, evaluate, holds, located, term_values


def run_mapping(mapping: Mapping, read: Callable[[Source], Rows]) -> dict[str, list[TripleTable]]:
    """The triples of each named mapping. A triple may occur more than once; `compact` makes a set of them."""
    sources = {source: read(source) for source in dict.fromkeys(s for m in mapping.maps.values() for s in m.sources)}
    for source, rows in sources.items():
        for reference in mapping.references(source):
            if reference.column not in rows.table.column_names:
                cure = suggest(reference.column, rows.table.column_names)
                raise KgdriveError(f"{reference.place}: {source.access} has no column {reference.column!r}. {cure}")
    run = _Run(mapping, sources)
    return {
        name: [table for source in rule.sources for table in run.tables(rule, source)]
        for name, rule in mapping.maps.items()
    }


@dataclass
class _Run:
    mapping: Mapping
    sources: dict[Source, Rows]
    known_subjects: dict[tuple[str, Source], list[pa.Array]] = field(default_factory=dict)

    def subjects(self, rule: TriplesMap, source: Source) -> list[pa.Array]:
        if (rule.name, source) not in self.known_subjects:
            rows = self.sources[source]
            wanted = holds(rule.conditions, rows)
            columns = [term_values(term, rows, self.mapping.base, wanted) for term in rule.subjects]
            if not columns:
                stem = f"_:r{list(self.mapping.maps).index(rule.name)}s{rule.sources.index(source)}n"
                fresh = pc.binary_join_element_wise(stem, lexical(pa.array(np.arange(len(rows)))), "")
                columns = [fresh if wanted is None else keep_where(wanted, fresh)]
            self.known_subjects[rule.name, source] = columns
        return self.known_subjects[rule.name, source]

    def tables(self, rule: TriplesMap, source: Source) -> Iterator[TripleTable]:
        rows = self.sources[source]
        for subjects in self.subjects(rule, source):
            # Statements with one object a row share the subject column; joins and inverses need their own.
            wide: dict[Term | None, list[tuple[Property, pa.Array]]] = {}
            for statement in rule.statements:
                wanted = holds(statement.conditions, rows)
                if subjects.null_count:
                    wanted = subjects.is_valid() if wanted is None else pc.and_(wanted, subjects.is_valid())
                for picked, kind, objects in self._objects(statement, source, wanted):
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
        self, statement: Statement, source: Source, wanted: pa.Array | None
    ) -> Iterator[tuple[pa.Array | None, Property, pa.Array]]:
        """(rows, property, objects), where the objects belong to those rows or, for None, to every row."""
        rows, target = self.sources[source], statement.object
        for predicate, mask in self._cases(statement.predicate, rows, wanted):
            if isinstance(target, Join):
                for picked, parents in self._join(target, source, mask):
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

    def _join(self, join: Join, source: Source, wanted: pa.Array | None) -> Iterator[tuple[pa.Array | None, pa.Array]]:
        parent, rows = self.mapping.maps[join.parent], self.sources[source]
        if not join.keys:
            for subjects in self.subjects(parent, source):
                yield None, subjects if wanted is None else keep_where(wanted, subjects)
            return
        names = [f"key{position}" for position in range(len(join.keys))]
        own_keys = [lexical(evaluate(key, rows)) for key, _ in join.keys]
        children = pa.table([*own_keys, np.arange(len(rows))], [*names, "row"])
        if wanted is not None:
            children = children.filter(wanted)
        for parent_source in parent.sources:
            keys = [lexical(evaluate(key, self.sources[parent_source])) for _, key in join.keys]
            for subjects in self.subjects(parent, parent_source):
                # Repeated parents are dropped first, or they would multiply the pairs for nothing.
                parents = pa.table([*keys, subjects], [*names, "parent"]).group_by([*names, "parent"]).aggregate([])
                pairs = children.join(parents, names, join_type="inner").sort_by("row")
                yield flat(pairs["row"]), flat(pairs["parent"])


def _split(values: pa.Array) -> list[tuple[str, pa.Array]]:
    return [(value, pc.equal(values, value)) for value in values.drop_null().unique().to_pylist()]
