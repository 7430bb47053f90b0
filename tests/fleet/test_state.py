"""What must not turn the check's CRITICAL into OK, and what rightly ends an alarm."""

import shutil
from datetime import date
from pathlib import Path

import pytest
from fleet_helpers import add_table, asleep, build, check, days_ago, disk, listed, run

import kgdrive
from kgdrive.fleet import clock

OK, WARNING, CRITICAL, UNKNOWN = range(4)
DYING = "D00"


def row(ago, number, host="nas"):
    errors = 20_000 - 25 * ago if number == 0 else 0
    return ago, f"D{number:02}", errors, errors, host


def table(days, numbers=range(20), **options):
    return [row(ago, number, **options) for ago in days for number in numbers]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("twenty"))
        patch.delenv("KGDRIVE_WORKSPACE", raising=False)
        add_table(*table(range(40, 0, -1)))
    return folder / "kgdrive-data"


@pytest.fixture
def twenty(built):
    """20 drives with 40 days of readings up to yesterday. One is dying."""
    shutil.copytree(built, "kgdrive-data")


def summary(*options):
    status, lines = check(*options)
    return status, lines[0].split(" - ")[1].split(" | ")[0]


@pytest.mark.parametrize("host", ["east", ""])
def test_another_sites_table_a_day_ahead_hides_nobody(twenty, host):
    add_table(*table([0], range(20, 50), host=host))
    assert summary() == (CRITICAL, "1 to replace, 49 ok")


@pytest.mark.parametrize("serial", [DYING, "D05"])
def test_a_stray_row_a_month_ahead_is_no_better_reading_and_makes_nobody_gone(serial):
    add_table(*table(range(35, 30, -1)), (1, serial, 0, 0, "nas"))
    status, lines = check()
    assert (status, len(listed())) == (CRITICAL, 20) and f"kgdrive remove --since {days_ago(1)}" in "".join(lines)


def test_a_row_dated_after_tomorrow_is_refused_and_if_stored_ends_no_alarm(twenty, monkeypatch):
    with pytest.raises(kgdrive.KgdriveError):
        add_table((-30, DYING, 0, 0, "nas"))
    assert summary() == (CRITICAL, "1 to replace, 19 ok")
    add_table((0, DYING, 0, 0, "nas"), (0, "NEW", 0, 0, "nas"))
    monkeypatch.setattr(clock, "current_day", lambda: days_ago(2))
    assert listed()["verdict"][[DYING, "NEW", "D01"]].tolist() == ["replace", "unknown", "ok"]


def test_drives_that_report_on_their_own_weekdays_are_all_listed(monkeypatch):
    add_table(*(row(ago, number) for ago in range(21, 0, -1) for number in range(20) if ago % 7 == number % 7))
    assert summary("--stale-days", "10") == (CRITICAL, "1 to replace, 19 ok")
    assert "gone" not in summary()[1] and kgdrive.explain("D05").verdict == "unknown"
    monkeypatch.setenv("KGDRIVE_STALE_DAYS", "10")
    assert kgdrive.explain("D05").verdict == "ok"


def test_a_recorded_failure_takes_only_its_own_drive_off_the_list(twenty):
    assert run("record-failure", "D07", "--date", str(date.today()))[0] == 0
    assert summary() == (CRITICAL, "1 to replace, 18 ok")
    found = kgdrive.explain("D07")
    assert (found.state, found.failed_on, found.date) == ("failed", date.today(), days_ago(1))
    assert found.place == {"host": "nas"} and found.history.values["smart5"][-1] == 0


@pytest.mark.parametrize("usb", [[], [disk("USB", "sda")]], ids=["silent", "path taken"])
@pytest.mark.parametrize("command", ["acknowledge", "retire", "record-failure"])
def test_a_dying_drive_that_smartctl_no_longer_sees_is_critical_until_a_person_acts(usb, command):
    build(disk("DYING", "sda", 31, passed=False), *(disk("GOOD", "sdb", ago) for ago in (31, 20, 10, 5, 0)), *usb)
    assert check()[0] == CRITICAL
    assert run(command, "DYING")[0] == 0 and check()[0] == OK
    assert run(command, "DYING", "--undo")[0] == 0 and check()[0] == CRITICAL


@pytest.mark.parametrize("seconds", [2_082_758_400, 86_400], ids=["2036", "1970"])
def test_a_clock_that_was_once_wrong_freezes_no_drive(seconds):
    build(disk("A", "sda") | {"local_time": {"time_t": seconds}}, disk("B", "sdb", 1))
    build(disk("A", "sda", passed=False) | {"local_time": {}})
    assert summary() == (CRITICAL, "1 to replace, 1 ok")


@pytest.mark.parametrize(("command", "verdict"), [("record-failure", "replace"), ("retire", "ok")])
def test_a_drive_that_reports_after_its_end_is_listed_with_a_notice(twenty, command, verdict):
    run(command, "D07")
    add_table(*table([0]))
    assert listed()["verdict"]["D07"] == verdict
    assert any(line.startswith("Note: Reporting again: D07") for line in check()[1])
    run(command, "D07")
    assert "D07" not in listed().index


def test_a_sleeping_disk_is_ok_until_the_stale_days_have_passed():
    build(disk("A", "sda", 2), asleep("sda", 1), asleep("sda"))
    assert (check()[0], check("--stale-days", "1")[0]) == (OK, UNKNOWN)


def test_temperatures_alone_end_no_alarm_and_make_nobody_gone():
    add_table(*table(range(26, 23, -1)))
    add_table(*((ago, f"D{n:02}", 30) for ago in range(0, 24, 2) for n in range(19)), columns="smart_194_raw")
    assert summary() == (CRITICAL, "1 to replace, 19 unknown; 20 silent")


def test_an_alarm_stands_while_later_readings_lack_its_counters():
    add_table(*table([403, 402, 401], [0]), *((ago, DYING, 0, "", "nas") for ago in (300, 200, 100, 1)))
    assert check()[0] == WARNING  # The reallocated sectors were read again, and the pending ones were not.
    add_table(*((ago, "OTHER", 0, 2000 - ago, "") for ago in (403, 402, 401)), (1, "OTHER", 0, "", ""))
    assert listed()["verdict"]["OTHER"] == listed(today=days_ago(401))["verdict"]["OTHER"] == "replace"


def test_a_drive_goes_from_its_table_only_after_the_stale_days_and_is_then_counted():
    add_table(*table([5, 4, 3]), *table([2, 1], range(1, 20)))
    assert summary() == (CRITICAL, "1 to replace, 19 ok; 1 silent")
    add_table(*table([0], range(1, 20)))
    assert summary() == (OK, "19 ok; 1 gone") and f"with an alarm: {DYING} (replace)" in "".join(check()[1])
    assert summary("--stale-days", "3")[0] == CRITICAL
    assert (kgdrive.explain(DYING).state, kgdrive.explain(DYING).verdict) == ("gone", "replace")
    kgdrive.record_failure(DYING)
    assert summary() == (OK, "19 ok")


@pytest.mark.parametrize("host", ["east", ""])
def test_a_site_that_stops_sending_is_silent_and_not_gone(host):
    add_table(*table([9, 8], host=host and "west"), *table(range(9, -1, -1), range(20, 40), host=host))
    assert summary() == (CRITICAL, "1 to replace, 19 unknown, 20 ok; 20 silent")


def test_a_record_of_the_past_is_listed_as_it_ended_but_is_never_ok_to_a_monitor():
    add_table(*table([400], range(1, 4)))
    assert set(listed()["verdict"]) == {"ok"} and kgdrive.explain("D01").verdict == "ok"
    assert "These readings ended on" in listed().attrs["notices"][0]
    assert check()[0] == UNKNOWN and set(listed(output="a.prom")["verdict"]) == {"unknown"}
    assert 'kgdrive_drives{verdict="unknown"} 3' in Path("a.prom").read_text()


def test_a_drive_that_a_past_records_last_table_lacks_is_named_and_keeps_its_alarm_for_a_monitor():
    add_table(*table([402, 401], range(4)), *table([400], range(1, 4)))
    assert DYING not in listed().index and f"with an alarm: {DYING}" in listed().attrs["notices"][1]
    assert check()[0] == CRITICAL and DYING in listed(today=days_ago(400)).index


def test_an_earlier_day_knows_no_later_reading_or_event(twenty):
    kgdrive.retire(DYING)
    add_table(*table([0], [20]))
    assert sorted(listed(today=days_ago(2)).index) == [f"D{number:02}" for number in range(20)]


@pytest.mark.parametrize(("command", "is_first"), [("record-failure", True), ("retire", False)])
def test_a_device_that_does_not_answer_in_an_ended_drives_slot_is_unknown(command, is_first):
    build(disk("OLD", "sda", 3), disk("B", "sdb", 3))
    steps = [lambda: run(command, "OLD"), lambda: build(asleep("sda", 1), disk("B", "sdb", 1))]
    for step in steps if is_first else reversed(steps):
        step()
    assert listed()["verdict"].to_dict() == {"nas:/dev/sda": "unknown", "B": "ok"} and check()[0] == UNKNOWN
    build(disk("B", "sdb"))  # The slot is now empty.
    assert summary() == (OK, "1 ok")


@pytest.mark.parametrize("command", ["record-failure", "retire"])
def test_a_reading_later_on_the_day_of_a_drives_end_lists_it_again(command):
    def later(call, minutes):
        return call | {"local_time": {"time_t": call["local_time"]["time_t"] + 60 * minutes}}

    build(disk("A", "sda", 1), disk("B", "sdb", 1))
    run(command, "A")
    build(later(asleep("sda", 1), 10))
    assert "A" not in listed().index
    build(later(disk("A", "sda", 1, passed=False), 20))
    assert check()[0] == CRITICAL
    run(command, "A")
    assert "A" not in listed().index


def test_events_outlast_the_removal_of_days_but_not_of_the_drive():
    add_table(*table([1], range(4)))
    kgdrive.record_failure("D01")
    kgdrive.acknowledge(DYING)
    kgdrive.remove(drive=[DYING, "D01"], since=days_ago(9))
    kgdrive.build_kg(mapping="full", remap=True, index=False)
    assert summary() == (OK, "2 ok")
    kgdrive.build_kg("table.csv", again=True, index=False)
    assert summary() == (OK, "1 acknowledged, 2 ok")
    kgdrive.remove(drive="D01")
    kgdrive.build_kg("table.csv", again=True, index=False)
    assert "D01" in listed().index


def test_a_later_temperature_ends_an_alarm_for_heat_and_no_other():
    add_table((1, "HOT", 0, 65), (1, "BOTH", 2, 65), (1, "OLD", 0, 65), columns="smart_197_raw,smart_194_raw")
    add_table((0, "HOT", "", 35), (0, "BOTH", "", 35), (0, "OLD", 0, ""), columns="smart_197_raw,smart_194_raw")
    found = listed()
    assert found["verdict"].to_dict() == {"HOT": "ok", "BOTH": "watch", "OLD": "watch"}
    assert found["reason"]["OLD"].endswith(f"as read on {days_ago(1)}")


@pytest.mark.parametrize("last", [10, 40])
def test_a_reading_of_today_after_a_gap_counts_but_does_not_yet_end_an_alarm(last):
    add_table(*table([last + 1, last], range(4)), (0, "D01", 0, 0, "nas"), (0, DYING, 0, 0, "nas"))
    status, lines = check()
    assert status == CRITICAL and "1 to replace, 2 unknown, 1 ok; 2 silent" in lines[0]
    assert not any("far ahead" in line or "days old" in line for line in lines)


def test_old_counters_behind_a_passed_status_are_named():
    build(disk("A", "sda", 20), *(disk("A", "sda", ago) | {"ata_smart_attributes": {}} for ago in (10, 0)))
    assert listed()["reason"]["A"].endswith(f"its error counters were last read on {days_ago(20)}")
    assert any(line.startswith("Note: Read without error counters: A") for line in check()[1])
