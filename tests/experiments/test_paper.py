import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import BACKBLAZE, HEADER, needs_shared, write_csv
from safetensors.torch import load_file
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.experiments import paper
from kgdrive.rgcn.paper import PaperRGCN
from kgdrive.rgcn.value_graph import PaperNetwork
from kgdrive.workspace.folder import Workspace


@pytest.fixture(autouse=True)
def _few_epochs(monkeypatch):
    monkeypatch.setattr(paper, "PaperRGCN", partial(PaperRGCN, epochs=4))


@pytest.fixture
def built():
    lines = [f"2018-01-0{1 + n // 50},D{n:03},M,{int(n % 10 == 0)},{n % 4},{'' if n % 2 else 7}" for n in range(100)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *lines, header=HEADER + ",smart_197_raw"), index=False)


def test_the_rows_are_the_readings_with_their_own_days_status(built):
    values, failed = paper.paper_rows(Workspace(), Workspace().manifest())
    np.testing.assert_equal(values, {"smart5": np.arange(100) % 4, "smart197": [7, np.nan] * 50})
    assert np.flatnonzero(failed).tolist() == list(range(0, 100, 10))


def test_the_command_reports_beside_always_good_and_saves_no_forecaster(built):
    options = ["--preset", "paper", "--name", "rgcn", "--json", "-o", "r.html", "--figures", "svg"]
    found = json.loads(CliRunner().invoke(app, ["train-rgcn", *options], catch_exceptions=False).stdout)
    assert sum(found["rgcn"]["confusion"].values()) == sum(found["always_good"]["confusion"].values()) == 30
    assert (found["readings"], found["distinct_readings"], found["failures"]) == (100, 4, 10)
    assert found["attributes"] == ["smart5", "smart197"] and len(found["missing"]) == 7
    assert "AGF" in Path("r.html").read_text() and Path("r-loss.svg").is_file()
    PaperNetwork(2).load_state_dict(load_file(found["weights"]))
    assert not list(Workspace().models.glob("*"))


def test_unmerged_and_until(built):
    options = ["train-rgcn", "--preset", "paper", "--no-merge", "--until", "2018-01-01"]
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
    result = kgdrive.train_paper()
    assert (result.readings, result.failures, len(result.attributes)) == (10_905, 84, 9)
