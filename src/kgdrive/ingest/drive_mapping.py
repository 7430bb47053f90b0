"""A mapping as `build-kg` uses it: one source, the readings, mapped a day at a time."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, shipped
from kgdrive.mapping.document import read_yaml_text
from kgdrive.mapping.engine import run_mapping
from kgdrive.mapping.literals import NUMERIC
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.rules import Join, MappingRules, Reference, Template, Term, TriplesMap, references_in
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.mapping.terms import Rows
from kgdrive.sources.derived_columns import source_columns, with_context
from kgdrive.sources.discover import column_key
from kgdrive.workspace.manifest import Manifest, StoredMapping


@dataclass(frozen=True)
class _MappingStep:
    rules: MappingRules
    keys: list[str]  # rules about models and places see only the few rows that differ in these columns

    def over(self, rows: Rows) -> dict[str, list[TripleTable]]:
        seen = rows
        if self.keys:
            names = list(map(str, range(len(self.keys))))
            numbered = pa.table([*rows.table.select(self.keys).columns, np.arange(len(rows))], [*names, "row"])
            firsts = np.sort(numbered.group_by(names).aggregate([("row", "min")])["row_min"].to_numpy())
            seen = Rows(rows.table.take(firsts), lambda row: rows.locate(int(firsts[row])))
        return run_mapping(self.rules, lambda source: seen)


@dataclass(frozen=True)
class DriveMapping:
    stored: StoredMapping
    rules: MappingRules
    references: list[Reference]
    _plans: dict[frozenset[str], list[_MappingStep]] = field(default_factory=dict, compare=False)

    @classmethod
    def parse(cls, stored: StoredMapping) -> "DriveMapping":
        rules = parse_mapping(stored.text, stored.name)
        sources = list(dict.fromkeys(source for rule in rules.maps.values() for source in rule.sources))
        if len(sources) != 1:
            place = sources[1].place if sources else stored.name
            raise KgdriveError(f"{place}: build-kg gives a mapping one source, the readings. Use that one throughout.")
        require_subjects(rules)
        return cls(stored, rules, rules.references(sources[0]))

    @property
    def columns(self) -> set[str]:
        return source_columns(_keys(self.references))

    @property
    def numeric_columns(self) -> set[str]:
        """Those that the mapping uses only as numbers."""
        terms = (statement.object for rule in self.rules.maps.values() for statement in rule.statements)
        as_number = Counter(term.value for term in terms if isinstance(term, Term) and _is_numeric(term))
        return {column_key(use.column) for use, count in Counter(self.references).items() if as_number[use] == count}

    def apply(
        self, day: date, readings: pa.Table, locate: Callable[[int], str]
    ) -> tuple[TripleTable, list[TripleTable]]:
        """(the day's own triples, the undated facts that it states)."""
        readings = with_context(readings, _keys(self.references))
        table = pa.table({use.column: readings[column_key(use.column)] for use in self.references})
        dated, facts = [], []
        empty = frozenset(name for name in table.column_names if table[name].null_count == len(table))
        if empty not in self._plans:
            self._plans[empty] = _plan(self.rules, empty)
        for name, tables in (found for run in self._plans[empty] for found in run.over(Rows(table, locate)).items()):
            if is_dated(self.rules.maps[name]):
                dated += tables
            else:
                facts += [replace(part, since=pa.repeat(day, len(part))) for part in tables]
        return compact(dated), facts


def require_subjects(rules: MappingRules) -> None:
    """A fresh blank node is named by its row's number, which another day or table has too."""
    for rule in rules.maps.values():
        if not rule.subjects:
            raise KgdriveError(f"{rule.place}: build-kg needs a subject for each mapping. Add `s`.")


def has_joins(rules: MappingRules) -> bool:
    return any(isinstance(line.object, Join) for rule in rules.maps.values() for line in rule.statements)


def _keys(references: list[Reference]) -> set[str]:
    return {column_key(reference.column) for reference in references}


def _plan(rules: MappingRules, empty: frozenset[str]) -> list[_MappingStep]:
    """A run for each rule, without the lines that empty columns silence."""
    if has_joins(rules):
        return [_MappingStep(rules, [])]

    def is_silent(term: Term | Join) -> bool:
        if isinstance(term, Join) or not isinstance(term.value, Reference | Template):
            return False
        return any(use.column in empty for use in references_in(term.value))

    runs = []
    for rule in rules.maps.values():
        lines = tuple(line for line in rule.statements if not is_silent(line.object))
        if lines and not all(map(is_silent, rule.subjects)):
            alone = replace(rules, maps={rule.name: replace(rule, statements=lines)})
            uses = alone.references(rule.sources[0])
            runs.append(
                _MappingStep(alone, [] if "serial_number" in _keys(uses) else sorted({use.column for use in uses}))
            )
    return runs


def _is_numeric(term: Term) -> bool:
    datatype = term.datatype.value if term.datatype else None
    return isinstance(datatype, Template) and datatype.constant in NUMERIC


def is_dated(rule: TriplesMap) -> bool:
    """Whether every subject has the date in its name, so that no other day can state the same triple."""
    return all(
        isinstance(subject.value, Template)
        and any(isinstance(part, Reference) and column_key(part.column) == "date" for part in subject.value.parts)
        for subject in rule.subjects
    )


def shipped_mappings() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("mappings").glob("*.yml"))}


def load_mapping(name: PathLike) -> DriveMapping:
    names = shipped_mappings()
    path = names.get(str(name), Path(name))
    if not path.is_file():
        raise KgdriveError(f"There is no mapping or file {str(name)!r}. {suggest(str(name), names)}")
    return DriveMapping.parse(StoredMapping(name=str(name), text=read_yaml_text(path)))


def choose_mapping(asked: PathLike | None, manifest: Manifest) -> DriveMapping:
    """The mapping asked for, else the workspace's own, else the default. Two mappings never mix."""
    own = DriveMapping.parse(manifest.mapping) if manifest.mapping else None
    if asked is None:
        return own or load_mapping("default")
    mapping = load_mapping(asked)
    if own and own.rules != mapping.rules:
        raise KgdriveError(
            f"The mapping {str(asked)!r} differs from the one that this workspace was built with ({own.stored.name}, "
            "as it was then). Leave out --mapping to go on with that one, or build a new workspace with -w."
        )
    return own or mapping
