"""Runs the steps for one version of kgdrive, each in a copy of the workspace that the step before it left."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import fleets
from fleets import FLEETS
from measuring import CommandError, run
from pages import time_pages
from steps import BUILD, DRIVE_PAGE, PAGES, STEPS, TRAIN

CHECKOUT = Path(__file__).resolve().parents[1]
Figures = dict[str, Any]

_WORKSPACE = "kgdrive-data"  # the default, so no step needs to name it
_SECONDS_TO_REPEAT = 12  # A step is not run again once its runs have taken this long.
_CHECK_STATUSES = (0, 1, 2, 3)  # `predict --check` gives its verdict as the exit status.
_BUILT_ON = {step.after for step in STEPS.values()}
_TIMED_CALL = """
import time
from kgdrive import {function}
start = time.perf_counter()
{function}({arguments})
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Code:
    """A version of kgdrive: this checkout, or the release that it is compared with."""

    root: Path
    is_release: bool = False

    @classmethod
    def of_release(cls, given: str, work: Path) -> Self:
        """`given` is a checkout, or a git revision, which is then unpacked under `work`."""
        if Path(given, "src/kgdrive").is_dir():
            return cls(Path(given).resolve(), is_release=True)
        archive = subprocess.run(["git", "-C", CHECKOUT, "archive", "--end-of-options", given], capture_output=True)
        if archive.returncode:
            sys.exit(f"{given} is neither a checkout of kgdrive nor a git revision.")
        shutil.rmtree(root := work / "release", ignore_errors=True)
        root.mkdir(parents=True)
        subprocess.run(["tar", "-xC", root], input=archive.stdout, check=True)
        return cls(root, is_release=True)

    @cached_property
    def digest(self) -> str:
        """Changes with any file of the product, so that no workspace or figure of other code is taken for its own."""
        paths = (path for folder in ("src", "mappings", "ontology") for path in (self.root / folder).rglob("*"))
        digest = hashlib.sha256()
        for path in sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts):
            digest.update(str(path.relative_to(self.root)).encode() + path.read_bytes())
        return ("release-" if self.is_release else "") + digest.hexdigest()[:10]


class Results:
    """The figures of one run of the benchmark. Each is saved as soon as it is measured."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved = json.loads(path.read_text()) if path.exists() else {"figures": {}}

    def get(self, fleet: str, step: str, of_release: bool = False) -> Figures | None:
        return self.saved["figures"].get(self._key(fleet, step, of_release))

    def put(self, fleet: str, step: str, of_release: bool, figures: Figures) -> None:
        self.saved["figures"][self._key(fleet, step, of_release)] = figures
        (draft := self.path.with_suffix(".draft")).write_text(json.dumps(self.saved, indent=1))
        draft.replace(self.path)

    def forget(self, fleet: str, step: str, of_release: bool) -> None:
        self.saved["figures"].pop(self._key(fleet, step, of_release), None)

    @staticmethod
    def _key(fleet: str, step: str, of_release: bool) -> str:
        return f"{'release' if of_release else 'checkout'} / {fleet} / {step}"


@dataclass(frozen=True)
class Runner:
    """Measures steps.

    Attributes:
        code: The version of kgdrive to run.
        work: The folder for the fleets' files and the workspaces.
        archives: The folder with Backblaze's archives.
        results: Where the figures go.
        stand_ins: The folder that `stand_ins.write_all` filled.
        server: The address of the stand-ins' web server.
    """

    code: Code
    work: Path
    archives: Path
    results: Results
    stand_ins: Path
    server: str

    def measure(self, fleet: str, name: str) -> None:
        """Runs a step and saves its figures, or its error. Earlier steps run first if their workspace is missing."""
        try:
            figures = self._measure(fleet, name)
        except CommandError as error:
            figures = {"error": str(error)}
        self.results.put(fleet, name, self.code.is_release, figures)
        outcome = figures.get("error") or "{seconds:.2f} s, {cpu_seconds:.2f} CPU s, {gb:.2f} GB".format(**figures)
        print(f"{'The release, ' * self.code.is_release}{fleet}, {name}: {outcome}", file=sys.stderr, flush=True)

    def workspace(self, fleet: str, name: str) -> Path:
        """Returns the workspace that a step leaves. It is kept for later runs of the same code."""
        if not (path := self._kept(fleet, name)).exists():
            if name == TRAIN and (other := FLEETS[fleet].model_from):
                built, models = self.workspace(fleet, BUILD), self.workspace(other, TRAIN) / "models"
                _copy(models, (draft := _copy(built, self._scratch() / _WORKSPACE)) / "models")
                return draft.rename(path)
            self.measure(fleet, name)
        if not path.exists():
            raise CommandError(f"The step before it, {name}, failed.")
        return path

    def _measure(self, fleet: str, name: str) -> Figures:
        step, runs = STEPS[name], []
        start = self.workspace(fleet, step.after) if step.after else None
        while len(runs) < step.runs and sum(each["seconds"] for each in runs) < _SECONDS_TO_REPEAT:
            folder = self._scratch()
            if start:
                _copy(start, folder / _WORKSPACE)
            runs.append(self._run(fleet, name, folder))
        figures = sorted(runs, key=lambda each: each["seconds"])[(len(runs) - 1) // 2]
        if name == BUILD:
            sizes = [path.stat().st_size for path in (folder / _WORKSPACE / "tables").rglob("*") if path.is_file()]
            held = json.loads(run([sys.executable, "-m", "kgdrive", "info", "--json"], folder, self._variables).output)
            figures |= {key: held[key] for key in ("drives", "readings", "triples")}
            figures |= {"files": len(sizes), "megabytes": sum(sizes) / 1e6}
        if name in _BUILT_ON and not (kept := self._kept(fleet, name)).exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            (folder / _WORKSPACE).rename(kept)
        return figures

    def _run(self, fleet: str, name: str, folder: Path) -> Figures:
        step, facts = STEPS[name], fleets.prepare(fleet, self.work, self.archives)
        facts |= {"serial": facts["serials"][0], "files": self.stand_ins, "server": self.server}
        arguments = [word.format(**facts) for word in shlex.split(f"{step.arguments} {step.shortened.get(fleet, '')}")]
        variables = self._variables | {"PATH": os.pathsep.join([str(facts["smartctl"]), *os.get_exec_path()])}
        if arguments[0] == "serve":
            pages = [DRIVE_PAGE] if self.code.is_release else PAGES
            return time_pages(arguments, folder, variables, pages, facts["serials"])
        if arguments[0] == "build-kg" and self.code.is_release and not FLEETS[fleet].is_simulated:
            arguments.append("--no-index")  # The release would spend minutes on an index that this code does not need.
        command = [sys.executable, "-P", CHECKOUT / "benchmarks/timed_command.py", "notes.json", step.function]
        done = run([*command, *arguments], folder, variables, _CHECK_STATUSES if "--check" in arguments else [0])
        notes = json.loads((folder / "notes.json").read_text())
        if step.call:
            code = _TIMED_CALL.format(function=step.function, arguments=step.call.format(**facts))
            notes["function_seconds"] = float(run([sys.executable, "-c", code], folder, variables).output)
        if step.function and "function_seconds" not in notes:
            raise CommandError(f"kgdrive.{step.function} did not return. {done.output[:500]}")
        return {"seconds": done.seconds, "cpu_seconds": done.cpu_seconds, "gb": done.gb} | notes

    @property
    def _variables(self) -> dict[str, str]:
        return {"PYTHONPATH": str(self.code.root / "src"), "no_proxy": "127.0.0.1"}

    def _kept(self, fleet: str, name: str) -> Path:
        return (
            self.work / "workspaces" / self.code.digest / fleets.prepare(fleet, self.work, self.archives)["name"] / name
        )

    def _scratch(self) -> Path:
        shutil.rmtree(folder := self.work / "scratch", ignore_errors=True)
        folder.mkdir()
        return folder


def _copy(source: Path, destination: Path) -> Path:
    """Copies a folder as hard links. That is safe because kgdrive replaces files, and never writes into them."""
    return shutil.copytree(source, destination, copy_function=os.link, dirs_exist_ok=True)
