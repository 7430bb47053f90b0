"""From smartctl's outputs to verdicts, with no training."""

import re

import pandas as pd
import pytest
from helpers import SHARED, needs_shared, write_csv
from smartctl_outputs import DAY, HOUR, add, attribute, disk, no_answer, nvme, reasons, sas, self_tests

import kgdrive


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


def test_a_failed_status_is_not_hidden_by_a_pass_on_the_same_day(tmp_path):
    add(root := tmp_path / "w", disk(smart_status={"passed": False}), disk(seconds=HOUR))
    assert reasons(root) == {"Z1": "watch: SMART status failed earlier that day"}


def test_only_a_better_value_clears_a_finding(tmp_path):
    def logged(*tests, **more):
        return disk(ata_smart_self_test_log={"standard": self_tests(*tests)}, **more)

    add(root := tmp_path / "w", logged((2, 0x79), table=[attribute(184, 0, when_failed="now")]))
    add(root, disk(seconds=HOUR, ata_smart_attributes=None), disk(seconds=20 * DAY, ata_smart_attributes=None))
    assert reasons(root)["Z1"].startswith("watch: SMART 184 is failing; the last self-test failed")
    add(root, logged(*[(1, 0)] * 21, seconds=21 * DAY))
    assert reasons(root)["Z1"].startswith("watch: a self-test failed, and no extended one has passed since")


@needs_shared
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("sick-but-called-ok", {
            "E2E-FAILING": "SMART 184 is failing", "ATAERRLOG": "900 error log entries", "SPINRETRY": "40 spin retries",
            "HOT70": "70 °C", "INTEL-WORN": "99% of its rated", "EVO-WORN": "99% of its rated",
            "NVME-SPARE11": "11% of its spare", "NVME-4000ERR": "4,000 media errors",
            "SAS-5000DEF": "5,000 grown defects", "SSD-7000UNC": "7,000 uncorrected reads",
        }),
        ("selftest-short-hides-long", {"SELF0001": "no extended one has passed"}),
        ("selftest-in-progress", {"SELF0002": "self-test failed"}),
        ("ssd-wear-177", {"WEAR0001": "99% of its rated"}),
        ("ssd-wear-230-counts-up", {"WEAR0003": None}),
        ("ssd-198-host-reads", {"OCZ00001": None}),
        ("sas-many-defects", {"SASD0001": "240 grown defects"}),
        ("sas-pending-defects", {"SASP0001": "25 pending defects"}),
    ],
)  # fmt: skip
def test_each_case_is_watched_for_its_own_reason_or_is_ok(case, expected):
    kgdrive.build_kg(SHARED / f"cases/smartctl/{case}.jsonl", index=False)
    found = reasons()
    assert found.keys() == expected.keys()
    for serial, cause in expected.items():
        assert re.match(f"watch: .*{cause}" if cause else "ok: ", found[serial])


def test_no_alarm_ends_after_months_of_outputs_that_lack_its_value(tmp_path):
    failed_test = {"ata_smart_self_test_log": {"standard": self_tests((2, 0x79))}}
    first = [
        disk("grew", "/dev/a", -DAY),
        disk("grew", "/dev/a", bad=8),
        disk("tested", "/dev/b", **failed_test),
        disk("only a log", "/dev/c", ata_smart_attributes=None, smart_status=None, **failed_test),
        disk("hot", "/dev/d", temperature={"current": 70}),
    ]
    later = [
        disk(output["serial_number"], output["device"]["name"], day * DAY, ata_smart_attributes=None)
        for output in first[1:]
        for day in (1, 100, 399, 400)
    ]
    add(root := tmp_path / "w", *first, *later)
    found = kgdrive.predict(workspace=root)
    assert set(found["serial_number"][found["verdict"] == "watch"]) == {"grew", "tested", "only a log", "hot"}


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
    assert set(found["model"][found["verdict"] == "watch"]) == {
        "ST373453LC",  # 536 uncorrected errors
        "ST3500418AS",  # 304 reallocated sectors
        "WDC WD4000FYYX",  # 387 reallocated sectors
    }
