"""Reads which block devices make up a machine's ZFS vdevs and mdraid arrays, from what `zpool` and sysfs say."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

_NOT_DATA = ("logs", "cache", "spares")  # A pool survives the loss of all of these devices.
_GONE = ("UNAVAIL", "REMOVED")  # The path of such a device may belong to another disk by now.
_MD_PARITY = {"linear": 0, "raid0": 0, "raid4": 1, "raid5": 1, "raid6": 2}


@dataclass(frozen=True)
class DiskArray:
    """Devices that keep each other's data safe.

    Attributes:
        name: Such as "tank/raidz2-0" or "md0".
        redundancy: How many lost devices it survives when it is whole.
        size: Its number of devices when it is whole.
        lost: How many of those it cannot rely on.
        devices: Whether it relies on each device, by the device's path.
    """

    name: str
    redundancy: int
    size: int
    lost: int
    devices: dict[str, bool]


def zfs_arrays(status: str) -> Iterator[DiskArray]:
    """Yields each mirror, raidz and draid in the text of `zpool status -PL`, and each pool's lone disks as a stripe."""
    for table in re.findall(r"^\s+NAME +STATE.*\n((?:[ \t]+\S.*\n?)+)", status, re.MULTILINE):
        pool, *classes = _branches(table.expandtabs().splitlines())
        vdevs = [vdev for part in (pool, *classes) if _name(part) not in _NOT_DATA for vdev in _branches(part[1:])]
        stripe = []
        for vdev in vdevs:
            if found := re.fullmatch(r"(mirror|raidz|draid)([123]?)\S*", _name(vdev)):
                slots = _branches(vdev[1:])
                redundancy = len(slots) - 1 if found[1] == "mirror" else int(found[2] or 1)
                yield _zfs_array(f"{_name(pool)}/{_name(vdev)}", redundancy, slots)
            elif not _name(vdev).startswith("indirect-"):  # That is what a removed vdev leaves behind.
                stripe.append(vdev)
        if stripe:
            yield _zfs_array(_name(pool), 0, stripe)


def _branches(lines: list[str]) -> list[list[str]]:
    """Splits indented lines into the outermost lines, each with the lines under it."""
    branches: list[list[str]] = []
    for line in lines:
        if branches and _indent(line) > _indent(lines[0]):
            branches[-1].append(line)
        else:
            branches.append([line])
    return branches


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _name(branch: list[str]) -> str:
    return branch[0].split()[0]


def _zfs_array(name: str, redundancy: int, slots: list[list[str]]) -> DiskArray:
    """A slot holds one device or, during a replacement or while a spare stands in, several. One sound one is enough."""
    devices, lost = dict[str, bool](), 0
    for slot in slots:
        leaves = [line for line in slot if not re.match(r"\s*(replacing|spare)(-\d+)?\s", line)]
        is_sound = {line: line.split()[1:2] == ["ONLINE"] and "resilver" not in line for line in leaves}
        devices |= {line.split()[0]: is_sound[line] for line in leaves if set(line.split()).isdisjoint(_GONE)}
        lost += not any(is_sound.values())
    return DiskArray(name, redundancy, len(slots), lost, devices)


def md_arrays(files: str) -> Iterator[DiskArray]:
    """Yields the arrays in lines such as "/sys/block/md0/md/level:raid1". Each mirror of a RAID 10 is one array."""
    arrays: dict[str, dict[str, str]] = defaultdict(dict)
    for name, file, content in re.findall(r"/([^/]+)/md/([^:\n]+):(.*)", files):
        arrays[name][file] = content.strip()
    for name, values in arrays.items():
        # While an array is being reshaped, its files give the new number first and then the old in brackets.
        size, layout = (int(re.findall(r"\d+|$", values.get(file, ""))[0] or 0) for file in ("raid_disks", "layout"))
        near, far = layout % 256, layout // 256 % 256  # the numbers of copies in a RAID 10
        redundancy = (_MD_PARITY | {"raid1": size - 1, "raid10": near * far - 1}).get(values.get("level", ""), -1)
        if redundancy < 0 or not size:
            continue
        slots, sound, faulty = {}, set(), []
        for device in (found[1] for file in values if (found := re.fullmatch(r"dev-(.+)/state", file))):
            state, slot = values[f"dev-{device}/state"].split(","), values.get(f"dev-{device}/slot", "")
            if slot.isdecimal():
                slots[path := f"/dev/{device}"] = int(slot)
                if "in_sync" in state and "faulty" not in state:
                    sound.add(path)
            elif "faulty" in state:
                faulty.append(f"/dev/{device}")
        has_mirrors = values["level"] == "raid10" and far == 1 and size % near == 0 and size > near
        width = near if has_mirrors else size
        for number in range(size // width):
            devices = {path: path in sound for path, slot in slots.items() if slot // width == number}
            if lost := width - len({slots[path] for path in sound & devices.keys()}):
                devices |= dict.fromkeys(faulty, False)  # They no longer say which slot they had.
            yield DiskArray(f"{name}/mirror-{number}" if has_mirrors else name, redundancy, width, lost, devices)
