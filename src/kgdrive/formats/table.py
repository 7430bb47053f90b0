"""A file, and the table in it, whatever the format."""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common import limits
from kgdrive._common.columns import flat, holds_only, without_empty
from kgdrive._common.errors import CellError, KgdriveError

HEADER_WITHIN_ROWS = 50
_VISIBLE = bytes(range(33, 127))
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
Batches = Iterator[tuple[pa.RecordBatch, float]]  # each with its share of the file


@dataclass(frozen=True)
class TableFile:
    name: str
    size: int  # bytes on disk
    open_stored: Callable[[], IO[bytes]]
    modified: float = 0.0  # Unix time

    @classmethod
    def at(cls, path: Path) -> Self:
        full = path.absolute()  # a cluster's worker has another working folder
        return cls(str(path), path.stat().st_size, lambda: full.open("rb"), path.stat().st_mtime)

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Gunzip(self), 1 << 16) if self.name.lower().endswith(".gz") else self.open_stored()


class _Gunzip(io.RawIOBase):
    def __init__(self, file: TableFile) -> None:
        self._file, self._stored = file, file.open_stored()
        self._expanded = gzip.GzipFile(fileobj=self._stored)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        limits.check_expansion(self._file.name, min(self._stored.tell(), self._file.size), self._expanded.tell())
        return self._expanded.readinto(memoryview(buffer)[: 1 << 20])

    def close(self) -> None:
        if hasattr(self, "_stored"):
            self._stored.close()
        super().close()


def check_archive(archive: zipfile.ZipFile, name: str, size: int) -> None:
    """zipfile stops a deflated member at its stated size, so the stated sizes can be trusted."""
    limits.check_expansion(name, size, sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise KgdriveError(f"{name}/{member.filename} is encrypted, or compressed in a rare way. Unzip it first.")


@contextmanager
def readable(file: TableFile) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise KgdriveError(f"{file.name} is damaged or cut short ({error}). Copy or download it again.") from error


@dataclass(frozen=True)
class RawTable:
    """A file's rows as they were saved."""

    columns: Sequence[str]
    batches: Callable[[Sequence[str]], Batches]
    locate: Callable[[int], str]  # a row's number to its file and line
    decimal_point: bool = True  # whether "1.000" is surely one
    is_exact: bool = False  # whether padding and empty rows can be taken as meant

    def renamed(self, key: Callable[[str], str]) -> Self:
        saved = {key(name): name for name in self.columns}

        def batches(wanted: Sequence[str]) -> Batches:
            for batch, share in self.batches([saved[name] for name in wanted]):
                yield batch.rename_columns(list(wanted)), share

        return replace(self, columns=[key(name) for name in self.columns], batches=batches)

    def tidy(self, wanted: Sequence[str], trim: bool = True) -> Iterator[tuple[dict[str, pa.Array], pa.Array, float]]:
        """Batches without padding or empty rows: the columns, the rows' numbers, and the share of the file."""
        offset, padding = 0, _SPACES if self.is_exact else _SPACES + "\0"  # fixed-width exports pad with NUL
        for batch, share in self.batches(wanted):
            cells = {name: _trimmed(batch[name], padding) if trim else flat(batch[name]) for name in wanted}
            rows = pa.array(np.arange(offset, offset + len(batch)))
            offset += len(batch)
            if trim and all(values.null_count for values in cells.values()):
                filled = pa.array(np.any([np.asarray(values.is_valid()) for values in cells.values()], axis=0))
                cells, rows = {name: values.filter(filled) for name, values in cells.items()}, rows.filter(filled)
            yield cells, rows, share

    def distinct(self, column: str) -> set[str]:
        """One column's values as text, in a pass of their own."""
        columns = (cells[column].cast(pa.string()) for cells, _, _ in self.tidy([column]))
        return {text for values in columns for text in values.drop_null().unique().to_pylist()}

    @contextmanager
    def located(self, column: str, cells: pa.Array, rows: pa.Array) -> Iterator[None]:
        """Give a bad cell its file, line and column."""
        try:
            yield
        except CellError as error:
            raise KgdriveError(f"{self.locate(rows[error.row].as_py())}, column {column!r}: {error}") from None
        except pa.ArrowException as error:
            problem = f"cannot read {cells.type}. Save it as text."
            raise KgdriveError(f"{self.locate(0)}, column {column!r}: {problem}") from error


def _trimmed(cells: pa.Array, padding: str) -> pa.Array:
    cells = flat(cells)
    if cells.type not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return cells
    cells = cells.cast(pa.string())
    if cells.null_count == len(cells):
        return cells
    text = cells if holds_only(cells, _VISIBLE) else pc.utf8_trim(cells, padding)
    return without_empty(text)


def loose_name(name: str) -> str:
    """What is left of a column's name when case, spaces, dashes and dots don't count."""
    return re.sub(r"[\s_.\-\"\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def header_score(cells: Iterable[str], wanted: Collection[str]) -> int:
    """How many of the wanted columns a row names."""
    return len(set(map(loose_name, cells)).intersection(map(loose_name, wanted)))


def text_batch(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pa.RecordBatch:
    return pa.record_batch([pa.array([row[i] or None for row in rows], pa.string()) for i in range(len(names))], names)
