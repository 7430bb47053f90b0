"""Reads a SCSI or SAS drive's counters and self-tests from the text of a smartctl report."""

import re

from kgdrive.sources.smartctl.imports.text_fields import code_of, count
from kgdrive.sources.smartctl.lookup import Values

# A row of the error counter log ends with the gigabytes processed and the uncorrected errors.
_ERRORS = re.compile(r"^(read|write|verify): ?[\d ]+[.,]\d{3} (\d+)$", re.MULTILINE)
_HOURS = re.compile(r"Accumulated power on time, hours:minutes (\d+):|number of hours powered up = (\d+)[.,]")
_SELF_TEST = re.compile(r"^# ?\d+ (Default|\w+ (?:short|long|background)|Reserved\(\d\)) (.+)", re.MULTILINE)
# 4 to 7 are all failures, and 1 stands for any test that did not finish.
_TEST_RESULTS = {"Completed, segment failed": 4, "Failed in": 7, "Completed ": 0}
_EXTENDED, _OTHER_TEST, _UNFINISHED = 2, 1, 1


def scsi_values(report: str) -> Values:
    hours = _HOURS.findall(report)
    output: Values = {
        "device": {"protocol": "SCSI"},
        "power_on_time": {"hours": "".join(hours[-1]) if hours else None},
        "temperature": {
            "current": count(report, "Current Drive Temperature"),
            "drive_trip": count(report, "Drive Trip Temperature"),
        },
        "scsi_grown_defect_list": count(report, "Elements in grown defect list"),
        "scsi_pending_defects": {"count": count(report, "Pending defect count")},
        "scsi_percentage_used_endurance_indicator": count(report, "(?:SS Media|Percentage) used endurance indicator"),
        "scsi_error_counter_log": {way: {"total_uncorrected_errors": n} for way, n in _ERRORS.findall(report)},
    }
    for position, (kind, result) in enumerate(_SELF_TEST.findall(report)):
        output[f"scsi_self_test_{position}"] = {
            "code": {"value": _EXTENDED if kind.endswith("long") else _OTHER_TEST, "string": kind},
            "result": {"value": code_of(result, _TEST_RESULTS, _UNFINISHED), "string": result},
        }
    return output
