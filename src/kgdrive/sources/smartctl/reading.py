"""One call of smartctl: when and where it was made, which drive answered, and what it said."""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Self

from kgdrive.sources.catalog import family
from kgdrive.sources.decoding import model_name
from kgdrive.sources.smartctl.values import Values, age_and_heat, find, health, kind, number, present

STANDBY = "in standby"
TIME = "collected_at"  # stored beside the mapping's columns, to order the calls of one day

_ASLEEP = re.compile(r"is in (STANDBY|SLEEP|IDLE|LOW POWER)", re.IGNORECASE)
_MEMBER = re.compile(r"(?:^|\+)((?!sat,|usb|snt)\w+,[\d,/]+)")  # "megaraid,1" in the type "sat+megaraid,1"
_FALSE_WWN = re.compile(r"0{7}|f{7}|123456789|499602d2$")  # the last is 1234567890, which redacting tools write
_LAST_TIME = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
# Each field of a call, and the column that stores it.
_COLUMNS = {"day": "date", "time": TIME, "host": "host", "path": "device_path", "wwn": "wwn", "model": "model",
            "unread": "unread", "failure": "failure", "name": "serial_number"}  # fmt: skip


@dataclass(slots=True)
class SmartctlReading:
    day: date
    time: int | None = None  # seconds since 1970; a row from a table has none
    host: str | None = None
    path: str | None = None
    serial: str | None = None  # as reported; empty if the drive gave none
    wwn: str | None = None
    model: str | None = None
    unread: str | None = None  # why there are no values
    failure: int = 0
    name: str = ""  # the drive's serial number in the graph, once that is settled
    values: Values = field(default_factory=dict)
    source: str = ""  # for messages

    @property
    def place(self) -> str:
        return ":".join(filter(None, (self.host, self.path)))

    @property
    def is_anonymous(self) -> bool:
        return not (self.serial or self.model)

    def row(self) -> Values:
        own = {column: getattr(self, name) for name, column in _COLUMNS.items()}
        return self.values | own | {"reported_serial": None if self.serial == self.name else self.serial}

    @classmethod
    def from_row(cls, row: Values) -> Self:
        values = present(row)
        fields = {name: values.pop(column, None) for name, column in _COLUMNS.items()}
        return cls(**fields, serial=values.pop("reported_serial", fields["name"]), values=values)


def read_call(output: object, source: str, fallback_time: int) -> SmartctlReading:
    """Raises `ValueError`, with the cause, for an output that is of no device."""
    if name := _text(output, "failed_drive"):
        return SmartctlReading(
            date.fromisoformat(_text(output, "date") or ""), serial=name, name=name, failure=1, source=source
        )
    model = _text(output, "model_name") or _text(output, "scsi_model_name") or _scsi_model(output)
    day, time = _when(output, fallback_time)
    call = SmartctlReading(
        day, time, _text(output, "host"), _path(output), _text(output, "serial_number") or "", _wwn(output)
    )
    call.model = model and model_name(model.removeprefix("ATA "))
    call.source = f"{call.place} on {day}" if call.host else ", ".join(filter(None, (source, call.path)))
    if call.is_anonymous and not call.path:
        problem = complaint(output) or "it names no device"
        raise ValueError(problem if find(output, dict, "smartctl") else "it is not an output of smartctl --json")
    if values := health(output):
        measured = age_and_heat(output)
        call.values = measured | values | present({"smart_9_raw": measured.get("smart_9_raw")})
    else:
        call.unread = complaint(output) or "no SMART data"
    if values or not call.is_anonymous:
        capacity = number(output, "user_capacity", "bytes") or number(output, "nvme_total_capacity")
        # A family that the name tells comes first, so that a model has one family whatever its source.
        own_family = None if family(call.model or "") else _text(output, "model_family")
        described = {"drive_kind": kind(output, call.model), "capacity_bytes": capacity or None, "family": own_family}
        call.values |= present(described)
    return call


def complaint(output: object) -> str | None:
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


def _scsi_model(output: object) -> str | None:
    return " ".join(filter(None, (_text(output, "vendor"), _text(output, "product")))) or None


def _path(output: object) -> str | None:
    """A call that could not open its device names it only among its arguments."""
    arguments = [word for word in find(output, list, "smartctl", "argv") or [] if isinstance(word, str)]
    arguments = [word.rpartition("=")[2] for word in arguments[1:] if word.isprintable()]
    name = _text(output, "device", "name") or next((word for word in arguments if word.startswith("/dev/")), None)
    types = filter(None, [_text(output, "device", "type"), *arguments])
    member = next((found[1] for word in types if (found := _MEMBER.search(word))), None)
    return f"{name} {member}" if name and member else name


def _wwn(output: object) -> str | None:
    naa, oui, serial = (number(output, "wwn", part) for part in ("naa", "oui", "id"))
    if naa is None or oui is None or serial is None:
        wwn = (_text(output, "logical_unit_id") or "").lower().removeprefix("0x")
    else:
        wwn = f"{naa:x}{oui:06x}{serial:09x}"
    return wwn if re.fullmatch(r"[0-9a-f]{16,32}", wwn) and not _FALSE_WWN.search(wwn[:16]) else None


def _when(output: object, fallback_time: int) -> tuple[date, int]:
    """The day by the host's own clock. Only the text tells the zone, and it counts only if it fits the seconds."""
    time = number(output, "local_time", "time_t")
    if time is None:
        return date.fromtimestamp(fallback_time), fallback_time
    if not 0 <= time < _LAST_TIME:
        raise ValueError(f"its time_t, {time}, is not in seconds since 1970")
    moment = datetime.fromtimestamp(time, UTC)
    clock = re.search(r" (\d\d?) \d\d:", _text(output, "local_time", "asctime") or "")
    days = [(moment + timedelta(hours=hours)).date() for hours in (-12, 0, 14)]
    return next((day for day in days if clock and day.day == int(clock[1])), moment.date()), time
