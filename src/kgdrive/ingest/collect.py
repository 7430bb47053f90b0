"""Reading an operator's own drives, and recording the ones that fail."""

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
from kgdrive.sources.smartctl.reading import STANDBY, complaint
from kgdrive.sources.smartctl.values import health
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_HOSTS_AT_ONCE, _DEVICES_AT_ONCE = 16, 4


@dataclass(frozen=True)
class Collection:
    read: int  # devices
    asleep: int
    unread: int  # for any other cause
    hosts_missed: list[str]


def collect(
    *hosts: str,
    output: PathLike | None = None,
    sudo: bool = False,
    timeout: float = 60,
    workspace: PathLike | None = None,
) -> Collection:
    """Read the drives of this machine, or of `hosts` over ssh, into the workspace or a file. None is woken."""
    if not timeout > 0:
        raise KgdriveError("--timeout must be above 0 seconds.")
    path = None if output is None else output_path(output, (".jsonl", ".ndjson", ".json"))
    machines = [Machine(address, sudo, timeout) for address in dict.fromkeys(hosts) or [None]]
    outputs: list[Output] = []
    missed = {}
    with ThreadPoolExecutor(_HOSTS_AT_ONCE) as pool:
        for machine, task in [(machine, pool.submit(_read, machine)) for machine in machines]:
            try:
                outputs += task.result()
            except KgdriveError as error:
                missed[machine.name] = str(error)
    if not outputs:
        raise KgdriveError("\n".join(dict.fromkeys(missed.values())))
    for problem in missed.values():
        log.warning("%s", problem)
    unread = [found for found in outputs if not health(found)]
    if path:
        _write(outputs, path)
        for found in unread:
            device = found["device"].get("name")
            log.warning("%s:%s: not read (%s).", found["host"], device, complaint(found) or "no SMART data")
    else:
        _add(outputs, "collect", workspace)
    asleep = sum(complaint(found) == STANDBY for found in unread)
    return Collection(len(outputs) - len(unread), asleep, len(unread) - asleep, list(missed))


def record_failure(serial: str, *, date: DateLike | None = None, workspace: PathLike | None = None) -> datetime.date:
    """Record that a drive failed: on `date`, or else on the last day that it was read. Gives that day."""
    folder, day = Workspace(workspace), as_date(date, "date")
    last = _last_read(folder, serial)
    if day and day > max(last, datetime.date.today()):
        raise KgdriveError(f"--date {day} is in the future. Give the day on which the drive failed.")
    _add([{"failed_drive": serial, "date": str(day or last)}], "failure", workspace)
    return day or last


def _read(machine: Machine) -> list[Output]:
    with ThreadPoolExecutor(_DEVICES_AT_ONCE) as pool:
        outputs = list(pool.map(machine.read, machine.devices()))
    machine.check_rights(outputs)
    return outputs


def _write(outputs: Sequence[Output], path: Path) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(found, separators=(",", ":")).encode() + b"\n" for found in outputs)


def _add(outputs: Sequence[Output], stem: str, workspace: PathLike | None) -> None:
    with TemporaryDirectory() as folder:
        _write(outputs, path := Path(folder, f"{stem}.jsonl"))
        build_kg(path, again=True, workspace=workspace)


def _last_read(workspace: Workspace, serial: str) -> datetime.date:
    """For a drive that never answered, the last day on which it was asked."""
    asked: list[datetime.date] = []
    others: set[str] = set()
    for day, entry in sorted(workspace.manifest().days.items(), reverse=True):
        rows = read_parquet(workspace.read(entry.readings_file))
        others = others or set(rows["serial_number"].to_pylist())
        for row in rows.filter(pc.equal(rows["serial_number"], serial)).to_pylist():
            if not row.get("unread"):
                return day
            asked.append(day)
    if not asked:
        raise KgdriveError(f"There is no drive {serial!r} in {workspace.root}. {suggest(serial, others)}")
    return asked[0]
