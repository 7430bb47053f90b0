"""Turns the JSON that smartctl prints for one device into a `SmartctlReading`.

This module reads when and where smartctl ran and how the drive identifies itself. The health values come from
`values`. Deciding which known drive the reading belongs to is left to `identity`.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Self

from kgdrive.sources.catalog import family
from kgdrive.sources.decoding import model_name
from kgdrive.sources.smartctl.values import (
    Values,
    find,
    health,
    hours_and_temperature,
    number,
    reported_kind,
    without_none,
)

STANDBY = "in standby"
TIME = "collected_at"  # a column that is stored beside the mapping's, to order the readings of one day

_ASLEEP = re.compile(r"is in (STANDBY|SLEEP|IDLE|LOW POWER)", re.IGNORECASE)
_RAID_MEMBER = re.compile(r"(?:^|\+)((?!sat,|usb|snt)\w+,[\d,/]+)")  # "megaraid,1" in the type "sat+megaraid,1"
_PLACEHOLDER_WWN = re.compile(r"0{7}|f{7}|123456789|499602d2$")  # the last is 1234567890, which redacting tools write
_LAST_TIME = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
# The column that stores each field of a `SmartctlReading`.
_COLUMNS = {"day": "date", "time": TIME, "host": "host", "path": "device_path", "wwn": "wwn", "model": "model",
            "unread": "unread", "failure": "failure", "name": "serial_number"}  # fmt: skip


@dataclass(slots=True)
class SmartctlReading:
    """What one run of smartctl reported about one device.

    Attributes:
        day: The date on the host's own clock.
        time: Seconds since 1970. A row that came from a table has none.
        host: The machine, if the output names it.
        path: The device's path, followed by its position behind a RAID controller if it has one.
        serial: The serial number as the drive reported it, or "" if it gave none.
        wwn: The drive's World Wide Name.
        model: The model's name.
        unread: Why the drive could not be read, or None if it was.
        failure: 1 if this records the drive's failure.
        name: The drive's serial number in the graph. It is "" until the drive has been identified.
        values: The health values and the drive's description, by column name.
        source: Where the reading came from, for messages.
    """

    day: date
    time: int | None = None
    host: str | None = None
    path: str | None = None
    serial: str | None = None
    wwn: str | None = None
    model: str | None = None
    unread: str | None = None
    failure: int = 0
    name: str = ""
    values: Values = field(default_factory=dict)
    source: str = ""

    @property
    def place(self) -> str:
        """Where the drive is attached, as "host:path"."""
        return ":".join(filter(None, (self.host, self.path)))

    @property
    def is_anonymous(self) -> bool:
        return not (self.serial or self.model)

    def row(self) -> Values:
        """Returns the reading as a row to store. The reported serial is kept only if it is not the drive's name."""
        fields = {column: getattr(self, name) for name, column in _COLUMNS.items()}
        return self.values | fields | {"reported_serial": None if self.serial == self.name else self.serial}

    @classmethod
    def from_row(cls, row: Values) -> Self:
        """Undoes `row`."""
        values = without_none(row)
        fields = {name: values.pop(column, None) for name, column in _COLUMNS.items()}
        return cls(**fields, serial=values.pop("reported_serial", fields["name"]), values=values)


def parse_output(output: object, source: str, fallback_time: int) -> SmartctlReading:
    """Builds a reading from a smartctl output, or from the note that `record_failure` writes.

    Args:
        output: The parsed JSON.
        source: The file and line that it came from, for messages.
        fallback_time: The seconds since 1970 to use if the output has no time.

    Raises:
        ValueError: If the output describes no device or has an impossible time. The message gives the reason.
    """
    if name := _text(output, "failed_drive"):
        day = date.fromisoformat(_text(output, "date") or "")
        return SmartctlReading(day, serial=name, name=name, failure=1, source=source)
    day, time = _day_and_time(output, fallback_time)
    serial = _text(output, "serial_number") or ""
    reading = SmartctlReading(day, time, _text(output, "host"), _path(output), serial, _wwn(output), _model(output))
    reading.source = f"{reading.place} on {day}" if reading.host else ", ".join(filter(None, (source, reading.path)))
    if reading.is_anonymous and not reading.path:
        problem = error_message(output) or "it names no device"
        raise ValueError(problem if find(output, dict, "smartctl") else "it is not an output of smartctl --json")
    if values := health(output):
        # smartctl's own count of hours is preferred to attribute 9, which some drives keep in minutes.
        general = hours_and_temperature(output)
        reading.values = general | values | without_none({"smart_9_raw": general.get("smart_9_raw")})
    else:
        reading.unread = error_message(output) or "no SMART data"
    if values or not reading.is_anonymous:
        capacity = number(output, "user_capacity", "bytes") or number(output, "nvme_total_capacity") or None
        # The catalog's family is preferred to smartctl's, so that a model has the same family from every source.
        reported_family = None if family(reading.model or "") else _text(output, "model_family")
        kind = reported_kind(output, reading.model)
        reading.values |= without_none({"drive_kind": kind, "capacity_bytes": capacity, "family": reported_family})
    return reading


def error_message(output: object) -> str | None:
    """Returns `STANDBY` if the drive was asleep, or else smartctl's first error or message, if there is one."""
    messages = find(output, list, "smartctl", "messages") or []
    texts = [text for message in messages if (text := _text(message, "string"))]
    if any(map(_ASLEEP.search, texts)):
        return STANDBY
    errors = [_text(message, "string") for message in messages if find(message, str, "severity") == "error"]
    first = next(filter(None, errors + texts), None)
    return first and " ".join(first.split()).rstrip(".")[:200]


def _text(output: object, *keys: str) -> str | None:
    text = find(output, str, *keys) or ""
    return text.encode(errors="replace").decode().replace("\0", " ").strip() or None  # JSON allows lone surrogates


def _model(output: object) -> str | None:
    vendor_and_product = " ".join(filter(None, (_text(output, "vendor"), _text(output, "product"))))
    model = _text(output, "model_name") or _text(output, "scsi_model_name") or vendor_and_product
    return model_name(model.removeprefix("ATA ")) if model else None


def _path(output: object) -> str | None:
    """Returns the device's path. If smartctl could not open the device, the path is only on its command line."""
    arguments = [word for word in find(output, list, "smartctl", "argv") or [] if isinstance(word, str)]
    arguments = [word.rpartition("=")[2] for word in arguments[1:] if word.isprintable()]
    name = _text(output, "device", "name") or next((word for word in arguments if word.startswith("/dev/")), None)
    types = filter(None, [_text(output, "device", "type"), *arguments])
    member = next((found[1] for word in types if (found := _RAID_MEMBER.search(word))), None)
    return f"{name} {member}" if name and member else name


def _wwn(output: object) -> str | None:
    """Returns the World Wide Name in hexadecimal, or None if it is missing or a placeholder."""
    naa, oui, serial = (number(output, "wwn", part) for part in ("naa", "oui", "id"))
    if naa is None or oui is None or serial is None:
        wwn = (_text(output, "logical_unit_id") or "").lower().removeprefix("0x")
    else:
        wwn = f"{naa:x}{oui:06x}{serial:09x}"
    return wwn if re.fullmatch(r"[0-9a-f]{16,32}", wwn) and not _PLACEHOLDER_WWN.search(wwn[:16]) else None


def _day_and_time(output: object, fallback_time: int) -> tuple[date, int]:
    """Returns the date on the host's clock, and the seconds since 1970.

    The output gives no UTC offset, so the day of the month is taken from the local time's text. That is trusted only if
    some time zone (UTC-12 to UTC+14) would give it. Otherwise the date is that in UTC.
    """
    time = number(output, "local_time", "time_t")
    if time is None:
        return date.fromtimestamp(fallback_time), fallback_time
    if not 0 <= time < _LAST_TIME:
        raise ValueError(f"its time_t, {time}, is not in seconds since 1970")
    moment = datetime.fromtimestamp(time, UTC)
    clock = re.search(r" (\d\d?) \d\d:", _text(output, "local_time", "asctime") or "")
    days = [(moment + timedelta(hours=hours)).date() for hours in (-12, 0, 14)]
    return next((day for day in days if clock and day.day == int(clock[1])), moment.date()), time
