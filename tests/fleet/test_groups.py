from itertools import product
from pathlib import Path

import numpy as np
import pytest
from fleet_helpers import add_table, build, check, days_ago, disk, listed, run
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


def test_the_notice_ends_when_every_alarm_is_acknowledged(pools):
    for serial, notices in (("A", 1), ("B", 0)):
        kgdrive.acknowledge(serial)
        assert len(kgdrive.predict().attrs["notices"]) == notices


def test_the_commands_show_and_search_bays_and_groups(pools):
    text = "\n".join(run("predict", "--search", "TANK 03")[1])
    assert text.startswith("1 drive with 'TANK 03' at work") and "a/b c" not in text
    assert "independently" in text and text.splitlines()[3].split()[:5] == ["C", "ST4000DM000", "nas", "03", "tank"]
    assert run("predict", "--search", "nowhere")[1] == ["No drive matches 'nowhere'."]
    assert run("predict", "--groups", "-o", "out.csv")[1][3].split()[:5] == ["tank", "4", "0", "2", "2"]
    assert '"A, B, C, D"' in Path("out.csv").read_text()
    assert "bay 01, group tank" in "".join(check()[1])
    explained = "\n".join(run("explain", "E")[1])
    assert "a/b c" in explained and "no redundancy" in explained and "tank" not in explained


def test_a_failed_drive_is_lost_until_another_takes_its_bay_or_joins(pools):
    for serial in "AB":
        kgdrive.record_failure(serial)
    tank = groups()["tank"]
    assert (tank["drives"], tank["lost"], tank["risk"]) == (2, 2, 1) and 0 < tank["data_loss_risk"] < 0.05
    add_groups("G,01,tank,2")
    assert groups()["tank"]["lost"] == 1
    add_table((0, "H", 0, 0, "nas"))
    add_groups("H,,tank,", "F,none,none,")
    found = groups()
    assert (found["tank"]["drives"], found["tank"]["lost"], found["a/b c"]["members"]) == (4, 0, ["E"])
    assert set(found) == {"tank", "a/b c"}


def test_a_group_is_shown_as_it_stood_and_needs_no_redundancy():
    add_table(*[(ago, serial, 0, 0, "nas") for ago in range(4) for serial in "AB"])
    add_groups(f"{days_ago(2)},A,,x,", f"{days_ago(1)},A,,y,0", header="date,serial_number,bay,group,redundancy")
    assert [list(groups(today=days_ago(ago))) for ago in (3, 2, 1)] == [[], ["x"], ["y"]]
    assert groups(today=days_ago(2))["x"]["risk"] is None


def test_a_failing_drive_without_a_risk_still_endangers_its_group():
    build(disk("A", "sda", passed=False, rotation=0), disk("B", "sdb", rotation=0))
    add_groups("A,1,m,1", "B,2,m,1")
    kgdrive.acknowledge("A")
    usual = 1 - 0.985 ** (30 / 365)
    assert groups()["m"]["data_loss_risk"] == pytest.approx(0.1 * usual) and groups()["m"]["alarmed"] == ["A"]
