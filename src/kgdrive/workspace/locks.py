"""Lets one process at a time write to a part of a workspace, and tells the others whom they are waiting for."""

import logging
import os
import shlex
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


def lock_file(root: Path, part: str) -> Path:
    return root / f".{part}.lock"


@contextmanager
def locked(root: Path, part: str) -> Iterator[None]:
    """Holds the lock on a part. The operating system frees a lock when its holder dies, so a lock is never stale."""
    lock, holder = FileLock(lock_file(root, part)), lock_file(root, f"{part}-holder")
    try:
        lock.acquire(timeout=0.2)  # gives a process that has just taken the lock time to write its name
    except Timeout:
        who = ""
        with suppress(OSError):
            who = holder.read_text("utf-8", "replace")
        log.warning("Waiting for %s, which is writing to %s.", who or "another kgdrive", root)
        lock.acquire()
    try:
        with suppress(OSError):
            holder.write_text(_this_process(), "utf-8", "replace")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


def _this_process() -> str:
    """Describes this process for another that has to wait for its lock."""
    command = shlex.join([Path(sys.argv[0]).name.replace("__main__.py", "kgdrive"), *sys.argv[1:]])
    shown = command if len(command) <= 80 else f"{command[:77]}..."
    return f"`{shown}` (process {os.getpid()} on {socket.gethostname()}, since {datetime.now():%Y-%m-%d %H:%M:%S})"
