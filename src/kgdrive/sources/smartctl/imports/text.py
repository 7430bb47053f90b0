"""Reads the plain text of `smartctl -a` and `-x`, from smartmontools 5 on. A file may hold many reports.

This module splits the reports, and reads what all protocols share: the drive's identity, the time and the status.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from kgdrive.sources.smartctl.clock import local_time
from kgdrive.sources.smartctl.imports.text_ata import ata_values
from kgdrive.sources.smartctl.imports.text_fields import count, field
from kgdrive.sources.smartctl.imports.text_nvme import nvme_values
from kgdrive.sources.smartctl.imports.text_scsi import scsi_values
from kgdrive.sources.smartctl.lookup import Values

# The lines that can begin a report, in the order in which they come. A pasted report may lack the first ones.
_BEGINNINGS = (
    r"smartctl (?:version |pre-)?\d+\.\d+",
    r"=== START OF INFORMATION SECTION",
    r"Model Family:",
    r"(?:Device Model|Model Number):|Vendor:(?=[^\n]*\n\s*Product:)",
)
MARK = "|".join(_BEGINNINGS)

_BEGINNING = re.compile("|".join(f"^({pattern})" for pattern in _BEGINNINGS), re.MULTILINE)
_COMMAND = re.compile(r"^.*\b(smartctl .*/dev/.*)\n+\Z", re.MULTILINE)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = re.compile(rf"\w+ ({'|'.join(_MONTHS)}) (?:(\d\d?) (\d\d):(\d\d):(\d\d)|\.\.\.) (\d{{4}}) ?(.*)")
_TROUBLE = re.compile(
    r"^.*(?:is in \w+(?: \w+)? mode|failed|Unable to|Unknown USB|Unavailable|SMART (?:support is: )?Disabled).*$",
    re.MULTILINE | re.IGNORECASE,
)


def read_reports(content: str, name: str, problems: list[str]) -> Iterator[tuple[int, Values]]:
    # Mail and forums change the spaces in a report, so none of them is relied on. They also quote it with ">".
    content = "\n".join(" ".join(line.lstrip("> \t").split()) for line in content.split("\n"))
    starts, last_kind = [], len(_BEGINNINGS)
    for found in _BEGINNING.finditer(content):
        if (kind := found.lastindex or 0) <= last_kind:
            starts.append(found.start())
        last_kind = kind
    line, before = 1, 0
    for start, end in zip(starts, [*starts[1:], len(content)], strict=False):
        line += content.count("\n", before, start)
        command = _COMMAND.search(content[max(start - 300, before) : start])
        yield line, _output(content[start:end], command[1].split() if command else [])
        before = start


def resume_at(content: bytes, size: int) -> int:
    """Returns where to read on in a file that has grown: at `size`, unless a report was still being written there."""
    starts = [found.start() for found in re.finditer(_BEGINNINGS[0].encode(), content)]
    following = next((start for start in starts if start >= size), len(content))
    is_between_reports = following < len(content) and b":  " not in content[size:following]
    return size if is_between_reports else max((start for start in starts if start < size), default=0)


def _output(report: str, command: list[str]) -> Values:
    vendor, product = field(report, "Vendor"), field(report, "Product")
    old_scsi = re.search(r"^Device: (.+) Version:", report, re.MULTILINE)  # as smartmontools 5 names a SCSI drive
    output: Values = {
        "smartctl": {"argv": command, "messages": [{"string": line} for line in _TROUBLE.findall(report)[:1]]},
        "model_family": field(report, "Model Family"),
        "model_name": field(report, "Device Model|Model Number") or (old_scsi[1] if old_scsi else None),
        "vendor": vendor,
        "product": product,
        "serial_number": field(report, "Serial [Nn]umber"),
        "firmware_version": field(report, "Firmware Version|Revision"),
        "logical_unit_id": (field(report, "LU WWN Device Id|Logical Unit id") or "").replace(" ", ""),
        "user_capacity": {"bytes": count(report, r"User Capacity|Namespace \d+ Size(?:/Capacity)?")},
        "rotation_rate": 0
        if field(report, "Rotation Rate") == "Solid State Device"
        else count(report, "Rotation Rate"),
        "local_time": _local_time(field(report, "Local Time is") or ""),
        "smart_status": {"passed": _passed(report)},
    }
    if re.search(r"^(?:Model Number:|PCI Vendor|SMART/Health Information)", report, re.MULTILINE):
        return output | nvme_values(report)
    is_scsi = product or old_scsi or field(report, "SMART Health Status")
    return output | (scsi_values(report) if is_scsi and "ATTRIBUTE_NAME" not in report else ata_values(report))


def _passed(report: str) -> bool | None:
    """Returns the overall status. A failing SCSI drive gives its cause, in any words, in place of "OK"."""
    if status := field(report, "SMART Health Status"):
        return True if status == "OK" else None if status == "O" else False
    status = field(report, "SMART overall-health self-assessment test result") or ""
    return True if status.startswith("PASSED") else False if status.startswith("F") else None


def _local_time(shown: str) -> Values | None:
    """Reads a time such as "Wed Apr 14 10:00:00 2021 CEST". A day that was blanked out counts as the first."""
    if not (found := _TIME.fullmatch(shown)):
        return None
    month, day, hour, minute, second, year, zone = found.groups()
    with suppress(ValueError):
        time = datetime(int(year), _MONTHS.index(month) + 1, int(day or 1), int(hour or 0), int(minute or 0))
        return local_time(time.replace(second=int(second or 0), tzinfo=_zone(zone, time)))
    return None


def _zone(name: str, time: datetime) -> tzinfo | None:
    """Returns the time zone that a name such as "CEST" or "+08" stands for, or None for this machine's."""
    if offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)?", name):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if name == time.astimezone().tzname():
        return None
    return UTC if name == "UTC" else _zones_by_name(time.year).get(name)


@cache
def _zones_by_name(year: int) -> dict[str | None, tzinfo]:
    """Returns, for each abbreviation that was in use in a year, the offset that it had in the most places."""
    times = (datetime(year, month, 1, tzinfo=zone) for zone in _all_zones() for month in (1, 7))
    uses = Counter((time.tzname(), time.utcoffset() or timedelta()) for time in times)
    return {name: timezone(offset) for (name, offset), _ in reversed(uses.most_common())}


@cache
def _all_zones() -> list[ZoneInfo]:
    return [ZoneInfo(key) for key in sorted(available_timezones())]
