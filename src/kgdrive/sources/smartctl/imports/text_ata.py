"""Reads an ATA drive's attributes and logs from the text of a smartctl report."""

import re

from kgdrive.sources.smartctl.imports.text_fields import code_of, count, field, section
from kgdrive.sources.smartctl.lookup import Values, without_none

# A row of the attribute table, in the layout of -a (with TYPE and UPDATED) or of -x, and with `-f hex` too.
_NUMBER = r"\d{1,3}|0x[0-9a-f]{2}"
_ATTRIBUTE = re.compile(
    rf"^(?P<id>{_NUMBER}) (?P<name>\S+) (?P<flags>0x[0-9a-f]{{4}}|[-POSRCK]{{6}}\+?) (?P<value>{_NUMBER}|-+) "
    rf"(?P<worst>{_NUMBER}|-+) (?P<thresh>{_NUMBER}|-+) (?:(?:Pre-fail|Old_age) \w+ )?(?P<failed>\S+) (?P<raw>-?\d.*)",
    re.MULTILINE,
)
_STATISTIC = re.compile(r"^(?:0x0[157]|[157]) 0x[0-9a-f]{3} \d (-?\d{1,20})~? (?:[-NDC]{3}\+? )?(.+)", re.MULTILINE)
_SELF_TEST = re.compile(r"^# ?\d+ (Offline|\w+ (?:offline|captive)(?: test)?|\w+ \(0x\w+\)) (.+)", re.MULTILINE)
# The upper four bits of a self-test's status. 3 to 8 are all failures, and 1 stands for any test that did not finish.
_TEST_RESULTS = {"Completed without error": 0, "Fatal or unknown": 3, "Completed:": 4}
_EXTENDED, _OTHER_TEST, _UNFINISHED = 2, 1, 1


def ata_values(report: str) -> Values:
    rows = list(_ATTRIBUTE.finditer(report))
    table = [_attribute(row) for row in rows]
    statistics = {name: int(value) for value, name in _STATISTIC.findall(report)}
    status = re.search(r"^Self-test execution status: \( ?(\d{1,3})\)", report, re.MULTILINE)
    database = field(report, "Device is")
    return {
        "device": {"protocol": "ATA"},
        "in_smartctl_database": database.startswith("In ") if database else None,
        "trim": {"supported": (field(report, "TRIM Command") or "").startswith("Available")},
        "power_on_time": {"hours": statistics.get("Power-on Hours")},
        "temperature": _temperature(report, statistics, table),
        # smartctl ends the table with an empty line or a legend. Without either, the report was cut off.
        "ata_smart_attributes": {"table": table, "incomplete": bool(rows) and not _ends_table(report, rows[-1].end())},
        "ata_device_statistics": {"pages": [{"table": [{"name": k, "value": v} for k, v in statistics.items()]}]},
        "ata_smart_data": {"self_test": {"status": {"passed": not 4 <= int(status[1]) >> 4 <= 8}}} if status else None,
        "ata_smart_error_log": {
            "summary": {"count": _errors(report, "SMART Error Log Version", "ATA Error Count")},
            "extended": {"count": _errors(report, "SMART Extended Comprehensive Error Log Vers", "Device Error Count")},
        },
        "ata_smart_self_test_log": _self_test_logs(report),
        "ata_pending_defects_log": {"count": _pending_defects(report)},
    }


def _ends_table(report: str, position: int) -> bool:
    return re.match(r"\n(?:\n|\D)", report[position : position + 2]) is not None


def _attribute(row: re.Match[str]) -> Values:
    numbers = {key: _integer(row[key]) for key in ("id", "value", "worst", "thresh") if row[key].strip("-")}
    is_prefailure = int(row["flags"], 16) & 1 if row["flags"].startswith("0x") else row["flags"].startswith("P")
    return numbers | {
        "name": row["name"],
        "flags": {"prefailure": bool(is_prefailure)},
        "when_failed": "now" if row["failed"].endswith("NOW") else "" if row["failed"] == "-" else "past",
        "raw": {"value": _raw_value(row["raw"]), "string": row["raw"]},
    }


def _integer(digits: str) -> int:
    return int(digits, 16 if digits.startswith("0x") else 10)


def _raw_value(shown: str) -> int | None:
    """Undoes smartctl's formatting of a raw value where that is possible, and otherwise returns its first number."""
    if re.fullmatch(r"\d{1,5} \d{1,5} \d{1,5}|(?:\d{1,3} ){5}\d{1,3}", shown):  # three words or six bytes
        parts = shown.split()
        return sum(int(part) << position * 48 // len(parts) for position, part in enumerate(reversed(parts)))
    if ratio := re.fullmatch(r"(\d{1,8})/(\d{1,10})", shown):  # errors and operations
        return int(ratio[1]) << 32 | int(ratio[2])
    first = re.match(r"0x[0-9a-f]{1,16}|-?\d{1,20}", shown)
    return _integer(first[0]) if first else None


def _temperature(report: str, statistics: dict[str, int], table: list[Values]) -> Values:
    """Takes each temperature from the part of the report that smartctl's JSON takes it from."""
    airflow = (row["raw"]["value"] for row in table if row["id"] == 190 and "Temperature" in row["name"])
    highest = dict(
        re.findall(r"^Min/Max (recommended Temperature|Temperature Limit): \S+/ ?(\d+)", report, re.MULTILINE)
    )
    return without_none(
        {
            "current": statistics.get("Current Temperature")
            or count(report, "Current Temperature")
            or next((degrees & 0xFF for degrees in airflow), None),
            "op_limit_max": statistics.get("Specified Maximum Operating Temperature")
            or highest.get("recommended Temperature")
            or count(report, "Specified Max Operating Temperature"),
            "limit_max": highest.get("Temperature Limit"),
        }
    )


def _errors(report: str, heading: str, label: str) -> int | None:
    is_empty = re.search(rf"^{heading}.*\n+No Errors Logged", report, re.MULTILINE)
    return 0 if is_empty else count(report, label)


def _self_test_logs(report: str) -> Values:
    """Returns the tests of the standard and the extended log. A report may have either log, or both."""
    parts = re.split(r"^SMART (Extended )?Self-test [Ll]og (?:Version|structure)", report, flags=re.MULTILINE)
    return {
        "extended" if is_extended else "standard": {
            "table": [
                {
                    "type": {"value": _EXTENDED if kind.startswith("Extended") else _OTHER_TEST, "string": kind},
                    "status": {"value": code_of(result, _TEST_RESULTS, _UNFINISHED) << 4, "string": result},
                }
                for kind, result in _SELF_TEST.findall(log)
            ]
        }
        for is_extended, log in zip(parts[1::2], parts[2::2], strict=True)
    }


def _pending_defects(report: str) -> int | None:
    log = section(report, r"Pending Defects log \(GP Log 0x0c\)$") or ""
    if "No Defects Logged" in log:
        return 0
    not_shown = sum(map(int, re.findall(r"\((\d{1,10}) entries not shown", log)))
    return len(re.findall(r"^\d+ \d+ ", log, re.MULTILINE)) + not_shown or None
