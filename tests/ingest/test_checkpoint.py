"""Interruptions, kills and full disks."""

import errno
import os
import resource
import shutil
import subprocess
import sys
from datetime import date
from itertools import count
from pathlib import Path

import pytest
from helpers import ROOT as CHECKOUT
from helpers import snapshot, stored_quads, write_csv

from kgdrive import KgdriveError, build_kg, infer, info, remove
from kgdrive.ingest import checkpoint, map_days, read_file, small_files
from kgdrive.workspace import day_files
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import load_model, read_model, save_model

ROOT = Path("kgdrive-data")


@pytest.fixture(autouse=True)
def _daily_files(_own_folder, monkeypatch):
    monkeypatch.setattr(checkpoint, "_WORK_PER_SAVE", 0)
    Path("daily").mkdir()
    for day in (1, 2, 3):
        write_csv(Path(f"daily/{day}.csv"), f"2018-01-0{day},A,M,0,{day}", f"2018-01-0{day},N{day},M{day},0,0")


@pytest.fixture
def _large_days(monkeypatch):
    """Makes each file and each day a step of its own, as those of a large fleet are."""
    monkeypatch.setattr(small_files, "_SMALL_BYTES", 0)
    monkeypatch.setattr(day_files, "_MOST_READINGS", 0)


def watch(monkeypatch, module, name, fails=lambda number, arguments: False, error=KeyboardInterrupt):
    """Records the calls to a function, and makes those fail that `fails` picks. Returns the list of calls."""
    real, calls = getattr(module, name), []

    def watched(*arguments):
        calls.append(arguments)
        if fails(len(calls), arguments):
            raise error
        return real(*arguments)

    monkeypatch.setattr(module, name, watched)
    return calls


def on_the_third_day(number, arguments):
    return arguments[0] == "daily/3.csv" or getattr(arguments[1], "days", None) == [date(2018, 1, 3)]


def interrupt(module, name):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        watch(patch, module, name, on_the_third_day)
        build_kg("daily", index=False)
    assert info().readings == 0


def finish(monkeypatch):
    """Resumes the build and compares it with an undisturbed one. Returns how many files it read and days it mapped."""
    expected = build_kg("daily", index=False, workspace="undisturbed")
    calls = watch(monkeypatch, read_file, "read_readings"), watch(monkeypatch, map_days, "_add_days")
    assert build_kg("daily", index=False) == expected
    assert snapshot(ROOT) == snapshot(Path("undisturbed"))
    return tuple(map(len, calls))


@pytest.mark.parametrize(("where", "left"), [((read_file, "read_readings"), (1, 3)), ((map_days, "_add_days"), (0, 1))])
@pytest.mark.usefixtures("_large_days")
def test_an_interrupted_build_does_only_what_is_left(monkeypatch, where, left):
    interrupt(*where)
    assert finish(monkeypatch) == left


@pytest.mark.usefixtures("_large_days")
def test_a_file_that_has_come_since_spoils_no_reading(monkeypatch):
    interrupt(map_days, "_add_days")
    write_csv(Path("daily/4.csv"), "2018-01-04,A,M,0,4")
    assert finish(monkeypatch) == (1, 4)


@pytest.mark.usefixtures("_large_days")
def test_a_file_that_has_changed_since_is_read_anew(monkeypatch):
    interrupt(read_file, "read_readings")
    write_csv(Path("daily/1.csv"), "2018-01-01,A,M,0,99")
    assert finish(monkeypatch) == (3, 3)


@pytest.mark.parametrize("lost", ["unfinished/*.arrows", "unfinished/notes.json", "tables/triples-*"])
@pytest.mark.usefixtures("_large_days")
def test_damaged_progress_is_done_again(monkeypatch, lost):
    interrupt(map_days, "_add_days")
    next(ROOT.glob(lost)).write_bytes(b"{")
    assert finish(monkeypatch) == (3, 3)


@pytest.mark.usefixtures("_large_days")
def test_a_bad_row_after_resuming_has_its_line_and_adds_nothing():
    write_csv(Path("daily/4.csv"), "2018-01-04,A,M,0,x")
    interrupt(read_file, "read_readings")
    with pytest.raises(KgdriveError, match=r"4.csv, line 2"):
        build_kg("daily")
    assert list(snapshot(ROOT)) == [Path("kgdrive-manifest.json")]


def save_starter(root, content):
    card, _ = read_model(CHECKOUT / "src/kgdrive/forecast/starter")
    save_model(Workspace(root), card.model_copy(update={"name": "m"}), {"a.json": content, "b.json": content})


@pytest.mark.parametrize(
    "command",
    [
        lambda root: build_kg("daily/2.csv", index=False, workspace=root),
        lambda root: infer("five-counters", workspace=root),
        lambda root: remove(drive="A", workspace=root),
        lambda root: save_starter(root, b"new"),
    ],
    ids=["build-kg", "infer", "remove", "train-rgcn"],
)
def test_a_disk_that_fills_at_any_write_leaves_one_whole_state(command):
    def state(root):
        workspace = Workspace(root)
        return {name: workspace.read(name) for name in workspace.manifest().files()}, load_model(workspace, "m")

    build_kg("daily/1.csv", index=False)
    save_starter(ROOT, b"old")
    command(whole := shutil.copytree(ROOT, Path("whole")))
    for write in count(1):
        root = shutil.copytree(ROOT, Path(str(write)))
        with pytest.MonkeyPatch.context() as patch:
            watch(
                patch,
                os,
                "fsync",
                lambda number, _, write=write: number == write,
                OSError(errno.ENOSPC, "No space left on device"),
            )
            try:
                command(root)
                break
            except OSError:
                pass
        if state(root) != state(whole):
            assert state(root) == state(ROOT)
            command(root)
            assert snapshot(root) == snapshot(whole)
    assert write > 4


def test_a_disk_that_fills_under_the_index_gets_one_message():
    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [sys.executable, "-B", "-m", "kgdrive", "build-kg", "daily"]
    done = subprocess.run(command, preexec_fn=leave_little_room, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "free space" in done.stderr
    assert (info().readings, list(ROOT.glob("index/*"))) == (6, [])
    stored_quads(ROOT)


def test_kills_at_random_moments():
    done = subprocess.run([sys.executable, CHECKOUT / "benchmarks/kills.py", "--kills", "4"], capture_output=True)
    assert b"4 kills" in done.stdout, done.stderr.decode()
