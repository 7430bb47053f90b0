import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import build_from, day, edited_mapping, snapshot

from kgdrive import KgdriveError, predict, query, train_rgcn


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
    }
    assert {"smart5", "smart188", "drive/model"} <= set(card["inputs"])
    assert not [name for name in card["inputs"] if "Packed" in name or "status" in name or "serial" in name]
    assert (card["settings"]["seed"], card["backtest"]) == (0, None)
    held_out = card["held_out"]["model"]
    assert held_out["average_precision"] > 10 * held_out["observed_rate"]
    assert 0.5 < held_out["mean_risk"] / held_out["observed_rate"] < 2


def test_a_column_added_to_a_mapping_reaches_sparql_and_the_model(fleet):
    doomed = fleet.groupby("serial_number")["failure"].transform("max")
    noise = np.random.default_rng(0).random(len(fleet))
    frame = fleet.assign(humidity=(40 + 30 * doomed + noise).round(1), room=np.where(doomed, "cellar", "attic"))
    lines = ["- [kg:humidity, $(humidity), xsd:double]", "- [kg:room, id:room/$(room)~iri]"]
    mapping = edited_mapping(Path("mine.yml"), lines)
    small = build_from(frame.head(50), Path("small"), mapping=mapping)
    assert query("SELECT (COUNT(*) AS ?n) { ?r kg:humidity ?h ; kg:room ?x }", workspace=small).rows == [(50,)]

    card = train_rgcn(until=day(99), workspace=build_from(frame, Path("w"), mapping=mapping))
    assert {"humidity", "room"} <= set(card.inputs)
    damp = build_from(frame.assign(humidity=70.0), Path("damp"), mapping=mapping)
    shutil.copytree("w/models", damp / "models")
    assert predict(workspace=damp)["risk"].median() > 1.5 * predict(workspace="w")["risk"].median()


def test_too_little_history_says_how_much_is_needed(trained):
    with pytest.raises(KgdriveError, match=r"is 7 day\(s\), with \d failure.*at least 31 days and 20 failures"):
        train_rgcn(until=day(6), workspace=trained)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "../outside"}, "cannot name a model"),
        ({"horizon": 0}, "--horizon 0"),
        ({"seed": -1}, "--seed -1"),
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
