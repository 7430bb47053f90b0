import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import BACKBLAZE, HEADER, needs_shared, write_csv
from safetensors.torch import load_file
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.workspace.folder import Workspace


@pytest.fixture
def built():
    lines = [f"2018-01-0{1 + n // 50},D{n:03},M,{int(n % 10 == 0)},{n % 4},{'' if n % 2 else 7}" for n in range(100)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *lines, header=HEADER + ",smart_197_raw"), index=False)


def test_the_command_reports_beside_always_good_and_saves_no_forecaster(built):
    options = ["--preset", "paper", "--epochs", "4", "--name", "rgcn", "--json", "-o", "r.html", "--figures", "svg"]
    found = json.loads(CliRunner().invoke(app, ["train-rgcn", *options], catch_exceptions=False).stdout)
    for kind in ("rgcn", "weighted_rgcn", "always_good"):
        assert sum(found[kind]["confusion"].values()) == 30 and 0 < found[kind]["average_precision"] <= 1
    assert (found["readings"], found["distinct_readings"], found["failures"]) == (100, 4, 10)
    assert found["attributes"] == ["smart5", "smart197"] and len(found["missing"]) == 7
    assert all(word in Path("r.html").read_text() for word in ("AGF", "AP", "weighted RGCN"))
    assert Path("r-loss.svg").is_file()
    assert load_file(found["weights"])["layers.3.comp"].shape == (4, 4)
    assert not list(Workspace().models.glob("*"))


@pytest.mark.parametrize("layers", [0, 2])
def test_the_controls_reach_both_networks_and_every_reading_gets_an_embedding(built, layers):
    given = {"layers": layers, "width": 5, "bases": 0, "epochs": 3, "learning_rate": 0.02, "dropout": 0.1}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    command = ["train-rgcn", "--preset", "paper", *options, "--embeddings", "e.parquet", "--json"]
    found = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert found["settings"] == {"rgcn": given, "weighted_rgcn": given} and len(found["train_loss"]) == 3
    states = pd.read_parquet("e.parquet").set_index(["serial_number", "date"]).sort_index()
    assert states.shape == (100, 5 if layers else 3)
    assert states[:96].to_numpy().tolist() == states[4:].to_numpy().tolist()  # the values repeat every four readings


def test_the_result_is_a_table_and_has_a_short_repr(built):
    result = kgdrive.train_paper(epochs=2)
    table = result.to_pandas().set_index("model")
    assert table["average_precision"].to_dict() == result.average_precision
    assert table.loc["weighted_rgcn", "recall"] == result.weighted_test.failed.recall
    assert "100 readings" in repr(result) and len(repr(result)) < 120


def test_unmerged_and_until(built):
    options = ["train-rgcn", "--preset", "paper", "--epochs", "4", "--no-merge", "--until", "2018-01-01"]
    text = CliRunner().invoke(app, options, catch_exceptions=False).stdout
    assert "50 readings (50 nodes), 5 of them failed" in text and 'always "good"' in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "papers"], "only preset is paper"),
        (["--preset", "paper", "--horizon", "30"], "--horizon is for forecasts"),
        (["--preset", "paper", "-o", "r.pdf"], ".html"),
        (["--preset", "paper", "--name", "../x"], "cannot name a model"),
        (["--preset", "paper", "--peers"], "--peers is for forecasts"),
        (["--preset", "paper", "--layers", "-1"], "--layers -1 is out of range"),
        (["--preset", "paper", "--embeddings", "e.pdf"], "e.pdf"),
        (["--no-merge"], "needs --preset paper"),
    ],
)
def test_options_that_do_not_apply_are_refused(built, options, message):
    with pytest.raises(kgdrive.KgdriveError, match=message):
        CliRunner().invoke(app, ["train-rgcn", *options], catch_exceptions=False)


@pytest.mark.parametrize(("column", "failure", "message"), [(5, 0, "0 failed"), (9, 1, "none of the paper's")])
def test_data_that_cannot_teach_is_refused(column, failure, message):
    lines = [f"2018-01-01,D{n},M,{failure},1" for n in range(20)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *lines, header=HEADER.replace("5", str(column))), index=False)
    with pytest.raises(kgdrive.KgdriveError, match=message):
        kgdrive.train_paper()


@needs_shared
def test_the_2016_sample_has_all_nine_attributes():
    kgdrive.build_kg(BACKBLAZE / "st4000dm000_2016_sample.csv", mapping="paper", index=False)
    result = kgdrive.train_paper(epochs=40)
    assert (result.readings, result.failures, len(result.attributes)) == (10_905, 84, 9)
    assert result.test.true_positives == 0 < result.weighted_test.true_positives
    assert result.average_precision["weighted_rgcn"] > 10 * result.average_precision["always_good"]
