"""The `collect` and `record-failure` commands, with which an operator keeps a workspace of their own drives.

`collect` runs smartctl on each machine (see `sources.smartctl.machine`). Both commands write what they have to a JSON
Lines file and pass it to `build_kg`, so it is stored in the same way as a file that the user supplies.
"""

import datetime
import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive._common.options import DateLike, as_date
from kgdrive.ingest.build import build_kg
from kgdrive.mapping.tables import read_parquet
from kgdrive.sources.smartctl.machine import Machine, Output
from kgdrive.sources.smartctl.reading import STANDBY, error_message
from kgdrive.sources.smartctl.values import health
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_HOSTS_AT_ONCE, _DEVICES_AT_ONCE = 16, 4


@dataclass(frozen=True)
class Collection:
    """The outcome of `collect`.

    Attributes:
        read: The number of devices that were read.
        asleep: The number that were in standby, and were left asleep.
        unread: The number that could not be read for any other reason.
        hosts_missed: The hosts that gave no readings, such as those that could not be reached.
    """

    read: int
    asleep: int
    unread: int
    hosts_missed: list[str]


def collect(
    *hosts: str,
    output: PathLike | None = None,
    sudo: bool = False,
    timeout: float = 60,
    workspace: PathLike | None = None,
) -> Collection:
    """Reads the drives of one or more machines with smartctl, without waking any that are asleep.

    Args:
        *hosts: The machines to read over ssh, such as "admin@nas". With none, this machine is read.
        output: A .jsonl, .ndjson or .json file to write smartctl's outputs to, in place of the workspace.
        sudo: Whether to run smartctl with sudo.
        timeout: The seconds to wait for each run of smartctl.
        workspace: The workspace's folder, or None for the default.

    Returns:
        How many devices were read, asleep or unreadable, and which hosts were missed.
    """
    if not timeout > 0:
        raise KgdriveError("--timeout must be above 0 seconds.")
    path = None if output is None else output_path(output, (".jsonl", ".ndjson", ".json"))
    machines = [Machine(address, sudo, timeout) for address in dict.fromkeys(hosts) or [None]]
    outputs: list[Output] = []
    missed = {}
    with ThreadPoolExecutor(_HOSTS_AT_ONCE) as pool:
        for machine, task in [(machine, pool.submit(_read_machine, machine)) for machine in machines]:
            try:
                outputs += task.result()
            except KgdriveError as error:
                missed[machine.name] = str(error)
    if not outputs:
        raise KgdriveError("\n".join(dict.fromkeys(missed.values())))
    for problem in missed.values():
        log.warning("%s", problem)
    unread = [each for each in outputs if not health(each)]
    if path:
        _write_json_lines(outputs, path)
        for each in unread:
            device = each["device"].get("name")
            log.warning("%s:%s: not read (%s).", each["host"], device, error_message(each) or "no SMART data")
    else:
        _add_to_workspace(outputs, "collect", workspace)
    asleep = sum(error_message(each) == STANDBY for each in unread)
    return Collection(len(outputs) - len(unread), asleep, len(unread) - asleep, list(missed))


def record_failure(serial: str, *, date: DateLike | None = None, workspace: PathLike | None = None) -> datetime.date:
    """Records in the workspace that a drive failed.

    Args:
        serial: The drive's serial number, as the workspace lists it.
        date: The day on which it failed. The default is the last day on which it was read.
        workspace: The workspace's folder, or None for the default.

    Returns:
        The day that was recorded.
    """
    day = as_date(date, "date")
    last = _last_day_read(Workspace(workspace), serial)
    if day and day > max(last, datetime.date.today()):
        raise KgdriveError(f"--date {day} is in the future. Give the day on which the drive failed.")
    _add_to_workspace([{"failed_drive": serial, "date": str(day or last)}], "failure", workspace)
    return day or last


def _read_machine(machine: Machine) -> list[Output]:
    with ThreadPoolExecutor(_DEVICES_AT_ONCE) as pool:
        outputs = list(pool.map(machine.read, machine.devices()))
    machine.check_rights(outputs)
    return outputs


def _write_json_lines(outputs: Sequence[Output], path: Path) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in outputs)


def _add_to_workspace(outputs: Sequence[Output], stem: str, workspace: PathLike | None) -> None:
    with TemporaryDirectory() as folder:
        _write_json_lines(outputs, path := Path(folder, f"{stem}.jsonl"))
        build_kg(path, again=True, workspace=workspace)


def _last_day_read(workspace: Workspace, serial: str) -> datetime.date:
    """Returns the last day on which a drive was read or, if it never answered, the last on which it was tried."""
    days_tried: list[datetime.date] = []
    newest_serials: set[str] = set()
    for day, entry in sorted(workspace.manifest().days.items(), reverse=True):
        rows = read_parquet(workspace.read(entry.readings_file))
        newest_serials = newest_serials or set(rows["serial_number"].to_pylist())
        for row in rows.filter(pc.equal(rows["serial_number"], serial)).to_pylist():
            if not row.get("unread"):
                return day
            days_tried.append(day)
    if not days_tried:
        raise KgdriveError(f"There is no drive {serial!r} in {workspace.root}. {suggest(serial, newest_serials)}")
    return days_tried[0]
