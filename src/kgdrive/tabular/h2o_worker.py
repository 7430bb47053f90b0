"""The script that runs one H2O job. `h2o_jobs` starts it in a private folder, which holds `job.json` and the tables.

It starts H2O's JVM, trains or loads a model, and writes the results to the same folder. Its standard input closes when
the parent ends, however that happens. The worker then kills the JVM and removes the folder.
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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_LOOPBACK = "127.0.0.1"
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
def _jvm(job: dict[str, Any], *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts H2O's JVM, and kills it when the block ends, the parent goes away, or this process dies."""

    def die_with_this_process() -> None:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def stop_when_stdin_closes() -> None:
        os.read(0, 1)
        java.kill()
        java.wait()
        shutil.rmtree(Path.cwd(), ignore_errors=True)
        os._exit(1)

    java = subprocess.Popen(
        [job["java"], *_JVM_OPTIONS, f"-Djava.io.tmpdir={Path.cwd()}", "-jar", job["jar"], *arguments],
        stdin=subprocess.DEVNULL,
        preexec_fn=die_with_this_process if sys.platform == "linux" else None,
    )
    threading.Thread(target=stop_when_stdin_closes, daemon=True).start()
    try:
        yield java
    finally:
        java.kill()
        java.wait()


def _free_port() -> int:
    """Returns a free port whose successor is free too, because H2O needs both."""
    while True:
        with socket.socket() as first, socket.socket() as second:
            first.bind((_LOOPBACK, 0))
            port: int = first.getsockname()[1]
            with suppress(OSError, OverflowError):
                second.bind((_LOOPBACK, port + 1))
                return port


@contextmanager
def _server(job: dict[str, Any]) -> Iterator[None]:
    """Starts H2O on the loopback address behind a random password, and connects the client to it."""
    port, password, ready = _free_port(), secrets.token_hex(), Path("ready")
    Path("nodes").write_text(f"{_LOOPBACK}:{port}\n")  # given a list of nodes, H2O does not multicast to find any
    Path("login").write_text(f"kgdrive: {password}\n")  # or any local user could reach files through H2O's API
    options = (
        f"-ip {_LOOPBACK} -web_ip {_LOOPBACK} -port {port} "
        f"-flatfile nodes -name kgdrive-{secrets.token_hex(8)} -hash_login -login_conf login -notify_local {ready} "
        "-log_level ERRR -disable_flow -allow_unsupported_java"
    )
    folders = "-ice_root", str(Path.cwd()), "-flow_dir", str(Path.cwd())
    with _jvm(job, *options.split(), *folders) as java:
        import h2o  # slow, so it is imported while Java starts

        deadline = time.monotonic() + _SECONDS_TO_START
        while not ready.exists():
            if java.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("Java did not start H2O")
            time.sleep(0.1)
        h2o.connect(ip=_LOOPBACK, port=port, auth=("kgdrive", password), verbose=False)
        h2o.no_progress()
        yield


def _frame(job: dict[str, Any], name: str) -> Any:
    import h2o

    path, types = str(Path(f"{name}.csv").resolve()), job["tables"][name]
    return h2o.import_file(path, header=1, sep=",", col_types=types, na_strings=["NA"])


def _train(job: dict[str, Any]) -> Any:
    """Runs the search, saves its best model and its leaderboard, and returns that model."""
    import h2o
    from h2o.automl import H2OAutoML

    frames = {f"{name}_frame": _frame(job, name) for name in job["tables"] if name != "scored"}
    # H2O discards a model that is unfinished at the time limit. If that leaves none, one is built with no limit.
    for change in ({}, {"max_models": 1, "max_runtime_secs": None}):
        automl = H2OAutoML(verbosity=None, **job["settings"] | change)
        automl.train(**job["roles"], **frames)
        if automl.leader is not None:
            h2o.save_model(automl.leader, str(Path.cwd()), filename="model")
            header, *rows = automl.leaderboard.as_data_frame(use_pandas=False)
            Path("leaderboard.json").write_text(json.dumps([dict(zip(header, row, strict=True)) for row in rows]))
            return automl.leader
    raise RuntimeError("no model could be fitted to these rows")


def _work(job: dict[str, Any]) -> None:
    with _server(job):
        import h2o

        model = _train(job) if "training" in job["tables"] else h2o.load_model(str(Path("model").resolve()))
        if "scored" in job["tables"]:
            h2o.export_file(model.predict(_frame(job, "scored")), str(Path("scores.csv").resolve()))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    _work(json.loads(Path("job.json").read_text()))
    os._exit(0)  # H2O's exit hooks would call a server that is gone
