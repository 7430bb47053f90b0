"""Reads an NVMe drive's health log, error log and self-tests from the text of a smartctl report."""

import re

from kgdrive.sources.smartctl.imports.text_fields import code_of, count, field, section
from kgdrive.sources.smartctl.lookup import Values
from kgdrive.sources.smartctl.values import NVME_LOG

_HEALTH = {
    "temperature": "Temperature",
    "available_spare": "Available Spare",
    "available_spare_threshold": "Available Spare Threshold",
    "percentage_used": "Percentage Used",
    "power_cycles": "Power Cycles",
    "power_on_hours": "Power On Hours",
    "media_errors": "Media and Data Integrity Errors",
    "num_err_log_entries": "Error Information Log Entries",
}
_ERROR = re.compile(r"^\d+ \d+ \S+ \S+ 0x([0-9a-f]{4}) ", re.MULTILINE)
_SELF_TEST = re.compile(r"^\d+ (Short|Extended|Vendor specific|Unknown \(0x\w+\)) (.+)", re.MULTILINE)
# 5 to 7 are all failures, and 1 stands for any test that did not finish.
_TEST_RESULTS = {"Completed without error": 0, "Fatal or unknown": 5, "Completed:": 7}
_EXTENDED, _OTHER_TEST, _UNFINISHED = 2, 1, 1


def nvme_values(report: str) -> Values:
    warning = re.match(r"0x[0-9a-f]{2}", field(report, "Critical Warning") or "")
    health = {key: count(report, label) for key, label in _HEALTH.items()}
    tests = _SELF_TEST.findall(section(report, r"Self-test Log \(NVMe") or "")
    return {
        "device": {"protocol": "NVMe"},
        "nvme_total_capacity": count(report, "Total NVM Capacity"),
        "temperature": {"op_limit_max": count(report, r"Warning Comp\. Temp\. Threshold")},
        NVME_LOG: health | {"critical_warning": int(warning[0], 16) if warning else None},
        "nvme_error_information_log": _error_log(report),
        "nvme_self_test_log": {
            "table": [
                {
                    "self_test_code": {"value": _EXTENDED if kind == "Extended" else _OTHER_TEST},
                    "self_test_result": {"value": code_of(result, _TEST_RESULTS, _UNFINISHED), "string": result},
                }
                for kind, result in tests
            ]
        },
    }


def _error_log(report: str) -> Values | None:
    """Returns the listed errors. Above its lowest bit, a status has eight bits of code and three of the code's type."""
    log = section(report, r"Error Information \(NVMe") or ""
    statuses = [int(status, 16) >> 1 for status in _ERROR.findall(log)]
    table = [{"status_field": {"status_code_type": each >> 8 & 7, "status_code": each & 0xFF}} for each in statuses]
    return {"table": table} if table or "No Errors Logged" in log else None
