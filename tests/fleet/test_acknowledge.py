from datetime import date

import pytest
from fleet_helpers import add_table, asleep, build, check, days_ago, disk, listed, run

import kgdrive
from kgdrive.fleet import clock

COLUMNS = "smart_197_raw,smart_187_raw"


def test_an_acknowledged_drive_is_quiet_and_still_shown_with_its_note():
    build(disk("A", "sda", passed=False), disk("B", "sdb"))
    assert run("acknowledge", "A", "--note", 'RMA "7"|\x1b')[0] == 0
    status, lines = check()
    assert (status, lines[0].split(" | ")[0]) == (0, "KGDRIVE OK - 1 acknowledged, 1 ok")
    assert lines[1].endswith(f'SMART status failed; acknowledged on {date.today()} (RMA "7"\\x7c\\x1b)')
    assert kgdrive.explain("A").verdict == "acknowledged"
    rows = kgdrive.query("SELECT ?day ?note { ?drive kg:acknowledgedOn ?day ; kg:note ?note }").rows
    assert [tuple(row) for row in rows] == [(date.today(), 'RMA "7"|\x1b')]


@pytest.mark.parametrize(
    ("later", "is_quiet"),
    [
        ([(8, 0), (8, 0)], True),
        ([(4, 0), (4, 0)], True),
        ([(8, 0), (9, 0)], False),
        ([(8, 0), (8, 1)], False),
        ([(9, 0), (8, 0)], False),
        ([(0, 0), (2, 0)], False),
    ],
    ids=["steady", "falls", "grows", "a new sign", "grew and fell back", "cleared and came back"],
)
def test_it_holds_until_a_sign_grows_or_a_new_one_appears(later, is_quiet):
    add_table((501, "A", 8, 0), (500, "A", 8, 0), columns=COLUMNS)
    kgdrive.acknowledge("A")
    add_table((400, "A", *later[0]), *((ago, "A", *later[1]) for ago in (300, 200, 100, 1)), columns=COLUMNS)
    assert (listed()["verdict"]["A"] == "acknowledged") == (check()[0] == 0) == is_quiet


@pytest.mark.parametrize(("degrees", "status"), [(64, 0), (65, 1)])
def test_a_hot_drive_is_reported_again_when_it_is_five_degrees_hotter(degrees, status):
    add_table((1, "A", 0, 60), columns="smart_5_raw,smart_194_raw")
    kgdrive.acknowledge("A")
    add_table((0, "A", 0, degrees), columns="smart_5_raw,smart_194_raw")
    assert check()[0] == status


def test_the_check_is_not_ok_while_nothing_is_read():
    build(disk("A", "sda", 9), asleep("sda"))
    kgdrive.acknowledge("A")
    status, lines = check()
    assert status == 3 and "no drive has been read lately: 1 acknowledged" in lines[0]


def test_falling_silent_is_a_new_sign(monkeypatch):
    build(disk("A", "sda", 5, passed=False))
    with monkeypatch.context() as earlier:
        earlier.setattr(clock, "date", type("Earlier", (date,), {"today": staticmethod(lambda: days_ago(5))}))
        kgdrive.acknowledge("A")
        assert check()[0] == 0
    assert check()[0] == 2
