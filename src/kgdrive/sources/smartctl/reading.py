"""Turns the JSON that smartctl prints for one device into a `SmartctlReading`.

This module reads where smartctl ran and how the drive identifies itself. The health values come from `values`, and the
time from `clock`. Deciding which known drive the reading belongs to is left to `identity`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Self

from kgdrive.sources.catalog import family
from kgdrive.sources.decoding import model_name
from kgdrive.sources.merging import IMPORTED, TIME
from kgdrive.sources.smartctl import raid
from kgdrive.sources.smartctl.clock import Moment, stated_time
from kgdrive.sources.smartctl.lookup import Values, entries, find, number, text, without_none
from kgdrive.sources.smartctl.values import health, reported_kind

STANDBY = "in standby"
# The columns for smartctl's own JSON. Outputs without counters have their own, so that they replace no fuller output.
OUTPUT, SHORT_OUTPUT = "smartctl_output", "smartctl_short_output"
# The sources that `imports` translates into outputs.
TEXT, CEPH, EXPORTER, SMARTD = "smartctl text", "Ceph", "smartctl_exporter", "smartd"
UNDATED = "is_undated"  # the column that marks an import which states no time, and is dated by its file

_ASLEEP = re.compile(r"is in (STANDBY|SLEEP|IDLE|LOW POWER)", re.IGNORECASE)
_PLACEHOLDER_WWN = re.compile(r"0{7}|f{7}|123456789|499602d2$")  # the last is 1234567890, which redacting tools write
_COUNTERS = ("smart_5_raw", "smart_5_other", "smart_197_raw", "media_errors", "grown_defects", "uncorrected_errors")
# The column that stores each field of a `SmartctlReading`.
FIELD_COLUMNS = {"day": "date", "time": TIME, "host": "host", "path": "device_path", "wwn": "wwn", "model": "model",
                 "unread": "unread", "name": "serial_number", "imported_from": IMPORTED}  # fmt: skip


@dataclass(slots=True)
class SmartctlReading:
    """What one run of smartctl reported about one device.

    Attributes:
        day: The date on the host's calendar.
        time: Seconds since 1970.
        host: The machine, if the output names it.
        path: The device's path, followed by its position behind a RAID controller if it has one.
        serial: The serial number as the drive reported it, if it did.
        wwn: The drive's World Wide Name.
        model: The model's name.
        unread: Why there are no health values, such as `STANDBY`, or None if there are some.
        name: The drive's serial number in the graph. It is empty until the drive has been identified.
        values: The health values, the drive's description and smartctl's JSON, by column name.
        source: Where the reading came from, for messages. It is empty for a stored reading.
        imported_from: `TEXT`, `CEPH`, `EXPORTER` or `SMARTD`, or None for smartctl's own JSON.
    """

    day: date
    time: int
    host: str | None = None
    path: str | None = None
    serial: str | None = None
    wwn: str | None = None
    model: str | None = None
    unread: str | None = None
    name: str = ""
    values: Values = field(default_factory=dict)
    source: str = ""
    imported_from: str | None = None

    @property
    def place(self) -> str:
        """Where the drive is attached, as "host:path"."""
        return ":".join(filter(None, (self.host, self.path)))

    @property
    def hours(self) -> int | None:
        """The drive's power-on hours. smartd logs attribute 9 without its unit, so its number is not relied on."""
        return None if self.guesswork == 2 else self.values.get("smart_9_raw")

    @property
    def guesswork(self) -> int:
        """How much of the drive's description is a guess: 0 for none, 1 for its kind, and 2 for its names too."""
        if self.imported_from == SMARTD and not self.path:  # With a path, it has been merged with another source's.
            return 2
        return int(self.imported_from in (EXPORTER, SMARTD))

    @property
    def answered(self) -> bool:
        """Whether the device gave anything: values, a serial number or a model. A sleeping drive gives nothing."""
        return bool(not self.unread or self.serial or self.model)

    @property
    def has_failed(self) -> bool:
        """Whether the drive's own SMART status is failed. A stored reading has the status as text."""
        return str(self.values.get("smart_passed")).lower() == "false"

    @property
    def raid_controller(self) -> str | None:
        """The controller's device type, such as "megaraid", if the device is a RAID virtual disk."""
        return raid.controller_type(self.path, self.model, self.unread)

    def row(self) -> Values:
        """Returns the reading as a row to store.

        Most drives are named by the serial number that they report, and then `reported_serial` is null. For a drive
        that answered without a serial number, it is therefore the empty text.
        """
        reported = (self.serial or "") if self.answered and self.serial != self.name else None
        fields = {column: getattr(self, name) for name, column in FIELD_COLUMNS.items()}
        return {"failure": 0} | self.values | fields | {"reported_serial": reported}

    @classmethod
    def from_row(cls, row: Values) -> Self:
        """Undoes `row`."""
        values = without_none(row)
        reading = cls(**{name: values.pop(column, None) for name, column in FIELD_COLUMNS.items()}, values=values)
        reading.serial = values.pop("reported_serial", reading.name if reading.answered else None) or None
        return reading


def parse_output(output: object, source: str, moment: Moment) -> SmartctlReading:
    """Builds a reading from a smartctl output.

    Args:
        output: The parsed JSON.
        source: The file and line that it came from, for messages.
        moment: When smartctl ran.

    Raises:
        ValueError: If the output describes no device. The message gives the reason.
    """
    host, path, serial, model = text(output, "host"), _path(output), text(output, "serial_number"), _model(output)
    if not (path or serial or model):
        problem = error_message(output) or "it names no device"
        raise ValueError(problem if find(output, dict, "smartctl") else "it is not an output of smartctl --json")
    reading = SmartctlReading(moment.day, moment.time, host, path, serial, _wwn(output), model)
    reading.source = f"{reading.place} on {moment.day}" if host else ", ".join(filter(None, (source, path)))
    reading.imported_from = text(output, IMPORTED)
    kind = reported_kind(output, model)
    values = health(output, kind)
    controller = raid.controller_type(path, model, None if values else error_message(output))
    # A virtual disk's passed status says nothing about its members, but a failed status is a real warning.
    if controller and values.get("smart_passed") is not False:
        if not path:
            raise ValueError(f"it is of a RAID virtual disk. Read its members with smartctl's -d {controller},N")
        values, reading.unread = {}, raid.advice(path, controller)
    elif not values:
        reading.unread = error_message(output) or "no SMART data"
    if reading.answered:
        capacity = number(output, "user_capacity", "bytes") or number(output, "nvme_total_capacity") or None
        # The catalog's family is preferred to smartctl's, so that a model has the same family from every source.
        reported_family = None if family(model or "") else text(output, "model_family")
        values |= without_none({"drive_kind": kind, "capacity_bytes": capacity, "family": reported_family})
    if reading.imported_from and stated_time(output) is None:
        values[UNDATED] = True
    column = OUTPUT if any(name in values for name in _COUNTERS) else SHORT_OUTPUT
    reading.values = values | {column: json.dumps(output, separators=(",", ":"))}
    return reading


def member_paths(readings: Iterable[SmartctlReading]) -> dict[str | None, set[str]]:
    """Returns, for each host, the paths among the readings that lead to a member of a RAID."""
    paths = defaultdict(set)
    for reading in readings:
        if reading.path and raid.is_member(reading.path):
            paths[reading.host].add(reading.path)
    return paths


def is_covered(reading: SmartctlReading, members: dict[str | None, set[str]]) -> bool:
    """Tells whether a reading is of a RAID virtual disk that adds nothing to the `members` that are being read."""
    if not (controller := reading.raid_controller) or reading.has_failed:
        return False
    return raid.has_members(reading.path, controller, members.get(reading.host, ()))


def error_message(output: object) -> str | None:
    """Returns `STANDBY` if the drive was asleep, or else smartctl's first error or message, if there is one."""
    messages = entries(output, "smartctl", "messages")
    texts = [found for message in messages if (found := text(message, "string"))]
    if any(map(_ASLEEP.search, texts)):
        return STANDBY
    errors = [text(message, "string") for message in messages if find(message, str, "severity") == "error"]
    first = next(filter(None, errors + texts), None)
    return first and " ".join(first.split()).rstrip(".")[:200]


def _model(output: object) -> str | None:
    vendor_and_product = " ".join(filter(None, (text(output, "vendor"), text(output, "product"))))
    model = text(output, "model_name") or text(output, "scsi_model_name") or vendor_and_product
    return model_name(model.removeprefix("ATA ")) if model else None


def _path(output: object) -> str | None:
    """Returns the device's path. If smartctl could not open the device, the path is only on its command line."""
    arguments = [word for word in entries(output, "smartctl", "argv") if isinstance(word, str)]
    arguments = [word.rpartition("=")[2] for word in arguments[1:] if word.isprintable()]
    name = text(output, "device", "name") or next((word for word in arguments if word.startswith("/dev/")), None)
    types = filter(None, [text(output, "device", "type"), *arguments])
    member = next(filter(None, map(raid.member_of, types)), None)
    return f"{name} {member}" if name and member else name


def _wwn(output: object) -> str | None:
    """Returns the World Wide Name in hexadecimal, or None if it is missing or a placeholder."""
    naa, oui, serial = (number(output, "wwn", part) for part in ("naa", "oui", "id"))
    if naa is None or oui is None or serial is None:
        wwn = (text(output, "logical_unit_id") or "").lower().removeprefix("0x")
    else:
        wwn = f"{naa:x}{oui:06x}{serial:09x}"
    return wwn if re.fullmatch(r"[0-9a-f]{16,32}", wwn) and not _PLACEHOLDER_WWN.search(wwn[:16]) else None
