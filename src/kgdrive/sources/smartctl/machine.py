"""Runs smartctl on this machine, or on another over ssh, and returns its JSON for `ingest.collect`.

A device that hangs or cannot be opened gives an output that says so, and the other devices are still read. A problem
with the whole machine, such as a missing smartctl, is an error that says how to fix it.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import json_values
from kgdrive.sources.merging import TIME
from kgdrive.sources.smartctl import clock
from kgdrive.sources.smartctl.device_options import NamedDevice
from kgdrive.sources.smartctl.lookup import entries, find, text, without_none
from kgdrive.sources.smartctl.raid import member_of
from kgdrive.sources.smartctl.reading import error_message

Output = dict[str, Any]

# The folders where smartctl is usually installed. cron's PATH leaves them out.
SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/sbin", "/sbin")
_DENIED = re.compile(r"permission denied|not permitted|access is denied|Error=5$", re.IGNORECASE)
_CLOCK_TOLERANCE = 300  # the seconds by which another machine's clock may differ from this one's and still be used
_INSTALL = "Install smartmontools 7.0 or later, such as with `apt install smartmontools`."


@dataclass(frozen=True)
class Machine:
    """A machine whose drives are to be read.

    Attributes:
        address: The destination for ssh, or None for this machine.
        sudo: Whether to run smartctl with sudo.
        timeout: The seconds to wait for each run of smartctl.
    """

    address: str | None
    sudo: bool
    timeout: float

    @property
    def name(self) -> str:
        return self.address.rpartition("@")[2] if self.address else socket.gethostname()

    def devices(self, added: Sequence[NamedDevice] = ()) -> list[Output]:
        """Returns the devices that smartctl's scan finds, and those of the `added` ones that are on this machine.

        An added device takes the place of the scan's entry for it, so the user can correct a type.
        """
        named = [without_none({"name": each.path, "type": each.type}) for each in added if each.is_on(self.name)]
        devices = {(each["name"], member_of(find(each, str, "type") or "")): each for each in self._scan() + named}
        if not devices:
            raise KgdriveError(
                f"{self.name}: smartctl found no drives. Add --sudo or run as root. In a container, pass them in."
            )
        return list(devices.values())

    def read(self, device: Output, wake: bool = False) -> Output:
        """Returns smartctl's output for a device, with the host and the time added. Only `wake` wakes a sleeping drive.

        If there is no output, the result has the same form and holds an error message.
        """
        device_type = find(device, str, "type")
        # Unlike -a, -x includes the extended logs, the device statistics, pending defects and the temperature limit.
        options = ["-x", *([] if wake else ["-n", "standby"]), *(["-d", device_type] if device_type else [])]
        problem = find(device, str, "open_error")
        try:
            output = {} if problem else self._run(*options, device["name"])
        except TimeoutError:
            problem = f"no answer in {self.timeout:g} s"
        except KgdriveError as error:
            problem = str(error).removeprefix(f"{self.name}: ")
        if problem:
            output = {"smartctl": {"messages": [{"string": problem, "severity": "error"}]}}
        now = clock.now()
        local_time = {"time_t": now, "asctime": time.ctime(now)}
        output = {"local_time": local_time} | output | {"host": self.name}
        if not text(output, "device", "name"):
            output["device"] = device
        if self.address and abs((clock.stated_time(output) or 0) - now) > _CLOCK_TOLERANCE:
            output[TIME] = now
        return output

    def check_rights(self, outputs: list[Output]) -> None:
        """Raises an error if smartctl was denied permission for every device."""
        if all(_DENIED.search(error_message(output) or "") for output in outputs):
            advice = "In a container, grant SYS_RAWIO and SYS_ADMIN." if self.sudo else "Add --sudo, or run as root."
            raise KgdriveError(f"{self.name}: smartctl has no permission to open the drives. {advice}")

    def shell(self, script: str) -> str | None:
        """Runs a shell script without sudo, and returns what it printed, or None if it failed or took too long."""
        path = ":".join(["$PATH", *SYSTEM_FOLDERS])
        try:
            status, printed, _ = self._execute(
                self._on_machine(["/bin/sh", "-c", f'export PATH="{path}" LC_ALL=C; {script}'])
            )
        except (TimeoutError, KgdriveError):
            return None
        return None if status else printed

    def _scan(self) -> list[Output]:
        try:
            scan = self._run("--scan-open")
        except TimeoutError:
            # One hung drive blocks --scan-open. --scan opens none, but it wrongly gives SATA drives the type scsi.
            try:
                scan = self._run("--scan")
            except TimeoutError:
                raise KgdriveError(f"{self.name}: no answer in {self.timeout:g} s. Raise --timeout.") from None
            for device in _devices(scan):
                if device.get("type") == "scsi":
                    del device["type"]
        return _devices(scan)

    def _on_machine(self, command: list[str]) -> list[str]:
        return ["ssh", "-o", "BatchMode=yes", "--", self.address, shlex.join(command)] if self.address else command

    def _command(self, *arguments: str) -> list[str]:
        sudo = ["sudo"] if self.sudo else []
        if self.address:
            return self._on_machine([*sudo, "smartctl", "--json", *arguments])
        program = shutil.which("smartctl", path=os.pathsep.join([*os.get_exec_path(), *SYSTEM_FOLDERS]))
        if program is None:
            raise KgdriveError(f"smartctl is not installed. {_INSTALL}")
        return [*sudo, program, "--json", *arguments]

    def _run(self, *arguments: str) -> Output:
        """Runs smartctl and returns its JSON, or raises `TimeoutError`.

        The exit status is a bit mask of findings about the drive, so only the output shows whether the run worked.
        """
        status, printed, errors = self._execute(self._command(*arguments))
        with suppress(KgdriveError):
            for _, output in json_values(printed[max(printed.find("{"), 0) :], self.name):  # skips any login banner
                if isinstance(output, dict):
                    return output
        raise KgdriveError(f"{self.name}: {self._explain_failure(status, errors + printed)}")

    def _execute(self, command: list[str]) -> tuple[int, str, str]:
        """Returns a command's exit status, output and errors, or raises `TimeoutError`."""
        # A process that is stuck in the kernel cannot be killed and would hold a pipe open, so output goes to files.
        with TemporaryFile() as out, TemporaryFile() as err:
            try:
                process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            except OSError as error:
                raise KgdriveError(f"Cannot run {command[0]}: {error.strerror}. Install it.") from error
            try:
                process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                for end in (process.terminate, process.kill):  # sudo relays SIGTERM to smartctl, but not SIGKILL
                    with suppress(PermissionError, subprocess.TimeoutExpired):
                        end()
                        process.wait(1)
                raise TimeoutError from None
            out.seek(0)
            err.seek(0)
            return process.returncode, out.read().decode(errors="replace"), err.read().decode(errors="replace")

    def _explain_failure(self, status: int, printed: str) -> str:
        """Returns the reason why a run printed no JSON, and what to do about it."""
        if "UNRECOGNIZED OPTION" in printed:
            return f"smartctl is too old to write JSON. {_INSTALL}"
        if re.search(r"smartctl: (command )?not found|not found: smartctl", printed):
            return f"smartctl is not installed, or not on the PATH. {_INSTALL}"
        line = printed.strip().splitlines()[0].strip().rstrip(".")[:200] if printed.strip() else f"status {status}"
        if self.address and status == 255:
            return f"{line}. Check that `ssh {self.address}` logs in without a password."
        if line.startswith("sudo"):
            return f"{line}. Let this user run smartctl with NOPASSWD in sudoers."
        if re.search(r"^\{", printed, re.MULTILINE):
            return "smartctl's reply was cut off. Run it by hand to see why."
        return f"smartctl gave no JSON ({line}). Run it by hand to see why."


def _devices(scan: Output) -> list[Output]:
    return [device for device in entries(scan, "devices") if isinstance(device, dict) and text(device, "name")]
