"""Finds drives and their readings by scanning the triple tables, without the SPARQL index.

`Selection` cuts out the part of the graph that belongs to some drives and days, for `export` and `load_graph`.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.vocabulary import KG


def _among(cells: pa.Array, terms: Collection[str]) -> pa.Array:
    return pc.is_in(cells, pa.array(list(terms), pa.string()))


def triples_with(table: TripleTable, predicate: str) -> list[tuple[pa.Array, pa.Array]]:
    """Returns a predicate's subjects and objects, as one pair of columns for each datatype that its objects have."""
    columns = (flat(cells) for kind, cells in table.objects if kind.predicate == predicate)
    return [(table.subjects.filter(cells.is_valid()), cells.drop_null()) for cells in columns]


def subjects_with(tables: Iterable[TripleTable], predicate: str, objects: Collection[str]) -> set[str]:
    """Returns the subjects that have one of `objects` as a value of `predicate`."""
    found: set[str] = set()
    for table in tables:
        for subjects, values in triples_with(table, predicate):
            found.update(subjects.filter(_among(values.cast(pa.string()), objects)).to_pylist())
    return found


def drive_nodes(workspace: Workspace, manifest: Manifest, serials: Iterable[str]) -> set[str]:
    """Returns the IRIs of the drives with these serial numbers. An unknown serial number is an error."""
    facts, nodes = read_table(workspace, manifest.facts), set[str]()
    for serial in serials:
        if not (found := subjects_with([facts], KG + "serialNumber", [serial])):
            raise KgdriveError(f"{workspace.root} has no drive with the serial number {serial!r}. Check its spelling.")
        nodes |= found
    return nodes


def reporting_days(workspace: Workspace, manifest: Manifest, serial: str) -> Iterator[date]:
    """Yields the days on which a drive reported, the newest first."""
    for rows in workspace.rows_by_file(manifest, sorted(manifest.days, reverse=True), ["serial_number"]):
        yield from reversed(rows["date"].filter(pc.equal(rows["serial_number"], serial)).to_pylist())


@dataclass(frozen=True)
class Selection:
    """The readings of some drives on some days, with every node that they lead to and every node that links to them."""

    workspace: Workspace
    manifest: Manifest
    drives: set[str]  # IRIs; an empty set selects every drive
    first: date
    last: date

    @classmethod
    def of(
        cls, workspace: PathLike | None, serials: Iterable[str], since: DateLike | None, until: DateLike | None
    ) -> "Selection":
        """Checks a user's options, and returns the selection that they describe."""
        first, last = as_date(since, "since") or date.min, as_date(until, "until") or date.max
        folder = Workspace(workspace)
        manifest = folder.manifest()
        require_readings(folder, manifest, first, last)
        drives = drive_nodes(folder, manifest, [serials] if isinstance(serials, str) else serials)
        return cls(folder, manifest, drives, first, last)

    def tables(self, for_models: bool = False) -> Iterator[TripleTable]:
        """Yields the selected triples a file of days at a time, and then the undated ones.

        With `for_models`, it leaves out stored risks and the conclusions of rules that do not feed models.
        """
        daily_derived = self.manifest.derived.model_copy(update={"lasting": None, "hindsight": None, "predictors": {}})
        daily_manifest = self.manifest.model_copy(update={"facts": None, "derived": daily_derived})
        daily = self._read(daily_manifest, self.first, for_models)
        undated = list(self._read(self.manifest, date.max, for_models))  # no day is this late, so none is read
        if not self.drives and (self.first, self.last) == (date.min, date.max):
            yield from chain(daily, undated)
            return
        all_drives = subjects_with(undated, RDF_TYPE, [KG + "Drive"])
        other_drives = all_drives - self.drives
        undated_nodes = {node for table in undated for node in chain(table.subjects.to_pylist(), _objects(table))}
        selected = set(self.drives)  # readings are added as they are found, since undated triples may name them
        reached: set[str] = set()  # the undated nodes that the selected daily triples link to
        for table in daily:
            if self.drives:
                selected |= subjects_with([table], KG + "drive", self.drives)
                table = _reachable([table], selected | _linking_to([table], selected), other_drives)[0]
            else:
                selected |= undated_nodes.intersection(table.subjects.to_pylist())
            reached |= undated_nodes.intersection(_objects(table))
            yield table
        if self.drives and not reached:
            raise KgdriveError("Those drives have no readings on those days. Widen --since and --until.")
        starts = selected | reached | _linking_to(undated, selected | (reached & all_drives))
        yield from _reachable(undated, starts, all_drives - reached)

    def _read(self, manifest: Manifest, first: date, for_models: bool) -> Iterator[TripleTable]:
        derived = manifest.derived.input_tables if for_models else manifest.derived.graph_tables
        yield from self.workspace.stated_tables(manifest, first, self.last)
        yield from derived(self.workspace.read, first, self.last)


def _links(tables: list[TripleTable]) -> list[tuple[pa.Array, pa.Array]]:
    """Returns the subjects and objects of each property whose objects are nodes."""
    return [(table.subjects, flat(cells)) for table in tables for kind, cells in table.objects if not kind.datatype]


def _linking_to(tables: list[TripleTable], nodes: set[str]) -> set[str]:
    """Returns the subjects that link to `nodes`, except readings. A subject without a class may be a reading too."""
    found = {node for sources, targets in _links(tables) for node in sources.filter(_among(targets, nodes)).to_pylist()}
    rows = [table.filter(_among(table.subjects, found)) for table in tables]
    return subjects_with(rows, RDF_TYPE, {node for table in rows for node in _objects(table)} - {KG + "Reading"})


def _reachable(tables: list[TripleTable], starts: set[str], excluded: set[str]) -> list[TripleTable]:
    """Returns the triples of `starts` and of all nodes that they lead to, except triples with an excluded node."""
    links, visited, frontier = _links(tables), set[str](), starts
    while frontier := frontier - visited - excluded:
        visited |= frontier
        found = (targets.filter(_among(sources, frontier)).drop_null().unique() for sources, targets in links)
        frontier = {node for nodes in found for node in nodes.to_pylist()}
    return [_without_links_to(table.filter(_among(table.subjects, visited)), excluded) for table in tables]


def _without_links_to(table: TripleTable, nodes: set[str]) -> TripleTable:
    if not (linked := nodes.intersection(_objects(table))):
        return table
    objects = [
        (kind, cells if kind.datatype else keep_where(pc.invert(_among(flat(cells), linked)), flat(cells)))
        for kind, cells in table.objects
    ]
    return replace(table, objects=objects)


def _objects(table: TripleTable) -> list[str]:
    """Returns the table's objects that are nodes, not literals."""
    columns = (flat(cells.unique()).drop_null() for kind, cells in table.objects if not kind.datatype)
    return [node for column in columns for node in column.to_pylist()]
