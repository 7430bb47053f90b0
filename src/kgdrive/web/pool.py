"""Hands queries to worker processes, and kills the one that passes a limit."""

import asyncio
import os
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import psutil
from fastapi import HTTPException

from kgdrive.web.worker import Job, Question, Reply
from kgdrive.workspace.folder import Workspace

WORKERS = 4
_POLL_SECONDS = 0.05
_LONGEST_REPLY = 1 << 24


@dataclass(frozen=True)
class QueryLimits:
    seconds: float = 30
    megabytes: int = 2000  # the worker's memory and the result's size together


class QueryPool:
    def __init__(self, workspace: Workspace, limits: QueryLimits) -> None:
        self.limits = limits
        self._workspace = workspace
        self._slots = asyncio.Semaphore(WORKERS)
        self._workers: list[Process] = []
        self._idle: list[Process] = []
        self._is_closed = False
        self._indexing: asyncio.Task[None] | None = None
        self._indexed = ""

    async def ask(self, question: Question, is_abandoned: Callable[[], Awaitable[bool]]) -> tuple[IO[bytes], str]:
        """(the result in a file that goes when it is closed, its media type)."""
        await self._wait_for_index()
        try:
            await asyncio.wait_for(self._slots.acquire(), self.limits.seconds)
        except TimeoutError:
            raise _try_later(f"{WORKERS} other queries are running.") from None
        result = NamedTemporaryFile(prefix="kgdrive-")  # noqa: SIM115
        try:
            worker = await self._take()
            job = Job(question=question, output=Path(result.name), seconds=self.limits.seconds)
            return result, await self._run(worker, job, self._watch(worker, result, is_abandoned))
        except BaseException:
            result.close()
            raise
        finally:
            self._slots.release()

    async def close(self) -> None:
        """Stop all queries, and take no more."""
        self._is_closed = True
        await asyncio.gather(*map(_kill, self._workers), *filter(None, [self._indexing]), return_exceptions=True)

    async def _wait_for_index(self) -> None:
        """Loading the index is no query's fault, so it has no limits, and goes on when the client gives up."""
        while (version := str(self._workspace.manifest().triple_files())) != self._indexed:
            if self._indexing is None or self._indexing.done():
                self._indexing = asyncio.create_task(self._index(version))
            done, _ = await asyncio.wait([self._indexing], timeout=max(self.limits.seconds, QueryLimits.seconds))
            if not done:
                raise _try_later("The SPARQL index is being loaded, which takes minutes for a large fleet.")
            done.pop().result()

    async def _index(self, version: str) -> None:
        self._keep(await self._take())
        self._indexed = version

    async def _take(self) -> Process:
        """A worker with the index open, so that its start does not count against the query."""
        self._idle = [worker for worker in self._idle if worker.returncode is None]
        worker = self._idle.pop() if self._idle else await _start(self._workspace)
        self._workers = [
            worker,
            *(other for other in self._workers if other is not worker and other.returncode is None),
        ]
        try:
            if self._is_closed:
                raise _try_later("The server is stopping.")
            _check(await _exchange(worker, ""))
        except BaseException:
            await _kill(worker)
            raise
        return worker

    async def _run(self, worker: Process, job: Job, watch: Awaitable[Reply]) -> str:
        work, guard = asyncio.ensure_future(_exchange(worker, job.model_dump_json())), asyncio.ensure_future(watch)
        try:
            await asyncio.wait([work, guard], return_when=asyncio.FIRST_COMPLETED)
            return _check(work.result() if work.done() else guard.result())
        finally:
            guard.cancel()
            if work.cancel():
                await _kill(worker)
            else:
                self._keep(worker)

    async def _watch(self, worker: Process, result: IO[bytes], is_abandoned: Callable[[], Awaitable[bool]]) -> Reply:
        """Returns when the query has to be stopped."""
        deadline, cure = time.monotonic() + self.limits.seconds, "Narrow it, or start the server with a higher"
        while time.monotonic() < deadline:
            if _megabytes(worker) + os.fstat(result.fileno()).st_size / 1e6 > self.limits.megabytes:
                text = f"The query was stopped at {self.limits.megabytes:,} MB. {cure} --query-memory."
                return Reply(status=500, text=text)
            if await is_abandoned():
                return Reply(status=500, text="The query was stopped, as nobody waits for it.")
            await asyncio.sleep(_POLL_SECONDS)
        return Reply(status=500, text=f"The query was stopped after {self.limits.seconds:g} s. {cure} --query-timeout.")

    def _keep(self, worker: Process) -> None:
        """One that has grown would start the next query near the limit. It ends when its input does."""
        assert worker.stdin
        if 0 < _megabytes(worker) < self.limits.megabytes / 2 and len(self._idle) < WORKERS:
            self._idle.append(worker)
        else:
            worker.stdin.close()


async def _start(workspace: Workspace) -> Process:
    """In a session of its own, so that Ctrl+C reaches only the server."""
    command = (sys.executable, "-P", "-m", "kgdrive.web.worker", str(workspace.root))
    return await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, limit=_LONGEST_REPLY, start_new_session=True
    )


async def _exchange(worker: Process, request: str) -> Reply:
    assert worker.stdin and worker.stdout
    worker.stdin.write(f"{request}\n".encode())
    if line := await worker.stdout.readline():
        return Reply.model_validate_json(line)
    await worker.wait()
    return Reply(
        status=500, text="The query's process ended. The query may be nested too deeply, or the server stopping."
    )


def _check(reply: Reply) -> str:
    if reply.status != 200:
        raise HTTPException(reply.status, reply.text)
    return reply.text


def _try_later(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause} Try again shortly.", {"Retry-After": "30"})


def _megabytes(worker: Process) -> float:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(worker.pid).memory_info().rss / 1e6
    return 0


async def _kill(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
