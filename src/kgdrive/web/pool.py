"""Runs the server's SPARQL queries in worker processes, and kills a worker whose query exceeds a limit.

Oxigraph cannot cancel a query, so killing its process is the only way to stop one. The column engine is stopped in the
same way. `worker` is the other end.
"""

import asyncio
import os
import time
from asyncio.subprocess import Process
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from fastapi import HTTPException

from kgdrive.sparql.generations import newest_generation
from kgdrive.sparql.index import distrust_index
from kgdrive.web.worker import NEEDS_INDEX, OPEN_INDEX, QueryJob, QueryRequest
from kgdrive.web.worker_process import WorkerError, kill, megabytes_of, send, start_worker
from kgdrive.workspace.folder import Workspace

WORKERS = 4
_POLL_SECONDS = 0.05
_ADVICE = "Narrow it, or start the server with a higher"

IsAbandoned = Callable[[], Awaitable[bool]]


@dataclass(frozen=True)
class QueryLimits:
    """What one query may use. `megabytes` counts the worker's memory and the size of the result together."""

    seconds: float = 30
    megabytes: int = 2000


class QueryPool:
    """Runs up to `WORKERS` queries at once. Workers are started on demand and reused."""

    def __init__(self, workspace: Workspace, limits: QueryLimits) -> None:
        self.limits = limits
        self._workspace = workspace
        self._slots = asyncio.Semaphore(WORKERS)
        self._workers: set[Process] = set()
        self._idle: list[Process] = []
        self._is_closed = False
        self._indexing: asyncio.Task[None] | None = None
        self._indexed_version = ""

    async def ask(self, query: QueryRequest, is_abandoned: IsAbandoned) -> tuple[IO[bytes], str]:
        """Runs a query, and returns the result as a temporary file, with its media type. Closing the file deletes it.

        The query is stopped if `is_abandoned` says that the client has gone. Any failure raises `HTTPException`.
        """
        try:
            return await self._attempt(query, is_abandoned, with_index=False)
        except WorkerError as error:
            if error.status_code != NEEDS_INDEX:
                raise
        await self._wait_for_index()
        generation = newest_generation(self._workspace)
        try:
            return await self._attempt(query, is_abandoned, with_index=True)
        except WorkerError as error:
            if error.status_code != 500 or self._is_closed:
                raise
            # A damaged index makes a query fail or take all memory. If it has to be rebuilt, the query runs again.
            distrust_index(self._workspace)
            self._indexed_version = ""
            await self._wait_for_index()
            if newest_generation(self._workspace) == generation:
                raise
        return await self._attempt(query, is_abandoned, with_index=True)

    async def _attempt(self, query: QueryRequest, is_abandoned: IsAbandoned, with_index: bool) -> tuple[IO[bytes], str]:
        """Waits for a free worker, and has it run the query once."""
        try:
            await asyncio.wait_for(self._slots.acquire(), self.limits.seconds)
        except TimeoutError:
            raise _try_later(f"{WORKERS} other queries are running.") from None
        result = NamedTemporaryFile(prefix="kgdrive-")  # noqa: SIM115
        try:
            return result, await self._run(await self._ready_worker(with_index), query, result, is_abandoned)
        except BaseException:
            result.close()
            raise
        finally:
            self._slots.release()

    async def close(self) -> None:
        """Stops all queries, and accepts no more."""
        self._is_closed = True
        await asyncio.gather(*map(kill, self._workers), *filter(None, [self._indexing]), return_exceptions=True)

    async def _wait_for_index(self) -> None:
        """Waits until the index is up to date. That work has no limits, and goes on even if the client gives up."""
        while (version := str(self._workspace.manifest().triple_files())) != self._indexed_version:
            if self._indexing is None or self._indexing.done():
                self._indexing = asyncio.create_task(self._update_index(version))
            done, _ = await asyncio.wait([self._indexing], timeout=max(self.limits.seconds, QueryLimits.seconds))
            if not done:
                raise _try_later("The SPARQL index is being loaded, which takes minutes for a large fleet.")
            done.pop().result()

    async def _update_index(self, version: str) -> None:
        self._release(await self._ready_worker(with_index=True))  # A worker updates the index when it opens it.
        self._indexed_version = version

    async def _ready_worker(self, with_index: bool) -> Process:
        """Returns a worker that has started, and has the index open if need be. Neither counts as a query's time."""
        self._idle = [worker for worker in self._idle if worker.returncode is None]
        worker = self._idle.pop() if self._idle else await start_worker(self._workspace)
        self._workers = {worker} | {other for other in self._workers if other.returncode is None}
        try:
            if self._is_closed:
                raise _try_later("The server is stopping.")
            await send(worker, OPEN_INDEX if with_index else "")
        except BaseException:
            await kill(worker)
            raise
        return worker

    async def _run(self, worker: Process, query: QueryRequest, result: IO[bytes], is_abandoned: IsAbandoned) -> str:
        """Has a worker write the result, and checks the limits while it does. Returns the result's media type."""
        seconds, megabytes = self.limits.seconds, self.limits.megabytes
        job = QueryJob(query=query, output=Path(result.name), seconds=seconds)
        reply = asyncio.create_task(send(worker, job.model_dump_json()))
        deadline = time.monotonic() + seconds
        try:
            while not reply.done():
                if time.monotonic() >= deadline:
                    raise HTTPException(500, f"The query was stopped after {seconds:g} s. {_ADVICE} --query-timeout.")
                if megabytes_of(worker) + os.fstat(result.fileno()).st_size / 1e6 > megabytes:
                    raise WorkerError(500, f"The query was stopped at {megabytes:,} MB. {_ADVICE} --query-memory.")
                if await is_abandoned():
                    raise HTTPException(500, "The query was stopped, as nobody waits for it.")
                await asyncio.wait([reply], timeout=_POLL_SECONDS)
            return reply.result()
        finally:
            if reply.cancel():  # This is true only while the query is still running.
                await kill(worker)
            else:
                self._release(worker)

    def _release(self, worker: Process) -> None:
        """Keeps a worker for reuse, unless it has grown so much that the next query would start near the limit."""
        assert worker.stdin
        if 0 < megabytes_of(worker) < self.limits.megabytes / 2 and len(self._idle) < WORKERS:
            self._idle.append(worker)
        else:
            worker.stdin.close()  # A worker exits at the end of its input.


def _try_later(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause} Try again shortly.", {"Retry-After": "30"})
