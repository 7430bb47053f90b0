import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, snapshot, write_csv
from typer.main import get_command

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.sparql.prepare import named_queries


def run(*arguments, python=(), **environment):
    command = [sys.executable, *python, "-m", "kgdrive", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.fixture
def built():
    kgdrive.build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,1", "2018-01-02,A,M,1,2"), workspace="w")
    return Path("w")


def test_results_go_to_stdout_and_the_workspace_can_be_named_three_ways(built):
    assert "0 new readings" in run("build-kg", "a.csv", "-w", built).stdout
    found = json.loads(run("-w", built, "info", "--json").stdout)
    assert [found[key] for key in ("drives", "readings", "failures", "triples")] == [1, 2, 1, 16]
    done = run("query", "SELECT (COUNT(*) AS ?n) { ?r kg:status kg:Failed }", "--format", "csv", KGDRIVE_WORKSPACE="w")
    assert (done.returncode, done.stdout, done.stderr) == (0, "n\n1\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build-kg", "missing.csv"], "missing.csv: no such file"),
        (["build-kg", "a.csv", "--mapping", "ful"], "Did you mean 'full'"),
        (["build-kg", "a.csv", "--date-order", "dm"], "Did you mean 'dmy'"),
        (["query", "SELECT {"], "line 1"),
        (["query", "drive-history", "--set", "serial"], "NAME=TEXT"),
        (["predict", "-o", "out.xlsx"], ".csv or .parquet"),
        (["train-rgcn", "--device", "cuda"], "--device cuda cannot be used"),
        (["demo"], "holds real drives"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(built, arguments, message):
    before = snapshot(Path())
    done = run(*arguments, "-w", built, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
    assert snapshot(Path()) == before


def test_help_build_and_query_never_load_torch(built):
    for arguments in (["--help"], ["build-kg", "a.csv", "-w", built], ["query", "failure-rate", "-w", built]):
        done = run(*arguments, python=["-X", "importtime"])
        assert done.returncode == 0
        assert "| typer" in re.sub(" +", " ", done.stderr) and not re.search(r" torch\b", done.stderr)


def test_a_closed_pipe_prints_no_traceback(built):
    cross = "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
    command = [sys.executable, "-m", "kgdrive", "query", cross, "--format", "csv", "-w", built]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_demo_shows_four_commands_and_says_that_it_is_simulated(demo):
    folder, output = demo
    assert re.findall(r"\$ kgdrive ([\w-]+)", output) == ["build-kg", "query", "train-rgcn", "predict"]
    assert "simulated drives at work" in output and "sum of counters" in output
    card = json.loads((folder / "kgdrive-demo/workspace/models/rgcn/card.json").read_text())
    backtest = card["backtest"]
    assert card["data"]["first_day"] < backtest["first_day"] < backtest["last_day"] < card["data"]["last_day"]
    assert backtest["model"]["average_precision"] > backtest["counters"]["average_precision"]
    assert backtest["model_interval"][0] < backtest["model"]["average_precision"] < backtest["model_interval"][1]


def test_every_command_option_query_and_function_is_documented():
    manual, commands = "".join(page.read_text() for page in ROOT.glob("docs/*.md")), get_command(app).commands
    for name, command in commands.items():
        section = manual.split(f"\n## {name}\n")[1].split("\n## ")[0].split("\n# ")[0]
        options = {p.opts[0] for p in command.params if p.opts[0].startswith("-")} - {"--workspace"}
        assert not [option for option in options if option not in section], name
    assert all(name in manual and name in commands["query"].help for name in named_queries())
    assert all(f"`{name}" in (ROOT / "docs/python.md").read_text() for name in kgdrive.__all__)
