import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, build_from, day, needs_shared
from typer.testing import CliRunner

import kgdrive
from kgdrive._common.errors import KgdriveError
from kgdrive.cli.commands import app
from kgdrive.report.comparison import describe_comparison
from kgdrive.rgcn import paper, weighted
from kgdrive.tabular import h2o_jobs
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import load_model, save_model


@pytest.fixture(scope="module")
def built(built_fleet, tmp_path_factory):
    return shutil.copytree(built_fleet, tmp_path_factory.mktemp("compare") / "workspace")


@pytest.fixture
def root(built):
    return shutil.copytree(built, Path("kgdrive-data"))


@needs_shared
def test_the_table_is_what_the_independent_scorer_makes_of_the_saved_models(root, fleet):
    arguments = f"compare --models rule,counters,lightgbm --until {day(62)} --since {day(64)} --json"
    result = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    scorer = runpy.run_path(str(SHARED / "tools/score.py"))
    rows = scorer["label"](fleet.assign(date=pd.to_datetime(fleet["date"]).astype("datetime64[s]")), str(day(64)), 30)
    assert result["drive_days"] == len(rows)
    for name, ours in result["models"].items():
        kgdrive.predict(model=name, since=day(64), output="risks.parquet")
        theirs = scorer["measure"](
            rows, scorer["risks"](rows, scorer["read"]("risks.parquet", [*scorer["KEY"], "risk"]))
        )
        figures = [ours[key] for key in ("average_precision", "caught_at_0_2_percent", "caught_at_1_percent")]
        assert figures == pytest.approx(list(theirs.values()), abs=5e-4), name


def test_seeds_the_report_and_its_figures(root):
    result = kgdrive.compare(models=["rule", "lightgbm"], seeds=2)
    first, second = (run.average_precision for run in result.models["lightgbm"].seeds)
    assert first != second
    assert result.models["lightgbm"].average_precision == pytest.approx((first + second) / 2)
    assert len(result.models["rule"].seeds) == 1
    assert load_model(Workspace(root), "lightgbm")[0].data.last_day == result.trained_until < result.first_day

    text = " ".join(describe_comparison(result).split())
    assert "simulated" in text
    assert "lightgbm has the highest AP. Behind it by more than noise: rule (-" in text
    files = kgdrive.save_report(result, "r.html", figures="svg")
    figures = [f"r-{name}.svg" for name in ("precision-recall", "caught", "calibration", "warning")]
    assert [file.name for file in files] == ["r.html", *figures]
    assert files[0].read_text().count("<svg") == 4


def test_the_users_own_model_is_never_replaced(root):
    workspace = Workspace(root)
    kgdrive.compare(models="counters", until=day(60))
    card, files = load_model(workspace, "counters")
    own = save_model(workspace, card.model_copy(update={"notes": []}), files)
    for until in (day(55), day(50)):
        assert kgdrive.compare(models="counters", until=until).models["counters"].saved_as == "compare-counters"
        assert load_model(workspace, "compare-counters")[0].data.last_day == until
    assert load_model(workspace, "counters")[0] == own


@pytest.mark.parametrize(("absent", "cure"), [("_java", "apt install"), ("_jar", r"kgdrive\[h2o\]")])
def test_without_h2o_one_line_says_why_and_the_others_run(root, monkeypatch, caplog, absent, cure):
    monkeypatch.setattr(h2o_jobs, absent, lambda: None)
    result = kgdrive.compare(models="automl, rule")
    assert (list(result.models), list(result.skipped)) == (["rule"], ["automl"])
    assert [record.message for record in caplog.records if "H2O" in record.message] == [
        f"Leaving out automl. {result.skipped['automl']}"
    ]
    with pytest.raises(KgdriveError, match=cure):
        kgdrive.compare(models="automl")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "lightgmb"}, "Did you mean 'lightgbm'"),
        ({"models": ","}, "Choose from"),
        ({"protocol": "papr"}, "Did you mean 'paper'"),
        ({"protocol": "paper", "since": day(50)}, "no --since"),
        ({"protocol": "paper", "models": "lightgbm"}, "no predictor 'lightgbm'"),
        ({"seeds": 0}, "--seeds 0"),
        ({"horizon": 0}, "--horizon 0"),
        ({"horizon": 60}, "too little to compare"),
        ({"until": day(50), "since": day(50)}, "learned from"),
        ({"until": day(90)}, "No failure can be scored"),
        ({"until": day(-1)}, "The readings run from"),
        ({"until": day(5), "models": "lightgbm"}, "Too little to learn"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(built, options, message):
    with pytest.raises(KgdriveError, match=message):
        kgdrive.compare(**{"models": "rule"} | options, workspace=built)
    assert not list(built.glob("models/*"))


def test_a_bad_report_name_is_refused_before_the_work():
    for arguments, message in (("-o r.pdf", ".html"), ("--figures png", "Add -o"), ("-o r.html --figures gif", "png")):
        assert message in str(CliRunner().invoke(app, f"compare {arguments}").exception)


@pytest.mark.skipif(bool(h2o_jobs.install_advice()), reason=h2o_jobs.install_advice() or "")
def test_the_papers_protocol_scores_every_predictor_on_the_same_rows(fleet, monkeypatch):
    for module, epochs in ((paper, 5), (weighted, 20)):
        monkeypatch.setattr(module, "DEFAULTS", replace(module.DEFAULTS, epochs=epochs))
    monkeypatch.setattr(h2o_jobs, "MAX_MODELS", 1)
    marks = np.arange(400) % 2
    root = build_from(fleet[:400].assign(failure=marks, smart_197_raw=8 * marks), Path("small"))
    result = kgdrive.compare(protocol="paper", workspace=root)
    assert list(result.models) == ["always_good", "rule", "automl", "rgcn", "weighted_rgcn"]
    good, failed = map(sum, result.models["always_good"].test.matrix)
    assert (good + failed, failed > 0) == (60, True)
    assert all(list(map(sum, model.test.matrix)) == [good, failed] for model in result.models.values())
    assert result.models["rule"].test.failed.recall == 1
    assert result.models["automl"].test.failed.f1 == 1
    precisions = result.to_pandas().set_index("model")["average_precision"].drop("rgcn").to_dict()
    assert precisions == pytest.approx({"always_good": failed / 60, "rule": 1, "automl": 1, "weighted_rgcn": 1})
    assert "weighted_rgcn 1.000" in repr(result) and len(repr(result)) < 120
    assert json.loads(result.model_dump_json())["models"]["always_good"]["accuracy"] == good / 60
    assert result.leaderboard[0].model in kgdrive.save_report(result, "r.html")[0].read_text()
    assert not list(root.glob("models/*"))
