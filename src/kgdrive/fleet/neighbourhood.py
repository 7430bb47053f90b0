"""Collects one reading and the nodes that it links to, for `draw` and the drive page. It needs no SPARQL index."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.names import local_name
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.selection import drive_nodes, reporting_days, subjects_with
from kgdrive.workspace.vocabulary import KG

Kind = Literal["reading", "resource", "value", "good", "failed"]

_STATUSES: dict[str, Kind] = {KG + "Good": "good", KG + "Failed": "failed"}
_STEPS = 3  # as far as the models look


@dataclass(frozen=True)
class GraphNode:
    term: str  # an IRI, or a literal's text
    label: str
    kind: Kind


@dataclass(frozen=True)
class Edge:
    subject: GraphNode
    predicate: str  # without its namespace
    object: GraphNode


@dataclass(frozen=True)
class Neighbourhood:
    serial: str
    date: datetime.date
    reading: GraphNode
    edges: list[Edge]  # the nearest first
    simulated: bool


def neighbourhood(serial: str, *, date: DateLike | None = None, workspace: PathLike | None = None) -> Neighbourhood:
    """Returns a drive's reading of one day, by default its last, and what it reached within three steps on that day."""
    folder, asked = Workspace(workspace), as_date(date, "date")
    manifest = folder.manifest()
    drives, days = drive_nodes(folder, manifest, [serial]), reporting_days(folder, manifest, serial)
    day = asked or next(days, datetime.date.max)
    tables = list(folder.triple_tables(manifest, day, day))
    linked = pa.array(list(subjects_with(tables, KG + "drive", drives)), pa.string())
    own_rows = (table.filter(pc.is_in(table.subjects, linked)) for table in tables)
    readings = subjects_with(own_rows, RDF_TYPE, [KG + "Reading"])
    if not readings:
        nearest = min(days, key=lambda other: abs(other - day), default=day)
        advice = f"The nearest is of {nearest}." if nearest != day else "The mapping must give readings a kg:drive."
        raise KgdriveError(f"The drive {serial!r} has no reading{f' of {asked}' if asked else ''}. {advice}")
    reading = GraphNode(min(readings), "reading", "reading")
    edges: list[Edge] = []
    seen, frontier = {reading.term}, [reading]
    for _ in range(_STEPS):
        found = [edge for node in frontier for edge in _edges_from(node, tables)]
        new = {edge.object.term: edge.object for edge in found if edge.object.kind == "resource"}
        frontier = [node for term, node in new.items() if term not in seen]
        edges += found
        seen |= new.keys()
    return Neighbourhood(serial, day, reading, edges, manifest.simulated)


def _edges_from(node: GraphNode, tables: list[TripleTable]) -> Iterator[Edge]:
    """Yields each predicate's newest objects. Classes are left out, as are literals that repeat the node's name."""
    found: dict[str, list[tuple[datetime.date, GraphNode]]] = {}
    for every_row in tables:
        table = every_row.filter(pc.equal(every_row.subjects, node.term))
        if not len(table):
            continue
        days = [datetime.date.min] * len(table) if table.since is None else table.since.to_pylist()
        for kind, cells in table.objects:
            for day, term in zip(days, lexical(flat(cells)).to_pylist(), strict=True):
                if term is not None and kind.predicate != RDF_TYPE and not (kind.datatype and term == node.label):
                    end = GraphNode(term, term, "value") if kind.datatype else _resource(term)
                    found.setdefault(kind.predicate, []).append((day, end))
    for predicate in sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)):
        newest = max(day for day, _ in found[predicate])
        ends = dict.fromkeys(end for day, end in found[predicate] if day == newest)
        yield from (Edge(node, local_name(predicate), end) for end in ends)


def _resource(iri: str) -> GraphNode:
    return GraphNode(iri, local_name(iri), _STATUSES.get(iri, "resource"))
