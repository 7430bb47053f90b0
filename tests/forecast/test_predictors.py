"""The contract that every predictor keeps."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import QUICK, day, timeline_of

from kgdrive._common.days import day_number
from kgdrive.evaluation.metrics import measure
from kgdrive.forecast.predictors import KINDS, new_predictor
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.tabular import automl, h2o_jobs
from kgdrive.tabular.counters import AnyAboveZero
from kgdrive.tabular.h2o_process import shared_h2o

SHORT_MEMORY = QUICK.model_copy(
    update={
        "lags": (1, 3),
        "windows": (1, 7),
        "reach_days": 9,
        "neighbour_reach_days": 12,
        "fill_days": 3,
        "bridge_days": 4,
    }
)
CUT = day(59)


@pytest.fixture(scope="module")
def timeline(fleet):
    gappy = fleet.sample(frac=0.8, random_state=0).astype({"smart_5_raw": float})
    gappy.loc[gappy.index[::4], "smart_5_raw"] = np.nan
    return timeline_of(gappy)


@pytest.fixture(scope="module", params=KINDS)
def make(request):
    if request.param == "automl" and (problem := h2o_jobs.install_advice()):
        pytest.skip(problem)
    with pytest.MonkeyPatch.context() as patch, shared_h2o():
        patch.setattr(automl, "_NEGATIVE_ROWS", 1500)
        patch.setattr(h2o_jobs, "MAX_MODELS", 2)
        yield partial(RGCNPredictor, SHORT_MEMORY) if request.param == "rgcn" else partial(new_predictor, request.param)


@pytest.fixture(scope="module")
def predictor(make, timeline):
    predictor = make()
    predictor.fit(timeline, CUT)
    return predictor


@pytest.fixture(scope="module")
def risk(predictor, timeline):
    return predictor.risk(timeline)


def test_it_beats_chance_on_later_days(predictor, timeline, risk):
    quality = measure(timeline, risk, day_number(CUT) + 1, 30)
    lift = 3 if isinstance(predictor, AnyAboveZero) else 5  # a yes or no cannot rank among the flagged
    assert quality.average_precision > lift * quality.observed_rate


def test_it_is_the_same_without_the_later_days(make, predictor, timeline, risk):
    blind = make()
    blind.fit(timeline.until(CUT), CUT)
    if isinstance(predictor, automl.AutoMLPredictor):  # H2O writes the time of training into its file
        assert blind.save() | {"model.h2o": b""} == predictor.save() | {"model.h2o": b""}
        np.testing.assert_array_equal(blind.risk(timeline), risk)
    else:
        assert blind.save() == predictor.save()


def test_it_is_the_same_when_saved_and_loaded(predictor, timeline, risk):
    np.testing.assert_array_equal(type(predictor).load(predictor.save()).risk(timeline), risk)


def test_a_risk_depends_on_no_later_row_and_no_failure_of_its_day_or_later(predictor, timeline, risk):
    past = timeline.day <= day_number(day(70))
    np.testing.assert_array_equal(predictor.risk(timeline.select(past)), risk[past])
    flipped = timeline.failed ^ ((timeline.day >= day_number(day(70))) & (timeline.entity % 2 == 0))
    np.testing.assert_array_equal(predictor.risk(replace(timeline, failed=flipped))[past], risk[past])


def test_a_risk_depends_on_none_of_its_own_labels_but_on_others_earlier_ones(predictor, timeline, risk):
    own = timeline.entity == timeline.entity[timeline.failed][0]
    changed = predictor.risk(replace(timeline, failed=timeline.failed ^ (own & (timeline.day % 3 == 0))))
    np.testing.assert_array_equal(changed[own], risk[own])
    if isinstance(predictor, RGCNPredictor):
        assert (changed[~own] != risk[~own]).any()


def test_a_drive_that_has_heard_the_others_can_be_scored_alone(predictor, timeline, risk):
    keep = timeline.entity % 3 == 0
    np.testing.assert_array_equal(predictor.risk(predictor.with_others(timeline).select(keep)), risk[keep])


def test_a_risk_depends_on_nothing_beyond_its_memory(predictor, timeline, risk):
    newest = timeline.day.max()
    recent = timeline.select(timeline.day >= newest - predictor.memory_days)
    np.testing.assert_array_equal(predictor.risk(recent)[recent.day == newest], risk[timeline.day == newest])


def test_scoring_from_a_day_on_gives_the_same_risks(predictor, timeline, risk):
    expected = np.where(timeline.day >= day_number(day(97)), risk, np.nan)
    np.testing.assert_array_equal(predictor.risk(timeline, day(97)), expected)
    assert np.isnan(predictor.risk(timeline, day(200))).all()


def test_it_scores_one_reading_that_has_no_values(predictor, timeline):
    assert np.isfinite(predictor.risk(replace(timeline.take(np.array([0])), values={}, links={}))).all()
