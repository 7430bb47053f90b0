from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BACKBLAZE, HEADER, day, needs_shared, write_csv
from lifelines import KaplanMeierFitter

import kgdrive
from kgdrive.fleet.survival import kaplan_meier
from kgdrive.report.plan import survival_table


def assert_equals_lifelines(curve, entry, end, failed):
    kept = end > curve.first_age
    fitted = KaplanMeierFitter().fit(end[kept], failed[kept], entry=np.maximum(entry[kept], curve.first_age))
    ages = np.arange(curve.first_age + 1, curve.last_age + 1)
    # Where a curve reaches 0 its variance is undefined, and lifelines gives an interval of no width.
    steps = {step.age: step.interval for step in curve.steps if step.surviving}
    assert len(steps) > 5
    assert [curve.surviving(age) for age in ages] == pytest.approx(fitted.predict(ages).tolist())
    assert np.allclose(list(steps.values()), fitted.confidence_interval_.loc[list(steps)])


@pytest.mark.parametrize("seed", range(5))
def test_curves_and_intervals_equal_those_of_lifelines(seed):
    random = np.random.default_rng(seed)
    entry = random.integers(0, 60, 300)
    end, failed = entry + random.integers(1, 40, 300), random.random(300) < 0.2
    assert_equals_lifelines(kaplan_meier("M", entry, end, failed), entry, end, failed)


@needs_shared
def test_a_real_history_gives_the_curve_of_lifelines():
    kgdrive.build_kg(source := BACKBLAZE / "failed_drives_2024q1.csv", index=False)
    rows = pd.read_csv(
        source, usecols=["date", "serial_number", "model", "failure", "smart_9_raw"], parse_dates=["date"]
    )
    curve = kgdrive.plan().survival[0]
    rows = rows[rows["model"] == curve.model].sort_values("date")
    drives = rows[rows.groupby("serial_number")["failure"].cumsum() == rows["failure"]].groupby("serial_number")
    entry = drives["smart_9_raw"].first().to_numpy(int) // 24
    end = entry + (drives["date"].max() - drives["date"].min()).dt.days.to_numpy() + 1
    assert_equals_lifelines(curve, entry, end, drives["failure"].max().to_numpy(bool))


def test_one_young_drive_that_fails_does_not_end_the_curve_of_many_old_ones():
    entry, end = np.array([0, *[1000] * 20]), np.array([5, 1050, *[1100] * 19])
    curve = kaplan_meier("M", entry, end, end < 1100)
    assert (curve.first_age, curve.last_age, curve.drives) == (1000, 1100, 20)
    assert [curve.surviving(age) for age in (5, 1049, 1100, 1101)] == [None, 1, 0.95, None]


def test_a_drive_counts_from_its_age_when_first_seen_until_its_failure_or_last_reading():
    hours = {"NEW": 0, "OLD": 2400, "OLD2": 2400, "MINUTES": 9_000_000, "AGELESS": ""}
    rows = [f"{day(n)},{serial},M,0,0,{first}" for serial, first in hours.items() for n in range(3)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",smart_9_raw"), index=False)
    kgdrive.record_failure("OLD", date=day(2))
    (curve,) = kgdrive.plan().survival
    assert (curve.drives, curve.first_age, curve.last_age, curve.unseen_days) == (3, 0, 103, 97)
    assert [(step.age, step.at_risk, step.surviving) for step in curve.steps] == [(103, 2, 0.5)]


def test_the_failure_of_the_only_drive_of_its_age_is_not_shown_as_no_drive_surviving():
    rows = [f"{day(0)},D{n},M,{int(n == 1)},0,{n * 10_000}" for n in range(4)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",smart_9_raw"), index=False)
    table = str(survival_table(kgdrive.plan()))
    assert "too few of one age" in table and "0.0%" not in table
