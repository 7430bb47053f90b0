import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fleet_helpers import run
from helpers import ROOT
from typer.main import get_command

import kgdrive
from kgdrive.cli.commands import app


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_shipped_units_and_the_written_ones(monkeypatch, tmp_path):
    (python := tmp_path / "50% of $HOME").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    for units in (list((ROOT / "src/kgdrive/report/systemd").iterdir()), kgdrive.systemd_units(tmp_path / "units")):
        done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
        # An unknown or misspelt setting is only a warning, which names the unit.
        assert len(units) == 4 and done.returncode == 0 and "kgdrive-" not in done.stderr, done.stderr


def test_the_units_run_real_commands_and_an_edited_one_is_kept():
    assert run("systemd-units", "units")[0] == 0
    lines = [line for path in sorted(Path("units").iterdir()) for line in path.read_text().splitlines()]
    commands = [shlex.split(line)[4:] for line in lines if line.startswith("ExecStart=")]
    assert [name for name, *_ in commands] == ["collect", "build-kg", "notify", "serve"]
    for name, *arguments in commands:
        get_command(app).commands[name].make_context(name, arguments)
    (timer := Path("units/kgdrive-daily.timer")).write_text("mine")
    with pytest.raises(kgdrive.KgdriveError, match="--force"):
        kgdrive.systemd_units("units")
    assert timer.read_text() == "mine" and timer in kgdrive.systemd_units("units", force=True)
