"""Starts, talks to and stops the process that runs H2O. `h2o_worker` is the script on the other side."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from kgdrive._common.errors import KgdriveError


class H2OProcess:
    """A worker and its JVM, which start with the first job and run one job at a time until `stop`."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._running = False

    @contextmanager
    def job_folder(self, java: str, jar: Path) -> Iterator[Path]:
        """Yields an empty folder for one job. If the job fails or is interrupted, the JVM is stopped."""
        try:
            if not self._running:
                self._start(java, jar)
            with TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except BaseException:
            self.stop()
            raise

    def run(self, folder: Path) -> None:
        """Has the worker do the job in `folder`, waits for it, and reports the cause if it fails."""
        assert self._worker.stdin and self._worker.stdout
        with suppress(BrokenPipeError):  # a worker that has died gives no reply, which is reported below
            self._worker.stdin.write(f"{folder.name}\n".encode())
        if not self._worker.stdout.readline():
            self._log.seek(0)
            lines = self._log.read().splitlines() or ["it was killed"]
            cause = next((line for line in lines if re.search(r"(Error|Exception)\w*:", line)), lines[-1])
            raise KgdriveError(
                f"H2O stopped: {cause.strip()[:300]}. Check that `{self._java} -version` gives 11 or later, "
                "and that memory and temporary space are free."
            )
        self._log.truncate(0)  # so that a later failure is not blamed on what this job logged

    def stop(self) -> None:
        """Ends the JVM, if there is one, and removes its files."""
        self._running = False
        self._cleanup.close()

    def _start(self, java: str, jar: Path) -> None:
        keep = self._cleanup.enter_context
        self._java = java
        self._folder = keep(TemporaryDirectory(prefix="kgdrive-h2o-", ignore_cleanup_errors=True))
        self._log = keep(TemporaryFile("a+", errors="replace"))  # noqa: SIM115
        self._worker = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("h2o_worker.py"), java, jar],
            cwd=self._folder,
            env=os.environ | {"DO_NOT_TRACK": "1", "no_proxy": "*", "NO_PROXY": "*"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            start_new_session=True,  # so that Ctrl-C does not kill the worker before it has stopped the JVM
        )
        self._cleanup.callback(self._worker.communicate)  # closes the worker's input, which ends it, and waits
        self._running = True


_shared: ContextVar[H2OProcess | None] = ContextVar("shared H2O process", default=None)


@contextmanager
def shared_h2o() -> Iterator[H2OProcess]:
    """Makes all of this thread's H2O jobs in the block use one JVM, since each start takes several seconds.

    No JVM starts unless there is a job. Blocks may be nested, and the JVM stops when the outermost one ends.
    """
    if process := _shared.get():
        yield process
        return
    token = _shared.set(process := H2OProcess())
    try:
        yield process
    finally:
        _shared.reset(token)
        process.stop()
