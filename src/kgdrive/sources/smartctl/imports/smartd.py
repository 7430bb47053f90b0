"""Reads smartd's attribute logs, such as attrlog.ST4000DM000_1F2168-Z305B2QN.ata.csv.

smartd adds a line at each check: the time, and then a group of fields for each value. Only the file's name says which
drive it is. An ATA log has no SMART status, and neither the names nor the thresholds of its attributes.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from statistics import median

from kgdrive._common.errors import KgdriveError
from kgdrive.sources.catalog import drive_kind
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.ata_attributes import attribute_table, default_raw
from kgdrive.sources.smartctl.lookup import Values, find, number
from kgdrive.sources.smartctl.values import NVME_LOG

_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_GROUP = r"\s*(?:\d{1,3};\d{1,3};\d{1,20}|[a-z][a-z-]+;-?[\d.]{1,30});"
MARK = rf"(?:[^\n]*\n)?{_TIME};(?:{_GROUP})+"  # The first line may have been cut, as by `tail -c`.

_LINE = re.compile(rf"({_TIME});((?:{_GROUP})*)")
# smartd writes "_" for every character of the model and the serial number that is not a letter or a digit.
_FILE_NAME = re.compile(r"([^./\\]+?)-(\w*)(?:-n\d+(?=\.nvme))?\.(ata|scsi|nvme)\.csv[^/\\]*$", re.IGNORECASE)
_PROTOCOLS = {"ata": "ATA", "scsi": "SCSI", "nvme": "NVMe"}
_SSD_ATTRIBUTES = {160, 161, 170, 171, 172, 173, 177, 178, 231, 232, 233}
_SPIN_UP_TIME, _SEEK_ERRORS, _HOURS = 3, 7, 9
# The attributes in which SSDs count their wear: smartctl's name for each, and a pattern for the models that use it so.
_WEAR = {
    169: ("Remaining_Lifetime_Perc", r"TS\d"),
    173: ("Wear_Leveling_Count", r"SAMSUNG"),
    177: ("Wear_Leveling_Count", r""),
    202: ("Percent_Lifetime_Remain", r"Micron|Crucial|MTFD|CT\d|M4 CT"),
    230: ("Media_Wearout_Indicator", r"WD"),
    231: ("SSD_Life_Left", r"KINGSTON (SA400|SEDC|OCP)|Patriot|SATA SSD"),
    233: ("Media_Wearout_Indicator", r""),
}
_COUNTS_PER_HOUR = (1, 60, 120, 3600)  # Some drives count their age in minutes, half minutes or seconds.


def drive_in_name(name: str) -> str:
    """Returns the part of an attribute log's name that says which drive it is, or "" for any other name."""
    found = _FILE_NAME.search(name)
    return f"{found[1]}-{found[2]}" if found else ""


def read_attribute_log(content: str, name: str, problems: list[str]) -> Iterator[tuple[int, Values]]:
    """Yields the last check of each day, and the last one with an NVMe critical warning."""
    if not (found := _FILE_NAME.search(name)):
        raise KgdriveError(
            f"{name}: passed over, since only its name can say which drive an attribute log is of. "
            "Name it as smartd does: attrlog.MODEL-SERIAL.ata.csv, or .scsi.csv or .nvme.csv."
        )
    checks: list[tuple[int, datetime, str]] = []
    damaged = []
    for line, row in enumerate(content.split("\n"), 1):
        try:
            if (fields := _LINE.fullmatch(row.strip("\0 \t"))) and fields[2]:
                checks.append((line, datetime.fromisoformat(fields[1]), fields[2]))
            elif row.strip() and not fields:
                damaged.append(line)
        except ValueError:
            damaged.append(line)
    if damaged:
        problems.append(f"{name}, line {damaged[0]}: passed over {len(damaged)} line(s) that are cut off or damaged.")
    drive = _drive(found[1], found[2], found[3].lower())
    per_hour = _counts_per_hour(checks[:100])
    kept = {(check[1].date(), bool(re.search("critical-warning;[1-9]", check[2]))): check for check in checks}
    for line, time, groups in sorted(kept.values()):
        yield line, drive | _values(groups, drive, per_hour) | {"local_time": clock.local_time(time)}


def described_by(output: Values, template: object) -> Values:
    """Gives a check's attributes the names and thresholds that they have in another output of the same drive."""
    known = {number(row, "id"): row for row in attribute_table(template) if isinstance(row, dict)}
    table = []
    for row in output["ata_smart_attributes"]["table"]:
        other = known.get(row["id"], {})
        table.append({key: row[key] for key in ("id", "value", "raw")})
        table[-1] |= {key: other[key] for key in ("name", "thresh", "flags") if key in other}
        if (threshold := number(other, "thresh")) and row["value"] <= threshold:
            table[-1]["when_failed"] = "now"
    in_database = find(template, bool, "in_smartctl_database")
    return output | {"ata_smart_attributes": {"table": table, "incomplete": True}, "in_smartctl_database": in_database}


def _drive(model: str, serial: str, suffix: str) -> Values:
    """Restores the likeliest model and serial number: a hyphen follows a part number, and a space any other word."""
    if suffix == "scsi":
        model = model.replace("-", "_", 1)  # The hyphen stands between the vendor and the product.
    model = re.sub(r"((?<![A-Za-z\d])[A-Z]+\d[A-Z\d]{4,})_(?=[A-Z\d])", r"\1-", model.strip("_")).replace("_", " ")
    serial = serial.strip("_").replace("_", "-")
    return {"device": {"protocol": _PROTOCOLS[suffix]}, "model_name": model, "serial_number": serial}


def _values(groups: str, drive: Values, per_hour: int) -> Values:
    named = {key.replace("-", "_"): value for key, value in re.findall(r"([a-z][a-z-]+);(-?\d+);", groups)}
    output: Values = {"temperature": {"current": named.get("temperature")}}
    if "critical_warning" in named:
        return output | {NVME_LOG: named, "smart_status": {"passed": int(named["critical_warning"]) == 0}}
    if attributes := _attributes(groups):
        return output | _ata_values(attributes, drive["model_name"], per_hour)
    errors = {direction: named.get(f"{direction}_total_unc_errors") for direction in ("read", "write", "verify")}
    return output | {"scsi_error_counter_log": {key: {"total_uncorrected_errors": n} for key, n in errors.items()}}


def _attributes(groups: str) -> dict[int, tuple[int, int]]:
    """Returns each ATA attribute's normalised and raw value."""
    found = re.findall(r"(\d+);(\d+);(\d+);", groups)
    return {int(attribute): (int(value), int(raw)) for attribute, value, raw in found}


def _ata_values(attributes: dict[int, tuple[int, int]], model: str, per_hour: int) -> Values:
    spins = attributes.get(_SPIN_UP_TIME, (0, 0))[1] > 0 or attributes.get(_SEEK_ERRORS, (0, 0))[1] > 0
    is_ssd = drive_kind(model) != "HardDisk" or (not spins and len(_SSD_ATTRIBUTES & attributes.keys()) > 1)
    names = {key: name for key, (name, models) in _WEAR.items() if is_ssd and re.match(models, model, re.IGNORECASE)}
    if 231 in attributes:  # SandForce controllers have this one, and use 177 for the spread of their wear.
        names.pop(177, None)
    table = [
        {"id": attribute, "name": names.get(attribute), "value": value, "raw": default_raw(attribute, raw)}
        for attribute, (value, raw) in attributes.items()
    ]
    output: Values = {"ata_smart_attributes": {"table": table, "incomplete": True}, "in_smartctl_database": False}
    if per_hour > 1 and _HOURS in attributes:
        output["power_on_time"] = {"hours": (attributes[_HOURS][1] & 0xFFFFFFFF) // per_hour}
    if 190 in attributes:  # As in smartctl, this is the temperature of a drive that lacks attribute 194.
        output["temperature"] = {"current": attributes[190][1] & 0xFF}
    return output | ({"rotation_rate": 0} if is_ssd else {})


def _counts_per_hour(checks: list[tuple[int, datetime, str]]) -> int:
    """Works out the unit of attribute 9 from how fast it rises between checks."""
    ages = [
        (time, found[_HOURS][1] & 0xFFFFFF) for _, time, groups in checks if _HOURS in (found := _attributes(groups))
    ]
    rates = [
        (later - earlier) * clock.HOUR / seconds
        for (start, earlier), (end, later) in pairwise(ages)
        if (seconds := (end - start).total_seconds()) >= 600
    ]
    rate = median(rates) if rates else 0
    return next((unit for unit in _COUNTS_PER_HOUR if 0.8 * unit <= rate <= 1.2 * unit), 1)
