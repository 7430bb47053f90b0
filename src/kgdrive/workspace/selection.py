"""Finds drives and their readings in the triple tables, with no index."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.columns import flat, keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG


def _among(cells: pa.Array, terms: Collection[str]) -> pa.Array:
    return pc.is_in(cells, pa.array(list(terms), pa.string()))


def subjects_with(tables: Iterable[TripleTable], predicate: str, objects: Collection[str]) -> set[str]:
    return {
        subject
        for table in tables
        for kind, cells in table.objects
        if kind.predicate == predicate
        for subject in table.subjects.filter(_among(flat(cells).cast(pa.string()), objects)).to_pylist()
    }


def drive_nodes(workspace: Workspace, manifest: Manifest, serials: Iterable[str]) -> set[str]:
    facts, nodes = list(workspace.stated_tables(manifest, date.max)), set[str]()
    for serial in serials:
        if not (found := subjects_with(facts, KG + "serialNumber", [serial])):
            raise KgdriveError(f"{workspace.root} has no drive with the serial number {serial!r}. Check its spelling.")
        nodes |= found
    return nodes


def days_of(workspace: Workspace, manifest: Manifest, serial: str) -> Iterator[date]:
    """The days on which a drive reported, the newest first."""
    for day, entry in sorted(manifest.days.items(), reverse=True):
        rows = pq.ParquetFile(pa.py_buffer(workspace.read(entry.readings_file))).read(["serial_number"])
        if pc.index(rows["serial_number"], serial).as_py() >= 0:
            yield day


@dataclass(frozen=True)
class Selection:
    """Some drives' readings on some days, with all that they link to and whatever links to them."""

    workspace: Workspace
    manifest: Manifest
    drives: set[str]  # none stands for all
    first: date
    last: date

    @classmethod
    def of(
        cls, workspace: PathLike | None, serials: Iterable[str], since: DateLike | None, until: DateLike | None
    ) -> "Selection":
        folder, first, last = Workspace(workspace), as_date(since, "since"), as_date(until, "until")
        manifest = folder.manifest()
        require_readings(folder, manifest, first or date.min, last or date.max)
        drives = drive_nodes(folder, manifest, [serials] if isinstance(serials, str) else serials)
        return cls(folder, manifest, drives, first or date.min, last or date.max)

    def tables(self, for_models: bool = False) -> Iterator[TripleTable]:
        """A day at a time, then the undated facts. Models get no stored risks, and no rule's hindsight."""
        derived = self.manifest.derived
        timed = derived.model_copy(update={"lasting": None, "hindsight": None, "predictors": {}})
        dated = self._read(self.manifest.model_copy(update={"facts": None, "derived": timed}), self.first, for_models)
        undated = list(self._read(self.manifest, date.max, for_models))
        if not self.drives and (self.first, self.last) == (date.min, date.max):
            yield from chain(dated, undated)
            return
        every = subjects_with(undated, RDF_TYPE, [KG + "Drive"])
        others, known = every - self.drives, {term for table in undated for term in table.subjects.to_pylist()}
        known.update(*map(_objects, undated))
        own, reached = set(self.drives), set[str]()  # `own` gathers the readings, where undated facts may name them
        for table in dated:
            if self.drives:
                own |= subjects_with([table], KG + "drive", self.drives)
                table = _around([table], own | _linking([table], own), others)[0]
            else:
                own |= known.intersection(table.subjects.to_pylist())
            reached |= known.intersection(_objects(table))
            yield table
        if self.drives and not reached:
            raise KgdriveError("Those drives have no readings on those days. Widen --since and --until.")
        yield from _around(undated, own | reached | _linking(undated, own | (reached & every)), every - reached)

    def _read(self, manifest: Manifest, first: date, for_models: bool) -> Iterator[TripleTable]:
        derived = manifest.derived.input_tables if for_models else manifest.derived.graph_tables
        yield from self.workspace.stated_tables(manifest, first, self.last)
        yield from derived(self.workspace.read, first, self.last)


def _links(tables: list[TripleTable]) -> list[tuple[pa.Array, pa.Array]]:
    return [(table.subjects, flat(cells)) for table in tables for kind, cells in table.objects if not kind.datatype]


def _linking(tables: list[TripleTable], nodes: set[str]) -> set[str]:
    """What links to `nodes` and is no reading. A table that gives a subject no class may be speaking of one."""
    found = {term for tails, heads in _links(tables) for term in tails.filter(_among(heads, nodes)).to_pylist()}
    rows = [table.filter(_among(table.subjects, found)) for table in tables]
    return subjects_with(rows, RDF_TYPE, {term for table in rows for term in _objects(table)} - {KG + "Reading"})


def _around(tables: list[TripleTable], starts: set[str], barred: set[str]) -> list[TripleTable]:
    """The triples of `starts` and of all that they reach, save any with a barred node."""
    links, kept, new = _links(tables), set[str](), starts
    while new := new - kept - barred:
        kept |= new
        found = (heads.filter(_among(tails, new)).drop_null().unique().to_pylist() for tails, heads in links)
        new = set[str]().union(*found)
    return [_without(table.filter(_among(table.subjects, kept)), barred) for table in tables]


def _without(table: TripleTable, nodes: set[str]) -> TripleTable:
    if not (named := nodes.intersection(_objects(table))):
        return table
    objects = [
        (kind, cells if kind.datatype else keep_where(pc.invert(_among(flat(cells), named)), flat(cells)))
        for kind, cells in table.objects
    ]
    return replace(table, objects=objects)


def _objects(table: TripleTable) -> list[str]:
    """Those that are nodes."""
    columns = (flat(cells.unique()).drop_null() for kind, cells in table.objects if not kind.datatype)
    return [term for column in columns for term in column.to_pylist()]
