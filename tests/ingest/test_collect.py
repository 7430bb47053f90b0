"""Stand-ins replay outputs. PATH holds nothing else, so no test can reach a real device or host."""

import json
import socket
from datetime import date

import pytest
from helpers import SHARED, needs_shared
from smartctl_outputs import disk, history, no_answer, rows
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.sources.smartctl import layout, machine
from kgdrive.sources.smartctl.device_options import NamedDevice, named_devices

SMARTCTL = """
for last; do :; done
echo "$*" >> "$HERE/calls"
answer="$HERE/${last##*/}"
[ -e "$answer" ] || exec /bin/sleep 30
/bin/cat "$answer"
exit 4
"""
SSH = """
[ "$4" = down ] && { echo "ssh: connect to host down port 22: Connection refused" >&2; exit 255; }
echo "Welcome to $4"
exec /bin/sh -c "$5"
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (here := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(here))
    monkeypatch.setenv("HERE", str(here))
    monkeypatch.setattr(machine, "SYSTEM_FOLDERS", ())
    monkeypatch.setattr(layout, "SYSFS", str(tmp_path / "sys"))

    def install(devices, scan="--scan-open", smartctl=SMARTCTL, **scanned):
        """A device with no output hangs."""
        for name, script in {"smartctl": smartctl, "ssh": SSH, "sudo": 'echo sudo >> "$HERE/calls"; exec "$@"'}.items():
            (here / name).write_text(f"#!/bin/sh\n{script}")
            (here / name).chmod(0o755)
        listed = [{"name": f"/dev/{name}", "type": "sat"} | scanned for name in devices]
        for name, output in (devices | {scan: {"devices": listed}}).items():
            if output:
                (here / name).write_text(output if isinstance(output, str) else json.dumps(output, indent=2))
        return here / "calls"

    return install


def test_each_device_is_read_or_reported_and_none_is_woken(stand_in, tmp_path):
    calls = stand_in({"a": disk(path="/dev/a"), "b": no_answer("/dev/b"), "c": None, "d": "Segmentation fault"})
    result = CliRunner().invoke(app, ["collect", "--timeout", "3", "-w", str(tmp_path / "w")])
    assert "Devices: 1 read, 1 in standby, 2 not read." in result.output and result.exit_code == 0
    found, host = history(tmp_path / "w"), socket.gethostname()
    assert "Segmentation fault" in found.pop(f"{host}:/dev/d")[0]
    assert found == {"Z1": [0], f"{host}:/dev/b": ["in standby"], f"{host}:/dev/c": ["no answer in 3 s"]}
    assert sorted(calls.read_text().splitlines())[1:] == [f"--json -x -n standby -d sat /dev/{name}" for name in "abcd"]


def test_a_reply_that_is_cut_off_is_called_so(stand_in, tmp_path):
    stand_in({"a": json.dumps(disk(path="/dev/a"))[:200]})
    kgdrive.collect(workspace=tmp_path / "w")
    assert rows(tmp_path / "w")[0]["unread"] == "smartctl's reply was cut off. Run it by hand to see why"


def test_a_file_carries_the_same_readings(stand_in, tmp_path):
    stand_in({"a": disk(path="/dev/a"), "b": no_answer("/dev/b")})
    kgdrive.collect(output=tmp_path / "out.jsonl", workspace=tmp_path / "carried")
    assert not (tmp_path / "carried").exists()
    kgdrive.build_kg(tmp_path / "out.jsonl", workspace=tmp_path / "carried", index=False)
    kgdrive.collect(workspace=tmp_path / "direct")
    assert rows(tmp_path / "carried") == rows(tmp_path / "direct")


def test_one_host_that_is_down_costs_no_other(stand_in, tmp_path, caplog):
    calls = stand_in({"a b;c": disk("REDACTED")})
    result = CliRunner().invoke(app, ["collect", "--sudo", "me@nas1", "down", "nas2", "-w", str(tmp_path / "w")])
    assert result.exit_code == 1 and "Connection refused. Check that `ssh down`" in caplog.text
    assert [row["host"] for row in rows(tmp_path / "w")] == ["nas1", "nas2"]
    assert calls.read_text().count("sudo") == 4 and "/dev/a b;c" in calls.read_text()


def test_a_scan_that_hangs_is_tried_without_opening(stand_in, tmp_path):
    calls = stand_in({"a": disk()}, scan="--scan", type="scsi")
    assert kgdrive.collect(timeout=3, output=tmp_path / "out.jsonl").read == 1
    assert calls.read_text().endswith("--json -x -n standby /dev/a\n")


def test_devices_can_be_added_ignored_and_woken_on_one_host_or_all(stand_in, tmp_path):
    calls = stand_in({name: disk(name) for name in ("a", "b1", "b2", "c")})
    options = ["--device", "/dev/a:usbjmicron", "--device", "nas2:/dev/c:cciss,0-1", "--ignore", "/dev/b*"]
    options += ["--ignore", "me@nas1:/dev/c", "--wake", "/dev/c:cciss,1", "-o", str(tmp_path / "out.jsonl")]
    assert CliRunner().invoke(app, ["collect", "me@nas1", "nas2", *options]).exit_code == 0
    assert sorted(line.removeprefix("--json -x ") for line in calls.read_text().splitlines() if "-x" in line) == [
        "-d cciss,1 /dev/c",
        "-n standby -d cciss,0 /dev/c",
        "-n standby -d sat /dev/c",
        *["-n standby -d usbjmicron /dev/a"] * 2,
    ]


@pytest.mark.parametrize(
    ("given", "problem"),
    [("sda", "not of the form"), ("nas9:/dev/sda", "not among"), ("/dev/sda:cciss,N", "in place of N")],
)
def test_a_badly_named_device_is_refused(stand_in, given, problem):
    with pytest.raises(kgdrive.KgdriveError, match=problem):
        kgdrive.collect("nas1", device=given)


def test_pools_arrays_and_slots_fill_the_groups(stand_in, tmp_path):
    def program(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "bin" / name).chmod(0o755)

    def pool(state):
        lines = [
            "NAME STATE",
            "tank ONLINE",
            "  mirror-0 ONLINE",
            "    /dev/dm-0 ONLINE",
            f"    /dev/nvme7n1p1 {state}",
        ]
        program("zpool", "printf '\\t%s\\n' " + " ".join(map(repr, lines)))

    def groups():
        return {each["group"]: (each["members"], each["lost"]) for each in kgdrive.predict().attrs["groups"]}

    stand_in({name: disk(name.upper(), path=f"/dev/{name}") for name in ("sda", "sdb", "sdc", "nvme0")})
    tree = ["/dev/sda2 /dev/sda ", "/dev/dm-0 /dev/sda2 ", "/dev/nvme7n1  NVME0", "/dev/nvme7n1p1 /dev/nvme7n1 "]
    program("lsblk", "printf '%s\\n' " + " ".join(map(repr, tree)))
    files = {"level": "raid1", "raid_disks": 2, "dev-sda1/slot": 0, "dev-sdb1/slot": 1}
    for name, text in (files | {"dev-sda1/state": "in_sync", "dev-sdb1/state": "in_sync"}).items():
        (path := tmp_path / "sys/block/md0/md" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    for slot, name in enumerate(["sda", "sdb"]):
        (tmp_path / f"sys/class/enclosure/0:0:9:0/Slot {slot}/device/block/{name}").mkdir(parents=True)
    pool("ONLINE")
    kgdrive.collect("nas", output="carried.jsonl")
    (tmp_path / "groups.csv").write_text("serial_number,bay,group,redundancy\nSDB,top left,,\n")
    kgdrive.build_kg("carried.jsonl", context="groups", index=False)
    whole = {"nas:md0": (["SDA", "SDB"], 0), "nas:tank/mirror-0": (["NVME0", "SDA"], 0)}
    assert groups() == whole
    assert kgdrive.predict().set_index("serial_number")["bay"].dropna().to_dict() == {
        "SDA": "Slot 0",
        "SDB": "top left",
    }

    pool("FAULTED")
    kgdrive.collect("nas")
    assert kgdrive.explain("NVME0").context["dropped_from"] == "nas:tank/mirror-0"
    checked = CliRunner().invoke(app, ["predict", "--check"])
    assert checked.exit_code == 1 and "4 ok; 1 degraded group" in checked.stdout
    pool("ONLINE")
    kgdrive.collect("nas")
    program("zpool", "exit 1")  # A question that fails changes nothing.
    kgdrive.collect("nas")
    assert groups() == whole
    program("zpool", "echo The ZFS modules are not loaded. >&2; exit 1")
    kgdrive.collect("nas")
    assert groups() == {"nas:md0": whole["nas:md0"]}


def test_a_path_may_have_colons():
    path = "/dev/disk/by-path/pci-0000:af:00.0-usb-0:2:1.0-scsi-0:0:0:3"
    found = named_devices([path, f"nas:{path}:3ware,1"], "--device", ["nas"])
    assert found == [NamedDevice(None, path, None), NamedDevice("nas", path, "3ware,1")]


def test_another_hosts_wrong_clock_is_not_used_and_no_index_is_loaded(stand_in, tmp_path):
    stand_in({"a": disk()})
    kgdrive.collect("nas1", workspace=tmp_path / "w")
    assert [row["date"] for row in rows(tmp_path / "w")] == [date.today()]
    assert not list((tmp_path / "w/index").glob("*"))


@needs_shared
@pytest.mark.parametrize(
    ("case", "device", "status", "serials"),
    [
        ("raid-virtual-disk", (), "OK", ["PERC0000", "PERC0001"]),
        ("raid-logical-volume", (), "UNKNOWN", ["nas:/dev/sda"]),
        ("raid-logical-volume", "/dev/sda:cciss,0", "CRITICAL", ["HPDK0001"]),
    ],
)
def test_a_raid_is_judged_by_its_members(stand_in, tmp_path, case, device, status, serials):
    replies = json.loads((SHARED / f"cases/smartctl/{case}.replies.json").read_text())
    by_type = {call.split()[1]: output for call, output in replies["read"].items()}
    stand_in(by_type, smartctl='/bin/cat "$HERE/${6:-scan}"')  # The sixth argument is the device type.
    (tmp_path / "bin/scan").write_text(json.dumps({"devices": replies["scan"]}))
    assert kgdrive.collect("nas", device=device).unread == (status == "UNKNOWN")
    assert sorted(kgdrive.predict()["serial_number"]) == serials
    printed = CliRunner().invoke(app, ["predict", "--check"]).stdout
    assert status in printed.split(":")[0] and ("/dev/sda:cciss,N" in printed) == (status == "UNKNOWN")


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        (None, "not installed. Install smartmontools"),
        ({"devices": {"a": None}, "open_error": "Permission denied"}, "no permission.*--sudo"),
        ({"devices": {"a": no_answer(message="open device: /dev/a failed: Operation not permitted")}}, "--sudo"),
        ({"devices": {}}, "found no drives"),
        ({"devices": {}, "smartctl": "echo '=======> UNRECOGNIZED OPTION: json'"}, "too old"),
    ],
)
def test_what_stops_a_collection_is_one_line_with_advice(stand_in, tmp_path, setting, advice):
    if setting:
        stand_in(**setting)
    with pytest.raises(kgdrive.KgdriveError, match=advice) as error:
        kgdrive.collect(workspace=tmp_path / "w")
    assert "\n" not in str(error.value) and not (tmp_path / "w").exists()
