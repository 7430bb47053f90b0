"""Splits the mapping of the readings into steps that skip needless work, for `drive_mapping.py` to run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from kgdrive.mapping.engine import Mapper
from kgdrive.mapping.rules import Join, MappingRules
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.term_rules import Reference, Template, Term, references_in
from kgdrive.mapping.terms import Rows
from kgdrive.sources.discover import column_key


@dataclass(frozen=True)
class MappingStep:
    """Some rules of a mapping. With `keys`, they run only on the first row of each distinct value of those columns."""

    rules: MappingRules
    keys: list[str]

    def run(self, rows: Rows) -> Iterator[tuple[str, TripleTable]]:
        distinct = rows
        if self.keys:
            names = list(map(str, range(len(self.keys))))  # renamed, since a key may itself be called "row"
            numbered = pa.table([*rows.table.select(self.keys).columns, np.arange(len(rows))], [*names, "row"])
            firsts = np.sort(numbered.group_by(names).aggregate([("row", "min")])["row_min"].to_numpy())
            distinct = rows.take(pa.array(firsts))
        mapper = Mapper(self.rules, lambda source: [distinct]) if has_joins(self.rules) else self._mapper
        return mapper.triples(self.rules.sources[0], distinct)

    @cached_property
    def _mapper(self) -> Mapper:
        """Without joins, one mapper serves for any rows."""
        return Mapper(self.rules, lambda source: [])


def plan_steps(rules: MappingRules, empty: frozenset[str]) -> list[MappingStep]:
    """Splits a mapping into one step for each rule, leaving out the statements that need an empty column.

    A rule that does not use the serial number describes models or places, of which there are few. It runs only on the
    rows that differ in its columns.
    """
    if has_joins(rules):
        return [MappingStep(rules, [])]

    def is_empty(term: Term | Join) -> bool:
        if isinstance(term, Join) or not isinstance(term.value, Reference | Template):
            return False
        return any(use.column in empty for use in references_in(term.value))

    steps = []
    for rule in rules.maps.values():
        statements = tuple(statement for statement in rule.statements if not is_empty(statement.object))
        if statements and not all(map(is_empty, rule.subjects)):
            alone = replace(rules, maps={rule.name: replace(rule, statements=statements)})
            uses = alone.references(rule.sources[0])
            keys = (
                []
                if any(column_key(use.column) == "serial_number" for use in uses)
                else sorted({use.column for use in uses})
            )
            steps.append(MappingStep(alone, keys))
    return steps


def has_joins(rules: MappingRules) -> bool:
    return any(isinstance(line.object, Join) for rule in rules.maps.values() for line in rule.statements)
