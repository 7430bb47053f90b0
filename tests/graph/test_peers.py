from dataclasses import replace

import numpy as np
import pytest
from helpers import QUICK, day, timeline_of

from kgdrive._common.days import day_number
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.tabular.features import FeatureTable
from kgdrive.tabular.trees import TreePredictor


def test_a_drive_sees_its_own_pods_other_drives_on_its_own_day():
    entity, days = np.divmod(np.arange(6), 2)
    errors = np.array([0, 8, 0, 0, 0, 0], np.float32)
    timeline = Timeline(entity, days, days < 0, {"e": errors}, {"pod": Link(np.arange(6), entity // 2, ["a", "b"])})
    share = with_peers(timeline, FeatureSettings(counters=("e",), peers=True)).values["peers/pod"]
    assert (share > 0).tolist() == [False, False, False, True, False, False]


@pytest.mark.parametrize(
    "make",
    [
        lambda: RGCNPredictor(QUICK.model_copy(update={"peers": True})),
        lambda: TreePredictor(FeatureTable(counters=QUICK.counters, peers=True)),
    ],
)
def test_with_peers_no_later_day_and_no_status_of_the_day_changes_a_model_or_a_risk(make, fleet):
    timeline, predictor, blind = timeline_of(fleet), make(), make()
    predictor.fit(timeline, day(69))
    blind.fit(timeline.until(day(69)), day(69))
    assert "peers/model" in predictor.reads and predictor.save() == blind.save()
    earlier = timeline.until(day(80))
    np.testing.assert_array_equal(
        predictor.risk(replace(earlier, failed=earlier.failed ^ (earlier.day == earlier.day.max()))),
        predictor.risk(timeline)[timeline.day <= day_number(day(80))],
    )
