"""`build-kg --scheduler`, on a real scheduler and real workers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from helpers import edited_mapping, simulated_frame, snapshot, stored_quads, write_csv

import kgdrive
from kgdrive.ingest import cluster, read_sources

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

# The worker is killed in the middle of a task, just after it has written a file.
DIES_AFTER = """
import os, signal
from kgdrive.{0} import {1}
real = {1}.{2}
def fatal(*arguments):
    real(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)
def dask_setup(worker):
    {1}.{2} = fatal
"""


@contextmanager
def running(folder, role, *arguments):
    command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *arguments]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(folder, address, *arguments):
    return running(folder, "worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", folder, *arguments)


@contextmanager
def scheduler(folder):
    with running(folder, "scheduler", "--port", "0", "--scheduler-file", file := folder / "scheduler.json") as process:
        while not (file.exists() and file.read_text().rstrip().endswith("\n}")):
            assert process.poll() is None
            time.sleep(0.1)
        yield process, json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The address of a scheduler with one worker. Both run in a folder of their own, as on another machine."""
    with scheduler(folder := tmp_path_factory.mktemp("cluster")) as (_, found), worker(folder, found):
        yield found


def test_a_build_that_loses_workers_gives_the_local_workspace(address, monkeypatch, tmp_path):
    frame = simulated_frame(drives=30, days=12)
    frame["date"] = [day.replace(month=day.day, day=1) for day in frame["date"]]  # Each month is a task.
    Path("files").mkdir()
    for day, rows in frame.groupby("date"):
        rows.to_csv(f"files/{day}.csv", index=False)
    with zipfile.ZipFile("files/corrections.zip", "w") as archive:  # read last, so its rows must win
        archive.writestr("all.csv", frame[::7].assign(smart_5_raw=77).to_csv(index=False))
    local = kgdrive.build_kg("files", workspace="local", index=False)

    monkeypatch.setattr(read_sources, "_BYTES_PER_TASK", 1)
    with ExitStack() as stack:
        doomed = []
        for place in (("sources.spool", "DaySpool", "pieces"), ("workspace.folder", "Workspace", "write")):
            (script := tmp_path / f"after_{place[-1]}.py").write_text(DIES_AFTER.format(*place))
            doomed.append(stack.enter_context(worker(tmp_path, address, "--preload", script)))
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=120)
        on_cluster = kgdrive.build_kg("files", workspace="on_cluster", index=False, scheduler=address)
        assert [process.wait(30) for process in doomed] == [-signal.SIGKILL] * 2
    assert on_cluster == local and local.conflicts > 0
    assert snapshot(Path("on_cluster")) == snapshot(Path("local"))
    assert stored_quads("on_cluster") == stored_quads("local")


def test_a_workers_error_is_the_local_one_and_changes_nothing(address):
    kgdrive.build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,1"), index=False, scheduler=address)
    before, bad = snapshot(Path("kgdrive-data")), write_csv(Path("b.csv"), "2018-01-02,A,M,0,1", "2018-01-03,A,M,0,x")
    with pytest.raises(kgdrive.KgdriveError, match=r"^b\.csv, line 3, column 'smart_5_raw'"):
        kgdrive.build_kg(bad, index=False, scheduler=address)
    assert snapshot(Path("kgdrive-data")) == before


def test_a_workers_warnings_reach_the_user(address, caplog):
    mapping = edited_mapping(Path("m.yml"), ["- [kg:page, $(page)~iri]"])
    file = write_csv(Path("a.csv"), "2018-01-01,A,0,1,http://a b", header="date,serial_number,failure,smart_5_raw,page")
    kgdrive.build_kg(file, mapping=mapping, index=False, scheduler=address)
    assert "left out 1 invalid IRIs, the first at a.csv, line 2" in caplog.text


def test_a_worker_that_lacks_the_files_says_so(address, tmp_path):
    with (
        cluster.connect(address, tmp_path, [tmp_path / "elsewhere/a.csv"]) as found,
        pytest.raises(kgdrive.KgdriveError, match=r"does not see .*elsewhere\. Put the sources"),
    ):
        list(found.map(abs, [1]))


def test_an_address_without_a_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    file = write_csv(Path("a.csv"), "2018-01-01,A,M,0,1")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for given in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "nonsense://", ""):
            with pytest.raises(kgdrive.KgdriveError, match="No Dask scheduler answers"):
                kgdrive.build_kg(file, scheduler=given)
    assert not Path("kgdrive-data").exists()


def test_losing_the_scheduler_is_one_message(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 3)
    with scheduler(tmp_path) as (process, address), worker(tmp_path, address):
        lost = pytest.raises(kgdrive.KgdriveError, match="Lost the Dask scheduler")
        with lost, cluster.connect(address, tmp_path, []) as found:
            list(found.map(lambda pid: os.kill(pid, signal.SIGKILL) or time.sleep(60), [process.pid]))
