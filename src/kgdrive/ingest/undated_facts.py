"""Gathers and stores the facts: the triples that belong to no single day, such as a drive's model or a pod's vault.

Every day's readings state these again, so they are stored once, each with the first day on which it was stated. The
contexts' triples are merged into the same table.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import FactsEntry, Manifest
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG

_PENDING_FACT_ROWS = 300_000  # more rows than this are merged, to bound memory


class FactAccumulator:
    """Gathers facts day by day. Nearly all of them repeat the day before, and those are dropped at once."""

    def __init__(self) -> None:
        self._merged: list[TripleTable] = []
        self._pending: list[TripleTable] = []
        self._latest: dict[tuple[object, ...], TripleTable] = {}  # the tables that were added last, by their columns

    def add(self, tables: Sequence[TripleTable]) -> None:
        previous, self._latest = self._latest, {}
        for table in tables:
            columns = tuple((kind, cells.type) for kind, cells in table.objects)
            self._pending.append(_without_repeats(table, previous[columns]) if columns in previous else table)
            self._latest[columns] = table
        if sum(map(len, self._pending)) > _PENDING_FACT_ROWS:
            self.merged()

    def tables(self) -> list[TripleTable]:
        """Returns the facts without merging them, so a fact may be in several tables."""
        return self._merged + self._pending

    def merged(self) -> TripleTable:
        """Returns one table that holds each fact once, with its earliest day."""
        if self._pending or not self._merged:
            self._merged, self._pending = [compact(self.tables())], []
        return self._merged[0]


def _without_repeats(table: TripleTable, known: TripleTable) -> TripleTable:
    """Drops the rows that `known` already has with the same or an earlier day. Both have the same columns."""
    has_floats = any(pa.types.is_floating(cells.type) for _, cells in table.objects)  # 0.0 would pass for -0.0
    if has_floats or any(side.graphs is not None or side.since is None for side in (table, known)):
        return table
    rows = pc.index_in(table.subjects, known.subjects)
    assert known.since is not None
    same = pc.less_equal(known.since.take(rows), table.since)
    for (_, cells), (_, before) in zip(table.objects, known.objects, strict=True):
        same = pc.and_(same, pc.or_kleene(cells.is_null(), pc.equal(cells, before.take(rows))))
    return table.filter(pc.invert(same.fill_null(False)))


def without(table: TripleTable, others: Sequence[TripleTable], by_then: bool = False) -> TripleTable:
    """Returns the triples that none of the other tables has or, with `by_then`, has with the same or an earlier day."""

    def keys(owner: TripleTable, cells: pa.Array) -> pa.Array:
        graphs = "" if owner.graphs is None else owner.graphs
        return pc.binary_join_element_wise(owner.subjects, graphs, lexical(flat(cells)), " ")

    objects = []
    for kind, cells in table.objects:
        alike = [(other, theirs) for other in others for same, theirs in other.objects if same == kind]
        for other, theirs in alike:
            rows = pc.index_in(keys(table, cells), keys(other, theirs), skip_nulls=True)
            is_new = rows.is_null()
            if by_then:
                is_new = pc.greater(pc.take(other.since, rows), table.since).fill_null(True)
            cells = keep_where(is_new, flat(cells))
        objects.append((kind, cells))
    return compact([replace(table, objects=objects)])


def facts_from_readings(workspace: Workspace, manifest: Manifest) -> TripleTable:
    """Returns the stored facts without the contexts' triples."""
    facts = manifest.facts
    return workspace.table(facts.own_file or facts.triples_file) if facts else compact([])


def store_facts(workspace: Workspace, manifest: Manifest, from_readings: TripleTable) -> None:
    """Stores the readings' facts, merged with the manifest's contexts, and enters them in the manifest.

    A triple that both state is stored once, with the earlier day.
    """
    contexts = [workspace.table(context.triples_file) for context in manifest.contexts.values()]
    facts = compact([from_readings, *contexts]) if contexts else from_readings
    if not len(facts):
        manifest.facts = None
        return
    manifest.facts = FactsEntry(
        triples_file=workspace.write("facts", facts.to_parquet()),
        own_file=workspace.write("facts", from_readings.to_parquet()) if contexts else None,
        triples=facts.triple_count,
        drives=sum(pc.equal(classes, KG + "Drive").true_count for _, classes in triples_with(from_readings, RDF_TYPE)),
    )
