"""Prepares the inputs for performance.py, and measures the time and memory of the commands that it runs.

This module imports only the standard library, because a child process's peak memory starts at its parent's size.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Copies a Parquet history, keeping one drive in N. With the argument `failed`, it also keeps every failed drive.
THIN_OUT = """
import sys, pyarrow.compute as pc, pyarrow.parquet as pq
rows = pq.read_table(sys.argv[1])
kept = rows["serial_number"].unique().to_pylist()[:: int(sys.argv[3])]
if "failed" in sys.argv[4:]:
    kept += rows.filter(pc.field("failure") == 1)["serial_number"].to_pylist()
pq.write_table(rows.filter(pc.field("serial_number").isin(kept)), sys.argv[2])
"""
_QUARTER = ("--until", "2018-04-02", "--wide")


class Run(NamedTuple):
    seconds: float
    gb: float  # the peak of resident memory
    output: str


def kgdrive(*arguments):
    return [sys.executable, "-m", "kgdrive", *arguments]


def row(work, measured):
    print(f"| {work} | {measured} |", flush=True)


class Bench:
    def __init__(self, work, shared, small):
        self.work, self.shared, self.small = work, shared, small
        self.inputs, self.scratch = work / ("small" if small else "full"), work / f"run-{os.getpid()}"
        self.full_history = shared / "data/backblaze/st4000dm000_2018h1.parquet"
        for folder in (self.inputs, self.scratch):
            folder.mkdir(parents=True, exist_ok=True)

    def run(self, command, folder=None):
        """Runs a command with no limit on its threads, and returns its wall-clock time, peak memory and output."""
        free = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
        out, errors = self.scratch / "stdout", self.scratch / "stderr"
        os.sync()
        with out.open("w") as stdout, errors.open("w") as stderr:
            start = time.perf_counter()
            with subprocess.Popen(command, cwd=folder, env=free, stdout=stdout, stderr=stderr) as process:
                _, status, use = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{' '.join(map(str, command[:5]))} failed:\n{errors.read_text()[-2000:]}")
        with (self.work / "runs.log").open("a") as log:
            times = f"{seconds:.2f} s, {use.ru_utime + use.ru_stime:.2f} CPU s, {use.ru_maxrss >> 10} MiB"
            print(times, *(Path(str(word)[-60:]).name.replace("\n", " ") for word in command[1:][:5]), file=log)
        return Run(seconds, use.ru_maxrss * 1024 / 1e9, out.read_text())

    def fresh(self, name):
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return self.scratch / name

    def build(self, name, files, *options):
        root = self.fresh(name)
        return root, self.run(kgdrive("build-kg", *files, "--no-index", *options, "-w", root))

    def info(self, root):
        return json.loads(self.run(kgdrive("info", "--json", "-w", root)).output)

    @property
    def history(self):
        return self._thinned(self.full_history, "30", "failed") if self.small else self.full_history

    def csvs(self, name):
        """Returns the daily CSV files of an input, and writes them on first use.

        `name` is `real`, `paper-size` or `half-fleet`. The last has half of the real drives, which is a tenth as many
        as `paper-size`.
        """
        if not (folder := self.inputs / name).exists():
            source = self._thinned(self.history, "2") if name == "half-fleet" else self.history
            options = {"real": (), "paper-size": (*_QUARTER, "--copies", "5"), "half-fleet": _QUARTER}[name]
            self.run([sys.executable, self.shared / "tools/daily_csv.py", source, self.fresh("csvs"), *options])
            (self.scratch / "csvs").rename(folder)
        return sorted(folder.glob("*.csv"))

    def peers(self):
        """Returns the Python of a separate environment for Morph-KGC and maplib, whose pins conflict with ours."""
        python = self.work / "peers/bin/python"
        if not python.exists():
            self.run([sys.executable, "-m", "venv", python.parents[1]])
            self.run([python, "-m", "pip", "install", "morph-kgc", "maplib"])
        return python

    def peer_version(self, name):
        code = f"from importlib.metadata import version; print(version({name!r}))"
        return self.run([self.peers(), "-c", code]).output.strip()

    def processor(self):
        with suppress(OSError, IndexError):
            return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
        return platform.machine()

    def _thinned(self, history, *options):
        if not (path := self.inputs / f"one-in-{options[0]}.parquet").exists():
            self.run([sys.executable, "-c", THIN_OUT, history, draft := self.scratch / path.name, *options])
            draft.rename(path)
        return path
