"""`build-kg --scheduler`: runs the reading and mapping of a build on a Dask cluster.

The workers must see the same files as this machine. Dask is optional and slow to import, so `connect` imports it.
"""

import logging
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from logging.handlers import BufferingHandler
from pathlib import Path
from socket import gethostname
from typing import Any

from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import Item, Result

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Cluster:
    client: Any  # a `distributed.Client`
    shared_paths: Sequence[Path]  # every worker must see these

    @property
    def threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Yields `work(item)` for each item, in order. Dask repeats a lost worker's items, so that must be safe."""
        running: deque[Any] = deque()
        try:
            for item in items:
                task = partial(_run_on_worker, work, item, self.shared_paths)
                running.append(self.client.submit(task, key=f"kgdrive-{uuid.uuid4().hex}"))
                while len(running) > 2 * self.threads:
                    yield _result(running.popleft())
            while running:
                yield _result(running.popleft())
        except (Exception, GeneratorExit):
            # A running task cannot be stopped. Wait for it, or it would write to the workspace after the clean-up.
            for future in running:
                with suppress(Exception):
                    future.result()
            raise


@contextmanager
def connect(address: str, scratch: Path, sources: Iterable[Path]) -> Iterator[Cluster]:
    """Connects to a scheduler, and turns Dask's errors into messages for the user while the connection is in use.

    Each worker must see `sources`. A marker file in `scratch` shows whether it also sees this very workspace.
    """
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import parse_address, parse_host_port
        from distributed.comm.core import CommClosedError
    except ImportError as error:
        raise KgdriveError('--scheduler needs Dask. Install it with `pip install "kgdrive[dask]"`.') from error
    try:
        parse_host_port(parse_address(address)[1])  # given no valid address, Dask might start a cluster of its own
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise KgdriveError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints, "
            "such as tcp://10.0.0.5:8786."
        ) from error
    marker = scratch.absolute() / uuid.uuid4().hex
    marker.touch()
    with client:
        try:
            if not client.nthreads():
                log.warning("Waiting for a worker to join %s.", address)
                client.wait_for_workers(1)
            _check_versions(client)
            one_per_folder = {path.parent: path.absolute() for path in sources}
            yield Cluster(client, [marker, *one_per_folder.values()])
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
                raise KgdriveError(f"Lost the Dask scheduler at {address}. Start it, and build again.") from error
            if isinstance(error, KilledWorker):
                raise KgdriveError(
                    f"One piece of the build stopped several workers of {address} in turn. "
                    "Give them more memory or fewer threads."
                ) from error
            raise


def _check_versions(client: Any) -> None:
    """Raises an error unless the scheduler and all workers have this version of kgdrive."""
    versions = client.run(version, "kgdrive", on_error="return")
    try:
        versions["the scheduler"] = client.run_on_scheduler(version, "kgdrive")
    except ImportError as error:
        versions["the scheduler"] = error
    for machine, found in versions.items():
        if found != version("kgdrive") and not isinstance(found, OSError):  # an OSError means that the worker has left
            raise KgdriveError(f"Install kgdrive {version('kgdrive')} on {machine}, as on this machine.")


def _run_on_worker(work: Callable[[Item], Result], item: Item, shared: Sequence[Path]) -> tuple[Result, list[str]]:
    """Returns `work(item)` and the warnings that it logged, which the user would not see in the worker's own log."""
    if unseen := [path.parent for path in shared if not path.exists()]:
        raise KgdriveError(
            f"The Dask worker on {gethostname()} does not see what this machine has in {unseen[0]}. "
            "Put the sources and the workspace on a file system that all machines mount at the same path."
        )
    logger, handler = logging.getLogger("kgdrive"), BufferingHandler(capacity=sys.maxsize)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        result = work(item)
    finally:
        logger.removeHandler(handler)
    return result, [record.getMessage() for record in handler.buffer if record.thread == threading.get_ident()]


def _result(future: Any) -> Any:
    """Waits for a task, logs its warnings on this machine, and returns its result."""
    result, warnings = future.result()
    for warning in warnings:
        log.warning("%s", warning)
    return result
