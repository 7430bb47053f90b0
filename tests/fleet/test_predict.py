import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import build_from, day

from kgdrive import KgdriveError, predict

KEY = ["date", "serial_number"]


@pytest.fixture
def with_model(trained):
    """Builds another workspace, and gives it the saved model."""

    def build(frame, name="w"):
        shutil.copytree(trained / "models", build_from(frame, Path(name)) / "models")
        return name

    return build


def risks(workspace):
    return predict(since=day(0), workspace=workspace).set_index(KEY)["risk"].sort_index()


def test_the_newest_days_working_drives_are_ranked(fleet, trained):
    ranked, today = predict(workspace=trained), fleet[(fleet["date"] == day(99)) & (fleet["failure"] == 0)]
    assert list(ranked.columns[:4]) == [*KEY, "risk", "model"]
    assert sorted(ranked["serial_number"]) == sorted(today["serial_number"])
    to_replace = ranked["verdict"] == "replace"
    assert to_replace.is_monotonic_decreasing and ranked["risk"].groupby(to_replace).is_monotonic_decreasing.all()
    assert ranked["risk"].between(0, 1).all()
    pending = fleet.pivot(index="serial_number", columns="date", values="smart_197_raw")
    growth = (pending[day(99)] - pending[day(92)]).reindex(ranked["serial_number"]).dropna()
    assert ranked["smart197"].tolist() == pending[day(99)][ranked["serial_number"]].tolist()
    assert ranked.set_index("serial_number")["smart197_growth_7d"][growth.index].tolist() == growth.tolist()
    assert growth.head(5).sum() > 0
    np.testing.assert_array_equal(ranked["risk"], risks(trained)[ranked.set_index(KEY).index])


def test_since_gives_a_row_for_each_reading_in_csv_and_parquet(fleet, trained):
    ranked = predict(since=day(90), output="out.csv", workspace=trained)
    predict(since=day(90), output="out.parquet", workspace=trained)
    assert len(ranked) == (fleet["date"] >= day(90)).sum()
    for saved in (pd.read_csv("out.csv"), pd.read_parquet("out.parquet")):
        assert list(saved.columns) == list(ranked.columns)
        assert saved["serial_number"].tolist() == ranked["serial_number"].tolist()
        assert pd.to_datetime(saved["date"]).tolist() == ranked["date"].tolist()
        np.testing.assert_array_equal(saved["risk"].astype(np.float32), ranked["risk"])


def test_changing_later_days_changes_no_earlier_risk(fleet, trained, with_model):
    changed, later = fleet.copy(), fleet["date"] > day(79)
    changed.loc[later, ["smart_5_raw", "smart_194_raw", "smart_197_raw"]] += 50
    changed.loc[later, "model"] = "Another model"
    changed.loc[later & (fleet.index % 2 == 0), "serial_number"] += "-new"
    before, after = risks(trained), risks(with_model(changed[~later | (fleet.index % 7 > 0)]))
    cut = pd.Timestamp(day(79))
    pd.testing.assert_series_equal(after[:cut], before[:cut], check_exact=True)
    assert after[cut:].median() > 2 * before[cut:].median()


def test_a_status_changes_only_the_later_risks_of_other_drives(fleet, trained, with_model):
    own, is_later = "SIM00007", fleet["date"] >= day(80)
    flags = np.random.default_rng(0).integers(0, 2, len(fleet))
    before, cut = risks(trained), pd.Timestamp(day(80))
    after = risks(with_model(fleet.assign(failure=fleet["failure"].mask(is_later, flags))))
    pd.testing.assert_series_equal(after[:cut], before[:cut], check_exact=True)
    assert (after[cut:] != before[cut:]).mean() > 0.5
    after = risks(with_model(fleet.assign(failure=fleet["failure"].mask(fleet["serial_number"] == own, flags)), "own"))
    pd.testing.assert_series_equal(after[:, own], before[:, own], check_exact=True)


def test_unseen_drives_and_models_get_scores_from_one_reading(with_model):
    frame = pd.DataFrame({"serial_number": ["clean", "worn", "blank"], "smart_197_raw": [0, 400, None]})
    ranked = predict(workspace=with_model(frame.assign(date="2026-01-01", failure=0, model=["New", "New", None])))
    assert ranked["serial_number"][0] == "worn"
    assert len(ranked) == 3 and ranked["risk"].between(0, 1, inclusive="neither").all()


def test_a_drive_that_failed_long_ago_and_reports_again_is_to_replace(with_model):
    frame = pd.DataFrame(
        {"date": ["2020-01-01", *["2026-01-01"] * 2], "serial_number": list("AAB"), "failure": [1, 0, 0]}
    )
    ranked = predict(workspace=with_model(frame.assign(smart_5_raw=0)))
    assert ranked[["serial_number", "verdict"]].to_numpy().tolist() == [["A", "replace"], ["B", "ok"]]
    assert predict(workspace=with_model(frame.assign(smart_5_raw=0, failure=1), "all")).empty


def test_a_serial_that_looks_like_a_formula_stays_text(with_model):
    serials = ["007", "=1+1", 'a,"b']
    workspace = with_model(
        pd.DataFrame({"date": "2026-01-01", "serial_number": serials, "failure": 0, "smart_5_raw": 0})
    )
    for name in ("out.csv", "out.parquet"):
        predict(output=name, workspace=workspace)
    assert sorted(pd.read_parquet("out.parquet")["serial_number"]) == serials
    assert set(pd.read_csv("out.csv", dtype=str)["serial_number"]) == {"007", "'=1+1", 'a,"b'}


def test_a_missing_or_damaged_model_is_named(fleet, with_model):
    bare = build_from(fleet.head(5), Path("bare"))
    with pytest.raises(KgdriveError, match="kgdrive train-rgcn"):
        predict(model="rgcn", workspace=bare)
    assert predict(workspace=bare).attrs["model"] == "starter"
    workspace = with_model(fleet.head(5))
    with pytest.raises(KgdriveError, match="Did you mean 'rgcn'"):
        predict(model="rgnc", workspace=workspace)
    (weights,) = Path(workspace).glob("models/rgcn/*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(KgdriveError, match=f"{weights.name} is damaged"):
        predict(workspace=workspace)
