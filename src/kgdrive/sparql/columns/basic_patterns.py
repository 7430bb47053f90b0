"""Translates a block of triple patterns: splits its property paths into steps, and scans once for each subject."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

from rdflib import BNode, URIRef, Variable, paths

from kgdrive.sparql.columns.database import UnsupportedQueryError
from kgdrive.sparql.columns.relations import Solutions, inline, join, left_join, project, select, union, where
from kgdrive.sparql.columns.scans import Hints, Scanner, TriplePattern
from kgdrive.sparql.columns.syntax import Name, is_constant, term, value_rows
from kgdrive.sparql.columns.terms import DATE, constant, parse_constant, same_term


def _day(tree: Any) -> date | None:
    kind, value = parse_constant(term(tree)) if is_constant(tree) else (None, None)
    return value if kind == DATE and isinstance(value, date) else None


def steps(subject: Any, path: Any, end: Any, graph: Any) -> Iterator[TriplePattern]:
    """Splits a path into patterns, each of which has an IRI, a variable or a choice of paths as its predicate."""
    if isinstance(path, paths.InvPath):
        yield from steps(end, path.arg, subject, graph)
    elif isinstance(path, paths.SequencePath):
        nodes = pairwise([subject, *(BNode() for _ in path.args[1:]), end])
        for step, (one, other) in zip(path.args, nodes, strict=True):
            yield from steps(one, step, other, graph)
    elif isinstance(path, URIRef | Variable | paths.AlternativePath):
        yield TriplePattern(subject, path, end, graph)
    else:
        raise UnsupportedQueryError("a property path with *, +, ? or !")


def match(scanner: Scanner, patterns: Sequence[TriplePattern], hints: Hints) -> list[Solutions]:
    """Returns relations whose join is the solutions of the patterns."""
    relations = []
    by_subject: dict[object, list[TriplePattern]] = {}
    for pattern in patterns:
        if isinstance(pattern.predicate, paths.AlternativePath):
            relations.append(_match_alternatives(scanner, pattern))
            continue
        day = _day(pattern.object)
        days = (day, day) if day else hints.days.get(pattern.object) if isinstance(pattern.object, Name) else None
        limited = replace(pattern, days=days) if days and not pattern.is_optional else pattern
        # rdflib's node for a quoted literal cannot be a key. Such a subject matches nothing in any case.
        by_subject.setdefault(pattern.subject if isinstance(pattern.subject, str) else None, []).append(limited)
    for group in by_subject.values():
        fixed = [pattern for pattern in group if isinstance(pattern.predicate, URIRef)]
        for pattern in (pattern for pattern in group if isinstance(pattern.predicate, Variable)):
            relations.append(_match_any_predicate(scanner, pattern, fixed, hints.iris))
            fixed = []
        if fixed:
            relations.append(_match_subject(scanner, fixed))
    return relations


def _match_subject(scanner: Scanner, patterns: Sequence[TriplePattern]) -> Solutions:
    """Matches patterns that have one subject and constant predicates."""
    scans = scanner.plan(sorted(patterns, key=lambda pattern: pattern.is_optional))
    optional = [scan for scan in scans if next(iter(scan)).is_optional]
    relation = join(scanner.database, [scanner.read(scan) for scan in scans if scan not in optional])
    for scan in optional:
        relation = left_join(scanner.database, relation, scanner.read(scan), lambda pairs: [])
    return relation


def _match_any_predicate(
    scanner: Scanner, pattern: TriplePattern, others: Sequence[TriplePattern], iris: Mapping[Any, Collection[str]]
) -> Solutions:
    """Matches a pattern once for each predicate that its variable could be, with the `others` on its subject."""
    database, name, branches = scanner.database, pattern.predicate, []
    allowed = [iri for iri in scanner.predicates(pattern) if iri in iris.get(name, [iri])]
    for iri in allowed or ["urn:kgdrive:unused"]:  # With no predicate to try, an unused one gives the empty result.
        branch = _match_subject(scanner, [replace(pattern, predicate=URIRef(iri)), *others])
        value = constant(database, term(URIRef(iri)))
        conditions = [same_term(branch.values[name], value)] if name in branch.values else []
        branch = Solutions(branch.source, {**branch.values, name: value}, branch.certain | {name})
        branches.append(where(database, branch, conditions if allowed else ["false"]))
    return union(database, branches)


def _match_alternatives(scanner: Scanner, pattern: TriplePattern) -> Solutions:
    """Matches a path such as `a|b`. Oxigraph gives each pair of ends once, however many ways lead between them."""
    names = [name for name in (pattern.subject, pattern.object, pattern.graph) if isinstance(name, Name)]
    branches = []
    for path in pattern.predicate.args:
        patterns = list(steps(pattern.subject, path, pattern.object, pattern.graph))
        if len(patterns) > 1 or patterns[0].subject is not pattern.subject:
            raise UnsupportedQueryError("a choice between longer or inverse property paths")
        branches.append(project(join(scanner.database, match(scanner, patterns, Hints())), names))
    return select(scanner.database, union(scanner.database, branches), modifier="DISTINCT")


def match_values(scanner: Scanner, block: Any) -> Solutions:
    """Returns the solutions of a VALUES block."""
    if not block.var:
        raise UnsupportedQueryError("VALUES without variables")
    rows = [[None if cell is None else term(cell) for cell in row] for row in value_rows(block)]
    return inline(scanner.database, block.var, rows)
