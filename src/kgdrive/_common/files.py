"""Files that appear whole or not at all, and the folders that ship with the package."""

import errno
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kgdrive._common.errors import KgdriveError

PathLike = str | os.PathLike[str]

# To a spreadsheet, a CSV cell that begins so is a formula.
FORMULA_START = r"^[=+\-@\t\r]"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path, draft_name: str | None = None) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only on success. A sole writer can reuse one `draft_name`."""
    draft = path.with_name(f".{draft_name or uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft) or (error.filename is None and error.errno in _NO_ROOM):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut. Windows and some network file systems cannot, and say so."""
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
    """With its parents, and so that it outlasts a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def output_path(output: PathLike, suffixes: Sequence[str]) -> Path:
    """Check a destination before the work that fills it."""
    path = Path(output)
    if path.suffix.lower() not in suffixes:
        raise KgdriveError(f"Cannot write {path}: give a file name that ends in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise KgdriveError(f"Cannot write {path}: it is a folder. Give another name.")
    if not path.parent.is_dir():
        raise KgdriveError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    return path


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise KgdriveError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise KgdriveError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def shipped(folder: str) -> Path:
    """`mappings` or `ontology`: inside the package in a wheel, at the top level in a checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder
