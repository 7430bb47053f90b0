import json
from datetime import date

from history_files import parse
from smartctl_outputs import disk

FAILED_CALL = {"error": "smartctl failed", "dev": "/dev/sdb", "smartctl_error_code": -22, "smartctl_output": "no {"}


def test_samples_without_a_time_and_failed_calls():
    failing = disk(bad=9, smart_status={"passed": False}, local_time=None)
    quoted = FAILED_CALL | {"smartctl_output": f"smartctl returned an error (8): stdout:\n{json.dumps(failing)}"}
    samples = {"20250101-000512": disk(local_time=None), "20250102-000512": FAILED_CALL, "20250103-000512": quoted}
    readings = parse(json.dumps(samples, indent=4)).readings
    assert [(each.serial, each.day, each.unread, each.has_failed) for each in readings] == [
        ("Z1", date(2025, 1, 1), None, False),
        ("Z1", date(2025, 1, 2), "smartctl failed", False),
        ("Z1", date(2025, 1, 3), None, True),
    ]


def test_a_daemons_devices():
    readings = parse(json.dumps({"ST4000DM000_Z1": disk(), "ST4000DM000_Z2": FAILED_CALL})).readings
    assert [(each.serial, each.path) for each in readings] == [("Z1", "/dev/sda"), (None, "/dev/sdb")]
