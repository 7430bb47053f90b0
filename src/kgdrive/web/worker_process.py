"""Starts, addresses, measures and kills one process that runs `worker`."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil
from fastapi import HTTPException

from kgdrive.web.worker import WorkerReply
from kgdrive.workspace.folder import Workspace

_LONGEST_REPLY = 1 << 24


class WorkerError(HTTPException):
    """A worker reported a failure, ended, or took too much memory. `line` is the line of a syntax error."""

    def __init__(self, status: int, text: str, line: int | None = None) -> None:
        super().__init__(status, text)
        self.line = line


async def start_worker(workspace: Workspace) -> Process:
    """Starts a worker in a session of its own, so that Ctrl+C reaches only the server."""
    command = (sys.executable, "-P", "-m", "kgdrive.web.worker", str(workspace.root))
    # A killed worker cannot delete DuckDB's temporary files, so they go in a folder that is deleted when it ends.
    scratch = TemporaryDirectory(prefix="kgdrive-worker-", ignore_cleanup_errors=True)
    environment = os.environ | {"TMPDIR": scratch.name}
    worker = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, env=environment, limit=_LONGEST_REPLY, start_new_session=True
    )
    asyncio.create_task(worker.wait()).add_done_callback(lambda _: scratch.cleanup())
    return worker


async def send(worker: Process, request: str) -> str:
    """Sends a worker one line, and returns the text of its reply. A reply that reports a failure is raised."""
    assert worker.stdin and worker.stdout
    worker.stdin.write(f"{request}\n".encode())
    if not (line := await worker.stdout.readline()):
        await worker.wait()
        causes = "The query may be nested too deeply, or the server stopping."
        raise WorkerError(500, f"The query's process ended. {causes}")
    reply = WorkerReply.model_validate_json(line)
    if reply.status != 200:
        raise WorkerError(reply.status, reply.text, reply.line)
    return reply.text


def megabytes_of(worker: Process) -> float:
    """Returns the memory that a worker uses, or 0 if it has ended."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(worker.pid).memory_info().rss / 1e6
    return 0


async def kill(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
