import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import build_from, day
from typer.testing import CliRunner

from kgdrive._common.errors import KgdriveError
from kgdrive.cli.commands import app
from kgdrive.experiments import regress
from kgdrive.experiments.regress import FailedDriveReadings, Regression
from kgdrive.graph.timeline import Timeline
from kgdrive.tabular import regressors


def timeline(drives=10, days=20, fail_on=15):
    """The even drives fail, and go on reporting."""
    entity, dates = np.repeat(np.arange(drives), days), np.tile(np.arange(days), drives)
    failed = (entity % 2 == 0) & (dates == fail_on)
    values = {"hours": (1000 * entity + dates).astype(np.float32), "label": failed.astype(np.float32)}
    values["blank_on_failure"] = np.where(failed, np.nan, entity).astype(np.float32)
    return Timeline(entity, dates, failed, values, {})


def test_recognising_a_drive_scores_well_by_row_and_not_by_drive(monkeypatch):
    monkeypatch.setattr(regressors, "_EPOCHS", 5)
    random = np.random.default_rng(0)
    rows = [
        (day(number), f"S{drive}", "M", int(number == last), age + 24 * number)
        for drive, (last, age) in enumerate(zip(random.integers(5, 40, 12), random.permutation(12) * 2000, strict=True))
        for number in range(last + 1)
    ]
    build_from(pd.DataFrame(rows, columns=["date", "serial_number", "model", "failure", "smart_9_raw"]), Path("w"))
    done = CliRunner().invoke(app, "regress -w w --json -o r.html --figures png", catch_exceptions=False)
    scores = json.loads(done.stdout)
    assert {split: list(fits) for split, fits in scores.items()} == {
        key: [*regressors.REGRESSORS] for key in ("row", "drive")
    }
    assert scores["row"]["random_forest"]["r2"] > 0.6 > 0 > scores["drive"]["random_forest"]["r2"]
    assert scores["row"]["mean"]["r2"] == pytest.approx(0, abs=0.05)
    assert Path("r.html").read_text().count("<svg") == len(list(Path().glob("r-*.png"))) == 5


def test_the_rows_count_down_to_the_first_failure_and_hold_no_trace_of_it():
    data = FailedDriveReadings.of(timeline(), seed=0)
    assert data.days_left.tolist() == list(range(15, -1, -1)) * 5
    assert data.inputs == ["blank_on_failure", "hours"]
    assert not np.isnan(data.values).any()


def test_a_large_fleet_is_sampled(monkeypatch):
    monkeypatch.setattr(regress, "_MOST_DRIVES", 8)
    monkeypatch.setattr(regress, "_MOST_ROWS", 100)
    data = FailedDriveReadings.of(timeline(drives=60), seed=0)
    assert (len(data.day), len(set(data.drive)), data.available) == (100, 8, 480)
    np.testing.assert_array_equal(data.days_left, 15 - data.day)


@pytest.mark.parametrize(("options", "message"), [({"drives": 8}, "there are 4"), ({"fail_on": 0}, "earlier days")])
def test_too_little_is_named(options, message):
    with pytest.raises(KgdriveError, match=message):
        FailedDriveReadings.of(timeline(**options), seed=0)


def test_the_result_is_a_table_with_a_short_repr():
    data = FailedDriveReadings.of(timeline(), seed=0)
    folds = regressors.grouped_folds(data.drive, 0)
    fit = regressors.cross_validate("mean", data.values, data.days_left, folds, 0)
    result = Regression({"mean": fit}, {"mean": fit}, data, simulated=False)
    assert result.to_pandas().loc[("drive", "mean")].tolist() == [fit.mse, fit.mae, fit.r2]
    assert repr(result) == f"<Regression: best R² {fit.r2:.2f} by row, and {fit.r2:.2f} by drive>"
