from datetime import UTC, date, datetime

import pytest
from helpers import SHARED, needs_shared
from history_files import BANNER, as_text, full_disk, only_reading, parse
from hypothesis import given, settings
from hypothesis import strategies as st

import kgdrive

ATA = f"""{BANNER}Device Model:     ST4000DM000-1F2168
Serial Number:    Z1
LU WWN Device Id: 5 000c50 0a1b2c3d4
User Capacity:    4.000.787.030.016 bytes [4,00 TB]
Rotation Rate:    5900 rpm
Local Time is:    Wed Apr  7 00:30:00 2021 CEST

SMART overall-health self-assessment test result: PASSED

ID# ATTRIBUTE_NAME          FLAGS    VALUE WORST THRESH FAIL RAW_VALUE
  1 Raw_Read_Error_Rate     POSR--   117   099   006    -    3/148502
  5 Reallocated_Sector_Ct   PO--CK   009   009   010    NOW  8 (0 3)
  9 Power_On_Hours          -O--CK   061   061   ---    -    34643h+21m+02.113s
188 Command_Timeout         -O--CK   100   099   000    -    1 2 3
194 Temperature_Celsius     -O---K   036   051   040    Past 36 (Min/Max 20/51)
                            ||||||_ K auto-keep

SMART Extended Comprehensive Error Log Version: 1 (5 sectors)
Device Error Count: 321 (device log contains only the most recent 20 errors)

SMART Extended Self-test Log Version: 1 (1 sectors)
Num  Test_Description    Status                  Remaining  LifeTime(hours)  LBA_of_first_error
# 1  Extended offline    Self-test routine in progress 90%     34643         -
# 2  Short offline       Completed without error       00%     34600         -
# 3  Extended offline    Completed: read failure       10%     34500         1234
# 4  Extended captive    Completed without error       00%     34000         -
# 5  Short offline       Fatal or unknown error        10%     33000         -

Min/Max recommended Temperature:     14/55 Celsius

Pending Defects log (GP Log 0x0c)
Index                LBA    Hours
    0               1234    34500
... (40 entries not shown)
"""
NVME = f"""{BANNER}Model Number:                       Flash 1
Serial Number:                      N1
Namespace 1 Size/Capacity:          512\u202f110\u202f190\u202f592 [512 GB]

SMART overall-health self-assessment test result: FAILED!

SMART/Health Information (NVMe Log 0x02, NSID 0xffffffff)
Critical Warning:                   0x04
Temperature:                        37 Celsius
Available Spare:                    97%
Available Spare Threshold:          10%
Percentage Used:                    161%
Power On Hours:                     14,259
Media and Data Integrity Errors:    1,200

Error Information (NVMe Log 0x01, 16 of 64 entries)
Num   ErrCount  SQId   CmdId  Status  PELoc          LBA  NSID    VS  Message
  0         39     0  0x000d  0x4004  0x028            0     -     -  Invalid Field in Command
  1         38     3  0x000e  0x4502  0x000         1234     1     -  Unrecovered Read Error

Self-test Log (NVMe Log 0x06)
Num  Test_Description  Status                       Power_on_Hours  Failing_LBA  NSID Seg SCT Code
 0   Short             Completed: failed segments            14000         1234     1   2 0x2 0x81
"""
SAS = f"""{BANNER}Vendor:               SEAGATE
Product:              ST4000NM0023
Logical Unit id:      0x5000c50057a1b2c3
Serial number:        S1

SMART Health Status: DATA CHANNEL IMPENDING FAILURE DATA ERROR RATE TOO HIGH [asc=5d, ascq=32]

Current Drive Temperature:     34 C
Drive Trip Temperature:        60 C
Accumulated power on time, hours:minutes 43549:33
Elements in grown defect list: 56

read:   4176987 12345678         0   4176987          0     176987.332           2
write:         0        0         0         0          0      86472,611           0
verify:        0        0         0         0          0          0.000           1

  Pending defect count:4 Pending Defects: index, LBA and accumulated_power_on_hours follow
SMART Self-test log
# 1  Background short  Failed in segment -->       3   43500              1234 [0x3 0x11 0x0]
# 2  Background long   Completed                   -   43000                 - [-   -    -]
"""
EXPECTED = {
    ATA: {"smart_1_raw": 3, "smart_5_raw": 8, "smart_9_raw": 34643, "smart_188_raw": 3, "smart_194_raw": 36,
          "failing_attribute": 5, "failing_attributes": 1, "error_log_entries": 321, "failed_self_tests": 1,
          "self_test_passed": True, "temperature_limit": 55, "pending_defects": 41, "smart_passed": True,
          "capacity_bytes": 4000787030016, "drive_kind": "HardDisk"},
    NVME: {"critical_warning": 4, "smart_194_raw": 37, "available_spare": 97, "spare_threshold": 10,
           "percentage_used": 161, "smart_9_raw": 14259, "media_errors": 1200, "error_log_entries": 1,
           "failed_self_tests": 1, "smart_passed": False, "capacity_bytes": 512110190592, "drive_kind": "NVMe"},
    SAS: {"smart_passed": False, "smart_194_raw": 34, "temperature_limit": 60, "smart_9_raw": 43549,
          "grown_defects": 56, "uncorrected_errors": 3, "pending_defects": 4, "failed_self_tests": 1,
          "drive_kind": "SAS"},
}  # fmt: skip


@pytest.mark.parametrize("report", EXPECTED, ids=["ATA", "NVMe", "SAS"])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "From: root\n\n" + text.replace("\n", "\n    "),
        lambda text: "On Monday, root wrote:\n" + "".join(f"> > {line}\n" for line in text.split("\n")),
        lambda text: text.removeprefix(BANNER),
        lambda text: text.replace("\u202f", "\xa0").encode("latin-1"),
    ],
)
def test_the_values_of_each_protocol(report, saved):
    assert EXPECTED[report].items() <= only_reading(saved(report)).values.items()


def test_a_status_that_failed_for_heat_alone_counts_below_the_critical_temperature_too():
    report = NVME.replace("0x04", "0x02") + "\nCritical Comp. Temp. Threshold:     85 Celsius\n"
    assert only_reading(report).values["any_status_failed"] is True


def test_a_report_of_smartmontools_5():
    report = "smartctl version 5.38 [i686]\n\nDevice: FUJITSU  MAX3073RC  Version: 0103\nSerial number: F1\n"
    reading = only_reading(report + "SMART Health Status: OK\n  number of hours powered up = 1234.50\n")
    assert (reading.model, reading.serial, reading.hours) == ("FUJITSU MAX3073RC", "F1", 1234)
    assert reading.values["smart_passed"] is True


def test_reports_in_one_file_keep_their_lines_and_commands():
    readings = parse(
        f"root@nas:~# smartctl -x -d megaraid,1 /dev/bus/0\n{ATA}{SAS.removeprefix(BANNER)}{NVME}"
    ).readings
    assert [(each.serial, each.path, each.wwn) for each in readings] == [
        ("Z1", "/dev/bus/0 megaraid,1", "5000c500a1b2c3d4"),
        ("S1", None, "5000c50057a1b2c3"),
        ("N1", None, None),
    ]
    assert readings[1].source == f"a.txt, line {ATA.count(chr(10)) + 2}"


@pytest.mark.parametrize(("zone", "hour"), [("CEST", 22), ("+03", 21), ("+0530", 19)])
def test_the_day_is_the_hosts_and_the_time_is_in_its_zone(zone, hour):
    reading = only_reading(ATA.replace("CEST", zone))
    assert (reading.day, datetime.fromtimestamp(reading.time, UTC).hour) == (date(2021, 4, 7), hour)


def test_a_blanked_day_keeps_its_month():
    assert only_reading(ATA.replace(" 7 00:30:00", "...")).day == date(2021, 4, 1)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("Smartctl open device: /dev/sda failed: Permission denied", "Permission denied"),
        ("Device is in STANDBY mode, exit(2)", "in standby"),
        ("Vendor: DELL\nProduct: PERC H730\nSerial number: 00ab\nSMART Health Status: OK", "-d megaraid,N"),
    ],
)
def test_a_report_without_a_drive_is_refused_by_its_cause(rest, cause):
    found = parse(BANNER + rest)
    assert not found.readings
    assert cause in found.problems[0]


def test_a_table_that_is_cut_off_does_not_say_that_no_attribute_fails():
    report = as_text(full_disk())
    assert only_reading(report).values["failing_attributes"] == 0
    assert "failing_attributes" not in only_reading(report[: report.index("197 ")]).values


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(EXPECTED)), st.integers(0, 1500), st.integers(0, 60), st.text("0123456789x-/ \n:", max_size=4)
)
def test_a_damaged_report_is_read_or_refused(report, start, length, filler):
    found = parse(report[:start] + filler + report[start + length :])
    assert found.readings or found.problems


@needs_shared
def test_every_real_report_is_read_and_each_failed_one_is_to_be_replaced(tmp_path):
    reports = [
        text for path in sorted((SHARED / "data/smartctl-text").iterdir()) if "\nSerial" in (text := path.read_text())
    ]
    assert len(reports) > 400
    # Without their dates they all fall on one day, which is the hardest for keeping them apart, and quick to build.
    for number, report in enumerate(reports):
        (tmp_path / f"{number}.txt").write_text(report.replace("Local Time is", "Time"))
    kgdrive.build_kg(tmp_path, workspace=tmp_path / "w", index=False)
    listed = kgdrive.predict(workspace=tmp_path / "w")
    assert len(listed) == len(reports)
    assert "unknown" not in set(listed["verdict"])
    failed = listed[listed["reason"].str.startswith("SMART status failed")]
    assert list(failed["verdict"]) == ["replace"] * sum("result: FAILED" in report for report in reports)
