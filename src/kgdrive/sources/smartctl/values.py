"""Extracts the health values from one smartctl output, under the names of the readings' columns.

ATA, NVMe and SCSI drives each report in their own part of the JSON, and any key may be missing or of an unexpected
type, so every look-up may give None. docs/smartctl.md lists the columns.
"""

import re
from typing import Any, TypeVar

from kgdrive.sources.catalog import drive_kind

Values = dict[str, Any]
_T = TypeVar("_T")

_NVME_LOG = "nvme_smart_health_information_log"
_SOLID_STATE = re.compile(r"SSD|NAND|Wear|Erase|Program_Fail|Life_?(Left|time)")
_INTEGER = re.compile(r"(-?\d{1,40})(\.0+)?")
_FAILING_BIT = 8  # set in smartctl's exit status when the drive says that it is failing
_INT64_MAX = 2**63 - 1
_DIRECTIONS = ("read", "write", "verify")
_WEAR_PATHS = (
    (_NVME_LOG, "percentage_used"),
    ("endurance_used", "current_percent"),
    ("scsi_percentage_used_endurance_indicator",),
)


def find(document: object, kind: type[_T], *keys: str) -> _T | None:
    """Returns the value under the nested `keys` if it is there and of the type `kind`, and otherwise None."""
    found = _value_at(document, keys)
    return found if isinstance(found, kind) else None


def number(document: object, *keys: str) -> int | None:
    """Returns the integer under the nested `keys`, or None.

    8.0 and "8" count too, since other tools may have rewritten the JSON. NVMe counters have 128 bits, so the result is
    clipped to the 64 bits that the graph stores.
    """
    if not (integer := _INTEGER.fullmatch(str(_value_at(document, keys)))):
        return None
    return max(-_INT64_MAX, min(int(integer[1]), _INT64_MAX))


def _value_at(document: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def health(output: object) -> Values:
    """Returns the drive's status and counters. The result is empty if smartctl could not read the drive."""
    passed = find(output, bool, "smart_status", "passed")
    if passed is None and (number(output, "smartctl", "exit_status") or 0) & _FAILING_BIT:
        passed = False
    counts = (number(output, "scsi_error_counter_log", name, "total_uncorrected_errors") for name in _DIRECTIONS)
    errors = [count for count in counts if count is not None]
    return without_none(
        _attributes(output)
        | {
            "smart_passed": passed,
            "self_test_passed": _self_test_passed(output),
            "critical_warning": number(output, _NVME_LOG, "critical_warning"),
            "media_errors": number(output, _NVME_LOG, "media_errors"),
            "available_spare": number(output, _NVME_LOG, "available_spare"),
            "spare_threshold": number(output, _NVME_LOG, "available_spare_threshold"),
            "percentage_used": _first_number(output, *_WEAR_PATHS),
            "grown_defects": number(output, "scsi_grown_defect_list"),
            "uncorrected_errors": min(sum(errors), _INT64_MAX) if errors else None,
        }
    )


def hours_and_temperature(output: object) -> Values:
    """Returns the power-on hours and the temperature as SMART attributes 9 and 194.

    smartctl works these out for every protocol, even for drives that count minutes. A temperature of 0 means that the
    drive has no sensor.
    """
    hours = _first_number(output, ("power_on_time", "hours"), (_NVME_LOG, "power_on_hours"))
    degrees = _first_number(output, ("temperature", "current"), (_NVME_LOG, "temperature"))
    return without_none({"smart_9_raw": hours, "smart_194_raw": degrees or None})


def reported_kind(output: object, model: str | None) -> str | None:
    """Works out whether the drive is "NVMe", "SAS", "SSD" or "HardDisk". The model's name is the last resort."""
    protocol, rotation = find(output, str, "device", "protocol"), number(output, "rotation_rate")
    if protocol == "NVMe" or _value_at(output, (_NVME_LOG,)):
        return "NVMe"
    table = _attribute_table(output)
    # A SATA drive that is queried through SCSI gives "ATA" as its vendor.
    if protocol == "SCSI" and not table and "ATA" not in (find(output, str, key) for key in ("scsi_vendor", "vendor")):
        return "SAS"
    if rotation is not None:
        return "HardDisk" if rotation else "SSD"
    names = [find(output, str, "model_family"), *(find(row, str, "name") for row in table)]
    if find(output, bool, "trim", "supported") or _SOLID_STATE.search(" ".join(filter(None, names))):
        return "SSD"
    return drive_kind(model or "") if table or model else None


def without_none(values: Values) -> Values:
    """Returns `values` without those that are None."""
    return {name: value for name, value in values.items() if value is not None}


def _first_number(output: object, *paths: tuple[str, ...]) -> int | None:
    return next((found for path in paths if (found := number(output, *path)) is not None), None)


def _attribute_table(output: object) -> list[object]:
    return find(output, list, "ata_smart_attributes", "table") or []


def _attributes(output: object) -> Values:
    """Returns the ATA SMART attributes as columns, and the first pre-failure attribute that is failing now."""
    values: Values = {}
    for row in _attribute_table(output):
        if (attribute := number(row, "id")) is None or (raw := number(row, "raw", "value")) is None:
            continue
        stem = f"smart_{attribute}_"
        values[stem + "raw"], values[stem + "packed"] = _decoded(raw, find(row, str, "raw", "string") or "")
        values[stem + "normalized"] = number(row, "value")
        if find(row, str, "when_failed") == "now" and find(row, bool, "flags", "prefailure"):
            values.setdefault("failing_attribute", attribute)
    return values


def _decoded(raw: int, shown: str) -> tuple[int, int | None]:
    """Returns an attribute's value, and the raw number if that packs several values (otherwise None).

    The value is taken from the text that smartctl shows, since its drive database knows how each model packs them.
    """
    if words := re.fullmatch(r"(?:\d+ )+(\d{1,5})", shown):  # the lowest word comes last
        value = int(words[1])
    elif lead := re.match(r"-?\d{1,18}(?![\dx])", shown):  # "36 (Min/Max 20/56)", "0/8473", "34643h+21m"
        value = int(lead[0])
    else:
        return raw, None
    return value, None if value == raw or shown.isdigit() else raw


def _self_test_passed(output: object) -> bool | None:
    """Tells whether the newest self-test that ran to its end passed. Each log lists its newest test first."""
    for log in ("extended", "standard"):
        for test in find(output, list, "ata_smart_self_test_log", log, "table") or []:
            if (passed := find(test, bool, "status", "passed")) is not None:
                return passed
    nvme = find(output, list, "nvme_self_test_log", "table") or []
    # Each result code comes with the codes that mean a failure in its protocol. 0 is a pass in both.
    results = [(number(test, "self_test_result", "value"), range(5, 8)) for test in nvme]
    results += [(number(output, f"scsi_self_test_{n}", "result", "value"), range(4, 8)) for n in range(20)]
    return next((result == 0 for result, failures in results if result == 0 or result in failures), None)
