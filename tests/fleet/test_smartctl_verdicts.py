"""From smartctl's outputs to verdicts, with no training."""

import pandas as pd
from helpers import SHARED, needs_shared, write_csv
from smartctl_outputs import DAY, add, attribute, disk, no_answer

import kgdrive


def nvme(serial, seconds, **log):
    device = {"name": f"/dev/{serial}", "protocol": "NVMe"}
    common = {"model_name": "Flash", "rotation_rate": None, "ata_smart_attributes": None, "device": device}
    return disk(serial, seconds=seconds, nvme_smart_health_information_log={"critical_warning": 0} | log, **common)


def sas(serial, seconds, defects=0, errors=0):
    log = {"read": {"total_uncorrected_errors": errors}}
    common = {"ata_smart_attributes": None, "device": {"name": f"/dev/{serial}", "protocol": "SCSI"}}
    return disk(serial, seconds=seconds, scsi_grown_defect_list=defects, scsi_error_counter_log=log, **common)


def test_each_trap_gets_its_verdict(tmp_path):
    outputs = [disk("gone", "/dev/gone"), disk("asleep", "/dev/asleep")]
    for day in (3, 6, 9):
        now = day * DAY
        outputs += [
            disk("rates", "/dev/a", now, table=[attribute(1, 10**7 * day), attribute(7, 10**8 * day)]),
            disk("old cable", "/dev/b", now, table=[attribute(199, 87)]),
            disk("bad cable", "/dev/c", now, table=[attribute(199, 87 * day)]),
            disk("failing", "/dev/d", now, smart_status={"passed": False}),
            disk("ssd", "/dev/e", now, rotation_rate=0),
            no_answer("/dev/asleep", now),
            nvme("old errors", now, media_errors=3),
            nvme("new errors", now, media_errors=day),
            nvme("warning", now, critical_warning=4) | {"smart_status": {"passed": False}},
            sas("old defects", now, defects=5),
            sas("new defects", now, defects=day),
            sas("uncorrected", now, errors=2),
        ]
    add(tmp_path / "w", *(output | {"host": "a"} for output in outputs))
    found = kgdrive.predict(workspace=tmp_path / "w").set_index("serial_number")
    drives = found.groupby("verdict").groups
    assert set(drives["ok"]) == {"rates", "old cable", "ssd", "old errors", "old defects"}
    assert set(drives["unknown"]) == {"gone", "asleep"}
    causes = {
        "failing": "SMART status",
        "warning": "critical warning",
        "new defects": "defect",
        "uncorrected": "uncorr",
    }
    assert all(cause in found["reason"][name] for name, cause in causes.items())
    assert set(found.index[:2]) == {"failing", "warning"}
    assert set(found["risk"].dropna().index) == {"gone", "asleep", "rates", "old cable", "bad cable", "failing"}


def test_a_boot_ssd_in_a_table_gets_no_risk(tmp_path):
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", "2024-01-01,A,ST4000DM000,0,0", "2024-01-01,B,DELLBOSS VD,0,0"))
    risks = kgdrive.predict().set_index("serial_number")["risk"]
    assert risks["A"] > 0 and pd.isna(risks["B"])


@needs_shared
def test_every_real_drive_is_listed_and_only_the_failing_are_to_be_replaced():
    kgdrive.build_kg(SHARED / "data/smartctl", index=False)
    found = kgdrive.predict()
    assert len(found) == 99
    assert set(found["model"][:2]) == {"Hitachi HDS721050DLE630", "SAMSUNG MZWLL3T2HAJQ-00005"}
    assert list(found.index[found["verdict"] == "replace"]) == [0, 1]
