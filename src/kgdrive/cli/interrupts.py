"""Lets Ctrl+C end a command that is inside Oxigraph or DuckDB, which can go for hours without looking for signals."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 2
_INTERRUPTED = 128 + signal.SIGINT  # The exit status that shells give for Ctrl+C.


@contextmanager
def exit_if_ctrl_c_is_ignored() -> Iterator[None]:
    """Ends the process if the block still runs shortly after Ctrl+C. Until then it can clean up as usual."""
    receiver, sender = socket.socketpair()
    has_ended = threading.Event()

    def watch() -> None:
        with receiver:
            while number := receiver.recv(1):
                if number[0] == signal.SIGINT and not has_ended.wait(_GRACE_SECONDS):
                    os._exit(_INTERRUPTED)

    with sender:
        sender.setblocking(False)
        previous = signal.set_wakeup_fd(sender.fileno())  # Python writes each signal's number there at once.
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()
            signal.set_wakeup_fd(previous)
