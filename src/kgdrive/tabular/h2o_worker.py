"""The script that runs H2O. `h2o_process` starts it in a private folder, with the paths of Java and of H2O's jar.

Each line of its standard input names a subfolder that holds a job: `job.json` and the tables. It trains or loads a
model, writes the results there, and replies with a line. If a job fails, it closes its standard output instead. Its
standard input closes when the parent ends, however that happens. The worker then kills the JVM and removes the folder.
"""

import ctypes
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TextIO

_LOOPBACK = "127.0.0.1"
_USER = "kgdrive"
_READY = Path("ready")  # H2O writes this file when it has started
_PR_SET_PDEATHSIG = 1
_SECONDS_TO_START = 300
_JVM_OPTIONS = (
    "-XX:MaxRAMPercentage=50",
    "-XX:-UsePerfData",
    "-Dsys.ai.h2o.telemetry.disabled=true",
    # A model file holds serialised Java objects, which could run code as a pickle does. So only known classes may load.
    "-Djdk.serialFilter=hex.**;water.**;ai.h2o.**;java.lang.*;java.util.*;!*",
)


@contextmanager
def _jvm(java: str, jar: str, port: int, password: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts H2O on the loopback address behind a password, and kills it when the block ends or this process dies."""

    def die_with_this_process() -> None:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    Path("nodes").write_text(f"{_LOOPBACK}:{port}\n")  # given a list of nodes, H2O does not multicast to find any
    Path("login").write_text(f"{_USER}: {password}\n")  # or any local user could reach files through H2O's API
    options = (
        f"-ip {_LOOPBACK} -web_ip {_LOOPBACK} -port {port} "
        f"-flatfile nodes -name kgdrive-{secrets.token_hex(8)} -hash_login -login_conf login -notify_local {_READY} "
        "-log_level ERRR -disable_flow -allow_unsupported_java"
    )
    folders = "-ice_root", str(Path.cwd()), "-flow_dir", str(Path.cwd())
    jvm = subprocess.Popen(
        [java, *_JVM_OPTIONS, f"-Djava.io.tmpdir={Path.cwd()}", "-jar", jar, *options.split(), *folders],
        stdin=subprocess.DEVNULL,
        preexec_fn=die_with_this_process if sys.platform == "linux" else None,
    )
    try:
        yield jvm
    finally:
        jvm.kill()
        jvm.wait()


def _free_port() -> int:
    """Returns a free port whose successor is free too, because H2O needs both."""
    while True:
        with socket.socket() as first, socket.socket() as second:
            first.bind((_LOOPBACK, 0))
            port: int = first.getsockname()[1]
            with suppress(OSError, OverflowError):
                second.bind((_LOOPBACK, port + 1))
                return port


def _connect(jvm: "subprocess.Popen[bytes]", port: int, password: str) -> None:
    """Waits until H2O has started, and connects the client to it."""
    import h2o  # slow, so it is imported while Java starts

    deadline = time.monotonic() + _SECONDS_TO_START
    while not _READY.exists():
        if jvm.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError("Java did not start H2O")
        time.sleep(0.1)
    h2o.connect(ip=_LOOPBACK, port=port, auth=(_USER, password), verbose=False)
    h2o.no_progress()


def _frame(folder: Path, job: dict[str, Any], name: str) -> Any:
    import h2o

    path, types = str(folder / f"{name}.csv"), job["tables"][name]
    return h2o.import_file(path, header=1, sep=",", col_types=types, na_strings=["NA"])


def _train(folder: Path, job: dict[str, Any]) -> Any:
    """Runs the search, saves its best model and its leaderboard, and returns that model."""
    import h2o
    from h2o.automl import H2OAutoML

    frames = {f"{name}_frame": _frame(folder, job, name) for name in job["tables"] if name != "scored"}
    # H2O discards a model that is unfinished at the time limit. If that leaves none, one is built with no limit.
    for change in ({}, {"max_models": 1, "max_runtime_secs": None}):
        automl = H2OAutoML(verbosity=None, **job["settings"] | change)
        automl.train(**job["roles"], **frames)
        if automl.leader is not None:
            h2o.save_model(automl.leader, str(folder), filename="model")
            header, *rows = automl.leaderboard.as_data_frame(use_pandas=False)
            leaderboard = [dict(zip(header, row, strict=True)) for row in rows]
            (folder / "leaderboard.json").write_text(json.dumps(leaderboard))
            return automl.leader
    raise RuntimeError("no model could be fitted to these rows")


def _work(folder: Path) -> None:
    import h2o

    job = json.loads((folder / "job.json").read_text())
    model = _train(folder, job) if "training" in job["tables"] else h2o.load_model(str(folder / "model"))
    if "scored" in job["tables"]:
        h2o.export_file(model.predict(_frame(folder, job, "scored")), str(folder / "scores.csv"))


def _serve(jvm: "subprocess.Popen[bytes]", port: int, password: str, jobs: SimpleQueue[Path], replies: TextIO) -> None:
    """Does the jobs in turn. The first failure is written to the log, and closes `replies`."""
    with replies:
        try:
            _connect(jvm, port, password)
            import h2o

            while True:
                _work(jobs.get())
                h2o.remove_all()  # so that the next job finds no frame or model of this one
                replies.write("done\n")
                replies.flush()
        except Exception:
            traceback.print_exc()


def _main(java: str, jar: str) -> None:
    # The replies get the standard output to themselves. Whatever Java and H2O print goes to the log.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    port, password, jobs = _free_port(), secrets.token_hex(), SimpleQueue[Path]()
    with _jvm(java, jar, port, password) as jvm:
        # The jobs have their own thread, so that this one notices at once when the input closes.
        threading.Thread(target=_serve, args=(jvm, port, password, jobs, replies), daemon=True).start()
        for line in sys.stdin:
            jobs.put(Path(line.strip()).resolve())
    shutil.rmtree(Path.cwd(), ignore_errors=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    _main(*sys.argv[1:])
    os._exit(0)  # H2O's exit hooks would call a server that is gone
