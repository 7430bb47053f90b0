import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import recorded
import torch
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.rgcn.distributed import SINGLE_PROCESS, join_process_group

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]


def test_two_processes_share_the_rows_and_get_one_processs_gradients_and_model(built_fleet, tmp_path):
    root = shutil.copytree(built_fleet, tmp_path / "workspace")
    done = subprocess.run(
        [*TORCHRUN, recorded.__file__, "train-rgcn", "--device", "cpu", "--json", "--name", "two", "-w", root],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    with recorded.recording() as alone:
        card = kgdrive.train_rgcn(device="cpu", name="one", workspace=root)
    first, second = (torch.load(f"{rank}.pt") for rank in (0, 1))

    assert len(alone["gradients"]) >= 12
    for ours, theirs, whole in zip(first["rows"], second["rows"], alone["rows"], strict=True):
        assert ours and theirs and sorted(ours + theirs) == sorted(whole)
    for ours, theirs, whole in zip(first["gradients"], second["gradients"], alone["gradients"], strict=True):
        assert torch.equal(ours, theirs) and (ours - whole).norm() < 1e-4 * whole.norm()
    assert (first["saves"], second["saves"], done.stderr.count("Training on")) == (1, 0, 1)
    printed = json.loads(done.stdout)["held_out"]["model"]
    assert printed["average_precision"] == pytest.approx(card.held_out.model.average_precision, abs=1e-3)
    risks = (
        kgdrive.predict(model=name, workspace=root).sort_values("serial_number")["risk"] for name in ("one", "two")
    )
    np.testing.assert_allclose(*risks, rtol=1e-3)


def test_another_launchers_settings_are_ignored(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert join_process_group(torch.device("cpu")) == SINGLE_PROCESS


def test_the_papers_preset_refuses_several_processes():
    launched = {"TORCHELASTIC_RUN_ID": "x", "WORLD_SIZE": "2", "RANK": "0"}
    result = CliRunner().invoke(app, ["train-rgcn", "--preset", "paper"], env=launched)
    assert "without torchrun" in str(result.exception)
