from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import QUICK, day, timeline_of

from kgdrive import KgdriveError
from kgdrive.evaluation.labels import Outcomes
from kgdrive.evaluation.metrics import scorable_risks
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.graph.timeline import Link, Timeline


def fitted(timeline, **changes):
    predictor = RGCNPredictor(QUICK.model_copy(update=changes))
    predictor.fit(timeline, day(99))
    return predictor


def test_the_seed_decides_the_model_and_the_callers_random_state_is_kept(fleet):
    timeline, state = timeline_of(fleet), torch.get_rng_state()
    assert fitted(timeline, seed=1).save() == fitted(timeline, seed=1).save()
    assert not np.array_equal(fitted(timeline, seed=1).risk(timeline), fitted(timeline, seed=2).risk(timeline))
    assert torch.equal(torch.get_rng_state(), state)


def test_leaving_out_the_days_that_are_never_scored_changes_no_held_out_risk(fleet):
    timeline = timeline_of(fleet)
    # The last drives have readings only on those days.
    timeline = timeline.select((timeline.entity < timeline.entity.max() - 5) | (timeline.day > timeline.day.max() - 20))
    predictor, is_scorable = fitted(timeline, epochs=1), timeline.day <= timeline.day.max() - 30
    risk = scorable_risks(predictor.held_out_risk, predictor.with_others(timeline), 30, rows_at_once=20_000)
    assert np.array_equal(risk, np.where(is_scorable, predictor.held_out_risk(timeline), np.nan), equal_nan=True)


def test_weights_that_do_not_fit_are_refused(fleet):
    wide, narrow = (fitted(timeline_of(fleet), width=width, epochs=1).save() for width in (8, 4))
    with pytest.raises(KgdriveError, match="Train it again"):
        RGCNPredictor.load(wide | {"weights.safetensors": narrow["weights.safetensors"]})


def test_training_lowers_the_held_out_loss(fleet):
    losses = np.mean(fitted(timeline_of(fleet), epochs=6, steps_per_epoch=5).losses, 0)
    assert losses[-1] < losses[0]


def test_errors_that_grew_lately_weigh_more_than_old_ones_and_than_none(fleet):
    entity, days = np.divmod(np.arange(3 * 80), 80)
    pending = np.where(entity == 2, np.maximum(days - 70, 0) * 8, entity * 72).astype(np.float32)
    drives = Timeline(entity, days, np.zeros(len(days), bool), {"smart197": pending}, {})
    clean, old, growing = fitted(timeline_of(fleet)).risk(drives)[days == 79]
    assert clean < old < growing / 2


def test_one_failure_condemns_no_pod_but_many_condemn_a_model(fleet):
    timeline = timeline_of(fleet)
    fails, rows = Outcomes.of(timeline).fails, np.arange(len(timeline))
    pods = Link(rows, timeline.entity % 30, [f"pod {number}" for number in range(30)])
    models = Link(rows, (fails | (timeline.entity % 20 == 0)).astype(int), ["good", "bad"])
    spreads = fitted(replace(timeline, links={"model": models, "pod": pods})).members[0]["network.identity_scales"]
    assert spreads[:2].min() == 1 and spreads[2:].max() <= 0.5


def test_messages_reach_further_back_than_a_rows_own_inputs(fleet):
    timeline = timeline_of(fleet[fleet["serial_number"] == "SIM00001"])
    predictor, warmer = fitted(timeline_of(fleet)), timeline.values["smart194"].copy()
    warmer[0] += 20
    changed = predictor.risk(replace(timeline, values=timeline.values | {"smart194": warmer})) != predictor.risk(
        timeline
    )
    assert changed[timeline.day - timeline.day[0] > max(QUICK.windows)].any()


def test_identities_constants_and_restated_labels_are_no_inputs(fleet):
    timeline = timeline_of(fleet)
    rows, first = np.arange(len(timeline)), timeline.day.min()
    values = {"flag": timeline.failed.astype(np.float32), "constant": np.ones(len(timeline), np.float32)}
    links = {
        "serial": Link(rows, timeline.entity, [str(number) for number in range(timeline.entity.max() + 1)]),
        "today": Link(rows, timeline.day - first, [str(number) for number in range(100)]),
        "state": Link(rows, timeline.failed.astype(int), ["ok", "dead"]),
    }
    inputs = fitted(replace(timeline, values=timeline.values | values, links=timeline.links | links)).inputs
    assert (inputs.values, list(inputs.links)) == (["smart194", "smart197", "smart5"], ["model"])


def test_a_blank_says_nothing(fleet):
    timeline = timeline_of(fleet)
    slot = (timeline.entity % 45).astype(np.float32)
    timeline = replace(timeline, values=timeline.values | {"slot": slot})
    predictor, blank = fitted(timeline), timeline.failed.copy()
    blank[timeline.starts] = False
    model = timeline.links["model"]
    blanked = replace(
        timeline,
        values=timeline.values | {"slot": np.where(blank, np.float32("nan"), slot)},
        links={"model": Link(model.rows[~blank], model.codes[~blank], model.names)},
    )
    assert "slot" in predictor.inputs.values
    np.testing.assert_array_equal(predictor.risk(blanked), predictor.risk(timeline))
