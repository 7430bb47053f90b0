"""Downloads one zip file for `fetch`, with retries, resumption and a check of its contents.

The bytes go to a hidden `.part` file, from which an interrupted download resumes. The file gets its real name only
once it is complete and its checksums are right.
"""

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

_WAITS = (1, 2, 4, 8, 16)  # seconds before each retry; the series restarts whenever a try makes progress
_TIMEOUT = 60
_TEMPORARY_STATUSES = (408, 425, 429, 500, 502, 503, 504)


class _TemporaryError(Exception):
    """An answer from the server that is worth another try."""


def download_zip(url: str, path: Path) -> None:
    """Downloads `url` to `path` unless it is already there. A lock file keeps two processes from doing so at once."""
    part, lock = (path.with_name(f".{path.name}.{suffix}") for suffix in ("part", "lock"))
    try:
        with FileLock(lock, timeout=0):
            try:
                _download_and_check(url, path, part)
            finally:
                lock.unlink(missing_ok=True)
    except Timeout:
        raise KgdriveError(f"Another kgdrive is downloading {path}. Wait for it to end.") from None


def _download_and_check(url: str, path: Path, part: Path) -> None:
    if path.exists():
        if not zipfile.is_zipfile(path):
            raise KgdriveError(f"{path} exists and is not a whole zip file. Remove it, and run fetch again.")
        log.info("%s is there already.", path)
        return
    for _ in range(2):  # the file may have changed on the server since the part was begun
        sha1 = _download_with_retries(url, part)
        if not (damage := _find_damage(part, url, sha1)):
            part.replace(path)
            return
        log.warning("%s arrived damaged (%s).", path.name, damage)
        part.unlink()
    raise KgdriveError(f"{url} arrived damaged twice ({damage}). Check the address and any proxy, or try later.")


def _download_with_retries(url: str, part: Path) -> str | None:
    """Downloads until `part` is complete, and returns the SHA-1 that the server states, if any."""
    waits, furthest = iter(_WAITS), _size(part)
    while True:
        try:
            return _download_rest(url, part)
        except (httpx.InvalidURL, httpx.TooManyRedirects, httpx.UnsupportedProtocol) as error:
            raise KgdriveError(f"Cannot download {url}: {error}. Check the address.") from error
        except (httpx.TransportError, _TemporaryError) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            if _size(part) > furthest:
                waits, furthest = iter(_WAITS), _size(part)
            if (wait := next(waits, None)) is None:
                advice = "Check the connection, and run fetch again: it goes on where it stopped."
                raise KgdriveError(f"Cannot download {url}: {cause}. {advice}") from error
            log.warning("%s: %s. Trying again in %d s.", url, cause, wait)
            sleep(wait)


def _download_rest(url: str, part: Path) -> str | None:
    """Makes one request for the bytes that `part` still lacks, and returns the SHA-1 that the server states, if any."""
    start = _size(part)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT) as response:
        status = response.status_code
        answer = f"the server answered {status} {response.reason_phrase}"
        if status == 416 and start:  # the server has nothing after the bytes that are already here
            return None
        if status in _TEMPORARY_STATUSES:
            raise _TemporaryError(answer)
        if status not in (200, 206):
            advice = "A quarter is published some weeks after its end." if status == 404 else "Check any proxy."
            raise KgdriveError(f"Cannot download {url}: {answer}. {advice}")
        if status == 206 and not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
            part.unlink(missing_ok=True)
            raise _TemporaryError("the server sent another range than was asked for")
        start = start if status == 206 else 0  # a server that ignores Range sends the whole file
        left = int(response.headers.get("Content-Length", 0))
        if left > disk_usage(part.parent).free:
            raise KgdriveError(f"{url} needs {left / 1e6:,.0f} MB, more than is free. Name another folder with -o.")
        log.info("Downloading %s%s.", url, f", {left / 1e6:,.0f} MB{' more' if start else ''}" if left else "")
        with part.open("ab" if start else "wb") as file, progress_bar("Downloading", start + left) as advance:
            advance(start)
            for chunk in response.iter_raw():
                advance(file.write(chunk))
            file.flush()
            os.fsync(file.fileno())
        stated = " ".join(response.headers.get(key, "") for key in ("x-bz-content-sha1", "x-bz-info-large_file_sha1"))
        return next(iter(re.findall("[0-9a-f]{40}", stated.lower())), None)


def _find_damage(part: Path, url: str, sha1: str | None) -> str | None:
    """Returns what is wrong with a downloaded zip file, or None if it is intact."""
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
