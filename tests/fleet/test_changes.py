from datetime import date
from itertools import pairwise, product
from pathlib import Path

import pytest
from fleet_helpers import add_table, check, days_ago, run

import kgdrive
from kgdrive.fleet.changes import KINDS, changes_between
from kgdrive.fleet.groups import GroupRisk
from kgdrive.fleet.standing import DriveStanding, FleetStanding


def drive(words):
    flags = {"is_silent": "silent", "is_acknowledged": "acknowledged", "reports_failure": "failing"}
    flags = {field: word in words.split() for field, word in flags.items()}
    return DriveStanding(verdict=words.split()[0], reason="", details="", **flags)


def standing(words=None, **groups):
    is_listed = words and words not in ("gone", "failed", "retired")
    drives, unlisted = ({"A": drive(words)}, {}) if is_listed else ({}, {"A": words} if words else {})
    return FleetStanding(day=date(2024, 1, 1), drives=drives, groups=groups, unlisted=unlisted)


def kinds(before, now):
    return [change.change for change in changes_between(before, now)]


@pytest.mark.parametrize(
    ("before", "now", "kind"),
    [
        ("ok", "watch", "new alarm"),
        ("unknown silent", "replace", "new alarm"),
        (None, "replace", "new alarm"),
        ("watch", "replace", "worse"),
        ("replace", "replace failing", "worse"),
        ("watch acknowledged", "watch", "worse"),
        ("watch", "watch acknowledged", None),
        ("watch acknowledged", "ok", None),
        ("watch acknowledged", "watch silent", "silent"),
        ("watch silent", "watch acknowledged", "back"),
        ("replace", "watch", "eased"),
        ("watch", "ok", "cleared"),
        ("watch", "unknown", "unknown"),
        ("ok", "unknown silent", "silent"),
        ("unknown silent", "ok", "back"),
        ("gone", "ok", "came"),
        ("replace", "failed", "failed"),
        ("ok", "retired", "retired"),
        ("gone", "retired", None),
        ("unknown", None, None),
    ],
)
def test_what_counts_as_a_change(before, now, kind):
    assert kinds(standing(before), standing(now)) == ([kind] if kind else [])


def test_no_change_gives_no_notice_and_every_new_alarm_gives_one():
    parts = product(["ok", "unknown", "watch", "replace"], ["", "silent"], ["", "acknowledged"], ["", "failing"])
    states = [" ".join(each) for each in parts]
    for before, now in product(states, states):
        found = kinds(standing(before), standing(now))
        assert len(found) <= (before != now) and set(found) <= set(KINDS)
        if now.startswith("replace") and "acknowledged" not in now and not before.startswith("replace"):
            assert found in (["new alarm"], ["worse"])


def test_what_counts_as_a_change_in_a_group():
    def tank(lost=0, alarmed=""):
        numbers = {"drives": 4 - lost, "redundancy": 2, "lost": lost, "alarms": len(alarmed)}
        rest = {"risk": None, "data_loss_risk": None, "members": [], "alarmed": list(alarmed)}
        return standing(tank=GroupRisk(group="tank", is_degraded=bool(lost), acknowledged=0, **numbers, **rest))

    days = [tank(), tank(0, "A"), tank(0, "AB"), tank(1, "AB"), tank(1, "AB"), tank(2, "ABC"), tank(1, "BC"), tank()]
    found = [kinds(before, now) for before, now in pairwise(days)]
    assert found == [[], ["several alarms"], ["degraded"], [], ["degraded", "several alarms"], [], ["whole"]]


@pytest.mark.parametrize("late", [0, 1])
def test_the_command_lists_the_newest_tables_news_even_if_it_came_a_day_late(late):
    rows = [(ago + late, serial, 0, 0, "nas") for ago in range(1, 4) for serial in "ABC"]
    add_table(*rows, *[(late, serial, 0, 900 * (serial == "B"), "nas") for serial in "ABC"], (late, "=D", 0, 0, "nas"))
    status, lines = run("predict", "--changes", "-o", "changes.csv")
    assert (status, lines[0]) == (0, f"2 changes from {days_ago(1 + late)} to {days_ago(0)}: new alarm (1), came (1).")
    assert lines[3].split()[:4] == ["new", "alarm", "B", "ok"] and "900 pending sectors" in lines[3]
    assert "'=D" in Path("changes.csv").read_text()
    assert kgdrive.changes(today=days_ago(1 + late), output="none.parquet").empty
    assert kgdrive.changes(today=days_ago(3 + late)).empty  # On the first day, sound drives are no news.
    assert check("--changes") == (3, ["KGDRIVE UNKNOWN - --check and --changes cannot be combined. Leave out one."])
