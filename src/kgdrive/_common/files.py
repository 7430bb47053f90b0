"""Helpers for files: writing them atomically, reading text, and finding the data that ships with the package."""

import errno
import io
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kgdrive._common.errors import KgdriveError

PathLike = str | os.PathLike[str]

# A spreadsheet runs a CSV cell that begins with one of these characters as a formula.
FORMULA_START = r"^[=+\-@\t\r]"

_BOM = "\ufeff"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path, draft_name: str | None = None, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Yields a temporary file beside `path`, which replaces `path` only if the writing succeeds.

    A caller that holds a lock can give a fixed `draft_name`, so that killed runs do not leave many drafts behind.
    Without `sync`, this does not wait until the disk has the file, which suits a large result that can be made again.
    """
    draft = path.with_name(f".{draft_name or uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft) or (error.filename is None and error.errno in _NO_ROOM):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    if sync:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Flushes a folder's entries to disk, except on Windows and the network file systems that do not allow it."""
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Creates a folder and its parents, so that they survive a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def output_path(output: PathLike, suffixes: Sequence[str]) -> Path:
    """Checks an output file's name and folder, so that a mistake shows before the work is done."""
    path = Path(output)
    if path.suffix.lower() not in suffixes:
        raise KgdriveError(f"Cannot write {path}: give a file name that ends in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise KgdriveError(f"Cannot write {path}: it is a folder. Give another name.")
    if not path.parent.is_dir():
        raise KgdriveError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    return path


class TextReader(io.TextIOWrapper):
    """Decodes an input file. It drops every byte order mark, since files joined with `cat` have them in the middle."""

    def read(self, size: int | None = -1) -> str:
        return super().read(size).replace(_BOM, "")

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return super().readline(size).replace(_BOM, "")


def read_text(path: Path) -> str:
    """Returns a UTF-8 file's text, or raises an error that is meant for the user."""
    try:
        with TextReader(path.open("rb"), "utf-8") as text:
            return text.read()
    except UnicodeDecodeError as error:
        raise KgdriveError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise KgdriveError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def shipped(folder: str) -> Path:
    """Finds `mappings` or `ontology`, which lie inside the package in a wheel, and at the top level in a checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder
