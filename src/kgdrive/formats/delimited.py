"""Streams a CSV file. pyarrow reads blocks with a row on each line, and the csv module reads whatever else comes."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, tee

import pyarrow as pa
import pyarrow.csv

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.table import HEADER_WITHIN_ROWS, Batches, RawTable, TableFile, header_score, readable, text_batch

_DELIMITERS = ",;\t|"
_END = "(the end of the file)"
_IRREGULAR_ROWS_AT_ONCE = 20_000

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None = None  # with one, the file is read exactly as it stands, and its first row is the header
    encoding: str = "utf-8"
    cure: str = "Save it as CSV in UTF-8."  # for a file in another encoding


def open_csv(file: TableFile, wanted: Collection[str], dialect: Dialect) -> RawTable:
    """The header is the first row to name the most of the `wanted` columns, under whichever delimiter."""
    with open_text(file, dialect) as text:
        lines = list(islice(lines_of(text, file.name), HEADER_WITHIN_ROWS))
    best, best_rank = _Csv(file, dialect, ",", [], 0, ""), (-1, 0)
    for start in (number for number, line in enumerate(lines) if line.strip()):
        for delimiter in dialect.delimiter or _DELIMITERS:
            records = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=not dialect.delimiter)
            with suppress(csv.Error):
                names, end = next(records), start + records.line_num
                limits.check_columns(f"{file.name}, line {end}", len(names))
                if (rank := (header_score(names, wanted), len(names))) > best_rank:
                    best, best_rank = _Csv(file, dialect, delimiter, names, end, "".join(lines[start:end])), rank
        if dialect.delimiter or (best_rank[0] == len(wanted) > 0 and best_rank[1] > 1):
            break
    return RawTable(best.columns, best.batches, best.locate, best.delimiter == ",", is_exact=bool(dialect.delimiter))


@contextmanager
def open_text(file: TableFile, dialect: Dialect) -> Iterator[io.TextIOWrapper]:
    encoding = "utf-8-sig" if dialect.encoding == "utf-8" else dialect.encoding
    try:
        with readable(file), io.TextIOWrapper(file.open(), encoding=encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        raise KgdriveError(f"{file.name} is not {dialect.encoding.upper()} text. {dialect.cure}") from error


def lines_of(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.LINE_BYTES + 1), ""), 1):
        if len(line) > limits.LINE_BYTES:
            raise limits.line_too_long(f"{name}, line {number}")
        yield line


@dataclass(frozen=True)
class _Csv:
    file: TableFile
    dialect: Dialect
    delimiter: str
    columns: list[str]
    header_line: int
    header: str

    def batches(self, wanted: Sequence[str]) -> Batches:
        picked, done = [self.columns.index(name) for name in wanted], 0
        with open_text(self.file, self.dialect) as text:
            for _ in range(self.header_line):
                text.readline()
            while block := text.read(limits.LINE_BYTES):
                rest = text.readline(limits.LINE_BYTES)
                begun = len(block) - max(block.rfind("\n"), block.rfind("\r")) - 1
                if begun + len(rest) >= limits.LINE_BYTES or (table := self._parse(block + rest, picked)) is None:
                    break
                done += len(table)
                for batch in table.combine_chunks().rename_columns(list(wanted)).to_batches():
                    yield batch, len(block) / max(self.file.size, 1)
            else:
                return
        rows = ([cells[i] for i in picked] for _, cells in islice(self._records(), done, None))
        while some := list(islice(rows, _IRREGULAR_ROWS_AT_ONCE)):
            yield text_batch(some, wanted), 0.0

    def locate(self, row: int) -> str:
        return f"{self.file.name}, line {next((line for line, _ in islice(self._records(), row, None)), '?')}"

    def _parse(self, block: str, picked: Sequence[int]) -> pa.Table | None:
        """A block's rows, or None if it needs a closer reading."""
        if self._skips_headers and (header := self.header.strip("\r\n")) in block:
            block = re.sub(rf"(?<![^\r\n])\ufeff?{re.escape(header)}(\r\n?|\n|\Z)", "", block)
        names = [str(position) for position in picked]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block.encode()),
                pyarrow.csv.ReadOptions(column_names=list(map(str, range(len(self.columns)))), block_size=2 << 20),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    include_columns=names,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        # pyarrow lets a stray quote swallow the rows after it, and takes a padded one for text.
        if '"' in block and (block.count('"') % 2 or ' "' in block or len(table) != _count_lines(block)):
            return None
        return table

    @property
    def _skips_headers(self) -> bool:
        return len(self.columns) > 1 and not self.dialect.delimiter

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line."""
        with open_text(self.file, self.dialect) as text:
            lines, again = tee(chain(islice(lines_of(text, self.file.name), self.header_line, None), [_END]))
            records = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=not self.dialect.delimiter)
            line = self.header_line + 1
            with suppress(csv.Error):  # a cell without end
                for cells in records:
                    if cells == [_END]:
                        return
                    source = list(islice(again, self.header_line + records.line_num + 1 - line))
                    if len(source) > 1 and self._swallows_rows(cells, source):
                        break
                    if self._is_row(cells, line):
                        yield line, cells + [""] * (len(self.columns) - len(cells))
                    line += len(source)
        raise KgdriveError(
            f"{self.file.name}, line {line}: a quote opens here and runs into later rows. Close or remove it."
        )

    def _swallows_rows(self, cells: list[str], source: list[str]) -> bool:
        """A note may hold line breaks, but not the file's end, nor a quote that opens a later row's cell."""
        if cells[-1].endswith(_END):
            return True
        try:
            list(csv.reader(source, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return True
        # Two stray quotes can pair up. Then the lines between them are as wide as rows; prose seldom is.
        width = len(self.columns) - 1
        return width > 2 and all(line.count(self.delimiter) == width for line in source)

    def _is_row(self, cells: list[str], line: int) -> bool:
        width = len(self.columns)
        if len(cells) == width:
            return not (self._skips_headers and [cells[0].lstrip("\ufeff"), *cells[1:]] == self.columns)
        if not "".join(cells).strip(" \t\0\x1a") or (len(cells) == 1 and cells[0].startswith("#")):
            return False
        if not "".join(cells[width:] or self.columns[len(cells) :]).strip():
            return True  # the rows or the header end in a delimiter
        cause = "is cut off" if len(cells) < width else "runs past the last column"
        raise KgdriveError(
            f"{self.file.name}, line {line}, column {self.columns[min(len(cells), width) - 1].strip()!r}: the row "
            f"{cause}. It has {len(cells)} values and the header has {width}. Correct or remove the row."
        )


def _count_lines(block: str) -> int:
    returns = block.count("\r") - block.count("\r\n") if "\r" in block else 0
    return block.count("\n") + returns + (not block.endswith(("\n", "\r")))
