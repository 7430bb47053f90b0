"""Recognises the virtual disks that RAID controllers show in place of their real disks.

A virtual disk is no drive. It often reports a passed SMART status whatever state its disks are in. smartctl reaches
those disks, the members, by a device type with a number, such as `-d megaraid,0`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

# For each of smartctl's device types, the model names that such a controller gives its virtual disks.
_VIRTUAL_MODELS = {
    "cciss": r"LOGICAL VOLUME",
    "megaraid": r"\b(PERC|PRAID|SMC\d{4})\b|(Mega|Serve|UCSC-M?)RAID|^(LSI|AVAGO|BROADCOM) MR|^DELL Virtual Disk",
    "areca": r"^Areca|\bARC-\d+-VOL",
    "3ware": r"^(AMCC|3ware|LSI 9[67]50)",
    "aacraid": r"^Adaptec|^ASR-?\d",
}
_ANY_VIRTUAL_MODEL = re.compile(r"\bRAID ?\d* (Volume|Array|Disk)|\b(Lenovo|Intel|IBM) RAID\b", re.IGNORECASE)
# smartctl refuses some controllers with words such as "please try adding '-d megaraid,N'".
_ADVISED_TYPE = re.compile(r"-d (\w+),N\b")
_MEMBER_TYPE = re.compile(r"(?:^|\+)((?!sat,|usb|snt)\w+,[\d,/]+)")  # "megaraid,1" in the type "sat+megaraid,1"
_UNKNOWN_TYPE = "TYPE"


def member_of(device_type: str) -> str | None:
    """Returns the part of a device type that picks a RAID member, such as "megaraid,1", or None if it has none."""
    found = _MEMBER_TYPE.search(device_type)
    return found[1] if found else None


def is_member(path: str) -> bool:
    """Tells whether a reading's path leads to a RAID member, as "/dev/bus/0 megaraid,1" does."""
    return member_of(path.partition(" ")[2]) is not None


@lru_cache(maxsize=4096)
def controller_type(path: str | None, model: str | None, message: str | None) -> str | None:
    """Returns the device type that reaches the members of a virtual disk, or None if this is no virtual disk.

    Args:
        path: The device's path, followed by its position if it is a RAID member.
        model: The model that it reports.
        message: smartctl's error message, or an earlier result of `advice`.
    """
    if path and is_member(path):
        return None
    if advised := _ADVISED_TYPE.search(message or ""):
        return advised[1]
    known = (kind for kind, pattern in _VIRTUAL_MODELS.items() if re.search(pattern, model or "", re.IGNORECASE))
    return next(known, _UNKNOWN_TYPE if _ANY_VIRTUAL_MODEL.search(model or "") else None)


def advice(path: str | None, controller: str) -> str:
    """Says why a virtual disk gave no reading, and how to read its members."""
    return (
        f"a RAID virtual disk whose members were not read; they need smartctl's -d {controller},N, so add "
        f"`--device {path}:{controller},N` to collect for each member N"
    )


def has_members(path: str | None, controller: str, members: Iterable[str]) -> bool:
    """Tells whether any of the paths of a host's RAID `members` can belong to the virtual disk at `path`.

    smartctl does not say which members make up which virtual disk, so any member behind that type of controller counts.
    """
    return any(member.startswith(f"{path} ") or f" {controller}," in member for member in members)
