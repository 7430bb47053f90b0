"""The two types that all formats share: `TableFile`, a file to be read, and `RawTable`, the rows found in it."""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common import limits
from kgdrive._common.columns import flat, holds_only, without_empty
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive._common.files import TextReader

HEADER_WITHIN_ROWS = 50
TYPE_SUFFIX = "\0type"  # See `RawTable.has_types`.
_VISIBLE = bytes(range(33, 127))
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_ROWS_PER_BATCH = 20_000

# Each batch comes with the fraction of the file that it covers, for progress bars. That is 0 if it is not known.
Batches = Iterator[tuple[pa.RecordBatch, float]]


@dataclass(frozen=True)
class TableFile:
    """A file on disk or a member of a zip. `open` gives its bytes, and unpacks them if its name ends in .gz."""

    name: str
    size: int  # bytes on disk
    open_stored: Callable[[], IO[bytes]]
    modified: float = 0.0  # Unix time
    checksum: tuple[int, str] | None = None  # the number of bytes that `open_stored` gives and their checksum, if known
    unpacked: Callable[[], IO[bytes]] | None = None  # if set, `open` gives this part of the content instead

    @classmethod
    def at(cls, path: Path) -> Self:
        full = path.absolute()  # A cluster's worker has another working folder.
        return cls(str(path), path.stat().st_size, lambda: full.open("rb"), path.stat().st_mtime)

    @property
    def is_gzipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    def open(self) -> IO[bytes]:
        if self.unpacked:
            return self.unpacked()
        return io.BufferedReader(_Gunzip(self), 1 << 16) if self.is_gzipped else self.open_stored()


class _Gunzip(io.RawIOBase):
    """Unpacks a gzip stream, and stops if it expands past the limit."""

    def __init__(self, file: TableFile) -> None:
        self._file, self._stored = file, file.open_stored()
        self._expanded = gzip.GzipFile(fileobj=self._stored)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        limits.check_expansion(self._file.name, min(self._stored.tell(), self._file.size), self._expanded.tell())
        return self._expanded.readinto(memoryview(buffer)[: 1 << 20])

    def close(self) -> None:
        if hasattr(self, "_stored"):  # It is missing if the file could not be opened.
            self._stored.close()
        super().close()


def check_archive(archive: zipfile.ZipFile, name: str, size: int) -> None:
    """Refuses a zip that expands too far, or that has a member which zipfile cannot read safely."""
    # zipfile stops a deflated member at its stated size, so the stated sizes can be trusted.
    limits.check_expansion(name, size, sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise KgdriveError(f"{name}/{member.filename} is encrypted, or compressed in a rare way. Unzip it first.")


@contextmanager
def readable(file: TableFile) -> Iterator[None]:
    """Turns the errors that libraries raise on a damaged file into one message for the user."""
    try:
        yield
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise KgdriveError(f"{file.name} is damaged or cut short ({error}). Copy or download it again.") from error


@contextmanager
def open_text(file: TableFile, encoding: str = "utf-8", advice: str = "Save it as UTF-8.") -> Iterator[TextReader]:
    """Opens a file as text. If it is in another encoding, the error message ends in `advice`."""
    try:
        with readable(file), TextReader(file.open(), encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        raise KgdriveError(f"{file.name} is not {encoding.upper()} text. {advice}") from error


def lines_of(text: TextReader, name: str) -> Iterator[str]:
    """Yields a file's lines, and refuses one that is past the limit without reading all of it."""
    for number, line in enumerate(iter(lambda: text.readline(2 * limits.LINE_BYTES), ""), 1):
        if len(line) > limits.LINE_BYTES:
            raise limits.line_too_long(f"{name}, line {number}")
        yield line


@dataclass(frozen=True)
class RawTable:
    """A file's rows as they were saved. They are read from the file each time that they are asked for.

    Attributes:
        columns: The names in the header, which may repeat.
        batches: Streams the columns whose names it is given.
        locate: Turns a row's number, counted from 0, into its file and line for an error message.
        decimal_point: Whether the format implies a decimal point, so that "1.000" is one and not a thousand.
        is_exact: Whether padding and empty rows are part of the data, as in Parquet and JSON.
        has_types: Whether the values are text with a type of their own, as in JSON and SQL. If so, `batches` also
            takes a column's name followed by `TYPE_SUFFIX`, for the name that XML Schema has for each value's type.
    """

    columns: Sequence[str]
    batches: Callable[[Sequence[str]], Batches]
    locate: Callable[[int], str]
    decimal_point: bool = True
    is_exact: bool = False
    has_types: bool = False

    def renamed(self, key: Callable[[str], str]) -> Self:
        """Returns the same table, with each column named `key(name)`."""
        saved = {key(name): name for name in self.columns}

        def batches(wanted: Sequence[str]) -> Batches:
            for batch, share in self.batches([saved[name] for name in wanted]):
                yield batch.rename_columns(list(wanted)), share

        return replace(self, columns=[key(name) for name in self.columns], batches=batches)

    def tidy(self, wanted: Sequence[str], trim: bool = True) -> Iterator[tuple[dict[str, pa.Array], pa.Array, float]]:
        """Yields each batch's columns, its rows' numbers in the file, and its fraction of the file.

        With `trim`, padding is removed from the cells, and rows whose wanted cells are all empty are left out.
        """
        offset = 0
        padding = _SPACES if self.is_exact else _SPACES + "\0"  # Fixed-width exports pad with NUL.
        for batch, share in self.batches(wanted):
            cells = {name: batch[name] if name.endswith(TYPE_SUFFIX) else flat(batch[name]) for name in wanted}
            cells = {name: _trimmed(values, padding) for name, values in cells.items()} if trim else cells
            rows = pa.array(np.arange(offset, offset + len(batch)))
            offset += len(batch)
            if trim and all(values.null_count for values in cells.values()):
                filled = pa.array(np.any([np.asarray(values.is_valid()) for values in cells.values()], axis=0))
                cells, rows = {name: values.filter(filled) for name, values in cells.items()}, rows.filter(filled)
            yield cells, rows, share

    def distinct(self, column: str) -> set[str]:
        """Reads the file again, and returns one column's distinct values as text."""
        columns = (cells[column].cast(pa.string()) for cells, _, _ in self.tidy([column]))
        return {text for values in columns for text in values.drop_null().unique().to_pylist()}

    @contextmanager
    def located(self, column: str, cells: pa.Array, rows: pa.Array) -> Iterator[None]:
        """Adds the file, line and column to an error that is raised while `cells` are converted."""
        try:
            yield
        except CellError as error:
            raise KgdriveError(f"{self.locate(rows[error.row].as_py())}, column {column!r}: {error}") from None
        except pa.ArrowException as error:
            problem = f"cannot read {cells.type}. Save it as text."
            raise KgdriveError(f"{self.locate(0)}, column {column!r}: {problem}") from error


def _trimmed(cells: pa.Array, padding: str) -> pa.Array:
    if cells.type not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return cells
    cells = cells.cast(pa.string())
    if cells.null_count == len(cells):
        return cells
    text = cells if holds_only(cells, _VISIBLE) else pc.utf8_trim(cells, padding)
    return without_empty(text)


def type_names(names: pa.Array) -> pa.Array:
    """Returns a column of type names, such as "integer", in a form that takes one byte for each row."""
    return names.dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string()))


def loose_name(name: str) -> str:
    """Returns a column's name without case, spaces, dashes, dots, quotes or invisible characters, for comparing."""
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name).casefold()))
    return re.sub(r'[\s_.\-"]+', "", visible)


def header_score(cells: Iterable[str], wanted: Collection[str]) -> int:
    """Counts how many of the wanted columns a row names."""
    return len(set(map(loose_name, cells)).intersection(map(loose_name, wanted)))


def text_batches(rows: Iterator[Sequence[str | None]], names: Sequence[str]) -> Batches:
    """Gathers rows of text into batches, with null for an empty cell."""
    while chunk := list(islice(rows, _ROWS_PER_BATCH)):
        columns = [pa.array([row[i] or None for row in chunk], pa.string()) for i in range(len(names))]
        yield pa.record_batch(columns, names), 0.0
