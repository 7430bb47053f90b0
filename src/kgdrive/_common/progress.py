"""Progress bars. They go to stderr, and only when it is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kgdrive._common.torchrun import is_first_process


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances the bar by some amount."""
    if not sys.stderr.isatty() or not is_first_process() or threading.current_thread() is not threading.main_thread():
        yield lambda amount: None
        return
    from rich.console import Console  # imported late, so that training runs where rich is not installed
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(description, total=total)
        yield lambda amount: bars.advance(task, amount)
