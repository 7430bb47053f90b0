"""The operators of SPARQL's algebra, one function for each, on sets of solutions that are held as SQL.

Every column has a name of its own in the whole statement, so a subquery can refer to any column around it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pyoxigraph import Literal, NamedNode

from kgdrive.sparql.columns.database import Database
from kgdrive.sparql.columns.functions import coalesce
from kgdrive.sparql.columns.syntax import Name
from kgdrive.sparql.columns.terms import Value, is_bound, parse_constant, same_term, sql_type


@dataclass(frozen=True)
class Solutions:
    """Some solutions of a graph pattern, as a relation in SQL.

    Attributes:
        source: The SQL that follows FROM, without a WHERE clause.
        values: The value of each variable that is in scope, in terms of the source's columns.
        certain: The variables that are known to be bound in every solution.
        is_computed: Whether the solutions can be read without a scan of the triple tables, which makes that quick.
    """

    source: str
    values: Mapping[Name, Value]
    certain: frozenset[Name] = frozenset()
    is_computed: bool = False


UNIT = Solutions("(SELECT 1)", {})  # The one solution that binds nothing.


def select(database: Database, relation: Solutions, clauses: str = "", modifier: str = "") -> Solutions:
    """Computes each value into columns. `modifier` follows SELECT, and `clauses`, such as WHERE, follow the source."""
    values = {name: {kind: database.new_name() for kind in value} for name, value in relation.values.items()}
    columns = [f"{relation.values[name][kind]} AS {column}" for name in values for kind, column in values[name].items()]
    source = f"(SELECT {modifier} {', '.join(columns) or 1} FROM {relation.source} {clauses})"
    return replace(relation, source=source, values=values)


def where(database: Database, relation: Solutions, conditions: Iterable[str]) -> Solutions:
    """Keeps the solutions for which all conditions are true."""
    return select(database, relation, f"WHERE {' AND '.join(conditions) or 'true'}")


def extend(database: Database, relation: Solutions, values: Mapping[Name, Value]) -> Solutions:
    return select(database, replace(relation, values={**relation.values, **values}))


def project(relation: Solutions, names: Sequence[Name]) -> Solutions:
    values = {name: relation.values.get(name, {}) for name in names}
    return replace(relation, values=values, certain=relation.certain.intersection(names))


def stored(database: Database, relation: Solutions) -> Solutions:
    """Computes the solutions now, so that they can be read several times and DuckDB knows their number."""
    computed = select(database, relation)
    return replace(computed, source=f"(FROM {database.store(computed.source)})", is_computed=True)


def without_absent_types(database: Database, relation: Solutions, names: Iterable[Name]) -> Solutions:
    """Computes the solutions, and leaves some variables only the types that they turn out to have."""
    relation = stored(database, relation)
    values = dict(relation.values)
    for name in names:
        types = values[name].items()
        values[name] = {t: sql for t, sql in types if database.has_rows(f"{relation.source} WHERE {sql} IS NOT NULL")}
    return replace(relation, values=values)


def inline(
    database: Database, names: Sequence[Name], rows: Sequence[Sequence[Literal | NamedNode | None]]
) -> Solutions:
    """Returns the solutions of a VALUES block."""
    values: dict[Name, Value] = {}
    certain = frozenset(name for index, name in enumerate(names) if all(row[index] is not None for row in rows))
    for index, name in enumerate(names):
        cells = [(None, None) if (term := row[index]) is None else parse_constant(term) for row in rows]
        values[name] = {}
        for kind in dict.fromkeys(kind for kind, _ in cells if kind):
            column = [value if own == kind else None for own, value in cells]
            values[name][kind] = f"{database.parameter(column, f'{sql_type(kind)}[]')}[range + 1]"
    return select(database, Solutions(f"range({len(rows)})", values, certain, is_computed=True))


def union(database: Database, relations: Sequence[Solutions]) -> Solutions:
    if len(relations) == 1:
        return relations[0]
    values: dict[Name, Value] = {}
    for relation in relations:
        for name, value in relation.values.items():
            values[name] = values.get(name, {}) | {kind: database.new_name() for kind in value}
    selects, constant = [], database.new_name()
    for relation in relations:
        columns = [
            f"{relation.values.get(name, {}).get(kind, f'CAST(NULL AS {sql_type(kind)})')} AS {column}"
            for name, value in values.items()
            for kind, column in value.items()
        ]
        # If it needs no column, as for COUNT(*), DuckDB still reads the first. A constant costs least.
        selects.append(f"SELECT {', '.join([f'1 AS {constant}', *columns])} FROM {relation.source}")
    certain = frozenset.intersection(*(relation.certain for relation in relations))
    return Solutions(f"({' UNION ALL '.join(selects)})", values, certain)


def compatible(left: Solutions, right: Solutions) -> list[str]:
    """Returns the conditions under which two solutions agree on the variables that both bind."""
    conditions = []
    for name in (name for name in left.values if name in right.values):
        unbound = [f"NOT {is_bound(side.values[name])}" for side in (left, right) if name not in side.certain]
        conditions.append(f"({' OR '.join([same_term(left.values[name], right.values[name]), *unbound])})")
    return conditions


def combined(left: Solutions, right: Solutions) -> Solutions:
    """Returns every pair of solutions, with the values that the pair has if it is compatible."""
    values = {**right.values, **left.values}
    for name in left.values.keys() & right.values.keys() - left.certain:
        own, other = left.values[name], right.values[name]
        values[name] = other if name in right.certain else coalesce(own, other)
    return Solutions(f"{left.source}, {right.source}", values, left.certain | right.certain)


def with_certain(database: Database, relation: Solutions, names: Iterable[Name]) -> Solutions:
    """Finds out which of some variables are in fact always bound. Only such a variable can be a hash join's key."""
    unsure = (name for name in set(names) - relation.certain if name in relation.values)
    bound = {n for n in unsure if not database.has_rows(f"{relation.source} WHERE NOT {is_bound(relation.values[n])}")}
    return replace(relation, certain=relation.certain | bound)


def join(database: Database, relations: Sequence[Solutions]) -> Solutions:
    """Joins relations in one FROM clause, so that DuckDB is free to choose their order."""
    relations = [relation for relation in relations if relation is not UNIT] or [UNIT]
    uses = Counter(name for relation in relations for name in relation.values)
    joined, *others = (with_certain(database, one, (name for name in uses if uses[name] > 1)) for one in relations)
    conditions = []
    for other in others:
        conditions += compatible(joined, other)
        joined = combined(joined, other)
    return where(database, joined, conditions) if others else relations[0]


def left_join(
    database: Database, left: Solutions, right: Solutions, test: Callable[[Solutions], list[str]]
) -> Solutions:
    """Applies OPTIONAL. `test` returns the conditions of its FILTERs, given the pairs of solutions."""
    left, right = with_certain(database, left, right.values), with_certain(database, right, left.values)
    conditions = " AND ".join([*compatible(left, right), *test(combined(left, right))]) or "true"
    values = combined(left, replace(right, certain=frozenset())).values
    return select(database, Solutions(f"{left.source} LEFT JOIN {right.source} ON {conditions}", values, left.certain))


def minus(database: Database, left: Solutions, right: Solutions) -> Solutions:
    """Drops each solution that is compatible with one on the right, and shares a bound variable with it."""
    left, right = with_certain(database, left, right.values), with_certain(database, right, left.values)
    conditions = compatible(left, right)
    if not left.certain & right.certain:
        shared = [name for name in left.values if name in right.values]
        both = [f"({is_bound(left.values[name])} AND {is_bound(right.values[name])})" for name in shared]
        conditions.append(f"({' OR '.join(both) or 'false'})")
    return select(database, left, f"ANTI JOIN {right.source} ON {' AND '.join(conditions)}")
