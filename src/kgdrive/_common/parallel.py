"""Runs a function over a stream of items in threads. This speeds up Arrow and NumPy, which release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # Each thread holds an item in memory.
_THREAD_NAME = "kgdrive-worker"


def is_worker() -> bool:
    """Tells whether this thread is doing the work of `in_threads`."""
    return threading.current_thread().name.startswith(_THREAD_NAME)


def single_threaded_blas(items: int) -> AbstractContextManager[object]:
    """Keeps NumPy's matrix products to one thread each, while `in_threads` works on so many `items`."""
    if items < 2 or is_worker():
        return nullcontext()
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Yields the results in order, as `map` does, and works only a few items ahead of the caller.

    Within the work of another call it starts no threads, since that call keeps the cores busy.
    """
    if is_worker():
        yield from map(work, items)
        return
    threads = min(pa.cpu_count(), _MOST_THREADS)
    with ThreadPoolExecutor(threads, _THREAD_NAME) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
