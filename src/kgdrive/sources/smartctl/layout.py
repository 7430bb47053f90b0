"""Asks a machine which pools and arrays its drives are in, and in which slots. None of this needs root or wakes a disk.

The answer travels in each drive's smartctl output, under the key `LAYOUT`, so that a file of outputs carries it too.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field

from kgdrive.sources.smartctl.arrays import md_arrays, zfs_arrays
from kgdrive.sources.smartctl.lookup import text
from kgdrive.sources.smartctl.machine import Machine, Output
from kgdrive.sources.smartctl.raid import member_of

log = logging.getLogger(__name__)

LAYOUT = "kgdrive_layout"
SYSFS = "/sys"

_MD_FILES = ("level", "raid_disks", "layout", "dev-*/state", "dev-*/slot")
# Shell scripts. A machine that lacks the program, or ZFS's kernel module, succeeds with no answer.
_PRINT_FILES = 'for file in {}; do read -r line 2>/dev/null <"$file" && echo "$file:$line"; done; true'
_ZPOOL = (
    "command -v zpool >/dev/null || exit 0; "
    'text=$(zpool status -PL 2>&1) || case $text in *"ZFS modules"*) ;; *) exit 1;; esac; printf "%s\\n" "$text"'
)
_LSBLK = "command -v lsblk >/dev/null || exit 0; exec lsblk -nrpo KNAME,PKNAME,SERIAL"
_Count = Annotated[int, Field(ge=0, le=10_000)]


class Membership(BaseModel):
    """A drive's part in a group. The fields are those of a `DiskArray`, and whether it has `dropped` this drive."""

    group: Annotated[str, Field(min_length=1)]
    redundancy: _Count
    size: _Count
    lost: _Count
    dropped: bool


class DriveLayout(BaseModel):
    """A drive's groups and its slot in an enclosure."""

    groups: list[Membership]
    slot: str | None


def with_layout(machine: Machine, outputs: list[Output]) -> list[Output]:
    """Adds a `DriveLayout` to each of a machine's outputs, unless a question fails: half an answer would mislead."""
    patterns = " ".join(f"{SYSFS}/block/md*/md/{file}" for file in _MD_FILES)
    if (arrays := machine.shell(_PRINT_FILES.format(patterns))) is None:  # Its login may allow only smartctl.
        return outputs
    pools = machine.shell(_ZPOOL)
    found = [*zfs_arrays(pools or ""), *md_arrays(arrays)]
    tree = machine.shell(_LSBLK) if found else ""
    if pools is None or tree is None:
        command = "zpool status" if pools is None else "lsblk"
        log.warning("%s: `%s` failed or hung, so its groups are not updated. Run it by hand.", machine.name, command)
        return outputs
    disks = _BlockDevices(tree)
    groups: dict[str, dict[str, Membership]] = defaultdict(dict)
    for array in found:
        name = f"{machine.name}:{array.name}"
        # Sound devices come last, so a disk that the array reaches by any sound device is not dropped.
        for device, is_sound in sorted(array.devices.items(), key=lambda entry: entry[1]):
            for disk in disks.under(device):
                groups[disk][array.name] = Membership(
                    group=name, redundancy=array.redundancy, size=array.size, lost=array.lost, dropped=not is_sound
                )
    slots = _slots(machine.shell(f"printf '%s\\n' {SYSFS}/class/enclosure/*/*/device/block/*") or "")

    def annotated(output: Output) -> Output:
        path = _whole_disk(text(output, "device", "name") or "")
        own = groups.get(text(output, "serial_number") or "") or groups.get(path, {})
        if member_of(text(output, "device", "type") or ""):  # A RAID controller's members share one path.
            return output
        layout = DriveLayout(groups=list(own.values()), slot=slots.get(path))
        return output | {LAYOUT: layout.model_dump()}

    return [annotated(output) for output in outputs]


class _BlockDevices:
    """The tree that lsblk prints, which leads from an encrypted or multipath device to its disks. It may be empty."""

    def __init__(self, lsblk: str) -> None:
        self._parents: dict[str, set[str]] = defaultdict(set)
        self._serials = {}
        for device, parent, serial in re.findall(r"^(/\S+) (\S*) (\S*)$", lsblk, re.MULTILINE):
            self._parents[device] |= {parent} - {""}
            self._serials[device] = serial.replace("\\x20", " ").strip()

    def under(self, device: str) -> Iterator[str]:
        """Yields the paths of the disks that hold a device or, for NVMe, their serial numbers where they are known.

        The number in an NVMe disk's path need not be that of its controller, which is what smartctl names.
        """
        if device.startswith("/dev/md"):  # Its disks are a group of their own.
            return
        for parent in self._parents[device]:
            yield from self.under(parent)
        if not self._parents[device]:
            yield (device.startswith("/dev/nvme") and self._serials.get(device)) or _whole_disk(device)


def _whole_disk(path: str) -> str:
    """Takes the partition or NVMe namespace off a path: /dev/sda1 gives /dev/sda, and /dev/nvme0n1p2 /dev/nvme0."""
    found = re.match(r"/dev/(nvme\d+|(?:[shv]|xv)d[a-z]+|a?da\d+)", path)
    return found[0] if found else path


def _slots(paths: str) -> dict[str, str]:
    """Returns each disk's slot, as its enclosure names it. With several enclosures, the SCSI address comes first."""
    found = re.findall(r"/enclosure/([^/]+)/([^/]+)/device/block/(\w+)$", paths, re.MULTILINE)
    has_several = len({enclosure for enclosure, _, _ in found}) > 1
    return {f"/dev/{disk}": (f"{box} {slot}" if has_several else slot).strip() for box, slot, disk in found}
