import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import BACKBLAZE, QUICK, ROOT, build_from, day, needs_shared, simulated_frame, timeline_of, write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive import KgdriveError
from kgdrive.cli.commands import app
from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.fitting import can_learn, check_history, fit
from kgdrive.forecast.predictors import new_predictor
from kgdrive.forecast.rgcn.predictor import RGCNPredictor

MONTHLY = 0.015 * 30 / 365  # the risk within 30 days at 1.5% a year


@pytest.fixture(scope="module")
def failed_only(fleet, tmp_path_factory):
    frame = fleet[fleet.groupby("serial_number")["failure"].transform("max") == 1]
    return build_from(frame, tmp_path_factory.mktemp("failed") / "workspace")


def judged_by(root, model="rgcn"):
    """Returns the list's rows of a clean drive and of a dying one, under a model of the workspace `root`."""
    rows = [
        f"{day(n)},{name},ST4000DM000,0,{n * k},{n * k}" for n in range(9) for name, k in (("clean", 0), ("dying", 40))
    ]
    header = "date,serial_number,model,failure,smart_197_raw,smart_187_raw"
    kgdrive.build_kg(write_csv(Path("two.csv"), *rows, header=header), index=False, workspace="two")
    shutil.copytree(Path(root, "models"), "two/models", dirs_exist_ok=True)
    listed = kgdrive.predict(model=model, workspace="two").set_index("serial_number")
    return listed.loc["clean"], listed.loc["dying"]


def test_every_command_asks_for_the_rate_of_failed_drives(failed_only):
    for command in ("train-rgcn", "train-rgcn --start-from starter", "compare --until 2025-03-10", "backtest"):
        with pytest.raises(KgdriveError, match=r"not believable.*healthy drives were left out.*--failure-rate PERCENT"):
            CliRunner().invoke(app, [*command.split(), "-w", str(failed_only)], catch_exceptions=False)
    assert not (failed_only / "models").exists()


@pytest.mark.parametrize("horizon", [7, 30, 60])
def test_failed_drives_alone_give_a_model_at_the_stated_rate(failed_only, horizon):
    root = shutil.copytree(failed_only, "kgdrive-data")
    command = f"train-rgcn --failure-rate 1.5 --horizon {horizon} --json"
    card = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert card["failure_rate"] == 1.5 and card["observed_failure_rate"] > 500 and "'starter'" in card["notes"][-1]
    clean, dying = judged_by(root)
    assert 0.3 < clean["risk"] / (MONTHLY * horizon / 30) < 1.5
    assert (clean["verdict"], dying["verdict"]) == ("ok", "replace")


def test_compare_and_backtest_calibrate_too_and_leave_out_what_cannot_learn(failed_only):
    root, options = shutil.copytree(failed_only, "kgdrive-data"), {"failure_rate": 1.5, "horizon": 10}
    result = kgdrive.compare(models="lightgbm,rgcn", until=day(75), **options)
    assert "too few healthy drives" in result.skipped["lightgbm"]
    assert 0.3 < judged_by(root)[0]["risk"] / (MONTHLY / 3) < 1.5
    assert kgdrive.backtest(since=day(80), **options).failure_rate == 1.5


@needs_shared
@pytest.mark.parametrize("name", ["st4000dm000_2016_sample.csv", "failed_drives_2024q1.csv"])
def test_real_samples_need_the_rate_and_then_leave_a_clean_drive_alone(name):
    kgdrive.build_kg(BACKBLAZE / name, index=False)
    with pytest.raises(KgdriveError, match="--failure-rate PERCENT"):
        kgdrive.train_rgcn()
    kgdrive.train_rgcn(failure_rate=1.5)
    clean, dying = judged_by("kgdrive-data")
    assert 0.15 < clean["risk"] / MONTHLY < 1.5
    assert (clean["verdict"], dying["verdict"]) == ("ok", "replace")


@pytest.fixture(scope="module")
def whole():
    return timeline_of(simulated_frame(drives=3000, days=100))


@pytest.mark.parametrize("kind", ["rgcn", "lightgbm"])
@pytest.mark.parametrize("sample", ["weekly", "few healthy"])
def test_a_model_of_a_sample_is_calibrated_on_the_whole_fleet(whole, kind, sample):
    outcomes = Outcomes.of(whole)
    if sample == "weekly":
        part, rate = whole.select(((whole.day + whole.entity) % 7 == 0) | whole.failed), None
    else:
        part, rate = whole.select(outcomes.fails | (whole.entity % 3 == 0)), 14.0
    check_history(part, 30, rate)
    settings = QUICK.model_copy(update={"rounds": 4})
    predictor = RGCNPredictor(settings, failure_rate=rate) if kind == "rgcn" else new_predictor(kind, failure_rate=rate)
    assert fit(predictor, part, day(99), rate) is None
    scored = part if sample == "weekly" else whole.until(day(69))
    mean_risk = predictor.risk(scored)[(scored.day < scored.day.min() + 70) & ~scored.failed].mean()
    assert 0.7 < mean_risk / outcomes.positive(30)[whole.day < whole.day.min() + 70].mean() < 1.4


def test_an_rgcn_is_not_trained_on_a_handful_of_healthy_drives_with_errors(whole):
    part = whole.select(Outcomes.of(whole).fails | (whole.entity % 10 == 0))
    assert [can_learn(new_predictor(kind), part, 14) for kind in ("lightgbm", "rgcn")] == [True, False]


def test_unrecorded_failures_and_a_horizon_between_readings_are_refused(whole):
    unflagged = replace(whole, failed=np.zeros(len(whole), bool), day=7 * whole.day)
    with pytest.raises(KgdriveError, match=r"failures went unrecorded.*--failure-rate"):
        check_history(unflagged, 30, None)
    assert not can_learn(new_predictor("rgcn"), unflagged, 1.5)
    with pytest.raises(KgdriveError, match=r"read every 7 days.*--horizon 7"):
        check_history(replace(whole, day=7 * whole.day), 3, None)


@pytest.mark.parametrize("rate", [0, 0.015, -1, 150, float("nan")])
def test_a_rate_that_is_no_percentage_is_refused(rate):
    with pytest.raises(KgdriveError, match=r"--failure-rate .* is out of range"):
        kgdrive.train_rgcn(failure_rate=rate)


def test_an_old_model_of_an_unbelievable_rate_opens_but_is_not_the_default():
    shutil.copytree(ROOT / "tests/fixtures/format-1/workspace", "kgdrive-data")  # 35 of its 100 drives fail in 6 days
    for asked, used in ((None, "starter"), ("rgcn", "rgcn")):
        listed = kgdrive.predict(model=asked)
        assert listed.attrs["model"] == used
        assert "'rgcn' are far too high" in listed.attrs["notes"][0]
    with pytest.raises(KgdriveError, match="far too high"):
        kgdrive.train_rgcn(start_from="rgcn")
