"""Parses the devices that a user names to `collect`, in the form `[HOST:]PATH[:TYPE]`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from kgdrive._common.errors import KgdriveError
from kgdrive.sources.smartctl.lookup import Values, text
from kgdrive.sources.smartctl.raid import member_of

# A path under /dev/disk/by-path has colons too, but only numbers follow them.
_FORM = re.compile(r"(?:(?P<host>[^/]+):)?(?P<path>/.+?)(?::(?P<type>(?:[a-z]|3ware)[\w+,/-]*))?")
_RANGE = re.compile(r"(?P<start>.*,)(?P<first>\d{1,3})-(?P<last>\d{1,3})")


@dataclass(frozen=True)
class NamedDevice:
    """A device that the user has named.

    Attributes:
        host: The machine that it is on, or None for every machine.
        path: Its path.
        type: Its device type for smartctl's `-d`, or None if the user gave none.
    """

    host: str | None
    path: str
    type: str | None

    def is_on(self, host: str) -> bool:
        return self.host in (None, host)

    def matches(self, host: str, device: Values) -> bool:
        """Tells whether this names a device of a scan. The path may have wildcards, and a type picks a RAID member."""
        same_member = self.type is None or member_of(self.type) == member_of(text(device, "type") or "")
        same_path = device["name"] == self.path or fnmatchcase(device["name"], self.path)
        return self.is_on(host) and same_member and same_path


def named_devices(texts: str | Sequence[str], option: str, hosts: list[str]) -> list[NamedDevice]:
    """Parses the values of an `option`. A type such as `cciss,0-3` names four devices. `hosts` are those to be read."""
    devices = []
    for given in [texts] if isinstance(texts, str) else texts:
        if not (parts := _FORM.fullmatch(given)):
            raise KgdriveError(f"{option} {given!r} is not of the form [HOST:]PATH[:TYPE], such as /dev/sda:cciss,0.")
        host, types = parts["host"] and parts["host"].rpartition("@")[2], [parts["type"]]
        if host and host not in hosts:
            raise KgdriveError(f"{option} {given!r} names the host {host}, which is not among: {', '.join(hosts)}.")
        if span := _RANGE.fullmatch(parts["type"] or ""):
            first, last = sorted((int(span["first"]), int(span["last"])))
            types = [f"{span['start']}{position}" for position in range(first, last + 1)]
        elif (parts["type"] or "").endswith(",N"):
            raise KgdriveError(f"{option} {given!r}: put a member's number in place of N, or a range such as 0-7.")
        devices += [NamedDevice(host, parts["path"], device_type) for device_type in types]
    return devices
