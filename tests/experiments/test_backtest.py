import json
import shutil
from pathlib import Path

import pytest
from helpers import build_from, day
from typer.testing import CliRunner

from kgdrive import KgdriveError, backtest
from kgdrive._common.days import day_number
from kgdrive.cli.commands import app
from kgdrive.evaluation.metrics import measure
from kgdrive.experiments.backtest import newest_backtest
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import new_predictor
from kgdrive.workspace.folder import Workspace

OPTIONS = {"model": "lightgbm", "since": day(70), "every": 15, "horizon": 10, "top": 3}


@pytest.fixture(scope="module")
def root(built_fleet, tmp_path_factory):
    return shutil.copytree(built_fleet, tmp_path_factory.mktemp("backtest") / "workspace")


@pytest.fixture(scope="module")
def result(root):
    return backtest(**OPTIONS, workspace=root)


def test_it_counts_the_failures_of_each_period_and_catches_some(fleet, result):
    assert [(period.first_day, period.last_day) for period in result.periods] == [
        (day(70), day(84)),
        (day(85), day(99)),
    ]
    failures = fleet[fleet["failure"] == 1]["date"]
    counts = [failures.between(day(71), day(84)).sum(), failures.between(day(85), day(99)).sum()]
    assert [period.failures for period in result.periods] == counts == result.to_pandas()["failures"].tolist()
    assert repr(result).endswith(f"caught {result.total.caught} of {sum(counts)} failures>")
    assert result.total.replaced == result.counters.replaced == 5 * 3
    assert 0 < result.counters.caught < result.counters.failures and 0 < result.counters.false_alarms < 50
    assert 0.5 < result.total.expected / result.total.actual < 2 and result.counters.expected is None


def test_a_period_is_ranked_by_a_model_of_the_days_before_it(root, result):
    timeline = FleetHistory.load(Workspace(root), Workspace(root).manifest()).hard_disks()
    predictor = new_predictor("lightgbm", horizon=10)
    predictor.fit(timeline.until(day(84)), day(84))
    quality, period = measure(timeline, predictor.risk(timeline), day_number(day(85)), 10), result.periods[-1]
    assert period.average_precision == pytest.approx(quality.average_precision)
    assert period.expected / period.actual == pytest.approx(quality.mean_risk / quality.observed_rate)


def test_days_on_which_few_drives_report_do_not_set_the_alarm_level(fleet, result, tmp_path):
    thin = fleet["date"].between(day(58), day(69)) & (fleet["failure"] == 0)
    clean = fleet["serial_number"].isin(fleet[thin & (fleet["smart_5_raw"] == 0)]["serial_number"].unique()[:3])
    root = build_from(fleet[~thin | clean], tmp_path / "thin")
    assert (
        backtest(**OPTIONS | {"model": "counters"}, workspace=root).total.false_alarms
        < 2 * result.counters.false_alarms
    )


def test_the_command_prints_reports_and_keeps_its_result(root):
    arguments = ["backtest", "--model", "rule", "-w", str(root)]
    text = CliRunner().invoke(app, [*arguments, "-o", "replay.html"], catch_exceptions=False).stdout
    kept = newest_backtest(Workspace(root))
    sentence = f"Alarms caught {kept.total.caught} of {kept.total.failures} failures"
    assert (
        sentence in text and sentence in Path("replay.html").read_text() and "<svg" in Path("replay.html").read_text()
    )
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout) == kept.model_dump(mode="json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": day(5)}, "too little to learn from. Give a day from"),
        ({"since": day(100)}, "too little to replay"),
        ({"every": 0}, "--every 0 is out of range"),
        ({"time_limit": 0}, "--time-limit 0 is out of range"),
        ({"model": "starter"}, "no kind of model 'starter'"),
        ({"horizon": 99}, "nothing to replay"),
    ],
)
def test_a_bad_option_says_why(root, options, message):
    with pytest.raises(KgdriveError, match=message):
        backtest(**{"model": "rule"} | options, workspace=root)
