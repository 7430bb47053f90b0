"""Fits imported readings to what the workspace knows of their drives.

smartd's logs and smartctl_exporter's metrics say less than smartctl does, and `smartctl -a` says less than `-x`. What
an import had to guess is replaced where a fuller reading knows it, whichever of the two arrived first.
"""

import json
from collections.abc import Sequence
from functools import cache

import pyarrow.compute as pc

from kgdrive.ingest.read_file import REPEATED
from kgdrive.ingest.smartctl_history import SmartctlHistory, take_out
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.smartctl.ata_attributes import attribute_table
from kgdrive.sources.smartctl.clock import Moment
from kgdrive.sources.smartctl.identity import DriveRegistry
from kgdrive.sources.smartctl.imports.smartd import described_by
from kgdrive.sources.smartctl.lookup import Values, number
from kgdrive.sources.smartctl.reading import OUTPUT, SMARTD, SmartctlReading, parse_output

# Each is the largest or the sum of several values, of which an import may lack some. None of them really falls.
_NEVER_FALLING = ("percentage_used", "error_log_entries", "uncorrected_errors")


def fit_imported(
    readings: Sequence[SmartctlReading], history: SmartctlHistory, registry: DriveRegistry, stored: StoredDays
) -> list[SmartctlReading]:
    """Completes the imports among the named `readings`, and returns the stored readings that had to be corrected."""

    @cache
    def template(name: str) -> object:
        outputs = (_output(known, stored) for known in sorted(registry.latest(name), key=lambda each: each.guesswork))
        return next((each for each in outputs if any(number(row, "thresh") for row in attribute_table(each))), None)

    for reading in readings:
        is_log = reading.imported_from == SMARTD
        if is_log and attribute_table(output := _output(reading, stored)) and (described := template(reading.name)):
            fresh = parse_output(described_by(output, described), reading.source, Moment(reading.time, reading.day))
            reading.values = fresh.values | {REPEATED: reading.values.get(REPEATED, False)}

    named = {reading.name for reading in readings if reading.name in registry}
    best = {name: min(registry.latest(name), key=lambda each: each.guesswork) for name in named}
    wrong = [each for each in history.guessed if each.name in best and _differs(each, best[each.name])]
    corrected = take_out(stored, history.on_all_days(wrong))
    for reading in [*corrected, *readings]:
        if reading.guesswork and not reading.unread and (known := best.get(reading.name)):
            reading.model, reading.serial = known.model or reading.model, known.serial
            if kind := known.values.get("drive_kind"):
                reading.values["drive_kind"] = kind
    _keep_from_falling(history.latest, readings)
    return corrected


def _differs(stored: SmartctlReading, best: SmartctlReading) -> bool:
    pairs = (stored.model, best.model), (stored.values.get("drive_kind"), best.values.get("drive_kind"))
    return best.guesswork < stored.guesswork and any(true and true != guessed for guessed, true in pairs)


def _output(reading: SmartctlReading, stored: StoredDays) -> Values:
    """Returns the JSON of a new or a stored reading, which is empty if the reading has no counters."""
    output = reading.values.get(OUTPUT)
    if not reading.source and reading.day in stored.manifest.days:
        rows = stored.readings([reading.day])
        if OUTPUT in rows.column_names:
            output = next(iter(rows.filter(pc.equal(rows["serial_number"], reading.name))[OUTPUT].to_pylist()), None)
    return dict(json.loads(output or "{}"))


def _keep_from_falling(stored: Sequence[SmartctlReading], new: Sequence[SmartctlReading]) -> None:
    """Raises an import's `_NEVER_FALLING` values to those that its drive had before, so that they end no alarm."""
    highest: dict[tuple[str, str], int] = {}
    for reading in sorted([*stored, *new], key=lambda each: each.time):
        for column in _NEVER_FALLING:
            if column in reading.values:
                value, key = int(reading.values[column]), (reading.name, column)
                if reading.imported_from:
                    value = reading.values[column] = max(value, highest.get(key, 0))
                highest[key] = value
