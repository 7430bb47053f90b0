"""Translates a query or a subquery: its WHERE clause, then its grouping, computed columns, order and limits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rdflib import BNode, Variable

from kgdrive.sparql.columns.aggregates import Aggregate
from kgdrive.sparql.columns.basic_patterns import match_values
from kgdrive.sparql.columns.database import UnsupportedQueryError
from kgdrive.sparql.columns.groups import Groups
from kgdrive.sparql.columns.operators import sort_keys
from kgdrive.sparql.columns.relations import (
    UNIT,
    Solutions,
    extend,
    join,
    project,
    select,
    stored,
    where,
    without_absent_types,
)
from kgdrive.sparql.columns.scans import Scanner
from kgdrive.sparql.columns.syntax import EXISTS, Name, descendants, is_constant, is_node, operand
from kgdrive.sparql.columns.terms import INTEGER, NODE, Value


class Selects:
    """Translates queries on the tables of one scanner."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner, self.database = scanner, scanner.database
        self.groups = Groups(scanner, self._subquery)

    def solutions(self, query: Any, start: Solutions = UNIT) -> Solutions:
        """Returns the solutions of a query that extend those of `start`, in their order."""
        relation = self.groups.solutions(query.where, start)
        aggregates: dict[int, Name] = {}
        if query.groupby or _aggregates(query):
            relation, aggregates = self._grouped(query, relation)
        if query.having:
            tests = map(self.groups.expressions(relation, aggregates).condition, query.having.condition)
            relation = where(self.database, relation, tests)
        if query.valuesClause is not None:
            relation = join(self.database, [relation, match_values(self.scanner, query.valuesClause)])
        for column in (column for column in query.projection or [] if column.evar):
            relation = self.groups.bind(relation, column.evar, column.expr, aggregates)
        in_scope = sorted(str(name) for name in relation.values if isinstance(name, Variable))
        names = [column.var or column.evar for column in query.projection or []] or list(map(Variable, in_scope))
        return self._arranged(query, relation, names, aggregates)

    def _subquery(self, query: Any) -> Solutions:
        relation = self.solutions(query)
        # A summary is mostly small, and knowing its size lets DuckDB filter the scans that are joined to it.
        return stored(self.database, relation) if query.groupby or query.limitoffset or _aggregates(query) else relation

    def _grouped(self, query: Any, relation: Solutions) -> tuple[Solutions, dict[int, Name]]:
        """Returns a solution for each group, and the variable that holds each aggregate, by the `id` of its node."""
        keys: list[Name] = []
        for condition in query.groupby.condition if query.groupby else []:
            tree, name = (
                (operand(condition.expr), condition.var) if is_node(condition, "GroupAs") else (condition, None)
            )
            if isinstance(tree, Variable):  # Oxigraph ignores the AS in `GROUP BY (?a AS ?b)`.
                keys.append(tree)
            else:
                keys.append(name or BNode())
                relation = self.groups.bind(relation, keys[-1], tree)
        found: dict[Name, Any] = {BNode(): node for node in _aggregates(query)}
        expressions = self.groups.expressions(relation)
        arguments = {name: expressions.value(node.vars) for name, node in found.items() if not _counts_rows(node)}
        relation = extend(self.database, relation, arguments)
        grouped = project(relation, keys)
        columns = [sql for value in grouped.values.values() for sql in value.values()]
        results = {name: self._aggregate(node, relation, name, not keys) for name, node in found.items()}
        # The count makes SQL group even if no aggregate is left, and no rows make no group if there is a key.
        values = {**grouped.values, **results, BNode(): {INTEGER: "count(*)"}}
        clause = f"GROUP BY {', '.join(columns) or '()'} {'HAVING count(*) > 0' if keys else ''}"
        return select(self.database, replace(grouped, values=values), clause), {
            id(n): name for name, n in found.items()
        }

    def _aggregate(self, node: Any, relation: Solutions, argument: Name, may_be_empty: bool) -> Value:
        if _counts_rows(node):
            if node.distinct:
                raise UnsupportedQueryError("COUNT(DISTINCT *)")
            return {INTEGER: "count(*)"}
        is_certain = isinstance(tree := operand(node.vars), Variable) and tree in relation.certain
        aggregate = Aggregate(relation.values[argument], bool(node.distinct), is_certain, may_be_empty)
        if node.name == "Aggregate_Count" and not _picks_a_term(tree):
            return aggregate.count_if_all_bound()
        if node.name == "Aggregate_GroupConcat":
            return aggregate.group_concat(self.database, " " if node.separator is None else str(node.separator))
        return getattr(aggregate, node.name.removeprefix("Aggregate_").lower())()

    def _arranged(
        self, query: Any, relation: Solutions, names: Sequence[Name], aggregates: Mapping[int, Name]
    ) -> Solutions:
        """Applies ORDER BY, the choice of columns, DISTINCT, OFFSET and LIMIT."""
        conditions = {BNode(): condition for condition in query.orderby.condition} if query.orderby else {}
        expressions = self.groups.expressions(relation, aggregates)
        sorted_by: dict[Name, Value] = {name: expressions.value(each.expr) for name, each in conditions.items()}
        relation = project(relation, names)
        relation = replace(relation, values={**relation.values, **sorted_by})
        relation = select(self.database, relation, modifier="DISTINCT" if query.modifier else "")
        if any(len(value) > 1 for value in sorted_by.values()):
            relation = without_absent_types(self.database, relation, sorted_by)
        keys: list[str] = []
        order: list[str] = []
        for name, condition in conditions.items():
            own = sort_keys(relation.values[name], self._types_meet(relation, name, keys))
            keys += own
            order += [f"{key} {'DESC NULLS LAST' if condition.order == 'DESC' else 'NULLS FIRST'}" for key in own]
        relation = project(relation, names)
        columns = [sql for value in relation.values.values() for sql in value.values()]
        # Ties are broken by the other columns, so that the same query always gives the same rows.
        clauses = f"ORDER BY {', '.join(order + columns)}" if order else ""
        if limits := query.limitoffset:
            for word, number in (("LIMIT", limits.limit), ("OFFSET", limits.offset)):
                clauses += "" if number is None else f" {word} {self.database.parameter(int(number), 'BIGINT')}"
        # Rows that differ only in what they are sorted by are still repeats, of which the first is kept.
        modifier = f"DISTINCT ON ({', '.join(columns) or 'true'})" if query.modifier and order else ""
        return select(self.database, relation, clauses, modifier)

    def _types_meet(self, relation: Solutions, name: Name, earlier_keys: Sequence[str]) -> bool:
        """Returns whether rows that tie on the earlier sort keys may have literals of different types in a variable."""
        present = [f"CAST(count({sql}) > 0 AS INTEGER)" for kind, sql in relation.values[name].items() if kind != NODE]
        if len(present) < 2 or not earlier_keys:
            return True
        groups = f"{relation.source} GROUP BY {', '.join(earlier_keys)}"
        return self.database.has_rows(f"{groups} HAVING {' + '.join(present)} > 1")


def _aggregates(query: Any) -> list[Any]:
    nodes = descendants([query.projection, query.having, query.orderby], stop_at=EXISTS)
    return [node for node in nodes if node.name.startswith("Aggregate_")]


def _counts_rows(aggregate: Any) -> bool:
    return isinstance(aggregate.vars, str)  # rdflib gives the `*` of COUNT(*) as text, and an expression as a node.


def _picks_a_term(tree: Any) -> bool:
    """Returns whether an expression only chooses among terms. Oxigraph's COUNT skips the errors of no other kind."""
    if is_node(tree := operand(tree), "Builtin_IF"):
        return _picks_a_term(tree.arg2) and _picks_a_term(tree.arg3)
    if is_node(tree, "Builtin_COALESCE"):
        return all(map(_picks_a_term, tree.arg))
    return isinstance(tree, Variable) or is_constant(tree)
