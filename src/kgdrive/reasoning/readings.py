"""Finds readings by serial number, whatever names the mapping gives them, and what is derived about them."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table, write_part
from kgdrive.workspace.vocabulary import KG, PREFIXES

OF_READING = Property(PREFIXES["prov"] + "wasDerivedFrom")


def subjects_with(table: TripleTable, predicate: str, values: pa.Array) -> pa.Array:
    """For each of `values`, the subject that has it, or null."""
    found = pa.nulls(len(values), pa.string())
    for kind, cells in table.objects:
        if kind.predicate == predicate:
            rows = pc.index_in(values, flat(cells).cast(pa.string()), skip_nulls=True)
            found = pc.coalesce(found, table.subjects.take(rows))
    return found


def drives_of(workspace: Workspace, manifest: Manifest, serials: pa.Array) -> pa.Array:
    return subjects_with(read_table(workspace, manifest.facts), KG + "serialNumber", serials)


def readings_of(workspace: Workspace, manifest: Manifest, drives: pa.Array, day: date) -> pa.Array:
    return subjects_with(read_table(workspace, manifest.days.get(day)), KG + "drive", drives)


def drop_stray_risks(workspace: Workspace, manifest: Manifest) -> None:
    """A stored risk goes when its reading does."""
    derived = manifest.derived
    for name, risks in list(derived.risks.items()):
        day = manifest.days.get(risks.day)
        if day and day.triples_file == risks.checked_against:
            continue
        del derived.risks[name]
        table = read_table(workspace, risks)
        sources = flat(dict(table.objects)[OF_READING])
        is_kept = pc.is_in(sources, read_table(workspace, day).subjects)
        if day and is_kept.true_count:
            kept = write_part(workspace, f"risks-{risks.day}", [table.filter(pc.or_(is_kept, sources.is_null()))])
            assert kept
            derived.risks[name] = risks.model_copy(update=dict(kept, checked_against=day.triples_file))
    used = {risks.predictor for risks in derived.risks.values()}
    derived.predictors = {name: part for name, part in derived.predictors.items() if name in used}
