"""The part of the graph that belongs to no one day: what the readings say of drives and places, and the context."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import FactsEntry, Manifest
from kgdrive.workspace.vocabulary import KG

_PENDING_FACT_ROWS = 300_000


class FactAccumulator:
    """Gathers undated facts. Nearly all of a day's only repeat the day before, and are dropped at once."""

    def __init__(self) -> None:
        self._merged: list[TripleTable] = []
        self._pending: list[TripleTable] = []
        self._last: dict[tuple[object, ...], TripleTable] = {}  # by their columns

    def add(self, tables: Sequence[TripleTable]) -> None:
        last, self._last = self._last, {}
        for table in tables:
            columns = tuple((kind, cells.type) for kind, cells in table.objects)
            self._pending.append(_without_repeats(table, last[columns]) if columns in last else table)
            self._last[columns] = table
        if sum(map(len, self._pending)) > _PENDING_FACT_ROWS:
            self.merged()

    def tables(self) -> list[TripleTable]:
        return self._merged + self._pending

    def merged(self) -> TripleTable:
        if self._pending or not self._merged:
            self._merged, self._pending = [compact(self.tables())], []
        return self._merged[0]


def _without_repeats(table: TripleTable, known: TripleTable) -> TripleTable:
    """The rows that say anything more than `known`, or say it earlier. Both have the same columns."""
    has_floats = any(pa.types.is_floating(cells.type) for _, cells in table.objects)  # 0.0 equals -0.0
    if has_floats or any(side.graphs is not None or side.since is None for side in (table, known)):
        return table
    rows = pc.index_in(table.subjects, known.subjects)
    assert known.since is not None
    same = pc.less_equal(known.since.take(rows), table.since)
    for (_, cells), (_, before) in zip(table.objects, known.objects, strict=True):
        same = pc.and_(same, pc.or_kleene(cells.is_null(), pc.equal(cells, before.take(rows))))
    return table.filter(pc.invert(same.fill_null(False)))


def own_facts(workspace: Workspace, manifest: Manifest) -> TripleTable:
    """Those that the readings state."""
    facts = manifest.facts
    return workspace.table(facts.own_file or facts.triples_file) if facts else compact([])


def store_facts(workspace: Workspace, manifest: Manifest, own: TripleTable) -> None:
    """Context is merged in, so that a triple that both state is in the graph once, from the earlier day."""
    tables = [workspace.table(context.triples_file) for context in manifest.contexts.values()]
    facts = compact([own, *tables]) if tables else own
    if not len(facts):
        manifest.facts = None
        return
    manifest.facts = FactsEntry(
        triples_file=workspace.write("facts", facts.to_parquet()),
        own_file=workspace.write("facts", own.to_parquet()) if tables else None,
        triples=facts.triple_count,
        drives=sum(pc.equal(classes, KG + "Drive").true_count for _, classes in stating(own, RDF_TYPE)),
    )


def stating(table: TripleTable, predicate: str) -> list[tuple[pa.Array, pa.Array]]:
    """The subjects and objects of one predicate, a pair of columns for each kind of object."""
    return [
        (table.subjects.filter(cells.is_valid()), flat(cells).drop_null())
        for kind, cells in table.objects
        if kind.predicate == predicate
    ]
