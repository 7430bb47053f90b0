"""Recovers a day's rows from its triples, for when the table of rows is damaged. smartctl has no file to read again.

This reads the mapping backwards. It finds each column that a statement about a reading or a drive copies unchanged into
a literal or an IRI. Times of day, and columns that the mapping does not use, cannot be recovered.
"""

import re
from datetime import date
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import map_distinct, without_empty
from kgdrive.ingest.drive_mapping import DriveMapping, is_dated
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.rules import TriplesMap
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.term_rules import Reference, Template, Term
from kgdrive.sources.discover import column_key
from kgdrive.workspace.derived import known_by
from kgdrive.workspace.selection import triples_with


def rows_from_triples(
    mapping: DriveMapping, day: date, triples: TripleTable, facts: TripleTable, failed: list[str]
) -> pa.Table:
    """Returns a row for each drive that has a reading in `triples`. `failed` lists the drives that failed on `day`."""
    facts = known_by(facts, day)
    if facts.since is not None:  # Where a drive has had two models, the later one is found first.
        facts = facts.take(pc.array_sort_indices(facts.since, order="descending"))
    rules = [rule for rule in mapping.rules.maps.values() if "serial_number" in _references(rule.subjects[0])]
    found = [_values(rule.subjects[0], triples.subjects)["serial_number"] for rule in rules if is_dated(rule)]
    serials = pa.chunked_array(found, pa.string()).drop_null().unique().sort()
    columns: dict[str, pa.Array] = {}
    for rule in rules:
        for name, cells in _columns(rule, triples if is_dated(rule) else facts, serials):
            columns[name] = pc.coalesce(columns.get(name, cells), cells)
    if "pod_name" in columns:  # `derived_columns` joined the place's numbers into this name
        numbers = pc.extract_regex(columns["pod_name"], r"^(?:(?:(?P<c>\d*)-)??(?P<v>\d*)-)?(?P<p>\d+)$").flatten()
        columns |= dict(zip(("cluster_id", "vault_id", "pod_id"), map(without_empty, numbers), strict=True))
    flags = pc.is_in(serials, pa.array(failed, pa.string())).cast(pa.int64())
    columns |= {"date": pa.repeat(day, len(serials)), "serial_number": serials, "failure": flags}
    return pa.table({f.name: columns[f.name].cast(f.type) for f in mapping.schema if f.name in columns})


def _columns(rule: TriplesMap, triples: TripleTable, serials: pa.Array) -> list[tuple[str, pa.Array]]:
    """Returns the name of each column that a rule's statements give away, and its text for each of `serials`."""
    columns = []
    for statement in rule.statements:
        predicate, term = statement.predicate.value, statement.object
        if isinstance(predicate, Template) and predicate.constant and isinstance(term, Term) and _references(term):
            for subjects, objects in triples_with(triples, predicate.constant):
                rows = pc.index_in(serials, _values(rule.subjects[0], subjects)["serial_number"])
                columns += [(name, cells.take(rows)) for name, cells in _values(term, lexical(objects)).items()]
    return columns


def _references(term: Term) -> list[str]:
    """Returns the columns that a term copies. It is empty for a constant, and for the result of a function."""
    parts = term.value.parts if isinstance(term.value, Template) else [term.value]
    return [column_key(part.column) for part in parts if isinstance(part, Reference)]


def _values(term: Term, texts: pa.Array) -> dict[str, pa.Array]:
    """Returns, by column, the cells from which a term made `texts`. They are null for a text that it did not make."""
    names = _references(term)
    if not isinstance(term.value, Template):
        return {names[0]: texts}
    is_iri, numbers = term.kind == "iri", iter(range(len(names)))
    cell = "[^/]*" if is_iri else ".*"  # A slash in a cell is escaped in an IRI.
    parts = (re.escape(part) if isinstance(part, str) else f"(?P<n{next(numbers)}>{cell})" for part in term.value.parts)
    cells = pc.extract_regex(texts, f"(?s)^{''.join(parts)}$").flatten()
    if is_iri:
        cells = [
            map_distinct(each, unquote, pa.string()) if pc.match_substring(each, "%").true_count else each
            for each in cells
        ]
    return dict(zip(names, cells, strict=True))
