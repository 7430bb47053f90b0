"""Streams a CSV or Parquet file as a `RawTable`."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from kgdrive.errors import KgdriveError
from kgdrive.sources.discover import RawTable, TableFile, column_key

_HEADER_WITHIN_LINES = 50
_SERIAL_HEADER = re.compile(r"""([,;\t|]?)[ "]*serial[_ ]number[ "]*([,;\t|]?)""", re.IGNORECASE)
_END = "(the end of the file)"
_CSV_BLOCK_BYTES = 4 << 20
_PARQUET_BATCH_ROWS = 200_000


def open_table(file: TableFile) -> RawTable:
    with _readable(file):
        if file.name.lower().endswith(".parquet"):
            return _open_parquet(file)
        table = _Csv.find_header(file)
    return RawTable(table.columns, table.batches, table.locate, decimal_point=table.delimiter == ",")


@contextmanager
def _readable(file: TableFile) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise KgdriveError(f"{file.name} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error) as error:
        raise KgdriveError(f"{file.name} is damaged or cut short ({error}). Copy or download it again.") from error


def _open_parquet(file: TableFile) -> RawTable:
    with file.open() as stream:
        names = pq.read_schema(stream).names

    def batches(wanted: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, float]]:
        stored = {column_key(name): name for name in names}
        with _readable(file), file.open() as stream:
            parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            for batch in parquet.iter_batches(_PARQUET_BATCH_ROWS, columns=[stored[name] for name in wanted]):
                yield batch.rename_columns(list(wanted)), len(batch) / max(parquet.metadata.num_rows, 1)

    return RawTable([column_key(name) for name in names], batches, lambda row: f"{file.name}, row {row + 1}")


def _text(file: TableFile) -> io.TextIOWrapper:
    return io.TextIOWrapper(file.open(), encoding="utf-8-sig", newline="")


class _QuoteWatch(io.RawIOBase):
    """Notes whether a stream has any quote, so that files without one are read only once."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.saw_quote = stream, False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        chunk = self._stream.read(size)
        self.saw_quote |= b'"' in chunk
        return chunk

    def close(self) -> None:
        self._stream.close()
        super().close()


@dataclass(frozen=True)
class _Csv:
    file: TableFile
    header_line: int
    delimiter: str
    columns: list[str]
    has_rows: bool

    @classmethod
    def find_header(cls, file: TableFile) -> "_Csv":
        """The header is the line that names `serial_number`, and the character beside that name is the delimiter."""
        with _text(file) as text:
            for number, line in enumerate(islice(text, _HEADER_WITHIN_LINES), 1):
                for found in _SERIAL_HEADER.finditer(line):
                    delimiter = found[2] or found[1] or ","
                    columns = [column_key(name) for name in next(csv.reader([line], delimiter=delimiter))]
                    if "serial_number" in columns:
                        return cls(file, number, delimiter, columns, any(rest.strip() for rest in text))
        raise KgdriveError(
            f"{file.name}, line 1: there is no header with a serial_number column. "
            "A drive file needs the columns date, serial_number and failure."
        )

    def batches(self, wanted: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, float]]:
        if not self.has_rows:
            return
        with _readable(self.file), _QuoteWatch(self.file.open()) as stream:
            try:
                for batch in pyarrow.csv.open_csv(
                    stream,
                    pyarrow.csv.ReadOptions(
                        column_names=self.columns, skip_rows=self.header_line, block_size=_CSV_BLOCK_BYTES
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter,
                        newlines_in_values=True,
                        invalid_row_handler=lambda row: "skip" if self._is_filler([row.text]) else "error",
                    ),
                    pyarrow.csv.ConvertOptions(
                        include_columns=wanted,
                        column_types=dict.fromkeys(wanted, pa.string()),
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                ):
                    yield batch, _CSV_BLOCK_BYTES / max(self.file.size, 1)
            except pa.ArrowInvalid:
                self._refuse_broken_row()
                raise
            if stream.saw_quote:  # pyarrow lets a stray quote swallow the rows after it
                self._refuse_broken_row()

    def locate(self, row: int) -> str:
        lines = (line for line, cells in self._records() if len(cells) == len(self.columns))
        return f"{self.file.name}, line {next(islice(lines, row, None), '?')}"

    def _is_filler(self, cells: list[str]) -> bool:
        return not "".join(cells).strip(self.delimiter + ' \t"')

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """A slow second reading that knows its line numbers, for messages."""
        with _readable(self.file), _text(self.file) as text:
            records = csv.reader(chain(islice(text, self.header_line, None), [_END]), delimiter=self.delimiter)
            line = self.header_line + 1
            with suppress(csv.Error):  # a cell without end
                for cells in records:
                    if cells == [_END]:
                        return
                    spans_lines = self.header_line + records.line_num > line
                    if spans_lines and self._swallows_rows(cells):
                        break
                    yield line, cells
                    line = self.header_line + records.line_num + 1
        raise KgdriveError(
            f"{self.file.name}, line {line}: a quote opens here and runs into later rows. Close or remove it."
        )

    def _swallows_rows(self, cells: list[str]) -> bool:
        """A note may hold line breaks, but not the file's end or what looks like a row."""
        later_lines = self.delimiter.join(cells).splitlines()[1:]
        return cells[-1].endswith(_END) or any(
            line.count(self.delimiter) >= len(self.columns) - 1 for line in later_lines
        )

    def _refuse_broken_row(self) -> None:
        for line, cells in self._records():
            if len(cells) != len(self.columns) and not self._is_filler(cells):
                column = self.columns[min(len(cells), len(self.columns)) - 1]
                cause = "is cut off" if len(cells) < len(self.columns) else "runs past the last column"
                raise KgdriveError(
                    f"{self.file.name}, line {line}, column {column!r}: the row {cause}. It has {len(cells)} values "
                    f"and the header has {len(self.columns)}. Correct or remove the row."
                )
