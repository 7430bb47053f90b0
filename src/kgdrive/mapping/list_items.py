"""Lets a function that returns lists, such as `grel:string_split`, stand wherever one value is needed.

Each row is repeated once for each item of its list, and the call then evaluates to that item. The engine maps the
statements that need the same lists together, so that one statement's list does not multiply the rows of another.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from kgdrive._common.columns import without_empty
from kgdrive.mapping.functions.calls import function_of, matched_arguments
from kgdrive.mapping.functions.lists import items
from kgdrive.mapping.rules import Join, MappingRules, Statement, TriplesMap
from kgdrive.mapping.term_rules import Expression, FunctionCall, Term
from kgdrive.mapping.terms import Rows, call_result

Calls = tuple[FunctionCall, ...]


def by_list_calls(mapping: MappingRules) -> dict[Calls, list[TriplesMap]]:
    """Splits each triples map by the lists that its statements need, and groups the parts that need the same."""
    groups: dict[Calls, list[TriplesMap]] = {}
    for rule in mapping.maps.values():
        parts: dict[Calls, list[Statement]] = {}
        for statement in rule.statements:
            needed = [*rule.subjects, *rule.conditions, *statement.own_parts]
            if isinstance(join := statement.object, Join) and not join.keys:
                needed += [*mapping.maps[join.parent].subjects, *mapping.maps[join.parent].conditions]
            parts.setdefault(list_calls(needed), []).append(statement)
        for calls, statements in (parts or {list_calls([*rule.subjects, *rule.conditions]): []}).items():
            groups.setdefault(calls, []).append(replace(rule, statements=tuple(statements)))
    return groups


def list_calls(parts: Iterable[Expression | Term]) -> Calls:
    """Returns the calls that give a list where one value is needed. An inner call comes before an outer one."""
    return tuple(dict.fromkeys(call for part in parts for call in _list_calls(part, takes_list=False)))


def _list_calls(part: Expression | Term | None, takes_list: bool) -> Iterator[FunctionCall]:
    if isinstance(part, Term):
        for inner in (part.value, part.datatype, part.language, *part.conditions):
            yield from _list_calls(inner, takes_list=False)
    elif isinstance(part, FunctionCall):
        for parameter, values in matched_arguments(part):
            for value in values:
                yield from _list_calls(value, parameter.takes == "list")
        if function_of(part).returns_list and not takes_list:
            yield part


def with_items(rows: Rows, calls: Iterable[FunctionCall]) -> Rows:
    """Repeats each row for each combination of the items that `calls` give on it."""
    for call in calls:
        indices, values = items(call_result(call, rows))
        rows = rows.take(pa.array(indices))
        rows = replace(rows, items=rows.items | {call: without_empty(values)})
    return rows
