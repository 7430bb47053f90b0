"""Downloads a zip. It gets its name only when it is whole and checked; until then it is a hidden part, to resume."""

import hashlib
import logging
import os
import re
import zipfile
import zlib
from pathlib import Path
from shutil import disk_usage
from time import sleep

import httpx
from filelock import FileLock, Timeout

from kgdrive._common.errors import KgdriveError
from kgdrive._common.progress import progress_bar
from kgdrive.formats.table import check_archive

log = logging.getLogger(__name__)

_WAITS = (1, 2, 4, 8, 16)  # seconds, between tries that bring nothing new
_TIMEOUT = 60
_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)


class _InterruptedError(Exception):
    """A fault that may pass."""


def download_zip(url: str, path: Path) -> None:
    part, lock = (path.with_name(f".{path.name}.{suffix}") for suffix in ("part", "lock"))
    try:
        with FileLock(lock, timeout=0):
            try:
                _download_once(url, path, part)
            finally:
                lock.unlink(missing_ok=True)
    except Timeout:
        raise KgdriveError(f"Another kgdrive is downloading {path}. Wait for it to end.") from None


def _download_once(url: str, path: Path, part: Path) -> None:
    if path.exists():
        if not zipfile.is_zipfile(path):
            raise KgdriveError(f"{path} exists and is not a whole zip file. Remove it, and run fetch again.")
        log.info("%s is there already.", path)
        return
    for _ in range(2):  # the file may have changed on the server since the part was begun
        sha1 = _complete(url, part)
        if not (fault := _fault(part, url, sha1)):
            part.replace(path)
            return
        log.warning("%s arrived damaged (%s).", path.name, fault)
        part.unlink()
    raise KgdriveError(f"{url} arrived damaged twice ({fault}). Check the address and any proxy, or try later.")


def _complete(url: str, part: Path) -> str | None:
    """Fill `part`, and return the SHA-1 that the server states, if it does."""
    waits, furthest = iter(_WAITS), _size(part)
    while True:
        try:
            return _append(url, part)
        except (httpx.InvalidURL, httpx.TooManyRedirects, httpx.UnsupportedProtocol) as error:
            raise KgdriveError(f"Cannot download {url}: {error}. Check the address.") from error
        except (httpx.TransportError, _InterruptedError) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            if _size(part) > furthest:
                waits, furthest = iter(_WAITS), _size(part)
            if (wait := next(waits, None)) is None:
                cure = "Check the connection, and run fetch again: it goes on where it stopped."
                raise KgdriveError(f"Cannot download {url}: {cause}. {cure}") from error
            log.warning("%s: %s. Trying again in %d s.", url, cause, wait)
            sleep(wait)


def _append(url: str, part: Path) -> str | None:
    have = _size(part)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT) as response:
        status = response.status_code
        if status == 416 and have:  # nothing lies beyond the part
            return None
        if status in _PASSING_STATUSES:
            raise _InterruptedError(f"the server answered {status} {response.reason_phrase}")
        if status not in (200, 206):
            cure = "A quarter is published some weeks after its end." if status == 404 else "Check any proxy."
            raise KgdriveError(f"Cannot download {url}: the server answered {status} {response.reason_phrase}. {cure}")
        if status == 206 and not response.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
            part.unlink(missing_ok=True)
            raise _InterruptedError("the server sent another range than was asked for")
        have, left = have if status == 206 else 0, int(response.headers.get("Content-Length", 0))
        if left > disk_usage(part.parent).free:
            raise KgdriveError(f"{url} needs {left / 1e6:,.0f} MB, more than is free. Name another folder with -o.")
        log.info("Downloading %s%s.", url, f", {left / 1e6:,.0f} MB{' more' if have else ''}" if left else "")
        with part.open("ab" if have else "wb") as file, progress_bar("Downloading", have + left) as advance:
            advance(have)
            for chunk in response.iter_raw():
                advance(file.write(chunk))
            file.flush()
            os.fsync(file.fileno())
        stated = " ".join(response.headers.get(key, "") for key in ("x-bz-content-sha1", "x-bz-info-large_file_sha1"))
        return next(iter(re.findall("[0-9a-f]{40}", stated.lower())), None)


def _fault(part: Path, url: str, sha1: str | None) -> str | None:
    with part.open("rb") as file:
        if sha1 and hashlib.file_digest(file, "sha1").hexdigest() != sha1:
            return "its SHA-1 differs from the server's"
    try:
        with zipfile.ZipFile(part) as archive:
            check_archive(archive, url, _size(part))
            with progress_bar("Checking", sum(member.file_size for member in archive.infolist())) as advance:
                for member in archive.infolist():
                    with archive.open(member) as content:  # reading to the end checks its CRC
                        while block := content.read(1 << 20):
                            advance(len(block))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError) as error:
        return str(error)
    return None


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0
