"""Makes the private temporary folder in which DuckDB keeps what does not fit in memory."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import BaseFileLock, FileLock

_PREFIX = "kgdrive-spill-"


@contextmanager
def spill_folder() -> Iterator[Path]:
    """Yields a new folder, and deletes it afterwards.

    It also deletes the folders that this user's killed queries left, such as those that ran out of time in the server.
    A folder is in use for as long as its lock is held, and the system frees a lock when its holder dies.
    """
    with TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, _lock(folder := Path(name), 10):
        for other in folder.parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):  # This includes the time-out on a lock that is held.
                if other != folder and other.lstat().st_uid == folder.stat().st_uid and (other / "lock").exists():
                    with _lock(other, 0):
                        shutil.rmtree(other)
        yield folder


def _lock(folder: Path, seconds: float) -> BaseFileLock:
    return FileLock(folder / "lock", timeout=seconds, thread_local=False)
