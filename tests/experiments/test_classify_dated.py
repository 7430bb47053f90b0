"""Simulated machines in rooms raise alerts. A machine's label on a day follows from what was dated by then."""

import json
import random
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SHARED, needs_shared
from sklearn.metrics import average_precision_score, roc_auc_score
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.experiments import classify_dated
from kgdrive.rgcn import row_choices
from kgdrive.tabular import row_trees

MACHINES, DAYS = 60, range(60, 600, 30)
TEST_FROM = 480
OPTIONS = {"node_column": "id", "label_column": "label", "time_column": "day", "time_predicate": "on", "device": "cpu"}
_random = random.Random(0)
ALERTS = [
    (machine, day - _random.randrange(1, 5)) for machine in range(MACHINES) for day in DAYS if _random.random() < 0.2
]


@pytest.fixture(autouse=True)
def _small_models(monkeypatch):
    monkeypatch.setattr(classify_dated, "_MEMBERS", 2)
    monkeypatch.setattr(row_choices, "_EPOCHS", (1, 4))
    monkeypatch.setattr(row_trees, "_MOST_TREES", 100)


def iso(day):
    return str(date(2020, 1, 1) + timedelta(day))


def alert(machine, when, more=""):
    return f"[] a :Alert ; :on '{when}' ; :machine :m{machine} {more} .\n"


def write(more=""):
    rooms = "".join(f":m{n} a :Machine ; :room :r{n // 2} ; :name 'machine {n}' .\n" for n in range(MACHINES))
    alerts = "".join(f":a{n}" + alert(machine, iso(day))[2:] for n, (machine, day) in enumerate(ALERTS))
    Path("g.ttl").write_text("PREFIX : <urn:x:>\n" + rooms + alerts + more)


def recent(machine, day):
    return sum(other == machine and 0 <= day - then < 10 for other, then in ALERTS)


def tables(label=recent):
    rows = pd.DataFrame([(f"m{n}", iso(day), label(n, day)) for day in DAYS for n in range(MACHINES)])
    rows.columns = ["id", "day", "label"]
    return {"train": rows[rows.day < iso(TEST_FROM)], "test": rows[rows.day >= iso(TEST_FROM)]}


def run(label=recent, **options):
    return kgdrive.classify("g.ttl", **OPTIONS | tables(label) | {"epochs": 3, "learning_rate": 0.02} | options)


def auroc(result, model="rgcn"):
    return result.scores[model]["auroc"]


def test_a_nodes_own_history_needs_one_layer():
    write()
    result = run(layers=1)
    assert min(auroc(result), auroc(result, "lightgbm"), result.accuracy) > 0.98
    assert auroc(run(layers=0)) < 0.6


def test_a_neighbours_history_needs_two_layers():
    write()
    result = run(lambda n, day: recent(n ^ 1, day), epochs=8)
    assert min(auroc(result), auroc(result, "lightgbm")) > 0.95
    assert result.unused.keys() == {"urn:x:name"}
    without = run(lambda n, day: recent(n ^ 1, day), layers=1)
    assert auroc(without) < 0.65 and "--layers 1" in without.unused["urn:x:name"]


def test_a_category_with_many_values_is_learnt_through_embeddings():
    write("".join(f":u{n} :batch 'b{n % 40}' .\n" for n in range(600)))
    rows = pd.DataFrame([(f"u{n}", iso(100 + n // 40), n % 2) for n in range(600)], columns=["id", "day", "label"])
    assert auroc(run(train=rows[:520], test=rows[520:])) > 0.98


def test_later_nodes_the_same_afternoon_and_test_labels_move_no_prediction():
    write()
    test = tables()["test"].query(f"day == '{iso(TEST_FROM)}'")
    before = run(test=test).predictions.drop_columns("label")
    afternoon = (alert(n, f"{iso(TEST_FROM)}T14:00:00", f"; :code {n} ; :with :new{n}") for n in range(0, MACHINES, 2))
    write("".join(afternoon) + alert(1, iso(900), "; :machine :m2") + f":m3 :scrapped '{iso(TEST_FROM + 1)}' .")
    after = run(test=test.assign(label=1 - test.label))
    assert after.predictions.drop_columns("label") == before
    assert "only after the last row" in after.unused["urn:x:code"]


def test_numbers_are_predicted_and_the_validation_rows_choose_the_epochs():
    write()
    given = tables(lambda n, day: 100 + 7.5 * recent(n, day))
    is_late = given["train"].day >= iso(390)
    split = {"train": given["train"][~is_late], "val": given["train"][is_late], "test": given["test"]}
    result = run(**split, numeric=True, epochs=None, layers=1, width=8, dropout=0)
    for scores in (result.scores, result.validation_scores):
        assert max(scores["rgcn"]["mae"], scores["lightgbm"]["mae"]) < scores["constant"]["mae"] / 3
    assert result.settings.epochs == 4 and result.accuracy is None
    assert list(result.to_pandas()) == ["node", "time", "predicted", "label"]
    assert repr(result).startswith("<Classification: 240 predictions, mae 0.")


def test_the_command_prints_both_models_and_saves_what_gives_the_same_scores():
    write()
    for name, rows in tables(lambda n, day: "yes" if recent(n, day) or n % 7 == 0 else "no").items():
        rows.to_csv(f"{name}.csv", index=False)
    command = (
        "classify g.ttl --train train.csv --test test.csv --node-column id --label-column label --time-column day "
        "--time-predicate urn:x:on --epochs 1 --width 4 --layers 3 --bases 2 --dropout 0"
    )
    assert "LightGBM on the pooled rows" in CliRunner().invoke(app, command, catch_exceptions=False).stdout
    found = json.loads(CliRunner().invoke(app, f"{command} --json -o out.csv --embeddings e.parquet").stdout)
    saved, states = pd.read_csv("out.csv"), pd.read_parquet("e.parquet")
    assert saved.time.tolist() == [row["time"] for row in found["predictions"]] == tables()["test"].day.tolist()
    for name, metric in (("auroc", roc_auc_score), ("average_precision", average_precision_score)):
        assert found["scores"]["rgcn"][name] == pytest.approx(metric(saved.label == "yes", saved.probability_yes), 1e-3)
    assert np.allclose(saved.probability, saved[["probability_no", "probability_yes"]].max(axis=1))
    assert list(states) == ["node", "time", "e0", "e1", "e2", "e3"] and len(states) == MACHINES * len(DAYS)
    assert found["settings"] == {"layers": 3, "width": 4, "bases": 2, "epochs": 1, "learning_rate": 0.003, "dropout": 0}


def test_an_undated_fact_that_restates_the_label_is_left_out_but_a_dated_one_is_fair():
    checks = (f"[] :on '2020-01-01' ; :of :m{n} ; :grade {n % 3} . :m{n} :class {n % 3} .\n" for n in range(MACHINES))
    write("".join(checks))
    result = run(lambda n, day: n % 3)
    assert [each.predicate for each in result.left_out] == ["urn:x:class"]
    assert result.accuracy == result.scores["lightgbm"]["accuracy"] == 1


def test_a_few_rows_of_nodes_with_no_facts_still_get_predictions(caplog):
    Path("g.ttl").write_text("PREFIX : <urn:x:> :a :on '2020-01-01' . :m0 :is 'x' . :m1 :is 'y' . :m2 :is 'x' .")
    train = pd.DataFrame({"id": ["m0", "m1"], "day": pd.Timestamp("2020-03-01 12:00"), "label": ["x", "y"]})
    result = run(train=train, test=pd.DataFrame({"id": ["m2"], "day": ["2020-02-01T09:30:00+01:00"]}), epochs=1)
    assert result.to_pandas().time.tolist() == [pd.Timestamp("2020-02-01 08:30")] and not result.scores
    assert "no test of a forecast" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_predicate": None}, "Give both or neither"),
        ({"time_predicate": None, "time_column": None}, "Keep one label, or give --time-column"),
        ({"time_predicate": "onn"}, "Did you mean 'on'"),
        ({"time_predicate": "name"}, "urn:x:name must be a date"),
        ({"time_column": "id"}, "must be different ones"),
        ({"test": tables()["test"].assign(day="soon")}, "test, row 1, column 'day': 'soon' is not a time"),
        ({"test": tables()["test"].assign(day="01/02/2022")}, "could be 2022-01-02 or 2022-02-01.* as 2018-01-31"),
        ({"ignore": ["on"]}, "would see the future"),
        ({"val": tables()["test"]}, "in both the table val and the table test at the same time"),
        ({"test": tables()["test"].assign(day=None)}, "the time is empty"),
        ({"test": tables()["test"].assign(label="many"), "numeric": True}, "'many' is not a finite number"),
        (
            {"train": tables()["train"][:MACHINES].assign(day="1950-01-01")},
            "No node of the graph is dated at or before",
        ),
        ({"embeddings": "e.csv"}, "ends in .parquet"),
        ({"layers": -1}, "--layers -1 is out of range"),
    ],
)
def test_a_mistake_is_named(options, message):
    write()
    with pytest.raises(kgdrive.KgdriveError, match=message):
        run(**options)


@needs_shared
@pytest.mark.parametrize(("name", "predicate"), [("titan", "error"), ("f1", "positionOrder")])
def test_an_example_mapping_fits_its_tables(name, predicate):
    for table in (SHARED / "data/relational" / name).glob("*.csv"):
        pd.read_csv(table, dtype=str, nrows=200).to_csv(table.name, index=False)
    Path("mapping.yml").write_text((ROOT / f"mappings/examples/{name}.yml").read_text())
    assert CliRunner().invoke(app, "map mapping.yml -o g.nt").exit_code == 0
    assert all(f"/{name}/{each}>" in Path("g.nt").read_text() for each in ("date", predicate))


def test_events_without_a_time_are_named(caplog):
    write(":late a :Alert ; :machine :m1 .")
    run(layers=0, epochs=1)
    assert f"1 of the {len(ALERTS) + 1} nodes of urn:x:Alert, such as urn:x:late, have no time" in caplog.text
