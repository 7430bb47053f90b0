"""Evaluates one rule once, on the column engine or, if that declines, on a fresh Oxigraph store.

Either engine gets only the triples that the rule is allowed to see, so no rule can reach any others.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pyoxigraph import QueryTriples, RdfFormat, Store, parse

from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import compact
from kgdrive.reasoning.rules.patterns import Pattern
from kgdrive.reasoning.rules.rule import Rule
from kgdrive.reasoning.triples import Triples, entailed, narrower
from kgdrive.sparql.columns import UnsupportedQueryError
from kgdrive.sparql.columns.run import construct_on_tables
from kgdrive.sparql.columns.tables import MemoryTable
from kgdrive.workspace.vocabulary import PREFIXES

_MOST_IN_MEMORY = 3_000_000  # A store with more triples than this is kept on disk.


def evaluate(
    rule: Rule, present: Sequence[MemoryTable], earlier: Sequence[MemoryTable], limit: int | None, scratch: Path
) -> Triples:
    """Returns a rule's conclusions. Those about a subject that only `earlier` describes may be left out.

    Args:
        rule: The rule.
        present: The tables that it may draw conclusions about. The same triple can be in several.
        earlier: The other tables that it may read.
        limit: The most conclusions to return, or None for all.
        scratch: A folder for a store that is too large for memory.
    """
    try:
        return _on_columns(rule, present, earlier, limit)
    except UnsupportedQueryError:
        return _on_oxigraph(rule, [*present, *earlier], limit, scratch)


def _on_columns(
    rule: Rule, present: Sequence[MemoryTable], earlier: Sequence[MemoryTable], limit: int | None
) -> Triples:
    if rule.is_plain:
        present, earlier = ([*tables, *_entailed_tables(rule, tables)] for tables in (present, earlier))
    else:  # A rule that counts must find each triple once.
        present, earlier = [MemoryTable(compact(_readable(rule.reads, [*present, *earlier]).to_tables()))], []
    subject = rule.subject.name.removeprefix("?") if rule.subject else None
    return Triples.merged(map(Triples.from_table, construct_on_tables(rule.text, present, earlier, subject, limit)))


def _entailed_tables(rule: Rule, tables: Sequence[MemoryTable]) -> Iterator[MemoryTable]:
    """Yields the matches of those patterns of a rule that an entailed triple can match."""
    patterns = [
        pattern
        for pattern in rule.reads
        if pattern.predicates is None or any(name == RDF_TYPE or len(narrower(name)) > 1 for name in pattern.predicates)
    ]
    return map(MemoryTable, _readable(patterns, tables).to_tables())


def _readable(patterns: Sequence[Pattern], tables: Sequence[MemoryTable]) -> Triples:
    """Returns the stated and entailed triples that have the predicates and the named nodes of some patterns."""
    found = []
    for subject, predicates, end in dict.fromkeys((p.named_subject, p.predicates, p.named_object) for p in patterns):
        stated = None if predicates is None else {name for predicate in predicates for name in narrower(predicate)}
        triples = entailed((Triples.from_table(table.triples, stated) for table in tables), predicates, end)
        found.append(triples.where("s", [subject]) if subject else triples)
    return Triples.merged(found)


def _on_oxigraph(rule: Rule, tables: Sequence[MemoryTable], limit: int | None, scratch: Path) -> Triples:
    triples = _readable(rule.reads, tables)
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        store = Store(folder if triples.size > _MOST_IN_MEMORY else None)
        for table in triples.items():  # `Store.load` would rename blank nodes.
            store.bulk_extend(parse(Triples([table]).to_ntriples(), RdfFormat.N_TRIPLES, lenient=True))
        result = store.query(rule.text, prefixes=PREFIXES)
        assert isinstance(result, QueryTriples)
        try:
            return Triples.from_terms(islice(result, limit))
        except CellError as error:
            raise KgdriveError(f"The rule {rule.name} concludes a bad value: {error}") from None
