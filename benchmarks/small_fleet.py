"""Simulates a machine with 24 bays over five years, as daily CSV files or as smartctl's outputs.

`kgdrive.simulate` replaces no drive, so after five years few would be left. Here a failed drive's bay gets a new one.
"""

import csv
import json
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

BAYS, DAYS = 24, 1826
_MODEL, _CAPACITY = "SIMULATED 4TB", 4 * 10**12
_FAILURE_EVERY = 250  # days
_WARNING_DAYS = 40
_ATTRIBUTES = {
    1: "Raw_Read_Error_Rate",
    5: "Reallocated_Sector_Ct",
    9: "Power_On_Hours",
    10: "Spin_Retry_Count",
    12: "Power_Cycle_Count",
    187: "Reported_Uncorrect",
    188: "Command_Timeout",
    193: "Load_Cycle_Count",
    194: "Temperature_Celsius",
    197: "Current_Pending_Sector",
    198: "Offline_Uncorrectable",
    199: "UDMA_CRC_Error_Count",
}
# It prints a file in place of reading a drive. smartctl's last argument is the device, or else --scan-open.
_SMARTCTL = """#!/bin/sh
for last; do :; done
exec cat "$(dirname "$0")/$(basename -- "$last").json"
"""
Row = dict[str, Any]


def daily_rows(last: date) -> Iterator[tuple[date, list[Row]]]:
    """Yields each day with a row for each bay, in Backblaze's columns. It ends with the day after the five years.

    The bays take turns to lose a drive, after weeks of growing errors. On the `last` day the next one is near its end.
    """
    random = Random(0)
    failure_days = range((DAYS + _WARNING_DAYS // 4) % _FAILURE_EVERY, DAYS + _FAILURE_EVERY, _FAILURE_EVERY)
    for number in range(DAYS + 1):
        day, rows = last - timedelta(DAYS - number), []
        for bay in range(BAYS):
            failure = failure_days[bay] if bay < len(failure_days) else 2 * DAYS
            is_new = number > failure
            age = number - failure if is_new else number + 10 * bay
            sick_days = 0 if is_new else max(number - failure + _WARNING_DAYS, 0)
            values = dict.fromkeys(_ATTRIBUTES, 0) | {1: random.randrange(10**8), 194: random.randint(28, 36)}
            values |= {9: 24 * age, 12: 1 + age // 90, 193: 3 * age}
            values |= {5: 8 * sick_days, 187: sick_days // 4, 197: 8 * (sick_days // 3), 198: 8 * (sick_days // 3)}
            row = {"date": day, "serial_number": f"SIM{bay + BAYS * is_new:05}", "model": _MODEL}
            row |= {"capacity_bytes": _CAPACITY, "failure": int(number == failure)}
            rows.append(row | {f"smart_{attribute}_raw": value for attribute, value in values.items()})
        yield day, rows


def smartctl_output(row: Row, bay: int) -> Row:
    """Returns what `smartctl --json` prints for a row, at the start of its day. A failure is a failed SMART status."""
    moment = datetime.combine(row["date"], datetime.min.time(), UTC)
    values = {attribute: n for attribute in _ATTRIBUTES if (n := row.get(f"smart_{attribute}_raw")) is not None}
    table = [
        {"id": attribute, "name": _ATTRIBUTES[attribute], "value": 100, "worst": 100, "thresh": 0, "when_failed": ""}
        | {"flags": {"value": 50, "string": "-O--CK ", "prefailure": False}, "raw": {"value": n, "string": str(n)}}
        for attribute, n in values.items()
    ]
    return {
        "json_format_version": [1, 0],
        "smartctl": {"version": [7, 4], "exit_status": 8 * row["failure"]},
        "host": "simulated",
        "device": {"name": f"/dev/sd{chr(ord('a') + bay)}", "type": "sat", "protocol": "ATA"},
        "local_time": {"time_t": int(moment.timestamp()), "asctime": f"{moment.ctime()} UTC"},
        "model_name": row["model"],
        "serial_number": row["serial_number"],
        "user_capacity": {"bytes": _CAPACITY},
        "rotation_rate": 5900,
        "smart_status": {"passed": not row["failure"]},
        "power_on_time": {"hours": values[9]},
        "temperature": {"current": values[194]},
        "ata_smart_attributes": {"table": table},
    }


def write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def write_smartctl(path: Path, rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(smartctl_output(row, bay)) + "\n" for bay, row in enumerate(rows)))


def write_smartctl_stand_in(folder: Path, rows: list[Row]) -> None:
    """Writes a program named smartctl into a new folder. It finds a drive for each of the rows, and prints that row."""
    folder.mkdir()
    outputs = [smartctl_output(row, bay) for bay, row in enumerate(rows)]
    for output in outputs:
        (folder / f"{Path(output['device']['name']).name}.json").write_text(json.dumps(output))
    (folder / "--scan-open.json").write_text(json.dumps({"devices": [output["device"] for output in outputs]}))
    (folder / "smartctl").write_text(_SMARTCTL)
    (folder / "smartctl").chmod(0o755)
