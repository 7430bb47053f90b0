import json
import re
import runpy
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, build_from, day, edited_mapping, snapshot

from kgdrive import KgdriveError, build_kg, explain, predict, query, train_rgcn
from kgdrive.forecast.predictors import STARTER_FOLDER, load_predictor
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace


def test_until_gives_the_same_model_with_and_without_later_days(fleet, trained):
    blind = build_from(fleet[fleet["date"] <= day(69)], Path("blind"))
    train_rgcn(until=day(69), device="cpu", workspace=blind)
    assert len(snapshot(trained / "models")) == 3
    assert snapshot(blind / "models") == snapshot(trained / "models")


def test_the_card_gives_data_inputs_settings_and_quality(fleet, trained):
    card, seen = json.loads((trained / "models/rgcn/card.json").read_text()), fleet[fleet["date"] <= day(69)]
    assert card["data"] == {
        "first_day": str(day(0)),
        "last_day": str(day(69)),
        "drives": seen["serial_number"].nunique(),
        "readings": len(seen),
        "failures": seen["failure"].sum(),
        "mapping": "default",
        "simulated": True,
        "makes": ["unknown make"],
        "capacities": [4 * 10**12, 8 * 10**12, 16 * 10**12],
    }
    assert {"smart5", "smart188", "drive/model"} <= set(card["inputs"])
    assert not [name for name in card["inputs"] if "Packed" in name or "status" in name or "serial" in name]
    assert (card["settings"]["seed"], card["backtest"]) == (0, None)
    held_out = card["held_out"]["model"]
    assert held_out["average_precision"] > 10 * held_out["observed_rate"]
    assert 0.5 < held_out["mean_risk"] / held_out["observed_rate"] < 2


def test_the_card_lists_no_input_that_the_data_lacks_and_says_why_others_are_left_out(fleet, quick):
    lines = ["- [kg:firmware, $(firmware)]", "- [kg:sticker, $(serial_number)]", "- [kg:volts, $(volts), xsd:integer]"]
    frame = fleet.drop(columns="smart_187_raw").assign(firmware="A1", volts=12)
    root = build_from(frame, Path("w"), mapping=edited_mapping(Path("mine.yml"), lines))
    card = train_rgcn(until=day(69), workspace=root)
    assert "smart187" not in card.inputs and "drive/model" in card.neighbours
    assert card.unused["firmware"] == card.unused["volts"] == "it is the same on every training reading"
    assert card.unused["sticker"] == "none of its nodes is shared" and "drive/serialNumber" in card.unused
    assert not card.unused.keys() & set(card.inputs)


def test_the_controls_shape_the_network_and_its_embeddings(fleet, built_fleet, quick):
    root = shutil.copytree(built_fleet, Path("w"))
    controls = {"layers": 3, "width": 8, "bases": 0, "epochs": 1, "learning_rate": 0.01, "dropout": 0.3}
    card = train_rgcn(until=day(69), embeddings="states.parquet", workspace=root, **controls)
    assert controls.items() <= card.settings.items()
    weights = load_predictor(Workspace(root), "rgcn")[1].members[0]
    assert [each.shape for name, each in weights.items() if name.endswith((".root", ".comp"))] == [(8, 8)] * 2
    states = pd.read_parquet("states.parquet").set_index("serial_number")
    assert states["date"].to_dict() == fleet[fleet["date"] <= day(69)].groupby("serial_number")["date"].max().to_dict()
    assert states.shape[1] == 1 + 2 * 8 and states.drop(columns="date").drop_duplicates().shape[0] > len(states) / 2
    with pytest.raises(KgdriveError, match="--layers -1 is out of range"):
        train_rgcn(layers=-1, workspace=root)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("[kg:mirror, id:drive/$(partner)~iri]", r"its mirror SIM\d+ had a first error in the last month"),
        ("[kg:pair, id:pair/$(pair)~iri]", "1 drive of this pair had a first error in the last month"),
    ],
)
def test_a_drive_hears_its_partners_errors_and_explain_names_them(statement, words, quick):
    mirrors = runpy.run_path(str(ROOT / "benchmarks/mirrors.py"))
    readings, pairs = mirrors["simulate"](drives=700, days=90, onset=1.2e-3)
    root = build_from(readings.drop(columns="risk"), Path("w"))
    pairs.to_csv("pairs.csv", index=False)
    Path("pairs.yml").write_text(mirrors["MAPPING"] % statement)
    build_kg(context="pairs.yml", index=False, workspace=root)
    train_rgcn(until=day(75), workspace=root)
    today = readings[(readings["date"] == readings["date"].max()) & (readings["failure"] == 0)]
    with_errors = readings["serial_number"][readings["smart_5_raw"] > 0]
    doomed = set(today["serial_number"]) & set(pairs["partner"][pairs["serial_number"].isin(with_errors)])
    riskiest = predict(workspace=root).nlargest(len(doomed), "risk")["serial_number"]
    assert len(doomed) > 2 and set(riskiest) == doomed
    assert re.fullmatch(words, explain(riskiest.iloc[0], workspace=root).facts[0].text)


def test_a_column_added_to_a_mapping_reaches_sparql_and_the_model(fleet, quick):
    doomed = fleet.groupby("serial_number")["failure"].transform("max")
    noise = np.random.default_rng(0).random(len(fleet))
    frame = fleet.assign(humidity=(40 + 30 * doomed + noise).round(1), room=np.where(doomed, "cellar", "attic"))
    lines = ["- [kg:humidity, $(humidity), xsd:double]", "- [kg:room, id:room/$(room)~iri]"]
    mapping = edited_mapping(Path("mine.yml"), lines)
    small = build_from(frame.head(50), Path("small"), mapping=mapping)
    assert query("SELECT (COUNT(*) AS ?n) { ?r kg:humidity ?h ; kg:room ?x }", workspace=small).rows == [(50,)]

    card = train_rgcn(until=day(99), workspace=build_from(frame, Path("w"), mapping=mapping))
    assert {"humidity", "room"} <= set(card.inputs)
    usual = predict(workspace="w")["risk"].median()
    for name, change, rise in (("damp", {"humidity": 70.0}, 1.05), ("cellar", {"room": "cellar"}, 1.5)):
        other = build_from(frame[frame["date"] > day(90)].assign(**change), Path(name), mapping=mapping)
        shutil.copytree("w/models", other / "models")
        assert predict(workspace=other)["risk"].median() > rise * usual


def test_too_little_history_says_how_much_is_needed(trained):
    with pytest.raises(KgdriveError, match=r"is 7 day\(s\), with \d failure.*at least 31 days and 20 failures"):
        train_rgcn(until=day(6), workspace=trained)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "../outside"}, "cannot name a model"),
        ({"horizon": 0}, "--horizon 0"),
        ({"seed": -1}, "--seed -1"),
        ({"peers": True, "layers": 1}, "--peers cannot apply"),
        ({"device": "gpu"}, "auto, cpu or cuda"),
        ({"until": "31/03/2018"}, "--until '31/03/2018' is not a date"),
        ({"until": "2001-01-01"}, "no readings up to 2001-01-01. The workspace runs from 2025-01-01"),
    ],
)
def test_a_bad_option_changes_nothing(trained, options, message):
    before = snapshot(trained)
    with pytest.raises(KgdriveError, match=message):
        train_rgcn(workspace=trained, **options)
    assert snapshot(trained) == before


def test_a_fleet_with_too_few_failures_starts_from_the_starter_model(fleet, quick):
    few = fleet[fleet["serial_number"] < "SIM00120"]
    root = build_from(few, Path("w"))
    assert 0 < few["failure"].sum() < 10
    with pytest.raises(KgdriveError, match="--start-from starter"):
        train_rgcn(workspace=root)
    card = train_rgcn(start_from="starter", workspace=root)
    assert card.start_knew_until == date(2018, 6, 30) and "'starter'" in card.notes[0]
    own, starter = (
        predict(model=name, workspace=root).set_index("serial_number")["risk"] for name in (None, "starter")
    )
    assert own.idxmax() in starter.nlargest(3) and not own.equals(starter)


def test_a_fleet_with_no_failure_at_all_can_start_too(fleet, quick):
    root = build_from(fleet[fleet["serial_number"] < "SIM00012"].assign(failure=0), Path("w"))
    assert train_rgcn(start_from="starter", workspace=root).data.failures == 0
    assert predict(workspace=root)["risk"].between(1e-5, 0.9).all()


def test_days_that_the_starter_model_saw_are_never_a_test(fleet, quick):
    old = fleet.assign(date=[value.replace(year=2018) for value in fleet["date"]])
    root = build_from(old, Path("w"))
    with pytest.raises(KgdriveError, match="has seen days up to 2018-06-30"):
        train_rgcn(start_from="starter", until="2018-03-01", workspace=root)
    card = train_rgcn(start_from="starter", workspace=root)
    assert (card.backtest, card.held_out, card.knows_until) == (None, None, date(2018, 6, 30))
    assert "has seen days up to 2018-06-30" in card.no_backtest


def test_the_starter_model_is_small_credited_and_uneasy_about_one_bad_reading():
    card, predictor = load_predictor(Workspace(), "starter", "cpu")
    assert sum(path.stat().st_size for path in STARTER_FOLDER.iterdir()) < 1_000_000
    assert "Backblaze" in card.notes[0] and not card.data.simulated
    counts = {"smart5": np.array([0, 8, 2000], np.float32), "smart197": np.array([0, np.nan, 24], np.float32)}
    clean, scratched, broken = predictor.risk(Timeline(np.arange(3), np.zeros(3, int), np.zeros(3, bool), counts, {}))
    assert clean < 0.005 and clean < scratched < 0.05 < broken
