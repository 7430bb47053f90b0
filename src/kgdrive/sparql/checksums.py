"""Writes and verifies checksums of an Oxigraph store's files, so that damage is found before a query runs.

Oxigraph's own checks come too late: it opens a store whose log is cut short, and a damaged block under COUNT or
ORDER BY makes it fill all memory with errors.

The checksums are kept in a JSON file beside the store. That file's modification time says when they last matched.
"""

import json
import os
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from kgdrive._common.files import replacing
from kgdrive._common.parallel import in_threads

_ALWAYS_READ_BYTES = 256 << 20  # A store up to this size is verified in full each time.
_TRUST_SECONDS = 24 * 3600  # A larger one is verified in full this often.


def write_checksums(store: Path, inherited: Mapping[str, int]) -> None:
    """Records the checksums of a finished store.

    `inherited` has those of the store that it was copied from. An `.sst` file never changes, so it is not read again.
    """
    paths = (path for path in store.iterdir() if not path.name.startswith("LOG"))
    sums = {p.name: inherited[p.name] if p.suffix == ".sst" and p.name in inherited else _crc(p) for p in paths}
    with replacing(_checksum_file(store)) as file:
        file.write(json.dumps(sums).encode())


def read_checksums(store: Path) -> dict[str, int]:
    return dict(json.loads(_checksum_file(store).read_bytes()))


def is_intact(store: Path) -> bool:
    """Returns whether the store's files match their checksums.

    Reading a large store takes seconds, so between full checks only the files that were touched are read.
    """
    try:
        sums = read_checksums(store)
        verified_at = _checksum_file(store).stat().st_mtime
        stats = {name: (store / name).stat() for name in sums}
        read_all = is_always_verified(store) or not 0 <= time.time() - verified_at < _TRUST_SECONDS
        to_read = [name for name, stat in stats.items() if read_all or stat.st_ctime >= verified_at]
        matches = all(in_threads(lambda name: _crc(store / name) == sums[name], to_read))
    except (OSError, ValueError, TypeError):
        return False
    if matches and to_read:
        _set_verified_time(store, None)
    return matches


def is_always_verified(store: Path) -> bool:
    """Returns whether a store is small enough for `is_intact` to read all of it every time."""
    return sum(path.stat().st_size for path in store.iterdir()) <= _ALWAYS_READ_BYTES


def distrust(store: Path) -> None:
    """Makes the next `is_intact` read every file."""
    _set_verified_time(store, (0, 0))


def _set_verified_time(store: Path, times: tuple[int, int] | None) -> None:
    """Takes `times` as `os.utime` does, where None means the present."""
    with suppress(OSError):  # A reader may have no permission to write.
        os.utime(_checksum_file(store), times)


def _checksum_file(store: Path) -> Path:
    return store.with_name("checksums.json")


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc
