import json
from datetime import timedelta
from pathlib import Path

import pytest
from fleet_helpers import add_table, build, disk, listed, run
from helpers import build_from, day, write_csv

import kgdrive


def test_a_plan_holds_the_failures_that_came_and_uses_no_later_day(fleet, tmp_path):
    start = day(60)
    plan = kgdrive.plan(days=30, budget=5, date=start, workspace=build_from(fleet, tmp_path / "all"))
    earlier = build_from(fleet[fleet["date"] <= start], tmp_path / "earlier")
    same = kgdrive.plan(days=30, budget=5, date=start, workspace=earlier)
    assert (plan.models, plan.replacements, plan.survival) == (same.models, same.replacements, same.survival)
    failures = fleet["failure"][(fleet["date"] > start) & (fleet["date"] <= start + timedelta(30))].sum()
    assert 0 < plan.total.interval[0] <= failures <= plan.total.interval[1] == plan.total.spares
    assert plan.total.expected == pytest.approx(sum(each.expected for each in plan.models))


def test_the_budget_goes_to_the_worst_drives_and_prevents_their_risks():
    errors = {"DYING": 300, "SICK": 2, "A": 0, "B": 0}
    add_table(
        *((ago, serial, n * (10 - ago), n * (10 - ago), "nas") for ago in range(10) for serial, n in errors.items())
    )
    plan = json.loads("".join(run("plan", "--budget", "3", "--json")[1]))
    assert [(each["serial_number"], each["place"]) for each in plan["replacements"]][:2] == [
        ("DYING", {"host": "nas"}),
        ("SICK", {"host": "nas"}),
    ]
    assert plan["prevented"] == pytest.approx(listed()["risk"].head(3).sum(), rel=1e-4)
    assert plan["days"] == 90 and 1 <= plan["total"]["spares"] <= 2
    assert "it includes 1 drive with no alarm" in " ".join(run("plan", "--budget", "3")[1])
    assert "with the verdict replace in service" in " ".join(run("plan", "--budget", "0")[1])


def test_a_failing_drive_without_a_risk_is_replaced_and_gets_a_spare():
    build(disk("BAD", "sda", passed=False, rotation=0), disk("GOOD", "sdb", rotation=0))
    for budget in (None, 5):
        plan = kgdrive.plan(budget=budget)
        assert ([each.serial_number for each in plan.replacements], plan.prevented) == (["BAD"], None)
    assert plan.total.spares == 1


def test_failed_drives_alone_do_not_set_the_rate():
    rows = [f"{day(n)},D{drive},M,{int(n == 4 and drive > 1)},0" for drive in range(40) for n in range(5)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows), index=False)
    plan = kgdrive.plan()
    assert plan.total.expected < 0.1 and "healthy drives were left out" in plan.notes[-1]


def test_a_fleet_with_no_drive_left_has_an_empty_plan():
    kgdrive.build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,1,0"), index=False)
    assert run("plan")[1][0] == "No drive is in service on 2018-01-01."


@pytest.mark.parametrize(("options", "message"), [({"days": 0}, "from 1 to"), ({"budget": -1}, "0 or more")])
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(kgdrive.KgdriveError, match=message):
        kgdrive.plan(**options)
