"""Spreads work over a Dask cluster whose machines see the same files as this one."""

import logging
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from socket import gethostname
from typing import Any

from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import Item, Result

try:
    from distributed import Client, KilledWorker
    from distributed.comm.addressing import parse_address, parse_host_port
    from distributed.comm.core import CommClosedError
except ImportError as error:
    raise KgdriveError('--scheduler needs Dask. Install it with `pip install "kgdrive[dask]"`.') from error

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, client: Client, address: str, shared: Sequence[Path]) -> None:
        self._client, self._address, self._shared = client, address, shared

    @property
    def threads(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Like `in_threads`. Dask runs a lost worker's items again, so `work` must bear being repeated."""
        running: deque[Any] = deque()
        try:
            for item in items:
                running.append(self._client.submit(_Task(work, item, self._shared), key=f"kgdrive-{uuid.uuid4().hex}"))
                while len(running) > 2 * self.threads:
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
        except (Exception, GeneratorExit):
            # A running task cannot be stopped, and must not write to a workspace that has been tidied up.
            for future in running:
                with suppress(Exception):
                    future.result()
            raise

    def _result(self, future: Any) -> Any:
        try:
            result, warnings = future.result()
        except KilledWorker as error:
            raise KgdriveError(
                f"One piece of the build stopped several workers of {self._address} in turn. "
                "Give them more memory or fewer threads."
            ) from error
        for warning in warnings:
            log.warning("%s", warning)
        return result


@contextmanager
def connect(address: str, scratch: Path, sources: Iterable[Path]) -> Iterator[Cluster]:
    """Each worker must see `sources`, and the very same `scratch` folder."""
    try:
        parse_host_port(parse_address(address)[1])  # or Dask might start a cluster of its own
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise KgdriveError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints, "
            "such as tcp://10.0.0.5:8786."
        ) from error
    (marker := scratch.absolute() / uuid.uuid4().hex).touch()
    with client:
        try:
            if not client.nthreads():
                log.warning("Waiting for a worker to join %s.", address)
                client.wait_for_workers(1)
            _check_versions(client)
            one_per_folder = {path.parent: path.absolute() for path in sources}
            yield Cluster(client, address, [marker, *one_per_folder.values()])
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
                raise KgdriveError(f"Lost the Dask scheduler at {address}. Start it, and build again.") from error
            raise


def _check_versions(client: Client) -> None:
    found = client.run(version, "kgdrive", on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(version, "kgdrive")
    except ImportError as error:
        found["the scheduler"] = error
    for machine, theirs in found.items():
        if theirs != version("kgdrive") and not isinstance(theirs, OSError):  # a worker may have just left
            raise KgdriveError(f"Install kgdrive {version('kgdrive')} on {machine}, as on this machine.")


class _Task:
    """One item's work, on a worker. Its warnings go back with the result."""

    def __init__(self, work: Callable[[Any], Any], item: Any, shared: Sequence[Path]) -> None:
        self._work, self._item, self._shared = work, item, shared

    def __call__(self) -> tuple[Any, list[str]]:
        if unseen := [path.parent for path in self._shared if not path.exists()]:
            raise KgdriveError(
                f"The Dask worker on {gethostname()} does not see what this machine has in {unseen[0]}. "
                "Put the sources and the workspace on a file system that all machines mount at the same path."
            )
        package, kept = logging.getLogger("kgdrive"), _Warnings()
        package.addHandler(kept)
        try:
            return self._work(self._item), kept.messages
        finally:
            package.removeHandler(kept)


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())
