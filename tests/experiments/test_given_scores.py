import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, build_from, day, needs_shared, simulated_frame, write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive import KgdriveError
from kgdrive.cli.commands import app
from kgdrive.report.comparison import describe_comparison

OPTIONS = {"models": "counters", "until": day(9), "horizon": 7}


@pytest.fixture(scope="module")
def frame():
    return simulated_frame(drives=900, days=25)


@pytest.fixture(scope="module")
def root(frame, tmp_path_factory):
    return build_from(frame, tmp_path_factory.mktemp("scores") / "w")


@needs_shared
def test_given_risks_score_as_the_independent_scorer_scores_them(root, frame):
    risks = frame.assign(risk=np.log1p(frame["smart_197_raw"]) + np.random.default_rng(0).normal(size=len(frame)))
    risks = risks[["risk", "serial_number", "date"]].sample(frac=0.8, random_state=0)
    risks.iloc[:50, 0] = np.nan
    risks.to_csv("a.csv", index=False)
    risks.to_parquet("b.parquet")
    arguments = f"compare --models counters --until {day(9)} --horizon 7 --scores a=a.csv --scores b=b.parquet --json"
    printed = CliRunner().invoke(app, [*arguments.split(), "--workspace", str(root)], catch_exceptions=False).stdout
    scorer = runpy.run_path(str(SHARED / "tools/score.py"))
    rows = scorer["label"](frame.astype({"date": "datetime64[s]"}), str(day(10)), 7)
    theirs = scorer["read"]("a.csv", [*scorer["KEY"], "risk"])
    expected = scorer["measure"](rows, scorer["risks"](rows, theirs))
    for name in "ab":
        ours = json.loads(printed)["models"][name]
        figures = [ours[key] for key in ("average_precision", "caught_at_0_2_percent", "caught_at_1_percent")]
        assert figures == pytest.approx(list(expected.values()))
        assert ours["missing_rows"] == rows.merge(theirs, how="left")["risk"].isna().sum() > 0


def test_a_dataframe_is_reported_beside_the_predictors(root, frame):
    failure_day = frame["date"].where(frame["failure"] == 1).astype("datetime64[s]").groupby(frame["serial_number"])
    ahead = (failure_day.transform("min") - frame["date"].astype("datetime64[s]")).dt.days
    oracle = frame.assign(risk=1.0)[ahead.between(1, 7)].set_index(["date", "serial_number"])
    result = kgdrive.compare(scores={"<oracle>": oracle}, workspace=root, **OPTIONS)
    table = result.to_pandas()
    assert table.index.tolist() == ["counters", "<oracle>"] and table.loc["<oracle>", "average_precision"] == 1
    assert (table["interval_low"] <= table["interval_high"]).all()
    assert repr(result).endswith("<oracle> 1.000>") and len(str(result)) < 120
    missing = round(result.drive_days * (1 - result.observed_rate))
    assert f"<oracle> has no risk for {missing:,} of" in " ".join(describe_comparison(result).split())
    assert "<oracle>" not in kgdrive.save_report(result, "r.html")[0].read_text()
    assert not (root / "models/<oracle>").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["2025-01-15,A,1", "2025-01-16,A,1", "2025-01-15,A,2"], "line 4: A has a second risk on 2025-01-15"),
        (["2025-01-15,A,1", "2025-01-16,A,high"], "line 3, column 'risk': 'high'"),
        (["2025-01-15,A,inf"], "line 2, column 'risk': it is infinite"),
        (["soon,A,1"], "line 2, column 'date'"),
        (["2025-01-15,,1"], "line 2, column 'serial_number': it is empty"),
        (["2025-01-15,unknown,1"], "no risk for any drive and day that is scored"),
        ([], "has no rows"),
    ],
)
def test_bad_rows_are_refused(root, rows, message):
    file = write_csv(Path("s.csv"), *rows, header="date,serial_number,risk")
    with pytest.raises(KgdriveError, match=message):
        kgdrive.compare(scores={"mine": file}, workspace=root, **OPTIONS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": {"mine": "absent.csv"}}, "there is no file absent.csv"),
        ({"scores": {"mine": pd.DataFrame({"date": [], "serial_number": [], "risks": []})}}, "no column 'risk'"),
        ({"scores": {"rgcn": "s.csv"}}, "names one of kgdrive's predictors"),
        ({"scores": "s.csv"}, "a name for each file"),
        ({"scores": {"mine": "s.csv"}, "protocol": "paper"}, "--scores is for forecasts"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(KgdriveError, match=message):
        kgdrive.compare(models="rule", **options)


@pytest.mark.parametrize(("pairs", "message"), [(["s.csv"], "lacks a name"), (["a=s.csv", "a=t.csv"], "'a' twice")])
def test_the_command_needs_one_name_for_each_file(pairs, message):
    with pytest.raises(KgdriveError, match=message):
        CliRunner().invoke(app, ["compare", *(f"--scores={pair}" for pair in pairs)], catch_exceptions=False)
