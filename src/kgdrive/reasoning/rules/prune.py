"""Picks the triples that can be part of a rule's solutions, so that `run` loads few into Oxigraph, which is slow.

Each variable has a set of nodes, or a range of whole numbers, that it must lie in. A triple outside these is in no
solution, so it is dropped, which narrows the sets further. What OPTIONAL, MINUS or EXISTS reads is narrowed only by
the variables that are sure to be bound there, so a triple is never missed where its absence would count.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.reasoning.rules.patterns import AtLeast, Group, Match, Node, Pattern, Var
from kgdrive.reasoning.triples import Triples

Lookup = Callable[[Pattern], Triples]

_MOST_SWEEPS = 5
_INT64 = range(-(2**63), 2**63)


@dataclass(frozen=True)
class _Domain:
    """The values that a variable can still take: some nodes, or a range of whole numbers. None means not known."""

    nodes: pa.ChunkedArray | None = None
    span: tuple[int, int] | None = None


def needed(group: Group, outermost: Lookup, inner: Lookup) -> Iterator[Triples]:
    """Yields the triples that a query's solutions can depend on.

    `outermost` looks up the candidates for a pattern that every solution must match, and `inner` those for a pattern
    inside OPTIONAL, MINUS, EXISTS or a subquery.
    """
    return _needed(group, outermost, inner, {})


def _needed(group: Group, lookup: Lookup, inner: Lookup, outer: Mapping[Var, _Domain]) -> Iterator[Triples]:
    for match in group:
        found, domains = _narrow(match, lookup, dict(outer))
        if all(found.values()):
            yield from found.values()
            for bound, others in match.inner:
                yield from _needed(others, inner, inner, {name: domains[name] for name in bound & domains.keys()})


def _narrow(
    match: Match, lookup: Lookup, domains: dict[Var, _Domain]
) -> tuple[dict[Pattern, Triples], dict[Var, _Domain]]:
    """Returns the triples that each pattern can still match, and the values that each variable can still take."""
    found = {pattern: lookup(pattern) for pattern in match.patterns}

    def narrow(pattern: Pattern, columns: Mapping[str, Node]) -> None:
        triples = _within_limits(found[pattern], pattern.object, match.limits, domains)
        for column, end in columns.items():
            if (among := _nodes_of(end, domains)) is not None:
                triples = triples.where(column, among)
        found[pattern] = triples
        domains.update({end: _domain(triples, c) for c, end in columns.items() if isinstance(end, Var) and triples})

    def cost(pattern: Pattern) -> int:
        known = (_nodes_of(end, domains) for end in (pattern.subject, pattern.object))
        return min([found[pattern].size, *(len(among) for among in known if among is not None)])

    # Numbers go first, since comparing them costs far less than looking up names.
    compared = {side for limit in match.limits for side in (limit.larger, limit.smaller)}
    for pattern in [pattern for pattern in found if pattern.object in compared] * 2:
        narrow(pattern, {"o": pattern.object})
    for _ in range(_MOST_SWEEPS):
        waiting, before = list(found), sum(triples.size for triples in found.values())
        while waiting and all(found.values()):
            waiting.remove(pattern := min(waiting, key=cost))
            narrow(pattern, {"s": pattern.subject, "o": pattern.object})
        if sum(triples.size for triples in found.values()) > 0.9 * before:
            break
    return found, domains


def _nodes_of(end: Node, domains: Mapping[Var, _Domain]) -> list[str] | pa.ChunkedArray | None:
    """Returns the nodes that a pattern's subject or object can be, or None if they are not known."""
    return [end] if isinstance(end, str) else domains[end].nodes if end in domains and end else None


def _domain(triples: Triples, column: str) -> _Domain:
    cells = [rows[column] for rows in triples.values()]
    if column == "s" or not any(kind.datatype for kind in triples):
        return _Domain(nodes=pa.chunked_array([chunk for part in cells for chunk in part.chunks]))
    if all(part.type == pa.int64() for part in cells):
        return _Domain(span=(min(pc.min(part).as_py() for part in cells), max(pc.max(part).as_py() for part in cells)))
    return _Domain()


def _within_limits(triples: Triples, end: Node, limits: tuple[AtLeast, ...], domains: Mapping[Var, _Domain]) -> Triples:
    """Drops the triples whose object fails a limit. Only whole numbers count, as Arrow and SPARQL agree on those."""

    def span(side: Var | int) -> tuple[int, int] | None:
        return (side, side) if isinstance(side, int) else domains.get(side, _Domain()).span

    tests = []
    for limit in limits:
        if limit.larger == end and (other := span(limit.smaller)):
            tests.append((pc.greater_equal, other[0] + limit.strict))
        if limit.smaller == end and (other := span(limit.larger)):
            tests.append((pc.less_equal, other[1] - limit.strict))
    for compare, bound in tests:
        if bound in _INT64:
            kept = {k: r.filter(compare(r["o"], bound)) if r["o"].type == pa.int64() else r for k, r in triples.items()}
            triples = Triples(kept.items())
    return triples
