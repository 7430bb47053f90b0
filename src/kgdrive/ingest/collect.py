"""`kgdrive collect`, with which operators read their own drives into a workspace.

It runs smartctl on each machine (see `sources.smartctl.machine`), writes the outputs to a JSON Lines file and passes
that to `build_kg`, so they are stored in the same way as a file that the user supplies.
"""

import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive.ingest.build import build_kg
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.device_options import NamedDevice, named_devices
from kgdrive.sources.smartctl.layout import with_layout
from kgdrive.sources.smartctl.machine import Machine, Output
from kgdrive.sources.smartctl.reading import STANDBY, is_covered, member_paths, parse_output
from kgdrive.sparql.index import refresh_index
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
    device: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    wake: str | Sequence[str] = (),
    sudo: bool = False,
    timeout: float = 60,
    workspace: PathLike | None = None,
) -> Collection:
    """Reads the drives of one or more machines with smartctl, and by default wakes none that are asleep.

    It also notes each drive's ZFS vdev or mdraid array, and its slot in an enclosure.

    Args:
        *hosts: The machines to read over ssh, such as "admin@nas". With none, this machine is read.
        output: A .jsonl, .ndjson or .json file to write smartctl's outputs to, in place of the workspace.
        device: Devices to read besides those that smartctl's scan finds, each as "[HOST:]PATH[:TYPE]", such as
            "/dev/sda:cciss,0-3". TYPE is for smartctl's `-d`. Without HOST, it applies to every machine.
        ignore: Devices not to read, in the same form. PATH may have wildcards, and TYPE picks one RAID member.
        wake: Devices to read even if they are asleep, in the same form as `ignore`.
        sudo: Whether to run smartctl with sudo.
        timeout: The seconds to wait for each run of smartctl.
        workspace: The workspace's folder, or None for the default.

    Returns:
        How many devices were read, asleep or unreadable, and which hosts were missed. A RAID virtual disk whose
        members were read is not counted.
    """
    if not timeout > 0:
        raise KgdriveError("--timeout must be above 0 seconds.")
    path = None if output is None else output_path(output, (".jsonl", ".ndjson", ".json"))
    machines = [Machine(address, sudo, timeout) for address in dict.fromkeys(hosts) or [None]]
    names = [machine.name for machine in machines]
    options = {"--device": device, "--ignore": ignore, "--wake": wake}
    added, ignored, woken = (named_devices(given, option, names) for option, given in options.items())
    outputs: list[Output] = []
    missed = {}
    with ThreadPoolExecutor(_HOSTS_AT_ONCE) as pool:
        tasks = [pool.submit(_read_machine, machine, added, ignored, woken) for machine in machines]
        for machine, task in zip(machines, tasks, strict=True):
            try:
                outputs += task.result()
            except KgdriveError as error:
                missed[machine.name] = str(error)
    if not outputs:
        raise KgdriveError("\n".join(dict.fromkeys(missed.values())) or "--ignore leaves no device to read.")
    for problem in missed.values():
        log.warning("%s", problem)
    readings = [parse_output(each, "collect", clock.Moment.at(clock.now())) for each in outputs]
    members = member_paths(readings)
    readings = [reading for reading in readings if not is_covered(reading, members)]
    unread = [reading for reading in readings if reading.unread]
    if path:
        _write_json_lines(outputs, path)
        for reading in unread:
            log.warning("%s: not read (%s).", reading.place, reading.unread)
    else:
        with TemporaryDirectory() as folder:
            _write_json_lines(outputs, path := Path(folder, "collect.jsonl"))
            build_kg(path, index=False, workspace=workspace)
        refresh_index(Workspace(workspace))
    asleep = sum(reading.unread == STANDBY for reading in unread)
    return Collection(len(readings) - len(unread), asleep, len(unread) - asleep, list(missed))


def _read_machine(
    machine: Machine, added: list[NamedDevice], ignored: list[NamedDevice], woken: list[NamedDevice]
) -> list[Output]:
    def is_among(named: list[NamedDevice], device: Output) -> bool:
        return any(each.matches(machine.name, device) for each in named)

    devices = [device for device in machine.devices(added) if not is_among(ignored, device)]
    if not devices:
        return []
    with ThreadPoolExecutor(_DEVICES_AT_ONCE) as pool:
        outputs = list(pool.map(lambda device: machine.read(device, wake=is_among(woken, device)), devices))
    machine.check_rights(outputs)
    return with_layout(machine, outputs)


def _write_json_lines(outputs: Sequence[Output], path: Path) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in outputs)
