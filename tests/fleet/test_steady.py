"""Verdicts do not flap. The model here gives each reading the risk that its column smart_193_raw states."""

from itertools import groupby

import numpy as np
import pytest
from fleet_helpers import add_table, days_ago

from kgdrive.fleet.census import Census
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.tabular.counters import CounterSum
from kgdrive.workspace.folder import Workspace

DAYS = 24
RANDOM = np.random.default_rng(0)
# For each drive: its risks in thousandths of a percent, its reallocated sectors and its pending ones, day by day.
DRIVES = {
    "near the threshold": ([10_700, 9_999, 9_999] * 8, [5] * DAYS, [0] * DAYS),
    "swings": ([10_700, 7_000, 7_000] * 8, [5] * DAYS, [0] * DAYS),
    "recovers": ([30_000] * 4 + [1_000] * 20, [5] * DAYS, [0] * DAYS),
    "comes and goes": ([0] * DAYS, [0] * DAYS, [8, 0, 0] * 8),
    "grows now and then": ([0] * DAYS, [0] + [1] * 9 + [2] * 9 + [3] * 5, [0] * DAYS),
} | {
    f"random {n}": (
        RANDOM.choice([0, 1_000, 3_000, 20_000], DAYS, p=[0.5, 0.4, 0.06, 0.04]),
        [n % 2] * DAYS,
        RANDOM.poisson(0.1, DAYS),
    )
    for n in range(12)
}


class StatedRisk(CounterSum):
    def risk(self, timeline, since=None):
        return timeline.values["smart193"] / 100_000


def ranker(ago=0):
    workspace, manifest = Workspace(), Workspace().manifest()
    scored = ScoredFleet.load(workspace, manifest, history_days=DAYS, census=Census(workspace, manifest, days_ago(ago)))
    vars(scored.model)["predictor"] = StatedRisk(["smart193"])
    return Ranker(scored)


@pytest.fixture
def verdicts():
    rows = [
        (DAYS - 1 - day, serial, *values)
        for serial, columns in DRIVES.items()
        for day, values in enumerate(zip(*columns, strict=True))
    ]
    add_table(*rows, columns="smart_193_raw,smart_5_raw,smart_197_raw")
    return ranker().readings(days_ago(DAYS)).pivot(index="date", columns="serial_number", values="verdict")


def spells(verdicts):
    return [(verdict, len(list(days))) for verdict, days in groupby(verdicts)]


def test_an_alarm_eases_only_after_the_better_state_has_held(verdicts):
    assert spells(verdicts["near the threshold"]) == [("replace", 24)]
    assert spells(verdicts["swings"]) == [("replace", 1), ("watch", 2), ("replace", 21)]
    assert spells(verdicts["recovers"]) == [("replace", 4), ("watch", 7), ("ok", 13)]
    assert spells(verdicts["comes and goes"]) == [("watch", 1), ("ok", 2), ("watch", 21)]
    assert spells(verdicts["grows now and then"]) == [("ok", 1), ("watch", 7), ("ok", 2), ("watch", 14)]


def test_the_list_of_a_day_has_the_verdicts_of_that_days_readings(verdicts):
    for ago in (0, 5, 11, 17):
        listed = ranker(ago).drives(days_ago(ago)).set_index("serial_number")
        assert listed["verdict"].to_dict() == verdicts.iloc[-1 - ago].to_dict()
