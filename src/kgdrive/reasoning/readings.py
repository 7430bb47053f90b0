"""Looks up the nodes of drives and readings in the triple tables, and drops the stored risks of removed readings.

The mapping chooses the nodes' IRIs, so they have to be looked up, and cannot be built from a serial number.
"""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_day, read_table, write_part
from kgdrive.workspace.vocabulary import KG, PREFIXES

OF_READING = Property(PREFIXES["prov"] + "wasDerivedFrom")


def _subjects_with(table: TripleTable, predicate: str, values: pa.Array) -> pa.Array:
    """Returns, for each of `values`, the subject that has it as the object of `predicate`, or null."""
    found = pa.nulls(len(values), pa.string())
    for kind, cells in table.objects:
        if kind.predicate == predicate:
            rows = pc.index_in(values, flat(cells).cast(pa.string()), skip_nulls=True)
            found = pc.coalesce(found, table.subjects.take(rows))
    return found


def drives_of(workspace: Workspace, manifest: Manifest, serials: pa.Array) -> pa.Array:
    """Returns the drive node of each serial number, or null where there is none."""
    return _subjects_with(read_table(workspace, manifest.facts), KG + "serialNumber", serials)


def readings_of(workspace: Workspace, manifest: Manifest, drives: pa.Array, day: date) -> pa.Array:
    """Returns the node of each drive's reading on a day, or null where there is none."""
    return _subjects_with(read_day(workspace, manifest.days.get(day), day), KG + "drive", drives)


def drop_stray_risks(workspace: Workspace, manifest: Manifest) -> None:
    """Removes each stored risk whose reading no longer exists, and the descriptions of models left with no risks."""
    derived = manifest.derived
    for name, risks in list(derived.risks.items()):
        day = manifest.days.get(risks.day)
        if day and day.version == risks.checked_against:
            continue
        del derived.risks[name]
        table = read_day(workspace, risks, risks.day)
        sources = flat(dict(table.objects)[OF_READING])
        is_kept = pc.is_in(sources, read_day(workspace, day, risks.day).subjects)
        if day and is_kept.true_count:
            # The rows with no source describe the prediction run itself.
            kept = write_part(workspace, f"risks-{risks.day}", [table.filter(pc.or_(is_kept, sources.is_null()))])
            assert kept
            derived.risks[name] = risks.model_copy(update=dict(kept, checked_against=day.version))
    used = {risks.predictor for risks in derived.risks.values()}
    derived.predictors = {name: part for name, part in derived.predictors.items() if name in used}
