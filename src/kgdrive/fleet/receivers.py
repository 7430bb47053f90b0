"""Sends messages through Apprise. A receiver's URL holds secrets, so it is never logged, shown or stored."""

import hashlib
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, read_text
from kgdrive.fleet.messages import Message

# Apprise's warnings may quote a URL, so only what matches this is taken from them.
_CAUSE = re.compile(r"(?<=error=)\d{3}\b|connection error|timed out", re.IGNORECASE)


class Receiver:
    """One Apprise URL. `name` tells people which, without giving it away."""

    def __init__(self, url: str, place: str) -> None:
        try:
            import apprise
        except ImportError:
            raise KgdriveError(
                'notify needs Apprise. In the clone of kgdrive, run `pip install ".[notify]"`.'
            ) from None
        if re.search(r"[\s,]\w+://", url):  # Apprise would send the second URL, secrets and all, to the first one.
            raise KgdriveError(f"{place} holds several URLs. Give each as its own argument, or on its own line.")
        with _muted():
            service = apprise.Apprise.instantiate(url)
        if service is None:
            raise KgdriveError(
                f"Apprise cannot use {place}. A URL looks like mailtos://USER:PASSWORD@HOST, ntfy://TOPIC or, for a "
                "webhook, jsons://HOST/PATH."
            )
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # The service could refuse a long message for ever.
            service.overflow_mode = apprise.OverflowMode.SPLIT
        self._url, self._apprise, self.name = url, apprise.Apprise(service), f"{place} ({service.service_name})"

    def key(self, salt: bytes) -> str:
        """Names this receiver's file. The hash is slow, which makes it hard to find a password by guessing."""
        return hashlib.scrypt(self._url.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=12).hex()

    def send(self, message: Message) -> str | None:
        """Returns None if the receiver has accepted the message, and otherwise the cause, as far as it is known."""
        with _muted():
            result = self._apprise.notify(message.body, message.title, message.level, body_format="text")
        with result:
            if result:
                return None
            found = _CAUSE.search("\n".join(entry.message for entry in result.logs()))
        return "not accepted" if not found else f"status {found[0]}" if found[0].isdecimal() else found[0].lower()


def receivers(urls: Sequence[str], url_file: PathLike | None) -> list[Receiver]:
    """Checks all URLs before anything is sent. One that is given twice counts once."""
    places = {url.strip(): f"URL {number}" for number, url in enumerate(urls, 1)}
    if url_file is not None:
        if ":/" in str(url_file) and not Path(url_file).is_file():
            raise KgdriveError("--url-file takes a file that holds URLs. Give a URL itself without the option.")
        for number, line in enumerate(map(str.strip, read_text(Path(url_file)).splitlines()), 1):
            if line and not line.startswith("#"):
                places.setdefault(line, f"line {number} of {url_file}")
    if not places:
        raise KgdriveError("Name at least one URL to notify, or a file of URLs with --url-file.")
    return [Receiver(url, place) for url, place in places.items()]


@contextmanager
def _muted() -> Iterator[None]:
    """Keeps the log records of Apprise and its HTTP client from the program's handlers, as they can quote a URL."""
    loggers = {logger: logger.propagate for logger in map(logging.getLogger, ("apprise", "urllib3"))}
    for logger in loggers:
        logger.propagate = False
    try:
        yield
    finally:
        for logger, did_propagate in loggers.items():
            logger.propagate = did_propagate
