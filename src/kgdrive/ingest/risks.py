"""Stores a model's risks in the graph, with PROV-O links to the readings and the model behind them."""

from collections.abc import Mapping
from datetime import date
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.literals import natural_datatype
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.reasoning.readings import OF_READING, drives_of, readings_of
from kgdrive.reasoning.update import update_derived
from kgdrive.workspace.derived import ID, Part, Risks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card
from kgdrive.workspace.parts import digest, write_part
from kgdrive.workspace.vocabulary import KG, PREFIXES

_PROV, _RDFS = PREFIXES["prov"], PREFIXES["rdfs"]


def store_risks(workspace: Workspace, card: Card, risks: pa.Table) -> int:
    """Replace what this model's name has stored for these days. `risks` has `date`, `serial_number` and `risk`."""
    if not card.is_probability:
        raise KgdriveError(f"The model {card.name!r} only ranks drives, so it has no risks to store. Name another.")
    risks = risks.filter(pc.is_finite(risks["risk"]))
    version = f"{quote(card.name)}/{digest(card.kind, card.horizon, card.data, sorted(card.files.items()))[:12]}"
    stored = 0
    workspace.manifest()  # `writing` would make a new one
    with workspace.writing() as before:
        manifest = before.model_copy(deep=True)
        drives = drives_of(workspace, manifest, flat(risks["serial_number"]).cast(pa.string()))
        dates, values = flat(risks["date"]).cast(pa.date32()), flat(risks["risk"]).cast(pa.float64())
        for day in sorted(dates.unique().to_pylist()):
            rows = pc.equal(dates, pa.scalar(day))
            readings = readings_of(workspace, manifest, drives.filter(rows), day)
            if found := len(readings) - readings.null_count:
                part = _write_day(
                    workspace, version, day, readings.drop_null(), values.filter(rows).filter(readings.is_valid())
                )
                entry = Risks(**dict(part), day=day, predictor=version, checked_against=manifest.days[day].triples_file)
                manifest.derived.risks[f"{card.name}/{day}"] = entry
                stored += found
        manifest.derived.predictors[version] = _write(workspace, "predictor", _describe(card, version))
        update_derived(workspace, manifest)
        workspace.commit(manifest)
    return stored


def _write_day(workspace: Workspace, version: str, day: date, readings: pa.Array, risks: pa.Array) -> Part:
    run, predictor = f"{ID}prediction/{version}/{day}", f"{ID}predictor/{version}"
    # The names need only differ from each other. The reading's own makes them stable.
    names = pc.binary_join_element_wise(
        run, pc.replace_substring(pc.replace_substring(readings, ID, ""), "#", "%23"), "/"
    )
    links = {RDF_TYPE: KG + "Prediction", _PROV + "wasGeneratedBy": run, _PROV + "wasAttributedTo": predictor}
    columns = [(Property(name), pa.repeat(node, len(names))) for name, node in links.items()]
    predictions = TripleTable(names, [*columns, (OF_READING, readings), _literals(KG + "risk", risks)])
    activity = _node(
        run, {RDF_TYPE: KG + "PredictionRun", _PROV + "wasAssociatedWith": predictor}, {KG + "forDay": day}
    )
    return _write(workspace, f"risks-{day}", predictions, activity)


def _describe(card: Card, version: str) -> TripleTable:
    facts = {
        _RDFS + "label": card.name,
        KG + "method": card.kind,
        KG + "horizonDays": card.horizon,
        KG + "trainedUntil": card.data.last_day,
        KG + "trainedOnSimulated": card.data.simulated,
    }
    return _node(f"{ID}predictor/{version}", {RDF_TYPE: KG + "Predictor"}, facts)


def _node(iri: str, links: Mapping[str, str], values: Mapping[str, object]) -> TripleTable:
    columns = [(Property(name), pa.array([node])) for name, node in links.items()]
    return TripleTable(pa.array([iri]), columns + [_literals(name, pa.array([v])) for name, v in values.items()])


def _literals(predicate: str, values: pa.Array) -> tuple[Property, pa.Array]:
    return Property(predicate, natural_datatype(values.type)), values


def _write(workspace: Workspace, stem: str, *tables: TripleTable) -> Part:
    part = write_part(workspace, stem, list(tables))
    assert part
    return part
