from dataclasses import replace

import numpy as np
import pytest
from helpers import day, timeline_of

from kgdrive.forecast.drift import model_warnings
from kgdrive.forecast.predictors import make_card
from kgdrive.tabular.counters import CounterSum
from kgdrive.workspace.manifest import Manifest

MANIFEST = Manifest(mapping=None, days={}, facts=None, sources=[], simulated=False)


@pytest.fixture
def disks(fleet):
    timeline = timeline_of(fleet)
    return replace(timeline, values=timeline.values | {"smart9": 24 * (timeline.day - timeline.day.min() + 100.0)})


def doubts_after(disks, later=0, **shifts):
    """Of a model that learned the first 50 days, on day 99 or some days `later`."""
    card = make_card(MANIFEST, "m", "lightgbm", CounterSum(list(disks.values)), disks.until(day(49)), 30)
    values = {
        name: column + shifts.get(name, 0) for name, column in disks.values.items() if shifts.get(name, 0) is not None
    }
    return list(model_warnings(card, replace(disks, day=disks.day + later, values=values), MANIFEST, day(99 + later)))


def test_a_fleet_that_only_ages_raises_no_doubt(disks):
    assert doubts_after(disks, later=130, smart9=3000) == []


def test_an_old_model_a_hotter_room_younger_drives_and_a_lost_input_are_each_named(disks):
    for changes, words in [
        ({"later": 131}, "has not seen the last 181 days"),
        ({"smart194": 15}, "temperature above"),
        ({"smart9": -4000}, "power-on hours below"),
        ({"smart5": None}, "reads smart5, which these readings lack"),
    ]:
        (doubt,) = doubts_after(disks, **changes)
        assert words in doubt


def test_a_few_hot_drives_are_no_drift(disks):
    assert doubts_after(disks, smart194=np.where(disks.entity % 10 == 0, 30, 0)) == []
