"""The GPU benchmark must work on the day that a GPU is at hand."""

import runpy
import subprocess
import sys
from functools import partial

import pytest
import torch
from helpers import ROOT

SCRIPT = ROOT / "benchmarks/gpu.py"
ABSENT = ["rich", "typer", "sklearn", "lightgbm", "pyoxigraph", "rdflib", "duckdb", "yaml", "matplotlib"]
WITH_FEW_PACKAGES = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({ABSENT!r}))
runpy.run_path({str(SCRIPT)!r}, run_name="__main__")
"""


def test_it_runs_on_the_cpu_without_the_packages_that_it_does_not_name():
    command = [sys.executable, "-c", WITH_FEW_PACKAGES, "--device", "cpu", "--small"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [("on the CPU" in line, " ms" in line) for line in done.stdout.splitlines()] == [(True, True)] * 4
    assert "The default training" in done.stdout


def test_it_stops_when_the_peer_computes_something_else(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    gpu = runpy.run_path(str(SCRIPT))
    race, (network, batch, labels) = gpu["layer_race"], gpu["paper_task"](*gpu["simulated"](300), torch.device("cpu"))
    peer = race.with_layers_of(gpu["RGCNConv"], network, batch)
    outcomes = [partial(race.network_outcome, each, batch, labels) for each in (network, peer)]
    race.check_equal(*outcomes)
    peer.layers[2].layer.comp.data[3] *= 1.1
    with pytest.raises(SystemExit, match="differs"):
        race.check_equal(*outcomes)
