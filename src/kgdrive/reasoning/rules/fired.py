"""Finds the rules that hold for a drive on a day, for `explain`. It reads the stored conclusions, not the index."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.reasoning.readings import drives_of, readings_of
from kgdrive.workspace.derived import StoredRule
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_day, read_table


def fired(workspace: Workspace, manifest: Manifest, serial: str, day: date) -> list[StoredRule]:
    """Returns the rules that concluded something about the drive's reading on `day`, or about the drive by then."""
    derived = manifest.derived
    if not derived.rules:
        return []
    drive = drives_of(workspace, manifest, pa.array([serial], pa.string()))
    subjects = pa.concat_arrays([drive, readings_of(workspace, manifest, drive, day)]).drop_null()
    graphs = set()
    undated = (read_table(workspace, part) for part in (derived.lasting, derived.hindsight))
    for table in (read_day(workspace, derived.days.get(day), day), *undated):
        if table.graphs is not None:
            rows = pc.is_in(table.subjects, subjects)
            if table.since is not None:
                rows = pc.and_(rows, pc.less_equal(table.since, pa.scalar(day)))
            graphs.update(table.graphs.filter(rows).to_pylist())
    return [rule for rule in derived.rules if rule.iri in graphs]
