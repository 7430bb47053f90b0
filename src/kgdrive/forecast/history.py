"""Loads a workspace's drives for learning, as a timeline or a PyG graph. It tells `kgdrive.graph` about drives."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kgdrive._common.arrays import Ints, Mask, ranges
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike
from kgdrive.forecast.words import label
from kgdrive.graph import GraphSpec
from kgdrive.graph.convert import ArrayGraph, convert
from kgdrive.graph.timeline import InputTraits, Link, Timeline
from kgdrive.graph.unfold import unfold
from kgdrive.sources.attributes import DAMAGE_COUNTERS, ERROR_COUNTERS, POWER_ON_HOURS
from kgdrive.sources.catalog import drive_kind
from kgdrive.workspace.derived import Event
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.selection import Selection
from kgdrive.workspace.vocabulary import KG, is_input

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

SPEC = GraphSpec(target=KG + "Reading", label=KG + "status", time=KG + "date", entity=KG + "drive", prefixes={"": KG})

TRAITS = InputTraits(
    daily_change={POWER_ON_HOURS: 24},  # what remains of the change is the time that the drive was off
    not_damage=set(ERROR_COUNTERS) - set(DAMAGE_COUNTERS),
    never_missing=["sign"],  # the rules run on every reading, so one without a kg:sign has none
    cohorts=["drive/lot", "drive/installWeek"],  # Too few drives of each fail to learn an effect of its own.
)
# Where a drive stood on a reading's day: the name shown, and the path to it.
PLACES = {"datacenter": "datacenter", "pod": "pod", "host": "host", "device": "devicePath"}

_NO_INPUT = "it is a name, or is for the verdict rules"
SERIAL, MODEL = "drive/serialNumber", "drive/model/rdfs:label"


def load_graph(
    *,
    drives: Iterable[str] = (),
    since: DateLike | None = None,
    until: DateLike | None = None,
    workspace: PathLike | None = None,
) -> "HeteroData":
    """Loads the workspace's triples as a PyG graph, without stored risks or anything else that a model may not see.

    Args:
        drives: Serial numbers. With some, only those drives and what they link to are loaded.
        since: The first day of readings, as a date or as "2018-01-31".
        until: The last day. Nothing that became known later is loaded.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        A `HeteroData` whose `Reading` nodes have `x`, `y` and `time`. docs/graph.md gives the whole layout.
    """
    from kgdrive.graph.hetero import hetero_data

    chosen = Selection.of(workspace, drives, since, until)
    every = chosen.workspace.triple_tables(chosen.manifest, chosen.first, chosen.last)
    return hetero_data(convert(chosen.tables(for_models=True) if chosen.drives else every, SPEC, may_repeat=False))


@dataclass(frozen=True)
class FleetHistory:
    """Every drive's readings, with all their facts. Models get only the part that `hard_disks` returns."""

    timeline: Timeline

    @classmethod
    def load(
        cls, workspace: Workspace, manifest: Manifest, first: date = date.min, last: date = date.max
    ) -> "FleetHistory":
        require_readings(workspace, manifest, first, last)
        data = convert(workspace.triple_tables(manifest, first, last), SPEC, may_repeat=False, wanted=_is_wanted)
        return cls.of(data, manifest, last)

    @classmethod
    def of(cls, data: "ArrayGraph | HeteroData", manifest: Manifest, last: date = date.max) -> "FleetHistory":
        """Views a workspace's graph as a history, and adds the failures that were recorded up to `last`."""
        timeline = unfold(data, SPEC, KG + "Failed", _is_wanted)
        if SERIAL not in timeline.links:
            raise KgdriveError("The drives have no kg:serialNumber as text. Add it to the mapping, and build anew.")
        recorded = [event for event in manifest.derived.events if event.kind == "failed" and event.day <= last]
        return cls(replace(timeline, traits=TRAITS)).with_failures(recorded)

    def with_failures(self, recorded: list[Event]) -> "FleetHistory":
        """Marks each recorded failure on the drive's last reading up to that day."""
        if not recorded:
            return self
        timeline, was_read = self.timeline, ~self.has("unread")
        failed, delay = timeline.failed.copy(), np.zeros(len(timeline), np.int32)
        for event in sorted(recorded, key=lambda event: event.day):
            rows, day = self.rows_of(event.serial), day_number(event.day)
            if (rows := rows[was_read[rows] & (timeline.day[rows] <= day)]).size and not failed[rows[-1]]:
                failed[rows[-1]], delay[rows[-1]] = True, day - timeline.day[rows[-1]]
        return FleetHistory(replace(timeline, failed=failed, failure_delay=delay))

    @property
    def serials(self) -> Link:
        return self.timeline.links[SERIAL]

    @property
    def models(self) -> Link | None:
        return self.timeline.links.get(MODEL)

    def has(self, path: str) -> Mask:
        """Marks the rows that have an edge of the link `path`."""
        return self._marked(self.timeline.links.get(path))

    @cached_property
    def hard_disk_rows(self) -> Ints:
        """The row in `timeline` of each row of `hard_disks()`."""
        return np.flatnonzero(self.is_hard_disk)

    @cached_property
    def is_hard_disk(self) -> Mask:
        """Marks the rows that are readings of hard disks."""
        kinds, models = self.timeline.links.get("drive/kind"), self.models
        stated = self._marked(kinds, [name == KG + "HardDisk" for name in kinds.names] if kinds else None)
        by_name = self._marked(models, [drive_kind(label(m)) == "HardDisk" for m in models.names] if models else None)
        # A table without models is taken for one of hard disks. A device that smartctl could not identify is not.
        guessed = np.where(self._marked(models), by_name, ~self.has("devicePath"))
        return np.where(self._marked(kinds), stated, guessed) & ~self.has("unread")

    def hard_disks(self) -> Timeline:
        """Returns the readings that a model may learn from and score, with only the facts that may be inputs."""
        every, rows = self.timeline, self.hard_disk_rows
        values = {name: column for name, column in every.values.items() if is_input(name)}
        links = {name: link for name, link in every.links.items() if is_input(name)}
        entity_links = {name: entities for name, entities in every.entity_links.items() if name in links}
        withheld = dict.fromkeys(sorted({*every.values, *every.links} - {*values, *links}), _NO_INPUT)
        traits = replace(every.traits, withheld=withheld)
        inputs = replace(every, values=values, links=links, entity_links=entity_links, traits=traits)
        return inputs if len(rows) == len(every) else inputs.take(rows)

    def names(self, link: Link | None, rows: Ints) -> pa.Array:
        """Returns the name of the node that each of `rows` links to, such as its serial number or model, or null."""
        if link is None:
            return pa.nulls(len(rows), pa.string())
        picked, codes = link.take(rows), np.full(len(rows), -1, np.int32)
        used = np.bincount(picked.codes) > 0
        codes[picked.rows] = (np.cumsum(used) - 1)[picked.codes]
        texts = pa.array([label(link.names[code]) for code in np.flatnonzero(used)], pa.string())
        return texts.take(pa.array(codes, mask=codes < 0))

    def rows_of(self, serial: str) -> Ints:
        starts = self.timeline.starts
        found = np.flatnonzero(self._first_serials == serial)[:1]
        return ranges(starts[found], self.timeline.lengths[found])

    @cached_property
    def _first_serials(self) -> NDArray[np.object_]:
        return self.names(self.serials, self.timeline.starts).to_numpy(zero_copy_only=False)

    def _marked(self, link: Link | None, nodes: list[bool] | None = None) -> Mask:
        """Marks the rows that link to any node or, given a flag for each of the `nodes`, to a flagged one."""
        marked = np.zeros(len(self.timeline), bool)
        if link:
            marked[link.rows if nodes is None else link.rows[np.array(nodes)[link.codes]]] = True
        return marked


def _is_wanted(path: str) -> bool:
    """Leaves out packed numbers, whose decoded values are there too, and labels that only repeat an IRI's end."""
    return path == MODEL or not path.endswith(("Packed", "rdfs:label"))
