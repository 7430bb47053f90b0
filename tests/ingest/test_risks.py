from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import stored_quads, write_csv

import kgdrive
from kgdrive.ingest.risks import store_risks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card, TrainingData

ODD = "a/b #c>"
PODS = {"A": 1, "B": 1, ODD: 2}
FIRST, SECOND = date(2024, 1, 1), date(2024, 1, 2)
STORED = """SELECT ?serial ?day ?risk ?name {
    ?p a kg:Prediction ; kg:risk ?risk ; prov:wasDerivedFrom [ kg:date ?day ; kg:drive/kg:serialNumber ?serial ] ;
    prov:wasAttributedTo ?model ; prov:wasGeneratedBy [ kg:forDay ?day ; prov:wasAssociatedWith ?model ] .
    ?model a kg:Predictor ; rdfs:label ?name ; kg:horizonDays 30 }"""


def store(risks, day=SECOND, name="rgcn", kind="rgcn", trained=date(2023, 1, 1)):
    data = TrainingData(
        first_day=trained, last_day=trained, drives=1, readings=1, failures=1, mapping="", simulated=False
    )
    card = Card(name=name, kind=kind, horizon=30, device="cpu", data=data, inputs=[], settings={})
    table = pa.table({"date": [day] * len(risks), "serial_number": list(risks), "risk": list(risks.values())})
    return store_risks(Workspace(), card, table)


def count(pattern):
    return kgdrive.query(f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}").rows[0][0]


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    rows = [f"{day},{serial},ST1,0,0,0,7,{pod}" for day in (FIRST, SECOND) for serial, pod in PODS.items()]
    header = "date,serial_number,model,failure,smart_5_raw,cluster_id,vault_id,pod_id"
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=header), index=False)


def test_a_risk_names_its_reading_and_its_model():
    assert store({"A": 0.25, "B": None, ODD: 1e-7, "unknown": 0.5}) == 2
    assert set(kgdrive.query(STORED).rows) == {("A", SECOND, 0.25, "rgcn"), (ODD, SECOND, 1e-7, "rgcn")}
    assert count("?s ?p ?o") == kgdrive.info().triples


def test_pods_are_ranked_by_each_models_newest_risks():
    store({"A": 0.9, "B": 0.9, ODD: 0.0}, FIRST)
    store({"A": 0.25, "B": 0.125, ODD: 0.5})
    store({"A": 0.5}, FIRST, name="trees")
    assert kgdrive.query("risky-pods").rows == [
        ("rgcn", SECOND, "0-7-2", 1, 0.5),
        ("rgcn", SECOND, "0-7-1", 2, 0.375),
        ("trees", FIRST, "0-7-1", 1, 0.5),
    ]


def test_storing_again_replaces_the_day_and_the_model_that_nothing_names():
    store({"A": 0.25, "B": 0.5})
    assert count("?p kg:risk ?r") == 2
    store({"A": 0.75}, trained=FIRST)
    assert kgdrive.query(STORED).rows == [("A", SECOND, 0.75, "rgcn")]
    assert kgdrive.query("SELECT ?day { ?model kg:trainedUntil ?day }").rows == [(FIRST,)]


def test_risks_go_with_their_readings_or_on_request():
    before = stored_quads(None)
    store({"A": 0.25})
    kgdrive.infer(drop_risks=True)
    assert stored_quads(None) == before
    for day in (FIRST, SECOND):
        store({"A": 0.25, "B": 0.5}, day)
    kgdrive.remove(drive="A")
    kgdrive.remove(until=FIRST)
    assert kgdrive.query(STORED).rows == [("B", SECOND, 0.5, "rgcn")]
    assert (count("?p kg:risk ?r"), count("?run a kg:PredictionRun")) == (1, 1)


def test_a_rule_that_feeds_no_model_follows_the_stored_risks():
    Path("swap.rq").write_text(
        "CONSTRUCT { ?r kg:swap true } { [] kg:risk ?p ; prov:wasDerivedFrom ?r FILTER (?p > 0.3) }"
    )
    assert not kgdrive.infer("swap.rq")[0].feeds_models
    store({"A": 0.25, "B": 0.5})
    assert kgdrive.query("SELECT ?s { [] kg:swap true ; kg:drive/kg:serialNumber ?s }").rows == [("B",)]


def test_a_score_is_not_stored_as_a_risk():
    with pytest.raises(kgdrive.KgdriveError, match="only ranks"):
        store({"A": 3.0}, kind="counters")
