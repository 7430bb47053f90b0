"""An operator's own drives: from smartctl's output to a list, with no training."""

from datetime import date, timedelta
from pathlib import Path

import pytest
from fleet_helpers import asleep, build, call, check, disk, listed
from helpers import SHARED, needs_shared, write_csv

import kgdrive
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.forecast.history import FleetHistory
from kgdrive.workspace.folder import Workspace


def test_each_kind_of_drive_gets_its_own_checks_and_only_hard_disks_a_risk(caplog):
    log = {"nvme_smart_health_information_log": {"critical_warning": 4, "media_errors": 0}}
    nvme = call("nvme0", 0, serial_number="NVME1", model_name="X", **log)
    others = [disk("SSD1", "sdc", rotation=0), disk("WORN", "sdd", pending=300), asleep("sde")]
    build(disk("GOOD", "sda"), disk("FAILING", "sdb", passed=False), nvme, *others)
    drives = listed()
    assert list(drives.index) == ["NVME1", "FAILING", "WORN", "GOOD", "nas:/dev/sde", "SSD1"]
    assert drives["verdict"].drop("WORN").tolist() == ["replace", "replace", "ok", "unknown", "ok"]
    assert drives["risk"].notna().tolist() == [False, True, True, True, False, False]
    assert drives.loc["nas:/dev/sde", ["reason", "host", "device"]].tolist() == ["in standby", "nas", "/dev/sde"]
    assert "starter model" in caplog.text

    workspace = Workspace()
    fleet = FleetHistory.load(workspace, workspace.manifest())
    disks = fleet.hard_disks()
    assert fleet.names(fleet.serials, fleet.hard_disk_rows).to_pylist() == ["FAILING", "GOOD", "WORN"]
    assert len(disks) == 3 and not {"smartPassed", "devicePath", "drive/serialNumber"} & {*disks.values, *disks.links}
    explained = kgdrive.explain("NVME1")
    assert (explained.risk, explained.facts, explained.verdict) == (None, [], "replace")
    assert kgdrive.explain("nas:/dev/sde").reason == "in standby"


def test_silence_is_never_ok_and_never_clears_bad_news():
    before = [disk("GONE", "sda", 400), disk("DEAD", "sdb", 5, passed=False), disk("SLEEPY", "sdc", 1)]
    build(*before, disk("LATE", "sdd", 2), disk("HERE", "sde"), asleep("sdc"))
    assert {serial: f"{row.verdict}: {row.reason}" for serial, row in listed().iterrows()} == {
        "GONE": f"unknown: no report since {date.today() - timedelta(400)}; then, no errors counted",
        "DEAD": f"replace: SMART status failed; no report since {date.today() - timedelta(5)}",
        "SLEEPY": f"ok: no errors counted; in standby, last read on {date.today() - timedelta(1)}",
        "LATE": "ok: no errors counted",
        "HERE": "ok: no errors counted",
    }
    assert kgdrive.predict(since=date.today())["verdict"].tolist() == ["ok", "unknown"]


def test_a_silent_drive_goes_only_if_it_was_ok_and_another_has_taken_its_path():
    moved = [disk("MOVED", "sdb", 31) | {"host": "other"}, *(disk("MOVED", "sdb", ago) for ago in range(30))]
    old = [disk("SICK", "sda", 4, passed=False), disk("SWAPPED", "sdb", 30), disk("AWAITED", "sdd", 300)]
    build(*old, *moved, disk("NEW", "sda"))
    assert listed()["verdict"].to_dict() == {"SICK": "replace", "AWAITED": "unknown", "MOVED": "ok", "NEW": "ok"}
    assert kgdrive.explain("SWAPPED").state == "gone" and "1 gone" in (lines := check()[1])[0]
    assert "Note: Gone in the last 30 days: SWAPPED." in lines


def test_a_usb_disk_goes_when_the_drive_that_had_its_path_is_back():
    build(disk("OWN", "sda", 9), disk("USB", "sda", 8), *(disk("OWN", "sda", ago) for ago in range(7)))
    assert listed()["verdict"].to_dict() == {"OWN": "ok"}


def test_an_old_drive_that_moves_to_a_silent_ones_path_does_not_hide_it():
    build(disk("DEAD", "sda", 5), disk("MOVED", "sdb", 5), disk("MOVED", "sda"))
    assert listed()["verdict"].to_dict() == {"DEAD": "unknown", "MOVED": "ok"}


@pytest.mark.parametrize(
    ("others", "status", "state"),
    [
        ([], 0, "OK - 1 ok"),
        ([asleep("sdb")], 3, "UNKNOWN - 1 unknown, 1 ok"),
        ([asleep("sdb"), disk("A|B", "sdc", pending=1, rotation=0)], 1, "WARNING - 1 to watch, 1 unknown, 1 ok"),
        ([disk("A|B", "sdc", passed=False)], 2, "CRITICAL - 1 to replace, 1 ok"),
    ],
)
def test_check_answers_as_a_monitoring_plugin(others, status, state):
    build(disk("GOOD", "sda"), *others)
    found, (first, *details) = check()
    assert (found, first.split(" | ")[0]) == (status, f"KGDRIVE {state}")
    assert f"ok=1;;;0;{1 + len(others)}" in first
    assert "starter model" in details.pop()
    assert len(details) == len(others) and "|" not in "".join(details)


def test_check_notices_that_nothing_is_collected_any_more():
    build(disk("GOOD", "sda", 3))
    assert listed()["verdict"].tolist() == ["unknown"]
    assert (check()[0], check("--stale-days", "3")[0]) == (3, 0)


@pytest.mark.parametrize(
    "mistake", [["-w", "nowhere"], ["--model", "none"], ["--top", "x"], ["--nonsense"], ["--since", "2020-01-01"]]
)
def test_a_check_that_cannot_run_is_unknown(mistake):
    kgdrive.build_kg(write_csv(Path("a.csv"), f"{date.today()},A,M,0,0"), index=False)
    status, lines = check(*mistake)
    assert (status, len(lines)) == (3, 1) and lines[0].startswith("KGDRIVE UNKNOWN - ")


def test_a_tables_ssds_get_no_risk():
    rows = ["2020-01-01,LEFT,M,0,0", "2020-01-04,DISK,M,0,0", "2020-01-04,BOOT,DELLBOSS VD,0,0"]
    for mapping in ("default", "paper"):
        kgdrive.build_kg(write_csv(Path("a.csv"), *rows), mapping=mapping, index=False, workspace=mapping)
        drives = kgdrive.predict(workspace=mapping).set_index("serial_number")
        assert drives["risk"].notna().to_dict() == {"DISK": True, "BOOT": False, "LEFT": True}
    assert kgdrive.explain("LEFT", workspace="paper").reason.startswith("no report since 2020-01-01")


@needs_shared
def test_the_real_outputs_are_listed_with_failed_drives_first_and_no_clean_one_condemned():
    kgdrive.build_kg(SHARED / "data/smartctl")
    drives = listed()
    assert len(drives) == kgdrive.info().drives > 90

    def having(pattern):
        query = f"SELECT DISTINCT ?s {{ ?r kg:drive ?d . ?d kg:serialNumber ?s . {pattern} }}"
        return {serial for (serial,) in kgdrive.query(query).rows}

    failed = having("?r kg:smartPassed false")
    damaged = having("?r kg:smart5|kg:smart187|kg:smart197|kg:smart198|kg:uncorrectedErrors ?n FILTER(?n > 0)")
    assert failed and set(drives.index[: len(failed)]) == failed
    assert failed <= set(drives.index[drives["verdict"] == "replace"]) <= failed | damaged
    assert set(drives.index[drives["risk"].notna()]) == having("?d kg:kind kg:HardDisk . ?r kg:status ?any")


def test_a_drive_that_fell_silent_long_ago_is_judged_with_its_own_history():
    ages = range(420, -1, -12)
    rows = [f"{date.today() - timedelta(ago)},A,ST4000DM000,0,{420 - ago},a" for ago in ages]
    rows += [f"{date.today() - timedelta(ago)},B,ST4000DM000,0,{420 - ago},b" for ago in ages if ago >= 300]
    file = write_csv(Path("a.csv"), *rows, header="date,serial_number,model,failure,smart_5_raw,host")
    kgdrive.build_kg(file, index=False)
    less, whole = (ScoredFleet.load(Workspace(), Workspace().manifest(), history_days=days) for days in (0, 500))
    assert Ranker(less).drives().equals(Ranker(whole).drives()) and len(less.fleet.timeline) < len(whole.fleet.timeline)
    then = kgdrive.predict(today=date.today() - timedelta(300)).set_index("serial_number").loc["B"]
    assert listed().loc["B", ["risk", "verdict"]].tolist() == then[["risk", "verdict"]].tolist()
    assert "+12 in 12 days" in listed().loc["B", "reason"]
