"""Stand-ins replay outputs. PATH holds nothing else, so no test can reach a real device or host."""

import json
import socket

import pytest
from smartctl_outputs import disk, history, no_answer, rows
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.collect import app
from kgdrive.sources.smartctl import machine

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
    assert sorted(calls.read_text().splitlines())[1:] == [f"--json -a -n standby -d sat /dev/{name}" for name in "abcd"]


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
    assert calls.read_text().endswith("--json -a -n standby /dev/a\n")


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
