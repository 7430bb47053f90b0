"""Small outputs in smartctl's form, and ways to build and look at them."""

import json
import time

import kgdrive
from kgdrive.workspace.folder import Workspace

NOON = 1_735_732_800  # 2025-01-01 12:00 UTC
HOUR, DAY = 3600, 86400


def at(seconds):
    return {"time_t": NOON + seconds, "asctime": time.asctime(time.gmtime(NOON + seconds)) + " UTC"}


def attribute(number, value, shown=None, **more):
    return {"id": number, "value": 100, "raw": {"value": value, "string": shown or str(value)}} | more


def disk(serial="Z1", path="/dev/sda", seconds=0, age=1000, bad=0, table=(), **more):
    """An ATA hard disk that was `age` hours old at noon."""
    return {
        "json_format_version": [1, 0],
        "smartctl": {"exit_status": 0},
        "device": {"name": path, "type": "sat", "protocol": "ATA"},
        "local_time": at(seconds),
        "model_name": "ST4000DM000-1F2168",
        "serial_number": serial,
        "rotation_rate": 5900,
        "smart_status": {"passed": True},
        "power_on_time": {"hours": age + seconds // HOUR},
        "ata_smart_attributes": {"table": [attribute(5, bad), *table]},
    } | more


def nvme(serial, seconds, **log):
    device = {"name": f"/dev/{serial}", "protocol": "NVMe"}
    common = {"model_name": "Flash", "rotation_rate": None, "ata_smart_attributes": None, "device": device}
    return disk(serial, seconds=seconds, nvme_smart_health_information_log={"critical_warning": 0} | log, **common)


def sas(serial, seconds, defects=0, errors=0):
    log = {"read": {"total_uncorrected_errors": errors}}
    common = {"ata_smart_attributes": None, "device": {"name": f"/dev/{serial}", "protocol": "SCSI"}}
    return disk(serial, seconds=seconds, scsi_grown_defect_list=defects, scsi_error_counter_log=log, **common)


def no_answer(path="/dev/sda", seconds=0, message="Device is in STANDBY mode, exit(2)", **more):
    status = {"argv": ["smartctl", "-a", path], "messages": [{"string": message}], "exit_status": 2}
    return {"json_format_version": [1, 0], "smartctl": status, "local_time": at(seconds)} | more


def self_tests(*tests):
    """An ATA self-test log from pairs of a test's type and status, newest first."""
    return {"table": [{"type": {"value": kind}, "status": {"value": status}} for kind, status in tests]}


def wwn(number):
    return {"naa": 5, "oui": 3152, "id": 0x7A1B2C3D0 + number}


def add(root, *outputs, **options):
    path = root.with_suffix(".jsonl")
    path.write_text("".join(json.dumps(output) + "\n" for output in outputs))
    return kgdrive.build_kg(path, workspace=root, index=False, **options)


def rows(root):
    """The stored readings, without their empty cells."""
    workspace = Workspace(root)
    manifest = workspace.manifest()
    found = (row for table in workspace.rows_by_file(manifest, manifest.days) for row in table.to_pylist())
    return [{name: value for name, value in row.items() if value is not None} for row in found]


def history(root, column="smart_5_raw"):
    drives = {}
    for row in rows(root):
        drives.setdefault(row["serial_number"], []).append(row.get("unread", row.get(column)))
    return drives


def reasons(root=None):
    found = kgdrive.predict(workspace=root).set_index("serial_number")
    return (found["verdict"] + ": " + found["reason"]).to_dict()
