import os
import signal
import subprocess
import sys

import pytest
from rule_helpers import (
    ROWS,
    SIGNS,
    build,
    signs,
    whole_graph,
)
from typer.testing import CliRunner

from kgdrive import KgdriveError, infer
from kgdrive.cli.commands import app


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_dropping_gives_back_the_graph_as_it_was():
    before = whole_graph()
    infer()
    whole_graph()
    assert len(infer("running-hot", drop=True)) == 3
    assert signs() == {sign for sign in SIGNS if sign[0] != "Hot"}
    assert infer(drop=True) == []
    assert whole_graph() == before


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_leaves_the_last_whole_state():
    infer("running-hot")
    before = whole_graph()
    script = """import os, kgdrive
from kgdrive.reasoning.rules import hindsight
hindsight.update_hindsight = lambda *_: os.kill(os.getpid(), 9)
kgdrive.infer()"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert whole_graph() == before
    infer()
    assert signs() == SIGNS


def test_the_command():
    def run(*arguments):
        return CliRunner().invoke(app, ["infer", *arguments], catch_exceptions=False).stdout

    assert run("--list") == "The workspace has no rules.\n"
    assert run("running-hot").splitlines()[1].split()[:3] == ["running-hot", "2", "yes"]
    with pytest.raises(KgdriveError, match="Did you mean 'running-hot'"):
        run("--drop", "runing-hot")
    with pytest.raises(KgdriveError, match="Did you mean 'cable-errors'"):
        run("cable-error")
    assert run("--drop") == "The workspace has no rules.\n"
