"""Finds the drive files in the paths that the user gives, including those in folders and zips.

Zips are read in place, and never unpacked. `column_key` gives the files' columns their standard names.
"""

import hashlib
import logging
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath
from time import mktime
from typing import IO

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.table import TableFile, check_archive, loose_name
from kgdrive.sources.smartctl.imports.formats import format_of, head_of
from kgdrive.sources.smartctl.imports.smartd import drive_in_name

log = logging.getLogger(__name__)

_TABLES = (".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson")
_KINDS = "CSV or smartctl's output (plain or .gz), Parquet, .xlsx, or a zip of those"
_UNREAD_DATA = (".xls", ".xlsb", ".ods", ".zip", ".7z", ".tar", ".tar.gz", ".tgz", ".bz2", ".xz", ".zst")
_NAMES = ("serial_number", "capacity_bytes", "cluster_id", "vault_id", "pod_id", "pod_slot_num")
_STANDARD = {loose_name(name): name for name in (*_NAMES, "date", "failure", "model")}


@cache
def column_key(name: str) -> str:
    """Returns a column's standard name, such as smart_5_raw for "SMART-5-Raw"."""
    loose = loose_name(name)
    if smart := re.fullmatch(r"smart0*(\d+)(raw|normali[sz]ed)", loose):
        return f"smart_{smart[1]}_{smart[2].replace('ised', 'ized')}"
    return _STANDARD.get(loose) or "_".join(name.lower().split())


def find_files(sources: Sequence[Path], leave_out: Callable[[Path], bool]) -> list[Path]:
    """Lists the given files in order, with each folder replaced by its sorted files. Skips `leave_out` folders."""
    found = []
    for source in sources:
        if source.is_file():
            found.append(source)
        elif not source.is_dir():
            raise KgdriveError(f"{source}: no such file or folder. Check the path.")
        elif inside := _choose(sorted(_walk(source, leave_out)), (*_TABLES, ".zip"), str(source), _file_at):
            found += map(Path, inside)
        else:
            raise KgdriveError(f"{source} holds no drive files. kgdrive reads {_KINDS}.")
    return found


def fingerprint(path: Path) -> tuple[int, str]:
    """Returns a file's size and a hash of its content, by which a file that was added before is recognised.

    For a log of smartd, the drive in its name counts too.
    """
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(drive_in_name(path.name))))
        return file.tell(), short_digest(digest)


def short_digest(digest: "hashlib._Hash") -> str:
    return digest.hexdigest()[:32]


def path_key(path: Path) -> str:
    """Returns a digest of a file's absolute path, by which a later version of the file is recognised."""
    return short_digest(hashlib.sha256(os.fsencode(path.resolve())))


def tables_in(path: Path, checksum: tuple[int, str] | None = None) -> list[TableFile]:
    """Lists the drive files in a zip, or returns any other file by itself. `checksum` is the path's `fingerprint`."""
    if path.suffix.lower() != ".zip":
        if path.name.lower().endswith(_UNREAD_DATA):
            raise KgdriveError(f"{path} is a kind of file that kgdrive does not read. Save it as {_KINDS}.")
        return [replace(TableFile.at(path), checksum=checksum)]
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive, str(path), path.stat().st_size)
            members = sorted(archive.infolist(), key=lambda member: member.filename)
    except zipfile.BadZipFile as error:
        raise KgdriveError(f"{path} is not a whole zip file. Copy or download it again.") from error
    visible = [m for m in members if not m.is_dir() and not any(map(_is_hidden, PurePosixPath(m.filename).parts))]
    files = {member.filename: _member_file(path, member) for member in visible}
    if not (names := set(_choose(list(files), _TABLES, str(path), files.get))):
        raise KgdriveError(f"{path} holds no drive files. kgdrive reads {_KINDS}.")
    return [_member_file(path, member) for member in visible if member.filename in names]


def _member_file(path: Path, member: zipfile.ZipInfo) -> TableFile:
    opener = partial(_open_member, path.absolute(), member)
    modified, checksum = mktime((*member.date_time, 0, 0, -1)), (member.file_size, f"{member.CRC:08x}")
    return TableFile(f"{path}/{member.filename}", member.compress_size, opener, modified, checksum)


def _open_member(path: Path, member: zipfile.ZipInfo) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # The file stays open until the member is closed.
        return archive.open(member)


def _is_hidden(name: str) -> bool:
    return name != ".." and (name.startswith((".", "~$")) or name == "__MACOSX")


def _walk(folder: Path, leave_out: Callable[[Path], bool]) -> Iterator[str]:
    """Yields the visible files below a folder. It follows links, but visits each folder once."""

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


def _file_at(name: str) -> TableFile | None:
    """Returns a regular file that can be read, or None for anything else that a folder may hold, such as a pipe."""
    return TableFile.at(Path(name)) if Path(name).is_file() and os.access(name, os.R_OK) else None


def _choose(
    names: Sequence[str], suffixes: tuple[str, ...], container: str, file_of: Callable[[str], TableFile | None]
) -> list[str]:
    """Returns the names that have one of the suffixes or hold a history to import, and warns of the others."""

    def is_wanted(name: str) -> bool:
        if name.lower().endswith((*suffixes, *_UNREAD_DATA)):
            return name.lower().endswith(suffixes) and not name.lower().endswith(".tar.gz")
        return (file := file_of(name)) is not None and format_of(head_of(file), name) is not None

    chosen = list(filter(is_wanted, names))
    if chosen and (others := sorted(set(names) - set(chosen))):
        log.warning("%s: passed over %d file(s) of other kinds, such as %s.", container, len(others), others[0])
    return chosen
