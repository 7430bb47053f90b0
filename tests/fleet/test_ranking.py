"""An operator's own drives: from smartctl's output to a list, with no training."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from helpers import SHARED, needs_shared, write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.fleet.ranking import ScoredFleet
from kgdrive.forecast.history import FleetHistory
from kgdrive.workspace.folder import Workspace


def call(path, ago, **fields):
    noon = datetime.combine(date.today() - timedelta(ago), datetime.min.time(), UTC) + timedelta(hours=12)
    known = {"json_format_version": [1, 0], "smartctl": {"exit_status": 0}, "host": "nas"}
    return known | {"local_time": {"time_t": int(noon.timestamp())}, "device": {"name": f"/dev/{path}"}} | fields


def disk(serial, path, ago=0, pending=0, passed=True, rotation=7200):
    table = [{"id": n, "raw": {"value": raw, "string": str(raw)}} for n, raw in ((5, 0), (197, pending))]
    fields = {"smart_status": {"passed": passed}, "ata_smart_attributes": {"table": table}, "rotation_rate": rotation}
    return call(path, ago, serial_number=serial, model_name="ST4000DM000", **fields)


def asleep(path, ago=0):
    return call(path, ago, smartctl={"exit_status": 2, "messages": [{"string": "Device is in STANDBY mode, exit(2)"}]})


def build(*calls):
    Path("calls.jsonl").write_text("".join(json.dumps(each) + "\n" for each in calls))
    kgdrive.build_kg("calls.jsonl", index=False)


def listed():
    return kgdrive.predict().set_index("serial_number")


def check(*options):
    done = CliRunner().invoke(app, ["predict", "--check", *options])
    return done.exit_code, done.stdout.splitlines()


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
        "SLEEPY": f"unknown: in standby, last read on {date.today() - timedelta(1)}; then, no errors counted",
        "LATE": "ok: no errors counted",
        "HERE": "ok: no errors counted",
    }
    assert kgdrive.predict(since=date.today())["verdict"].tolist() == ["ok", "unknown"]


def test_a_silent_drive_goes_off_the_list_once_a_new_one_has_its_place_or_after_thirty_days_of_readings():
    moved = [disk("MOVED", "sdc", 31), *(disk("MOVED", "sdb", ago) for ago in range(30))]
    gone = [disk("SWAPPED", "sda", 4, passed=False), disk("DROPPED", "sdb", 30), disk("AWAITED", "sdd", 29)]
    build(*gone, *moved, disk("NEW", "sda"))
    assert sorted(listed().index) == ["AWAITED", "MOVED", "NEW"]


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
    assert len(details) == len(others) and "|" not in "".join(details)


def test_check_notices_that_nothing_is_collected_any_more():
    build(disk("GOOD", "sda", 3))
    assert listed()["verdict"].tolist() == ["ok"]
    assert (check()[0], check("--stale-days", "3")[0]) == (3, 0)


@pytest.mark.parametrize(
    "mistake", [["-w", "nowhere"], ["--model", "none"], ["--top", "x"], ["--nonsense"], ["--since", "2020-01-01"]]
)
def test_a_check_that_cannot_run_is_unknown(mistake):
    kgdrive.build_kg(write_csv(Path("a.csv"), f"{date.today()},A,M,0,0"), index=False)
    status, lines = check(*mistake)
    assert (status, len(lines)) == (3, 1) and lines[0].startswith("KGDRIVE UNKNOWN - ")


def test_a_table_lists_its_newest_day_and_its_ssds_get_no_risk(caplog):
    rows = ["2020-01-01,LEFT,M,0,0", "2020-01-04,DISK,M,0,0", "2020-01-04,BOOT,DELLBOSS VD,0,0"]
    for mapping in ("default", "paper"):
        kgdrive.build_kg(write_csv(Path("a.csv"), *rows), mapping=mapping, index=False, workspace=mapping)
        drives = kgdrive.predict(workspace=mapping).set_index("serial_number")
        assert drives["risk"].notna().to_dict() == {"DISK": True, "BOOT": False}
    assert "Not ranked: 1 drive" in caplog.text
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


@pytest.mark.parametrize("path", ["", "/dev/sda"])
def test_loading_only_what_the_list_needs_gives_the_same_list(path):
    ages = range(240, -1, -6)
    rows = [f"{date.today() - timedelta(ago)},A,ST4000DM000,0,{240 - ago}," for ago in ages]
    rows += [f"{date.today() - timedelta(ago)},B,ST4000DM000,0,{240 - ago},{path}" for ago in ages if ago >= 120]
    file = write_csv(Path("a.csv"), *rows, header="date,serial_number,model,failure,smart_5_raw,device_path")
    kgdrive.build_kg(file, index=False)
    less, whole = (ScoredFleet.load(Workspace(), Workspace().manifest(), listed_only=flag) for flag in (True, False))
    assert less.ranking().equals(whole.ranking())
    assert set(less.ranking()["serial_number"]) == ({"A", "B"} if path else {"A"})
    assert (len(less.fleet.timeline) < len(whole.fleet.timeline)) == (not path)
