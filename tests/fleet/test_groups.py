from itertools import product
from pathlib import Path

import numpy as np
import pytest
from fleet_helpers import add_table, listed
from helpers import write_csv
from hypothesis import given
from hypothesis import strategies as st

import kgdrive
from kgdrive.fleet.groups import chance_of_at_least


def add_groups(*rows, header="serial_number,bay,group,redundancy", name="groups"):
    write_csv(Path(f"{name}.csv"), *rows, header=header)
    kgdrive.build_kg(context=name, index=False)


def groups(**options):
    return {group["group"]: group for group in kgdrive.predict(**options).attrs["groups"]}


@pytest.fixture
def pools():
    """A and B are dying in the RAID 6 `tank` with C and D. E and F are a sound mirror, and G is in no group."""
    add_table(*[(ago, serial, 0, (8 - ago) * 8 * (serial in "AB"), "nas") for ago in range(8) for serial in "ABCDEFG"])
    add_groups("A,01,tank,2", "B,02,tank,2", "C,03,tank,2", "D,04,tank,2", "E,05,a/b c,1", "F,06,a/b c,1")


@given(st.lists(st.floats(0, 1), max_size=6), st.integers(-1, 7))
def test_the_chance_is_the_sum_over_all_outcomes(risks, losses):
    outcomes = [np.array(each, bool) for each in product([0, 1], repeat=len(risks)) if sum(each) >= losses]
    expected = sum(np.where(failed, risks, 1 - np.array(risks)).prod() for failed in outcomes)
    assert chance_of_at_least(losses, np.array(risks)) == pytest.approx(expected, abs=1e-12)


def test_the_list_and_the_explanation_show_the_same_groups(pools):
    ranked = listed()
    assert ranked.attrs["context"] == ["bay", "group", "group_redundancy"]
    assert list(ranked.loc["E", ranked.attrs["context"]]) == ["05", "a/b c", 1]
    assert ranked.loc["G", ranked.attrs["context"]].isna().all()
    tank, mirror = ranked.attrs["groups"]
    assert (tank["group"], tank["drives"], tank["lost"], tank["alarmed"]) == ("tank", 4, 0, ["A", "B"])
    e, f = ranked.loc[["E", "F"], "risk"].astype(float)
    assert (mirror["risk"], mirror["data_loss_risk"]) == pytest.approx((e + f - e * f, e * f))
    assert "independently" in ranked.attrs["group_assumption"]
    (notice,) = ranked.attrs["notices"]
    assert notice.startswith("Two or more alarms in one group: tank (A, B).")

    explained = kgdrive.explain("C")
    assert explained.context == {"bay": "03", "group": "tank", "group_redundancy": "2"}
    assert explained.groups[0].risk == pytest.approx(tank["risk"], rel=1e-4) and notice in explained.notices
    assert (kgdrive.explain("G").context, kgdrive.explain("G").groups) == ({}, [])
