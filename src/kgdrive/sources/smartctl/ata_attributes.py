"""Reads the table of SMART attributes in smartctl's output for an ATA drive.

No standard fixes what an attribute's number means. smartctl names each attribute from its drive database (drivedb.h),
so the name decides whether a value is the usual counter, an SSD's wear, or something else.
"""

import re
from functools import lru_cache

from kgdrive.sources.smartctl.lookup import Values, entries, find, number, text

# For each attribute that verdicts or models read, a pattern that fits all of smartctl's names for its usual meaning.
_USUAL_NAMES = {
    5: "Realloc|Retired|Retried|Bad_Bl",
    10: "Spin_Retry",
    22: "Helium",
    184: "End.to.End|E2E|Error_Detect",
    187: "Unc|_UE_",
    188: "Timeout",
    190: "Temperature",
    194: "Temperature",
    196: "Realloc|Retried|Fail",
    197: "Pending_Sector",
    198: "Unc",
    199: "CRC",
}
_UNNAMED = "Unknown_Attribute"  # what smartctl shows where its database has no name
_LIFE_LEFT = re.compile(r"Life\w*(Left|Remain)|Remaining_Life")
_LIFE_USED = re.compile(r"Life(time)?_Used")


def attribute_table(output: object) -> list[object]:
    return entries(output, "ata_smart_attributes", "table")


def attribute_values(output: object) -> Values:
    """Returns the attributes as columns, with the number of those that are failing now, and one of them or 0.

    The raw value of an attribute that does not have its usual meaning goes to `smart_N_other`, not `smart_N_raw`.
    An import marks its table as `incomplete` if it lacks rows or thresholds. Such a table cannot show that none fails.
    """
    values: Values = {}
    failing: list[tuple[bool, int]] = []
    for row in attribute_table(output):
        if (attribute := number(row, "id")) is None or not 0 <= attribute <= 255:
            continue
        if find(row, str, "when_failed") == "now":
            is_old_age = not find(row, bool, "flags", "prefailure")
            failing.append((is_old_age, attribute))
        if (raw := number(row, "raw", "value")) is None:
            continue
        stem, name = f"smart_{attribute}_", text(row, "name") or _UNNAMED
        if not _has_usual_meaning(attribute, name):
            values[stem + "other"] = raw
            continue
        values[stem + "raw"], values[stem + "packed"] = _decoded(raw, find(row, str, "raw", "string") or "")
        values[stem + "normalized"] = number(row, "value")
    if failing or (values and not find(output, bool, "ata_smart_attributes", "incomplete")):
        values["failing_attributes"] = len(failing)
        values["failing_attribute"] = min(failing)[1] if failing else 0  # Pre-failure attributes sort first.
    return values


@lru_cache(maxsize=4096)
def _has_usual_meaning(attribute: int, name: str) -> bool:
    return name == _UNNAMED or re.search(_USUAL_NAMES.get(attribute, ""), name, re.IGNORECASE) is not None


def default_raw(attribute: int, raw: int) -> Values:
    """Returns the JSON of a raw value whose text is not known. `decoding.unpack` then decodes it.

    Only for attributes 5 and 196 does smartctl take more values to be packed than `unpack` does, so those get a text.
    """
    if attribute in (5, 196) and raw >> 16 and raw & 0xFFFF:
        return {"value": raw, "string": f"{raw & 0xFFFF} ({raw >> 32} {raw >> 16 & 0xFFFF})"}
    return {"value": raw}


def wear_from_attributes(output: object) -> list[int]:
    """Returns the percentage of its rated writes that an SSD has used, once for each attribute that tells it."""
    in_database = find(output, bool, "in_smartctl_database") is not False
    return [used for row in attribute_table(output) if (used := _wear(row, in_database)) is not None]


def _wear(row: object, in_database: bool) -> int | None:
    """Returns the percentage used that one attribute states. Most count their normalised value down from 100."""
    attribute, name = number(row, "id"), text(row, "name") or ""
    value, raw = number(row, "value"), number(row, "raw", "value") or 0
    if value is None or value == raw == 0:  # Drives fill an attribute that they do not use with zeros.
        return None
    counted_down = 100 - value if 0 <= value <= 100 else None
    if name == "Media_Wearout_Indicator" and attribute == 230:
        # WD and SanDisk count up, and only some do so in the normalised value. The top raw byte is the percentage.
        return raw >> 40 & 0xFF
    if name == "Media_Wearout_Indicator":
        # smartctl gives this name to attribute 233 of every SSD that it does not know. Intel's own has no raw value.
        return counted_down if value and (in_database or not raw) else None
    if name == "Wear_Leveling_Count":
        return counted_down
    if _LIFE_USED.search(name) or (attribute == 202 and _LIFE_LEFT.search(name)):
        # The raw value is the percentage used. Past 100%, the normalised value wraps round to 255.
        return raw if 0 < raw <= 255 else counted_down
    if _LIFE_LEFT.search(name):
        # Phison and Silicon Motion set no threshold, and keep the percentage left in the raw value.
        return 100 - raw if 0 < raw <= 100 and not number(row, "thresh") else counted_down
    return None


def _decoded(raw: int, shown: str) -> tuple[int, int | None]:
    """Returns an attribute's value, and the raw number if that packs several values (otherwise None).

    The value is taken from the text that smartctl shows, since its drive database knows how each model packs them.
    """
    if shown == str(raw):
        return raw, None
    if words := re.fullmatch(r"(?:\d+ )+(\d{1,5})", shown):  # the lowest word comes last
        value = int(words[1])
    elif lead := re.match(r"-?\d{1,18}(?![\dx])", shown):  # "36 (Min/Max 20/56)", "0/8473", "34643h+21m"
        value = int(lead[0])
    else:
        return raw, None
    return value, None if value == raw or shown.isdigit() else raw
