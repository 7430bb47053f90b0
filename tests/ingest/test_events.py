from datetime import date

import pytest
from helpers import write_csv

import kgdrive
from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.history import FleetHistory
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.folder import Workspace

ODD = "0 7/>"


@pytest.fixture(autouse=True)
def _two_drives(tmp_path, _own_folder):
    rows = [f"2025-01-0{day},{serial},ST1,0,8" for day in (1, 2, 3) for serial in (ODD, "B")]
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", *rows, "2025-01-04,B,ST1,1,9"), index=False)


def stated(predicate):
    return kgdrive.query(f"SELECT ?serial ?day {{ ?drive kg:serialNumber ?serial ; kg:{predicate} ?day }}").rows


def timeline(last=date.max):
    return FleetHistory.load(Workspace(), Workspace().manifest(), last=last).hard_disks()


def test_an_event_is_a_fact_about_the_drive_and_no_reading():
    before = kgdrive.info()
    assert kgdrive.retire(ODD) == date(2025, 1, 3)
    assert kgdrive.record_failure(ODD, date="2025-01-09") == date(2025, 1, 9)
    assert not list(Workspace().index.glob("*"))
    assert [list(row) for row in stated("retiredOn") + stated("failedOn")] == [
        [ODD, date(2025, 1, 3)],
        [ODD, date(2025, 1, 9)],
    ]
    after = kgdrive.info()
    assert (after.readings, after.last_day, after.triples) == (before.readings, before.last_day, before.triples + 2)
    assert after.failures == before.failures + 1
    assert not [name for name in [*timeline().values, *timeline().links] if name.endswith("On")]
    kgdrive.retire(ODD, undo=True)
    kgdrive.record_failure(ODD, undo=True)
    assert kgdrive.info() == before and not stated("failedOn")


def test_a_failure_after_the_last_reading_is_a_label_from_its_own_day_on():
    kgdrive.record_failure(ODD, date="2025-01-09")
    outcomes = Outcomes.of(timeline())
    assert outcomes.fails.all() and outcomes.days_left.tolist() == [8, 7, 6, 3, 2, 1, 0]
    for earlier in (timeline(date(2025, 1, 8)), timeline().until(date(2025, 1, 8))):
        assert Outcomes.of(earlier).fails.tolist() == [False] * 3 + [True] * 4
        assert Outcomes.of(earlier).days_left[:3].tolist() == [2, 1, 0]


def test_a_retired_drive_is_censored():
    kgdrive.retire(ODD, date="2025-03-01")
    assert not Outcomes.of(timeline()).known(horizon=30)[:3].any()


def test_undo_takes_back_a_flag_in_a_table_and_keeps_the_reading():
    assert kgdrive.record_failure("B", undo=True) == date(2025, 1, 4)
    assert not timeline().failed.any() and timeline().values["smart5"][-1] == 9


def test_undo_drops_a_row_that_held_only_the_flag(tmp_path):
    kgdrive.build_kg(write_csv(tmp_path / "b.csv", "2025-01-08,B,,1,"))
    kgdrive.record_failure("B", date="2025-01-08", undo=True)
    assert kgdrive.info().last_day == date(2025, 1, 4)
    assert failure_days(Workspace().manifest()) == {"B": [date(2025, 1, 4)]}


def test_events_last_through_builds_and_go_with_their_drive(tmp_path):
    kgdrive.retire(ODD)
    kgdrive.infer("five-counters")
    kgdrive.build_kg(write_csv(tmp_path / "b.csv", "2025-01-05,C,ST1,0,0"))
    assert len(stated("retiredOn")) == 1
    kgdrive.remove(drive=ODD)
    assert not Workspace().manifest().derived.events and not Workspace().manifest().derived.event_days


@pytest.mark.parametrize("command", [kgdrive.retire, kgdrive.record_failure])
@pytest.mark.parametrize(
    ("serial", "options", "problem"),
    [
        ("0 7/", {}, "Did you mean '0 7/>'"),
        (ODD, {"date": "2199-01-01"}, "future"),
        (ODD, {"date": "1970-01-01"}, "before the first reading"),
        (ODD, {"undo": True}, "nothing to undo"),
    ],
)
def test_a_mistake_changes_nothing(command, serial, options, problem):
    before = Workspace().manifest()
    with pytest.raises(kgdrive.KgdriveError, match=problem):
        command(serial, **options)
    assert Workspace().manifest() == before


def test_a_rule_over_all_days_sees_events(tmp_path):
    (rule := tmp_path / "dead.rq").write_text(
        "# Feeds models: no\nCONSTRUCT { ?d kg:diedOn ?on } { ?d kg:failedOn ?on }"
    )
    kgdrive.infer(rule)
    kgdrive.record_failure(ODD, date="2025-01-09")
    assert stated("diedOn") == [(ODD, date(2025, 1, 9))]
