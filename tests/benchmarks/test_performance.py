import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest
import typer
from helpers import ROOT

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.web.live_workspace import LiveWorkspace
from kgdrive.web.pool import QueryLimits
from kgdrive.web.server import make_app
from kgdrive.workspace.folder import Workspace


@pytest.fixture
def load(monkeypatch):
    """Imports a module of the benchmarks."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_every_command_is_timed_and_in_the_manual(load):
    shown = {name: step for name, step in load("steps").STEPS.items() if step.is_shown}
    commands = set(typer.main.get_command(app).commands)
    assert {step.arguments.split()[0] for step in shown.values()} == commands | {"--help"}
    assert {step.function for step in shown.values()} <= {"", *kgdrive.__all__}
    manual = (ROOT / "docs/performance.md").read_text()
    assert [name for name in commands if f"| `{name}" not in manual] == []


@pytest.mark.filterwarnings("ignore:Duplicate Operation ID")
def test_every_page_and_api_path_is_timed(load):
    paths = make_app(LiveWorkspace(Workspace("none"), None, "cpu", None), QueryLimits()).openapi()["paths"]
    assert {page.partition("?")[0] for page in load("steps").PAGES} == set(paths)


def test_targets_are_sorted_by_their_gap(load):
    results = load("runner").Results(Path("results.json"))
    for fleet, step, of_release, seconds in [
        ("csv", "build-kg", False, 1),
        ("csv", "build-kg", True, 30),
        ("csv", "remove, one reading", False, 3),
        ("csv-half-year", "remove, one reading", False, 2),
        ("csv", "starter: predict, again", False, 0.5),
        ("csv", "starter: predict, again", True, 5),
    ]:
        results.put(fleet, step, of_release, {"seconds": seconds, "gb": 1, "loads_torch": True})
    table = load("performance_tables").targets_table(load("runner").Results(results.path))
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    assert [(row[1], row[-1]) for row in rows if row[1] != "not measured"] == [
        ("10.0x (0.50 s against 5.0 s), with torch", "**No**"),
        ("1.50x (3.0 s against 2.0 s)", "**No**"),
        ("30.0x (1.0 s against 30 s)", "Yes, and the goal"),
    ]


def test_a_step_runs_after_the_one_it_needs_and_is_not_measured_twice(load, monkeypatch, capsys):
    manual = Path(shutil.copy(ROOT / "docs/performance.md", "."))
    monkeypatch.setattr(load("small_fleet"), "DAYS", 20)
    monkeypatch.setattr(
        sys,
        "argv",
        ["performance.py", "no-archives", "work", "--fleet", "csv", "--step", "info", "--into", str(manual)],
    )
    saved = []
    for _ in range(2):
        with pytest.raises(SystemExit) as stop:
            load("performance").main()
        assert not stop.value.code
        saved.append(json.loads(next(Path("work").glob("results-*.json")).read_text())["figures"])
    assert saved[0] == saved[1]
    build, info = (saved[0][f"checkout / csv / {step}"] for step in ("build-kg", "info"))
    assert build["readings"] == 24 * 20
    assert 0 < info["function_seconds"] < info["seconds"] and 0.01 < info["gb"] < 1 and not info["loads_torch"]
    assert "| Readings | 480 |" in capsys.readouterr().out
    assert manual.read_text().count("| Readings |") == manual.read_text().count("| Readings | 480 |") == 1
