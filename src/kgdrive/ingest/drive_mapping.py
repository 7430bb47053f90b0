"""Loads the mapping that turns readings into triples, and applies it to the readings of one or more days.

`kgdrive.mapping` runs any mapping on any table. This module adds what `build-kg` needs: the readings are the only
source, and the triples are split into those that belong to a day and undated facts, such as a drive's model.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, shipped
from kgdrive.ingest.mapping_steps import MappingStep, has_joins, plan_steps
from kgdrive.mapping.document import read_mapping_text
from kgdrive.mapping.functions.table import RANDOM
from kgdrive.mapping.literals import NUMERIC
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.passwords import refuse_passwords
from kgdrive.mapping.rules import MappingRules, TriplesMap
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.mapping.term_rules import FunctionCall, Reference, Template, Term
from kgdrive.mapping.terms import Rows
from kgdrive.sources.derived_columns import source_columns, with_derived_columns
from kgdrive.sources.discover import column_key
from kgdrive.sources.readings import readings_schema
from kgdrive.workspace.day_files import day_slices
from kgdrive.workspace.manifest import Manifest, StoredMapping


@dataclass(frozen=True)
class DriveMapping:
    """A parsed mapping whose only source is the readings. `references` lists each use that it makes of a column."""

    stored: StoredMapping
    rules: MappingRules
    references: list[Reference]
    _plans: dict[frozenset[str], list[MappingStep]] = field(default_factory=dict, compare=False)

    @classmethod
    def parse(cls, stored: StoredMapping) -> "DriveMapping":
        rules = parse_mapping(stored.text, stored.name)
        if len(rules.sources) != 1:
            place = rules.sources[1].place if rules.sources else stored.name
            raise KgdriveError(f"{place}: build-kg gives a mapping one source, the readings. Use that one throughout.")
        require_storable(rules)
        return cls(stored, rules, rules.references(rules.sources[0]))

    @cached_property
    def columns(self) -> set[str]:
        """The columns of a drive file that the mapping needs."""
        return source_columns(_keys(self.references))

    @cached_property
    def schema(self) -> pa.Schema:
        """The columns and types that drive files are read into. A column is numeric if every use of it is."""
        terms = (statement.object for rule in self.rules.maps.values() for statement in rule.statements)
        as_number = Counter(term.value for term in terms if isinstance(term, Term) and _is_numeric(term))
        numeric = {column_key(use.column) for use, count in Counter(self.references).items() if as_number[use] == count}
        return readings_schema(self.columns, numeric)

    def arranged(self, rows: pa.Table) -> pa.Table:
        """Returns rows as they are mapped: all of the schema's columns, then any others that hold a value, by name."""
        present = dict(zip(rows.column_names, rows.columns, strict=True))
        columns = {
            name: present.pop(name).cast(kind) if name in present else pa.nulls(len(rows), kind)
            for name, kind in zip(self.schema.names, self.schema.types, strict=True)
        }
        others = {name: cells for name, cells in sorted(present.items()) if cells.null_count < len(cells)}
        return pa.table(columns | others).combine_chunks()

    def apply(
        self, readings: pa.Table, locate: Callable[[int], str] | None = None
    ) -> tuple[TripleTable, list[TripleTable]]:
        """Maps readings that are sorted by day. Returns the days' own triples, sorted by day, and the undated facts.

        Every triple has its reading's day as `since`. `locate` tells where a row came from, for error messages. Without
        it, the readings count as stored ones.
        """
        daily, facts = list[TripleTable](), list[TripleTable]()
        for rule, table in self._run(readings, locate, only_facts=False):
            (daily if is_dated(rule) else facts).append(table)
        triples = compact(daily)
        if triples.since is None:
            return replace(triples, since=pa.array([], pa.date32())), facts
        is_sorted = not pc.greater(triples.since[:-1], triples.since[1:]).true_count
        return triples if is_sorted else triples.take(pc.sort_indices(triples.since)), facts

    def facts(self, readings: pa.Table) -> list[TripleTable]:
        """Returns only the second result of `apply`, which is quicker."""
        found = self._run(readings, None, only_facts=True)
        return [table for rule, table in found if not is_dated(rule)]

    def _run(
        self, readings: pa.Table, locate: Callable[[int], str] | None, only_facts: bool
    ) -> Iterator[tuple[TriplesMap, TripleTable]]:
        readings, days = with_derived_columns(readings, _keys(self.references)), flat(readings["date"])
        table = pa.table({name: readings[column_key(name)] for name in self._names})
        rows = Rows(table, locate or (lambda row: f"A stored reading of {days[row]}"), since=days)
        empty = frozenset(name for name in table.column_names if table[name].null_count == len(table))
        if empty not in self._plans:
            self._plans[empty] = plan_steps(self.rules, empty)
        parts = [rows]
        if has_joins(self.rules):  # A join matches only the rows of the same day.
            parts = [rows.take(pa.array(np.arange(start, start + size))) for start, size in day_slices(days).values()]
        for step in self._plans[empty]:
            if not (only_facts and all(map(is_dated, step.rules.maps.values()))):
                for part in parts:
                    yield from ((self.rules.maps[name], table) for name, table in step.run(part))

    @cached_property
    def _names(self) -> list[str]:
        """The columns, as the mapping spells them."""
        return list(dict.fromkeys(use.column for use in self.references))


def require_storable(rules: MappingRules) -> None:
    """Refuses a mapping that a workspace cannot keep.

    Each rule needs a subject, since blank nodes would be named by row number, and clash between days.
    """
    for rule in rules.maps.values():
        if not rule.subjects:
            raise KgdriveError(f"{rule.place}: build-kg needs a subject for each mapping. Add `s`, or a template.")
    for part in rules.parts():
        if isinstance(part, FunctionCall) and part.function == RANDOM:
            raise KgdriveError(
                f"{part.place}: a workspace cannot keep random values or nameless nodes. Use a template."
            )
        if isinstance(part, Term) and part.targets:
            raise KgdriveError(f"{part.place}: build-kg writes only to the workspace. Remove the target, or use `map`.")


def _keys(references: list[Reference]) -> set[str]:
    return {column_key(reference.column) for reference in references}


def _is_numeric(term: Term) -> bool:
    datatype = term.datatype.value if term.datatype else None
    return isinstance(datatype, Template) and datatype.constant in NUMERIC


def is_dated(rule: TriplesMap) -> bool:
    """Tells whether every subject has the date in its IRI, so that no other day can state the same triple."""
    return all(
        isinstance(subject.value, Template)
        and any(isinstance(part, Reference) and column_key(part.column) == "date" for part in subject.value.parts)
        for subject in rule.subjects
    )


def shipped_mappings() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("mappings").glob("*.yml"))}


def load_mapping(name: PathLike) -> DriveMapping:
    """Loads a shipped mapping by its name, or any mapping by its path."""
    names = shipped_mappings()
    path = names.get(str(name), Path(name))
    if not path.is_file():
        raise KgdriveError(f"There is no mapping or file {str(name)!r}. {suggest(str(name), names)}")
    refuse_passwords(text := read_mapping_text(path), str(name))
    return DriveMapping.parse(StoredMapping(name=str(name), text=text))


def choose_mapping(asked: PathLike | None, manifest: Manifest) -> DriveMapping:
    """Returns the mapping asked for, else the workspace's, else the default. A workspace never mixes two mappings."""
    current = DriveMapping.parse(manifest.mapping) if manifest.mapping else None
    if asked is None:
        return current or load_mapping("default")
    mapping = load_mapping(asked)
    if current and current.rules != mapping.rules:
        raise KgdriveError(
            f"The mapping {str(asked)!r} differs from the one that this workspace was built with "
            f"({current.stored.name}, as it was then). "
            "Leave out --mapping to go on with that one, or add --remap to move the workspace to this one."
        )
    return current or mapping
