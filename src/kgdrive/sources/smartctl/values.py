"""Extracts the health values from one smartctl output, under the names of the readings' columns.

ATA, NVMe and SCSI drives each report in their own part of the JSON. A value that the output does not show is left out,
so that it replaces no earlier value. docs/smartctl.md lists the values.
"""

import re

from kgdrive.sources.catalog import drive_kind
from kgdrive.sources.smartctl.ata_attributes import attribute_table, attribute_values, wear_from_attributes
from kgdrive.sources.smartctl.logs import error_log_entries, self_test_values
from kgdrive.sources.smartctl.lookup import INT64_MAX, Values, entries, find, number, numbers, without_none

NVME_LOG = "nvme_smart_health_information_log"

_SOLID_STATE = re.compile(r"SSD|NAND|Wear|Erase|Program_Fail|Life_?(Left|time)")
_STATUS_FAILED_BIT, _ATTRIBUTE_FAILING_BIT = 8, 16  # of smartctl's exit status
# Some drives state 0 for no limit, and some state 25 or 40 °C, which is advice about the air around them.
_TEMPERATURE_LIMITS = range(45, 126)


def health(output: object, kind: str | None) -> Values:
    """Returns the status and counters of a drive of some `kind`. It is empty if smartctl could not read the drive."""
    exit_status = number(output, "smartctl", "exit_status") or 0
    passed = find(output, bool, "smart_status", "passed")
    if passed is None and exit_status & _STATUS_FAILED_BIT:
        passed = False
    warning = _first(numbers(output, (NVME_LOG, "critical_warning"), ("smart_status", "nvme", "value")))
    error_log = find(output, dict, "scsi_error_counter_log")
    errors = numbers(error_log, *((direction, "total_uncorrected_errors") for direction in ("read", "write", "verify")))
    pending = numbers(output, ("scsi_pending_defects", "count"), ("ata_pending_defects_log", "count"))
    values = attribute_values(output) | self_test_values(output)
    if exit_status & _ATTRIBUTE_FAILING_BIT and not values.get("failing_attributes"):
        values["failing_attributes"] = 1
    values |= {
        "smart_passed": passed,
        # This is never stated as false, so a pass later on the same day does not replace it.
        "any_status_failed": True if passed is False else None,
        "error_log_entries": error_log_entries(output),
        "critical_warning": warning,
        "media_errors": number(output, NVME_LOG, "media_errors"),
        "available_spare": number(output, NVME_LOG, "available_spare"),
        "spare_threshold": number(output, NVME_LOG, "available_spare_threshold"),
        "percentage_used": _percentage_used(output, kind),
        "grown_defects": number(output, "scsi_grown_defect_list"),
        "pending_defects": _first(pending),
        "uncorrected_errors": min(sum(errors), INT64_MAX) if errors else None,
    }
    if not (values := without_none(values)):
        return {}
    # smartctl works this out for every protocol, even for drives that count minutes.
    hours = _first(numbers(output, ("power_on_time", "hours"), (NVME_LOG, "power_on_hours")))
    general = without_none({"smart_194_raw": _degrees(output), "temperature_limit": _temperature_limit(output)})
    return general | values | without_none({"smart_9_raw": hours})


def reported_kind(output: object, model: str | None) -> str | None:
    """Works out whether the drive is "NVMe", "SAS", "SSD" or "HardDisk". The model's name is the last resort."""
    protocol, rotation = find(output, str, "device", "protocol"), number(output, "rotation_rate")
    if protocol == "NVMe" or find(output, dict, NVME_LOG) is not None:
        return "NVMe"
    table = attribute_table(output)
    # A SATA drive that is queried through SCSI gives "ATA" as its vendor.
    if protocol == "SCSI" and not table and "ATA" not in (find(output, str, key) for key in ("scsi_vendor", "vendor")):
        return "SAS"
    if rotation is not None:
        return "HardDisk" if rotation else "SSD"
    names = [find(output, str, "model_family"), *(find(row, str, "name") for row in table)]
    if find(output, bool, "trim", "supported") or _SOLID_STATE.search(" ".join(filter(None, names))):
        return "SSD"
    return drive_kind(model or "") if table or model else None


def _degrees(output: object) -> int | None:
    """Returns the temperature in °C. 0 means that there is no sensor."""
    return _first(numbers(output, ("temperature", "current"), (NVME_LOG, "temperature"))) or None


def _percentage_used(output: object, kind: str | None) -> int | None:
    """Returns the highest wear that any part of the output states. smartctl has `endurance_used` only from 7.5 on."""
    paths = (NVME_LOG, "percentage_used"), ("endurance_used", "current_percent")
    stated = numbers(output, *paths, ("scsi_percentage_used_endurance_indicator",))
    if kind != "HardDisk":
        stated += _device_statistic(output, "Percentage Used Endurance Indicator") + wear_from_attributes(output)
    return max(stated, default=None)


def _temperature_limit(output: object) -> int | None:
    """Returns the highest temperature in °C at which the drive says that it should run."""
    limits = [
        *numbers(output, ("temperature", "op_limit_max"), ("temperature", "drive_trip")),
        *_device_statistic(output, "Specified Maximum Operating Temperature"),
        *numbers(output, ("temperature", "limit_max")),
    ]
    return _first([limit for limit in limits if limit in _TEMPERATURE_LIMITS])


def _device_statistic(output: object, name: str) -> list[int]:
    """Returns the value of an entry in an ATA drive's device statistics, in a list that is empty if there is none."""
    rows = (row for page in entries(output, "ata_device_statistics", "pages") for row in entries(page, "table"))
    return [value for row in rows if find(row, str, "name") == name for value in numbers(row, ("value",))]


def _first(found: list[int]) -> int | None:
    return found[0] if found else None
