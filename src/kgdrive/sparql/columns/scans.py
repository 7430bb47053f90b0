"""Matches triple patterns against the triple tables.

A table has a row for each subject, so the patterns on one subject can be matched by one scan, with no join. That holds
only while each subject has a single row among the tables that those patterns could match. `Scanner` checks this, and
otherwise scans for the patterns apart and joins the results.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import product
from typing import Any

from rdflib import RDF, URIRef

from kgdrive.mapping.tables import Property
from kgdrive.sparql.columns.database import Database
from kgdrive.sparql.columns.relations import Solutions, select, union, where
from kgdrive.sparql.columns.syntax import Name, term
from kgdrive.sparql.columns.tables import SourceTable, alike, read_sql
from kgdrive.sparql.columns.terms import (
    DATE,
    DATE_TIME,
    DECIMAL,
    NODE,
    Value,
    constant,
    same_term,
    stored_value,
    term_type,
)

ALL_DAYS = (date.min, date.max)


@dataclass(frozen=True)
class Hints:
    """The range of dates, and the set of IRIs, outside which some variables are in no solution."""

    days: dict[Any, tuple[date, date]] = field(default_factory=dict)
    iris: dict[Any, set[str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TriplePattern:
    """A triple pattern, whose terms are variables or constants of the syntax tree.

    Attributes:
        graph: The named graph that it is matched in, or None for the default graph.
        days: The first and last date that its object can be, if that is a date.
        is_optional: Whether a subject that does not match it is kept. Its object is then a variable of its own.
    """

    subject: Any
    predicate: Any
    object: Any
    graph: Any = None
    days: tuple[date, date] = ALL_DAYS
    is_optional: bool = False


Columns = dict[SourceTable, list[tuple[Property, int]]]  # The columns that may match a pattern, by table.
Scan = dict[TriplePattern, Columns]  # Patterns on one subject that are matched together. The first is not optional.


class Scanner:
    """Matches patterns against some tables. A pattern whose subject is a key of `narrowed` uses only those tables."""

    def __init__(
        self, database: Database, tables: Sequence[SourceTable], narrowed: Mapping[Any, Sequence[SourceTable]]
    ) -> None:
        self.database, self.tables, self.narrowed = database, tables, narrowed
        self._overlaps: dict[object, bool] = {}

    def tables_for(self, pattern: TriplePattern) -> Sequence[SourceTable]:
        """Returns the tables in which to look for a pattern."""
        tables = self.narrowed.get(pattern.subject, self.tables) if isinstance(pattern.subject, Name) else self.tables
        return tables if pattern.graph is None else [table for table in tables if table.graph_column]

    def predicates(self, pattern: TriplePattern) -> list[str]:
        """Returns the predicates that a pattern's variable predicate could be."""
        return sorted({predicate for table in self.tables_for(pattern) for predicate in table.columns})

    def plan(self, patterns: Sequence[TriplePattern]) -> list[Scan]:
        """Shares out the patterns on one subject among as few scans as are sound. Optional patterns come last.

        An optional pattern that fits into no scan gets one of its own, for the caller to left-join.
        """
        scans: list[Scan] = []
        for pattern in patterns:
            added = {pattern: self._columns(pattern)}
            open_scans = (scan for scan in scans if not next(iter(scan)).is_optional)
            if scan := next((scan for scan in open_scans if self._is_one_row(scan | added)), None):
                scan |= added
            else:
                scans.append(added)
        return scans

    def read(self, scan: Scan) -> Solutions:
        """Returns the solutions of a scan's patterns."""
        first, *others = scan
        required = [first, *(pattern for pattern in others if not pattern.is_optional)]
        parts = []
        for tables in alike(table for table in scan[first] if all(table in scan[pattern] for pattern in required)):
            choices = [tables[0].columns.get(str(pattern.predicate), [None]) for pattern in scan]
            for columns in product(*choices):
                parts.append(self._read_columns(tables, dict(zip(scan, columns, strict=True)), required))
        names = [name for p in scan for name in (p.subject, p.object, p.graph) if isinstance(name, Name)]
        if not parts:
            return Solutions("(SELECT 1 WHERE false)", {name: {} for name in names}, frozenset(names))
        relation = union(self.database, parts)
        return select(self.database, relation, modifier="DISTINCT") if _has_respelt_values(scan[first]) else relation

    def _columns(self, pattern: TriplePattern) -> Columns:
        """Returns the columns that may match a pattern, skipping the tables that have the wrong days or nodes."""

        def may_match(table: SourceTable, kind: Property, position: int) -> bool:
            if kind.datatype == DATE.datatype and pattern.days != ALL_DAYS:
                first, last = table.span(position)
                return first is not None and first <= pattern.days[1] and last >= pattern.days[0]
            # A day's other columns of nodes, such as its drives, take as long to search as to scan.
            if isinstance(pattern.object, URIRef) and (pattern.predicate == RDF.type or not table.is_day):
                return not kind.datatype and table.may_hold(position, str(pattern.object))
            return True

        found = {}
        for table in self.tables_for(pattern):
            columns = table.columns.get(str(pattern.predicate), [])
            is_wanted = any(may_match(table, *column) for column in columns)
            if is_wanted and (not isinstance(pattern.subject, URIRef) or table.may_hold(0, str(pattern.subject))):
                found[table] = columns
        return found

    def _is_one_row(self, scan: Scan) -> bool:
        """Returns whether all triples that a subject has for these patterns lie on one row, one for each pattern."""
        if any(pattern.graph is not None or _has_respelt_values(columns) for pattern, columns in scan.items()):
            return False
        positions: dict[SourceTable, set[int]] = {}
        for columns in scan.values():
            for table, ((_, position), *more) in columns.items():
                if more or (table.is_day and not table.has_one_row_per_subject):
                    return False
                positions.setdefault(table, set()).add(position)
        days = tuple(table for table in positions if table.is_day)
        others = {table: frozenset(found) for table, found in positions.items() if not table.is_day}
        if others and (key := (days, *others.items())) not in self._overlaps:
            self._overlaps[key] = self._repeats_a_subject(days, others)
        return not others or not self._overlaps[key]

    def _repeats_a_subject(self, days: Sequence[SourceTable], others: Mapping[SourceTable, frozenset[int]]) -> bool:
        """Returns whether a subject with a value in these columns of `others` has another row, there or in `days`."""
        selects = []
        for tables in alike(others):
            filled = " OR ".join(f"c{n} IS NOT NULL" for n in sorted({n for table in tables for n in others[table]}))
            graph = tables[0].graph_column or "''"
            selects.append(f"SELECT c0 FROM {read_sql(self.database, tables)} WHERE ({filled}) AND {graph} = ''")
        subjects = f"({' UNION ALL '.join(selects)})"
        return self.database.has_rows(f"{subjects} GROUP BY c0 HAVING count(*) > 1") or any(
            self.database.has_rows(f"{read_sql(self.database, tables)} SEMI JOIN {subjects} USING (c0)")
            for tables in alike(days)
        )

    def _read_columns(
        self,
        tables: Sequence[SourceTable],
        columns: Mapping[TriplePattern, tuple[Property, int] | None],
        required: Sequence[TriplePattern],
    ) -> Solutions:
        """Matches each pattern against one column of some tables. An optional pattern may have no column."""
        first, graph = required[0], tables[0].graph_column
        conditions = [f"{graph} {'=' if first.graph is None else '<>'} ''"] if graph else []
        places: list[tuple[Any, Value]] = [(first.subject, {NODE: "c0"})]
        if first.graph is not None:
            places.append((first.graph, {NODE: str(graph)}))
        for pattern, column in columns.items():
            places.append(
                (
                    pattern.object,
                    stored_value(column[0].datatype, column[0].language, f"c{column[1]}") if column else {},
                )
            )
            if column and pattern in required:
                conditions.append(f"c{column[1]} IS NOT NULL")
        values: dict[Name, Value] = {}
        for wanted, value in places:
            if not isinstance(wanted, Name):
                conditions.append(same_term(value, constant(self.database, term(wanted))))
            elif wanted in values:
                conditions.append(same_term(value, values[wanted]))
            else:
                values[wanted] = value
        certain = frozenset(values) - {p.object for p in columns if p not in required}
        return where(self.database, Solutions(read_sql(self.database, tables), values, certain), conditions)


def _has_respelt_values(columns: Columns) -> bool:
    """Returns whether two stored objects may be one term to Oxigraph, as the decimals 1.5 and 1.50 are."""
    kinds = {kind for found in columns.values() for kind, _ in found}
    return any(
        (own := term_type(k.datatype, k.language)) in (DECIMAL, DATE_TIME) or own.datatype != k.datatype for k in kinds
    )
