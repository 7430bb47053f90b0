"""Checksums of an Oxigraph store's files.

Oxigraph's own checks come too late: it opens a store whose log is cut short, and a damaged block under COUNT or
ORDER BY makes it fill all memory with errors.
"""

import json
import os
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from kgdrive._common.files import replacing

_ALWAYS_READ_BYTES = 256 << 20
_TRUST_SECONDS = 24 * 3600


def write_checksums(store: Path, inherited: Mapping[str, int]) -> None:
    """An `.sst` file never changes, so a snapshot's keep the checksums that they came with."""
    paths = (path for path in store.iterdir() if not path.name.startswith("LOG"))
    sums = {p.name: inherited[p.name] if p.suffix == ".sst" and p.name in inherited else _crc(p) for p in paths}
    with replacing(_record(store)) as file:
        file.write(json.dumps(sums).encode())


def read_checksums(store: Path) -> dict[str, int]:
    return dict(json.loads(_record(store).read_bytes()))


def is_whole(store: Path) -> bool:
    """Reading a large store takes seconds. So that is done once a day, and for each file that was touched."""
    with suppress(OSError, ValueError, TypeError):
        sums, checked = read_checksums(store), _record(store).stat().st_mtime
        stats = {name: (store / name).stat() for name in sums}
        is_small = sum(stat.st_size for stat in stats.values()) <= _ALWAYS_READ_BYTES
        read_all = is_small or not 0 <= time.time() - checked < _TRUST_SECONDS
        doubted = [name for name, stat in stats.items() if read_all or stat.st_ctime >= checked]
        if all(_crc(store / name) == sums[name] for name in doubted):
            if doubted:
                _date(store, None)
            return True
    return False


def distrust(store: Path) -> None:
    """Make the next check read every file."""
    _date(store, (0, 0))


def _date(store: Path, times: tuple[int, int] | None) -> None:
    with suppress(OSError):  # a reader may have no right to write
        os.utime(_record(store), times)


def _record(store: Path) -> Path:
    return store.with_name("checksums.json")


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc
