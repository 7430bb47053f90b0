import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, day, needs_shared, timeline_of
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from kgdrive._common.days import day_number
from kgdrive.evaluation.metrics import average_precision, measure


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=40))
def test_average_precision_equals_scikit_learns_with_ties(pairs):
    positive, risk = map(np.array, zip((True, 2), *pairs, strict=True))
    assert average_precision(positive, risk) == pytest.approx(average_precision_score(positive, risk))


def test_rows_without_a_risk_rank_last_and_tie():
    positive, risk = np.array([1, 0, 1, 1, 0], bool), np.float32([0.9, 0.8, 0, -np.inf, -np.inf])
    assert average_precision(positive, risk) == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)


def test_reading_a_model_card_loads_neither_scikit_learn_nor_scipy():
    script = "import sys, kgdrive.workspace.models; assert not {'sklearn', 'scipy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)


@needs_shared
@pytest.mark.parametrize(("seed", "horizon"), [(0, 30), (1, 30), (2, 7)])
def test_the_metrics_equal_the_independent_scorers(fleet, seed, horizon):
    scorer, random = runpy.run_path(str(SHARED / "tools/score.py")), np.random.default_rng(seed)
    frame = fleet.sample(frac=0.9, random_state=seed).sort_values(["serial_number", "date"], ignore_index=True)
    frame.loc[random.random(len(frame)) < 0.0003, "failure"] = 1  # drives that report again after failing
    frame["risk"] = (np.log1p(frame["smart_197_raw"]) + random.normal(0, 0.5, len(frame))).round(1)
    ours = measure(timeline_of(frame), frame["risk"].to_numpy(), day_number(day(20)), horizon)

    frame["date"] = pd.to_datetime(frame["date"])
    rows = scorer["label"](frame, str(day(20)), horizon)
    theirs = scorer["measure"](rows, scorer["risks"](rows, frame))
    assert (ours.drive_days, ours.observed_rate) == (len(rows), rows["positive"].mean())
    assert [ours.average_precision, ours.caught_at_0_2_percent, ours.caught_at_1_percent] == pytest.approx(
        list(theirs.values()), rel=1e-12
    )
