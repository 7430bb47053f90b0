"""Applies a parsed mapping to rows of its sources, and gives triple tables.

`run_mapping` maps sources that fit in memory. `Mapper` maps a large source one batch of rows at a time. It prepares the
joins, and hands each batch to `batch_mapper`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.mapping.batch_mapper import BatchMapper
from kgdrive.mapping.join_index import JoinIndex
from kgdrive.mapping.list_items import by_list_calls, list_calls, with_items
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.rules import ANY_ROW, Join, MappingRules, Source
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.term_rules import FunctionCall, Reference
from kgdrive.mapping.terms import Rows, evaluate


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

    With `as_text`, floating-point literals are kept as the text that is to be written, and not as numbers.
    """

    def __init__(
        self, mapping: MappingRules, read_batches: Callable[[Source], Iterable[Rows]], *, as_text: bool = False
    ) -> None:
        self.mapping, self.as_text = mapping, as_text
        self._groups = by_list_calls(mapping)
        targets = (statement.object for rule in mapping.maps.values() for statement in rule.statements)
        joins = dict.fromkeys(target for target in targets if isinstance(target, Join) and target.keys)
        self._parents = {join: self._read_parents(join, read_batches) for join in joins}
        # Without a condition, it is clear which subjects belong together only if one side has a single subject.
        for rule in mapping.maps.values():
            for join in (each.object for each in rule.statements if isinstance(each.object, Join)):
                is_open = join.keys == ANY_ROW and len(self._parents[join]) > 1
                if is_open and len(self._read_parents(replace(join, parent=rule.name), read_batches)) > 1:
                    raise KgdriveError(
                        f"{join.place}: {join.parent!r} reads another source, so this join needs a condition."
                    )

    def triples(self, source: Source, rows: Rows) -> Iterator[tuple[str, TripleTable]]:
        """Yields the triple tables of one batch, each with the name of the triples map that made it."""
        for calls, rules in self._groups.items():
            if rules := [rule for rule in rules if source in rule.sources]:
                batch = BatchMapper(self.mapping, self._prepared(source, rows, calls), self._parents, self.as_text)
                yield from ((rule.name, table.without_null_keys()) for rule in rules for table in batch.tables(rule))

    def _prepared(self, source: Source, rows: Rows, calls: Iterable[FunctionCall]) -> Rows:
        return with_items(replace(rows, origin=self.mapping.sources.index(source)), calls)

    def _read_parents(self, join: Join, read_batches: Callable[[Source], Iterable[Rows]]) -> JoinIndex:
        """Returns the distinct combinations of join keys and subject in the triples map that `join` refers to."""
        rule = self.mapping.maps[join.parent]
        calls = list_calls([*rule.subjects, *rule.conditions, *(key for _, key in join.keys)])

        def batches() -> Iterator[tuple[list[pa.Array], pa.Array]]:
            for source in rule.sources:
                for batch in read_batches(source):
                    rows = self._prepared(source, batch, calls)
                    keys = [lexical(evaluate(key, rows)) for _, key in join.keys]
                    for subjects in BatchMapper(self.mapping, rows, {}, self.as_text).subjects(rule):
                        yield keys, subjects

        return JoinIndex(batches())
