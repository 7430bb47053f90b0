"""Reads the metrics of smartctl_exporter, from a scrape or from a Prometheus query.

The exporter makes its metrics from smartctl's JSON, and this module puts them back. They are labelled by device, and
only the series `smartctl_device` says which drive was at a device at some time.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from kgdrive._common.errors import KgdriveError
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.ata_attributes import default_raw
from kgdrive.sources.smartctl.imports.series import Series, queried_series, scrapes
from kgdrive.sources.smartctl.lookup import Values, number, without_none
from kgdrive.sources.smartctl.values import NVME_LOG

_DEVICE = "smartctl_device"
_STATUSES = ("smartctl_device_smart_status", "smartctl_device_status")  # The second is the older name.
_NVME_VALUES = ("critical_warning", "available_spare", "available_spare_threshold", "percentage_used", "media_errors")
_CALL_FAILED_BITS, _STATUS_FAILED_BIT, _SELF_TEST_FAILED_BIT = 7, 8, 128  # of smartctl's exit status
_LATEST_TIME = 2**33  # A later time is in no calendar that matters, and may be in none that Python has.


def read_scrape(content: str, name: str, problems: list[str]) -> Iterator[tuple[int, Values]]:
    for line, series in scrapes(content, name, problems):
        yield from ((line, output) for output in _outputs(series, name, problems))


def read_query(content: str, name: str, problems: list[str]) -> Iterator[tuple[int, Values]]:
    yield from ((1, output) for output in _outputs(queried_series(content, name), name, problems))


def _outputs(all_series: list[Series], name: str, problems: list[str]) -> list[Values]:
    """Returns each drive's last sample of each day, and its last one with a failed status."""
    devices = defaultdict(list)
    for series in all_series:
        if series.name.startswith("smartctl_") and "device" in series.labels:
            devices[tuple(series.labels.get(label, "") for label in ("instance", "job", "device"))].append(series)
    if not devices:
        raise KgdriveError(
            f"{name}: passed over, since it holds no metrics of smartctl_exporter's devices. "
            'Query {__name__=~"smartctl_.+"}, with no function around it.'
        )
    outputs = []
    for (instance, _, device), of_device in devices.items():
        drives = [series for series in of_device if series.name == _DEVICE]
        if not drives:
            problems.append(
                f"{name}: passed over {' on '.join(filter(None, (device, instance)))}, since the series {_DEVICE} is "
                "missing, which says which drive that is. Add it to the query."
            )
        for drive, time in _last_samples(drives, of_device):
            samples = [(series, int(series.values[time])) for series in of_device if time in series.values]
            outputs.append((time or 0, _output(drive.labels, samples, time)))
    return [output for _, output in sorted(outputs, key=lambda each: each[0])]


def _last_samples(drives: list[Series], of_device: list[Series]) -> list[tuple[Series, float | None]]:
    """Picks the times to read, each with its drive. Just after a swap, Prometheus may show two drives at one device."""
    serials = {(time, drive.labels.get("serial_number")) for drive in drives for time in drive.values}
    claims = Counter(time for time, _ in serials)
    statuses = [series.values for series in of_device if series.name in _STATUSES]
    last: dict[object, tuple[Series, float | None]] = {}
    for drive in drives:
        for time in sorted(drive.values, key=lambda time: time or 0):
            if claims[time] == 1 and 0 <= (time or 0) < _LATEST_TIME:
                has_failed = any(status.get(time) == 0 for status in statuses)
                key = drive.labels.get("serial_number"), clock.Moment.at(int(time or 0)).day, has_failed
                if key not in last or (last[key][1] or 0) < (time or 0):
                    last[key] = drive, time
    return list(last.values())


def _output(labels: dict[str, str], samples: list[tuple[Series, int]], time: float | None) -> Values:
    def by(metric: str, label: str) -> dict[str, int]:
        return {s.labels.get(label, ""): value for s, value in samples if s.name == f"{_DEVICE}_{metric}"}

    value = {s.name.removeprefix("smartctl_").removeprefix("device_"): value for s, value in samples}
    stated = {label: text for label, text in labels.items() if text and text != "unknown"}
    exit_status, table = value.get("smartctl_exit_status"), _attributes(samples)
    if exit_status is None and any(by("self_test_log_error_count", "self_test_log_type").values()):
        exit_status = _SELF_TEST_FAILED_BIT
    # The exporter writes 0 for some values that smartctl did not give. Releases before 0.11 do so for most of them.
    protocol = stated.get("protocol") or {"nvme": "NVMe", "scsi": "SCSI"}.get(stated.get("interface", ""))
    nvme_log = {key: value[key] for key in _NVME_VALUES if key in value} if protocol == "NVMe" else {}
    passed = value.get("smart_status", value.get("status"))
    if (exit_status or 0) & _CALL_FAILED_BITS and not any(nvme_log.values()):
        nvme_log, passed = {}, passed or (0 if (exit_status or 0) & _STATUS_FAILED_BIT else None)
    statistics = [{"name": name, "value": n} for name, n in by("statistics", "statistic_name").items()]
    output = {key: stated.get(key) for key in ("model_family", "model_name", "serial_number", "firmware_version")} | {
        "host": _host(labels.get("instance", "")),
        "device": _device(labels["device"], stated.get("interface")) | {"protocol": protocol},
        "smartctl": {"exit_status": exit_status},
        "local_time": None if time is None else clock.local_time(datetime.fromtimestamp(time, UTC).astimezone()),
        "smart_status": None if passed is None else {"passed": passed != 0},
        "user_capacity": {"bytes": value.get("capacity_bytes")},
        "nvme_total_capacity": value.get("nvme_capacity_bytes"),
        "rotation_rate": value.get("rotation_rate"),
        "power_on_time": {"hours": value["power_on_seconds"] // clock.HOUR} if value.get("power_on_seconds") else None,
        "temperature": by("temperature", "temperature_type"),
        "ata_smart_attributes": {"table": table, "incomplete": exit_status is None or not _has_thresholds(table)},
        "ata_smart_error_log": {log: {"count": n} for log, n in by("error_log_count", "error_log_type").items()},
        "ata_device_statistics": {"pages": [{"table": statistics}]},
        NVME_LOG: nvme_log or None,
    }
    return without_none(output | (_scsi_values(value) if protocol == "SCSI" else {}))


def _scsi_values(value: dict[str, int]) -> Values:
    errors = {way: value.get(f"{way}_total_uncorrected_errors") for way in ("read", "write", "verify")}
    return {
        "scsi_grown_defect_list": value.get("scsi_grown_defect_list"),
        "scsi_percentage_used_endurance_indicator": value.get("scsi_percentage_used_endurance_indicator"),
        "scsi_error_counter_log": {way: {"total_uncorrected_errors": n} for way, n in errors.items()},
    }


def _attributes(samples: list[tuple[Series, int]]) -> list[Values]:
    rows: dict[int, Values] = {}
    for series, value in samples:
        labels = series.labels
        if series.name == f"{_DEVICE}_attribute" and (attribute := number(labels, "attribute_id")) is not None:
            flags = {"prefailure": labels.get("attribute_flags_short", "").startswith("P")}
            row = rows.setdefault(attribute, {"id": attribute, "name": labels.get("attribute_name"), "flags": flags})
            if (kind := labels.get("attribute_value_type")) in ("value", "worst", "thresh", "raw"):
                row[kind] = default_raw(attribute, value) if kind == "raw" else value
    for row in rows.values():
        if "value" in row and 0 < row.get("thresh", 0) >= row["value"]:
            row["when_failed"] = "now"
    return list(rows.values())


def _has_thresholds(table: list[Values]) -> bool:
    return all("value" in row and "thresh" in row for row in table)


def _host(instance: str) -> str | None:
    """Returns the host of an instance such as "nas1:9633". A loopback address does not say which machine it is."""
    host = re.sub(r"^\[|\]?:\d+$", "", instance)
    return None if host in ("", "localhost", "127.0.0.1", "::1") else host


def _device(label: str, interface: str | None) -> Values:
    """Restores smartctl's device from a label such as "/dev/sda", "sda" or "bus_0_megaraid_1"."""
    if member := re.fullmatch(r"(.+?)_(?:sat\+)?(megaraid|cciss|areca|3ware|aacraid)_(?:disk_)?(\d+)", label):
        label, interface = member[1], f"{member[2]},{int(member[3])}"
    return {"name": label if label.startswith("/") else "/dev/" + re.sub("^bus_", "bus/", label), "type": interface}
