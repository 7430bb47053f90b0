"""Finds the tables in files, folders and zips. Archives are read in place, never unpacked."""

import gzip
import hashlib
import logging
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

import pyarrow as pa

from kgdrive.errors import KgdriveError

log = logging.getLogger(__name__)

_TABLES = (".csv", ".tsv", ".gz", ".parquet")
_KINDS = "CSV (plain or .gz), Parquet, or a zip of those"
_UNREAD_DATA = (".xlsx", ".xls", ".ods", ".zip", ".7z", ".tar", ".tar.gz", ".tgz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class TableFile:
    name: str
    size: int  # bytes on disk
    open_stored: Callable[[], IO[bytes]]

    def open(self) -> IO[bytes]:
        stored = self.open_stored()
        return cast(IO[bytes], gzip.GzipFile(fileobj=stored)) if self.name.lower().endswith(".gz") else stored


@dataclass(frozen=True)
class RawTable:
    """A file's rows as they were saved, whatever its format. Column names are in lower case."""

    columns: Sequence[str]
    batches: Callable[[Sequence[str]], Iterator[tuple[pa.RecordBatch, float]]]  # with the share of the file read
    locate: Callable[[int], str]  # a row's number to its file and line
    decimal_point: bool = True  # whether "1.000" is surely one


def column_key(name: str) -> str:
    key = "_".join(name.lower().split())
    smart = re.fullmatch(r"smart[_-]?0*(\d+)[_-]?(raw|normali[sz]ed)", key)
    return f"smart_{smart[1]}_{smart[2].replace('ised', 'ized')}" if smart else key


def find_files(sources: Sequence[Path], leave_out: Callable[[Path], bool]) -> list[Path]:
    """The files named, and those below the folders named, in the order given and then by name."""
    found = []
    for source in sources:
        if source.is_file():
            found.append(source)
        elif not source.is_dir():
            raise KgdriveError(f"{source}: no such file or folder. Check the path.")
        elif inside := _choose(sorted(_walk(source, leave_out)), (*_TABLES, ".zip"), str(source)):
            found += map(Path, inside)
        else:
            raise KgdriveError(f"{source} holds no drive files. kgdrive reads {_KINDS}.")
    return found


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def tables_in(path: Path) -> list[TableFile]:
    if path.suffix.lower() != ".zip":
        if path.name.lower().endswith(_UNREAD_DATA):
            raise KgdriveError(f"{path} is a kind of file that kgdrive does not read. Save it as {_KINDS}.")
        return [TableFile(str(path), path.stat().st_size, lambda: path.open("rb"))]
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
    except zipfile.BadZipFile as error:
        raise KgdriveError(f"{path} is not a whole zip file. Copy or download it again.") from error
    visible = [name for name in sorted(members) if not any(map(_is_hidden, PurePosixPath(name).parts))]
    if not (names := _choose(visible, _TABLES, str(path))):
        raise KgdriveError(f"{path} holds no drive files. kgdrive reads {_KINDS}.")
    return [TableFile(f"{path}/{n}", members[n].compress_size, partial(_open_member, path, n)) for n in names]


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # the member keeps the file open
        try:
            return archive.open(name)
        except RuntimeError as error:
            raise KgdriveError(f"{path}/{name} is encrypted, or compressed in a rare way. Unzip it first.") from error


def _is_hidden(name: str) -> bool:
    return name != ".." and (name.startswith((".", "~$")) or name == "__MACOSX")


def _walk(folder: Path, leave_out: Callable[[Path], bool]) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent)
        if leave_out(here) or here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = [name for name in folders if not _is_hidden(name)]
        yield from (str(here / name) for name in files if not _is_hidden(name))


def _choose(names: Sequence[str], suffixes: tuple[str, ...], container: str) -> list[str]:
    chosen = [name for name in names if name.lower().endswith(suffixes)]
    if chosen and (others := sorted(set(names) - set(chosen))):
        log.warning("%s: passed over %d file(s) of other kinds, such as %s.", container, len(others), others[0])
    return chosen
