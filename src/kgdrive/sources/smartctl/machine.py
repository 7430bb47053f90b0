"""Runs smartctl on a machine: this one, or another over ssh."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import json_values
from kgdrive.sources.smartctl.reading import complaint
from kgdrive.sources.smartctl.values import find

Output = dict[str, Any]

# smartctl's usual homes, which cron's PATH leaves out.
SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/sbin", "/sbin")
_DENIED = re.compile(r"permission denied|not permitted|access is denied|Error=5$", re.IGNORECASE)
_INSTALL = "Install smartmontools 7.0 or later, such as with `apt install smartmontools`."


@dataclass(frozen=True)
class Machine:
    address: str | None  # for ssh; None is this machine
    sudo: bool
    timeout: float

    @property
    def name(self) -> str:
        return self.address.rpartition("@")[2] if self.address else socket.gethostname()

    def devices(self) -> list[Output]:
        try:
            scan = self._run("--scan-open")
        except TimeoutError:
            # One hung drive stops the scan that opens them. The plain scan calls every SATA drive scsi.
            try:
                scan = self._run("--scan")
            except TimeoutError:
                raise KgdriveError(f"{self.name}: no answer in {self.timeout:g} s. Raise --timeout.") from None
            for device in _devices(scan):
                if device.get("type") == "scsi":
                    del device["type"]
        if not (devices := _devices(scan)):
            raise KgdriveError(
                f"{self.name}: smartctl found no drives. Add --sudo or run as root. In a container, pass them in."
            )
        return devices

    def read(self, device: Output) -> Output:
        """The device's output with its host and time, or one in the same form that says why there is none."""
        problem, kind = find(device, str, "open_error"), find(device, str, "type")
        try:
            output = (
                {} if problem else self._run("-a", "-n", "standby", *(["-d", kind] if kind else []), device["name"])
            )
        except TimeoutError:
            output, problem = {}, f"no answer in {self.timeout:g} s"
        except KgdriveError as error:
            output, problem = {}, str(error).removeprefix(f"{self.name}: ")
        if problem:
            output["smartctl"] = {"messages": [{"string": problem, "severity": "error"}]}
        now = {"time_t": int(time.time()), "asctime": time.asctime()}
        return {"device": device, "local_time": now} | output | {"host": self.name}

    def check_rights(self, outputs: list[Output]) -> None:
        if all(_DENIED.search(complaint(output) or "") for output in outputs):
            cure = "In a container, grant SYS_RAWIO and SYS_ADMIN." if self.sudo else "Add --sudo, or run as root."
            raise KgdriveError(f"{self.name}: smartctl has no permission to open the drives. {cure}")

    def _command(self, *arguments: str) -> list[str]:
        sudo = ["sudo"] if self.sudo else []
        if self.address:
            remote = shlex.join([*sudo, "smartctl", "--json", *arguments])
            return ["ssh", "-o", "BatchMode=yes", "--", self.address, remote]
        program = shutil.which("smartctl", path=os.pathsep.join([*os.get_exec_path(), *SYSTEM_FOLDERS]))
        if program is None:
            raise KgdriveError(f"smartctl is not installed. {_INSTALL}")
        return [*sudo, program, "--json", *arguments]

    def _run(self, *arguments: str) -> Output:
        """The exit status is a mask of findings, so only the output tells whether a call worked."""
        command = self._command(*arguments)
        # Files, not pipes: a process stuck in the kernel cannot be ended, and would hold a pipe open for ever.
        with TemporaryFile() as out, TemporaryFile() as err:
            try:
                process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            except OSError as error:
                raise KgdriveError(f"Cannot run {command[0]}: {error.strerror}. Install it.") from error
            try:
                process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                for end in (process.terminate, process.kill):  # sudo passes on only the first
                    with suppress(PermissionError, subprocess.TimeoutExpired):
                        end()
                        process.wait(1)
                raise TimeoutError from None
            text, errors = (file.read().decode(errors="replace") for file in (out, err) if file.seek(0) == 0)
        with suppress(KgdriveError):
            for _, output in json_values(text[max(text.find("{"), 0) :], self.name):  # a login may greet first
                if isinstance(output, dict):
                    return output
        raise KgdriveError(f"{self.name}: {self._failure(process.returncode, errors + text)}")

    def _failure(self, status: int, said: str) -> str:
        if "UNRECOGNIZED OPTION" in said:
            return f"smartctl is too old to write JSON. {_INSTALL}"
        if re.search(r"smartctl: (command )?not found|not found: smartctl", said):
            return f"smartctl is not installed, or not on the PATH. {_INSTALL}"
        line = next((line.strip().rstrip(".")[:200] for line in said.splitlines() if line.strip()), f"status {status}")
        if self.address and status == 255:
            return f"{line}. Check that `ssh {self.address}` logs in without a password."
        if line.startswith("sudo"):
            return f"{line}. Let this user run smartctl with NOPASSWD in sudoers."
        return f"smartctl gave no JSON ({line}). Run it by hand to see why."


def _devices(scan: Output) -> list[Output]:
    return [device for device in find(scan, list, "devices") or [] if find(device, str, "name")]
