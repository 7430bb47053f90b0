"""Merges an update into a stored context. Only the properties of the things and days that it gives values for change.

A context is stored with each triple on every day on which a row stated it, so that one day can be corrected alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.rules import MappingRules
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.mapping.term_rules import Template

_DATE_LENGTH = len("2018-01-31")


def by_day(tables: Sequence[TripleTable]) -> TripleTable:
    """Merges dated tables into one sorted table that holds each triple once for each of its days.

    `compact` keeps only a triple's first day, but it keeps graphs apart. So the day is put before the graph's name
    while it runs.
    """
    table = compact([replace(each, graphs=_with_day(each, each.graphs)) for each in tables])
    if table.graphs is None:
        return table
    graphs = pc.utf8_slice_codeunits(table.graphs, _DATE_LENGTH)
    return replace(table, graphs=graphs if pc.not_equal(graphs, "").true_count else None)


def merged(stored: TripleTable, update: TripleTable, rules: MappingRules) -> TripleTable:
    """Returns both tables' triples, without the stored ones that the update gives a new value on the same day."""
    inverse = _predicates(rules, only_inverse=True)

    def things(table: TripleTable, predicate: str, cells: pa.Array) -> pa.Array:
        """Names the day and the thing of each cell that has a value. An inverse statement's thing is its object."""
        is_inverse = predicate in inverse
        return _with_day(table, flat(cells) if is_inverse else keep_where(cells.is_valid(), table.subjects))

    kept = []
    for kind, cells in stored.objects:
        named = [
            things(update, kind.predicate, new) for each, new in update.objects if each.predicate == kind.predicate
        ]
        is_replaced = pc.is_in(things(stored, kind.predicate, cells), pa.chunked_array(named, pa.string()))
        kept.append((kind, keep_where(pc.invert(is_replaced), flat(cells))))
    return by_day([replace(stored, objects=kept), update])


def still_stated(
    stored: TripleTable, old_rules: MappingRules, update: TripleTable, rules: MappingRules, name: str
) -> TripleTable:
    """Returns the stored triples that the present mapping could have made too."""
    if _subject_forms(old_rules) <= _subject_forms(rules):
        dropped = _predicates(old_rules) - _predicates(rules)
        return replace(stored, objects=[column for column in stored.objects if column[0].predicate not in dropped])
    # Things have other IRIs now, so rows cannot be matched. The update replaces them if it seems to hold them all.
    lacks_days = pc.is_in(stored.since, update.since).false_count > 0
    if lacks_days or len(update.subjects.unique()) < len(stored.subjects.unique()):
        raise KgdriveError(
            f"The mapping of the context {name!r} now gives things other IRIs, and its tables lack rows that are "
            f"stored. Give it the whole tables or, to drop those rows, first run `kgdrive remove --context {name}`."
        )
    return replace(stored, objects=[])


def _with_day(table: TripleTable, names: pa.Array | None) -> pa.Array:
    """Puts each row's day before its entry in `names`."""
    return pc.binary_join_element_wise(pc.cast(table.since, pa.string()), "" if names is None else names, "")


def _predicates(rules: MappingRules, only_inverse: bool = False) -> set[str | None]:
    lines = (line for rule in rules.maps.values() for line in rule.statements if line.inverse or not only_inverse)
    return {line.predicate.value.constant for line in lines if isinstance(line.predicate.value, Template)}


def _subject_forms(rules: MappingRules) -> set[object]:
    """Returns how the mapping names its subjects. Templates that differ only in their columns' names count as one."""
    values = (subject.value for rule in rules.maps.values() for subject in rule.subjects)
    return {
        tuple(part if isinstance(part, str) else None for part in value.parts) if isinstance(value, Template) else value
        for value in values
    }
