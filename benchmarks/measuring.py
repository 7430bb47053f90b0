"""Runs a command as a process of its own, and measures its time and memory."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

# A process's peak memory starts at its parent's size. So the command is started by this program, which is tiny.
_LAUNCHER = """
import json, os, sys, time
start = time.perf_counter()
_, status, use = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    json.dump([time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss * 1024 / 1e9], file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class CommandError(Exception):
    """A measured command failed."""


class Run(NamedTuple):
    seconds: float  # by the wall clock
    cpu_seconds: float
    gb: float  # the peak resident memory of the largest process
    output: str


def kgdrive(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "kgdrive", *arguments]


def environment(changes: Mapping[str, str] | None = None) -> dict[str, str]:
    """Returns this process's environment with some changes, and without limits on threads or settings of kgdrive."""
    unwanted = {name for name in os.environ if name.endswith("_NUM_THREADS") or name.startswith("KGDRIVE_")}
    return {name: os.environ[name] for name in os.environ.keys() - unwanted} | dict(changes or {})


def run(
    command: Sequence[object],
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Run:
    """Runs a command in `folder`. It raises `CommandError` unless the exit status is one of `statuses`."""
    os.sync()  # Otherwise this command would wait for what the one before it wrote.
    with TemporaryDirectory() as scratch:
        figures = Path(scratch, "figures.json")
        launch = [sys.executable, "-IS", "-c", _LAUNCHER, figures, *map(str, command)]
        done = subprocess.run(launch, cwd=folder, env=environment(variables), capture_output=True, text=True)
        if done.returncode not in statuses:
            raise CommandError((done.stderr or done.stdout).strip()[-2000:] or f"Exit status {done.returncode}")
        return Run(*json.loads(figures.read_text()), done.stdout)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    packages = ", ".join(f"{name} {version(name)}" for name in ("pyarrow", "pyoxigraph", "duckdb", "torch"))
    memory = psutil.virtual_memory().total / 1e9
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GB. Python {platform.python_version()}, {packages}."


def table_row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table_header(*cells: str) -> str:
    return f"{table_row(*cells)}\n{'|---' * len(cells)}|"
