"""Numbers that float32 would round are shown exactly, and models read them as they always did."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import HEADER, day, save_predictor, write_csv

import kgdrive
from kgdrive.forecast.drift import model_warnings
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import load_starter, make_card
from kgdrive.report.explanation import describe_explanation
from kgdrive.tabular.counters import CounterSum
from kgdrive.workspace.folder import Workspace

CAPACITY, COUNT = 4_000_787_030_016, 2**24


@pytest.fixture
def disks():
    rows = [f"{day(n)},D{d},M,0,0,{COUNT + n},{COUNT + n},{CAPACITY}" for n in range(2) for d in range(20)]
    header = f"{HEADER},smart_187_raw,smart_199_raw,capacity_bytes"
    kgdrive.build_kg(write_csv(Path("drives.csv"), *rows, header=header), index=False)
    return FleetHistory.load(Workspace(), Workspace().manifest()).hard_disks()


def test_only_the_columns_that_need_it_take_more_memory(disks):
    assert {name: column.itemsize for name, column in disks.values.items()} == {
        "smart5": 4,
        "smart187": 8,
        "smart199": 8,
        "drive/capacity": 8,
    }


def test_growth_by_one_is_seen_and_shown(disks):
    drive = kgdrive.predict().iloc[0]
    assert (drive["smart187"], drive["smart187_growth_7d"]) == (COUNT + 1, 1)
    assert "16,777,217" in drive["reason"] and "(+1 in 1 day): check the cable" in drive["reason"]


def test_explain_gives_the_capacity_as_it_was_read(disks):
    save_predictor(
        Workspace(), Workspace().manifest(), "m", "counters", CounterSum(["drive/capacity"]), disks, horizon=30
    )
    result = kgdrive.explain("D0", model="m")
    (fact,) = result.facts
    assert (fact.text, fact.triples[0].object, fact.instead) == ("capacity 4,000,787,030,016", CAPACITY, CAPACITY)
    assert result.history.values["drive/capacity"] == [CAPACITY] * 2
    assert "16,777,217" in describe_explanation(result)
    fact.effect = result.risk  # Only a fact with an effect is printed.
    assert f"kg:capacity {CAPACITY}" in describe_explanation(result)


def test_a_model_gives_the_risks_that_it_gave_for_rounded_numbers(disks):
    for predictor in (load_starter()[1], CounterSum(["smart187"])):
        np.testing.assert_array_equal(predictor.risk(disks), predictor.risk(disks.in_float32()))


@pytest.mark.parametrize(("capacity", "is_old"), [(CAPACITY, False), (4 * 10**12, True)])
def test_drift_names_the_exact_bound_and_rounding_is_no_drift(disks, capacity, is_old):
    def fleet_of(size):
        return replace(disks, values={"drive/capacity": np.full(len(disks), float(size))})

    manifest, trained_on = Workspace().manifest(), fleet_of(capacity).in_float32() if is_old else fleet_of(capacity)
    card = make_card(manifest, "m", "lightgbm", CounterSum(["drive/capacity"]), trained_on, 30)
    if is_old:
        card.observed_failure_rate = None
    assert list(model_warnings(card, fleet_of(capacity), manifest, day(1))) == []
    (warning,) = model_warnings(card, fleet_of(2 * capacity), manifest, day(1))
    assert f"capacity above {capacity:,} on" in warning
