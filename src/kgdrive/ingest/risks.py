"""`predict --store`: writes a model's risks to the graph, with PROV-O links to the readings and to the model."""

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
from kgdrive.workspace.derived import ID, Risks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card
from kgdrive.workspace.parts import digest, write_part
from kgdrive.workspace.vocabulary import KG, PREFIXES

_PROV, _RDFS = PREFIXES["prov"], PREFIXES["rdfs"]


def store_risks(workspace: Workspace, card: Card, risks: pa.Table) -> int:
    """Stores risks in place of those that a model of this name has for the same days. Returns how many it stored.

    `risks` has the columns `date`, `serial_number` and `risk`. A row is left out if it has no risk, or if the
    workspace has no such reading.
    """
    if not card.is_probability:
        raise KgdriveError(f"The model {card.name!r} only ranks drives, so it has no risks to store. Name another.")
    risks = risks.filter(pc.is_finite(risks["risk"]))
    dates, values = flat(risks["date"]).cast(pa.date32()), flat(risks["risk"]).cast(pa.float64())
    version = f"{quote(card.name)}/{digest(card.kind, card.horizon, card.data, sorted(card.files.items()))[:12]}"
    stored = 0
    with workspace.writing() as manifest:
        drives = drives_of(workspace, manifest, flat(risks["serial_number"]).cast(pa.string()))
        for day in sorted(dates.unique().to_pylist()):
            rows = pc.equal(dates, pa.scalar(day))
            readings = readings_of(workspace, manifest, drives.filter(rows), day)
            found = readings.is_valid()
            if not found.true_count:
                continue
            tables = _prediction_tables(version, day, readings.filter(found), values.filter(rows).filter(found))
            part = write_part(workspace, f"risks-{day}", tables)
            assert part
            entry = Risks(**dict(part), day=day, predictor=version, checked_against=manifest.days[day].version)
            manifest.derived.risks[f"{card.name}/{day}"] = entry
            stored += found.true_count
        description = write_part(workspace, "predictor", [_model_table(card, version)])
        assert description
        manifest.derived.predictors[version] = description
        update_derived(workspace, manifest)
        workspace.commit(manifest)
    return stored


def _prediction_tables(version: str, day: date, readings: pa.Array, risks: pa.Array) -> list[TripleTable]:
    """Returns the triples of one prediction for each reading, and of the run that made them."""
    run, predictor = f"{ID}prediction/{version}/{day}", f"{ID}predictor/{version}"
    # A prediction's IRI is made from its reading's, so it is unique and stays the same when the risks are stored again.
    endings = pc.replace_substring(pc.replace_substring(readings, ID, ""), "#", "%23")
    iris = pc.binary_join_element_wise(run, endings, "/")
    links = {RDF_TYPE: KG + "Prediction", _PROV + "wasGeneratedBy": run, _PROV + "wasAttributedTo": predictor}
    columns = [(Property(name), pa.repeat(node, len(iris))) for name, node in links.items()]
    predictions = TripleTable(iris, [*columns, (OF_READING, readings), _literals(KG + "risk", risks)])
    run_links = {RDF_TYPE: KG + "PredictionRun", _PROV + "wasAssociatedWith": predictor}
    return [predictions, _node(run, run_links, {KG + "forDay": day})]


def _model_table(card: Card, version: str) -> TripleTable:
    values = {
        _RDFS + "label": card.name,
        KG + "method": card.kind,
        KG + "horizonDays": card.horizon,
        KG + "trainedUntil": card.data.last_day,
        KG + "trainedOnSimulated": card.data.simulated,
    }
    return _node(f"{ID}predictor/{version}", {RDF_TYPE: KG + "Predictor"}, values)


def _node(iri: str, links: Mapping[str, str], values: Mapping[str, object]) -> TripleTable:
    """Returns the triples of one subject, given its links to other nodes and its literal values by predicate."""
    columns = [(Property(name), pa.array([node])) for name, node in links.items()]
    return TripleTable(pa.array([iri]), columns + [_literals(name, pa.array([v])) for name, v in values.items()])


def _literals(predicate: str, values: pa.Array) -> tuple[Property, pa.Array]:
    return Property(predicate, natural_datatype(values.type)), values
