"""Reads a CSV file as a stream of Arrow batches of text.

`csv.Sniffer` finds the delimiter, and pyarrow parses the file a block at a time. This module adds what pyarrow lacks:
it finds the header below a title, gives errors a line number, and refuses a stray quote that would swallow rows.
"""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from kgdrive._common import limits
from kgdrive._common.arrays import Ints
from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.formats.table import HEADER_WITHIN_ROWS, Batches, RawTable, TableFile, header_score, lines_of, open_text

_DELIMITERS = "\t;,|"
_SNIFFED_CHARACTERS = 4_000  # The sniffer's time grows with the square of its sample.


@dataclass(frozen=True)
class Dialect:
    """What the user has declared about a CSV file.

    Attributes:
        delimiter: If one is given, the first row is the header, and padding and repeated headers are kept as data.
        encoding: The name of the file's encoding.
        advice: What the error message suggests if the file is in another encoding.
    """

    delimiter: str | None = None
    encoding: str = "utf-8"
    advice: str = "Save it as CSV in UTF-8."


def open_csv(file: TableFile, wanted: Collection[str], dialect: Dialect) -> RawTable:
    """Opens a CSV file. Its header is the first row that names the most of the `wanted` columns."""
    with open_text(file, dialect.encoding, dialect.advice) as text:
        lines = list(islice(lines_of(text, file.name), HEADER_WITHIN_ROWS))
    reader = _CsvReader(file, dialect)
    best_rank = (-1, 0)
    for start in (number for number, line in enumerate(lines) if line.strip()):
        candidate = reader.with_header("".join(lines[start:]), start + 1)
        if (rank := (header_score(candidate.columns, wanted), len(candidate.columns))) > best_rank:
            reader, best_rank = candidate, rank
        if dialect.delimiter or (best_rank[0] == len(wanted) > 0 and best_rank[1] > 1):
            break
    return RawTable(reader.columns, reader.batches, reader.locate, reader.delimiter == ",", bool(dialect.delimiter))


@dataclass(frozen=True)
class _Block:
    """A few megabytes of complete rows."""

    text: str
    first_line: int


@dataclass(frozen=True)
class _CsvReader:
    file: TableFile
    dialect: Dialect
    delimiter: str = ","
    columns: Sequence[str] = ()
    header: str = ""  # as it is written in the file
    header_end: int = 0  # the header's last line

    def with_header(self, text: str, line: int) -> Self:
        """Returns a reader whose header is the first row of `text`, which begins on `line`."""
        row = next(self._rows(text, self.dialect.delimiter or _DELIMITERS))
        header = row[0]
        if row["unclosed"] is not None or (row["after_quote"] and _line_breaks(header)):
            header = header.splitlines()[0] + '"'  # A title may leave a quote open.
        delimiter = self.dialect.delimiter or _sniff_delimiter(header)
        end = line + _line_breaks(header)
        limits.check_columns(f"{self.file.name}, line {end}", header.count(delimiter) + 1)
        reader = replace(self, delimiter=delimiter, header=header, header_end=end)
        table, _ = reader._read_csv(reader._without_padding(header), ReadOptions(), ConvertOptions())
        names = table.column_names
        return replace(reader, columns=names if self.dialect.delimiter else [name.lstrip(" ") for name in names])

    def batches(self, wanted: Sequence[str]) -> Batches:
        positions = [self.columns.index(name) for name in wanted]
        for block, table, _ in in_threads(partial(self._parse, positions=positions), self._blocks()):
            for batch in table.combine_chunks().rename_columns(list(wanted)).to_batches():
                yield batch, len(block.text) / max(self.file.size, 1)

    def locate(self, row: int) -> str:
        """Reads the file again to find a row's line, which is needed only for an error message."""
        for block, _, numbers in (self._parse(block, [0]) for block in self._blocks()):
            if row < len(numbers):
                return self._place(block, numbers[row])
            row -= len(numbers)
        return f"{self.file.name}, line ?"

    def _blocks(self) -> Iterator[_Block]:
        """Cuts the text below the header into blocks that end where a row ends."""
        line, unfinished = self.header_end + 1, ""
        with open_text(self.file, self.dialect.encoding, self.dialect.advice) as stream:
            for _ in range(self.header_end):
                stream.readline()
            while start := stream.read(limits.LINE_BYTES):
                text = unfinished + start + stream.readline(2 * limits.LINE_BYTES)
                searched = len(unfinished) + len(start)
                last_line = max(text.rfind("\n", 0, searched), text.rfind("\r", 0, searched)) + 1
                if len(text) - last_line > limits.LINE_BYTES:
                    raise limits.line_too_long(f"{self.file.name}, line {line + _line_breaks(text[:last_line])}")
                text, unfinished = self._check_quotes(text, line)
                yield _Block(self._without_repeated_headers(self._without_padding(text)), line)
                line += _line_breaks(text)
        if unfinished:
            raise self._stray_quote(line)

    def _check_quotes(self, text: str, line: int) -> tuple[str, str]:
        """Refuses stray quotes. Returns the complete rows, and the last row if the text ends inside its quotes."""
        line_ends_in_quotes = rf'(^|[{re.escape(self.delimiter)}\r\n]) *"([^"\r\n]|"")*([\r\n]|$)'
        if '"' not in text or not pc.match_substring_regex(text, line_ends_in_quotes).as_py():
            return text, ""
        for row in self._rows(text, self.delimiter):
            if self._swallows_rows(row):
                raise self._stray_quote(line + _line_breaks(text[: row.start()]))
            if row["unclosed"] is not None:
                return text[: row.start()], row[0]
        return text, ""

    def _swallows_rows(self, row: re.Match[str]) -> bool:
        """Tells a stray quote from a note that holds line breaks."""
        lines = row[0].encode().splitlines()
        if len(lines) < 2:
            return False
        if row["after_quote"] or len(row[0]) > limits.LINE_BYTES:
            return True
        # Two stray quotes can pair up. The lines between them are then as wide as rows, which prose seldom is.
        delimiters = len(self.columns) - 1
        return delimiters > 2 and all(line.count(self.delimiter.encode()) == delimiters for line in lines)

    def _stray_quote(self, line: int) -> KgdriveError:
        return KgdriveError(
            f"{self.file.name}, line {line}: a quote opens here and runs into later rows. Close or remove it."
        )

    def _without_padding(self, text: str) -> str:
        """Removes the spaces before opening quotes, since pyarrow would take such a quote for text."""
        if self.dialect.delimiter or '"' not in text or ' "' not in text:
            return text
        return re.sub(self._quoted_cell(self.delimiter), lambda cell: cell[0].lstrip(" "), text)

    def _without_repeated_headers(self, text: str) -> str:
        """Empties the lines that repeat the header, as they do in files that were joined."""
        header = self._without_padding(self.header)
        if self.dialect.delimiter or len(self.columns) < 2 or header not in text:
            return text
        return re.sub(rf"(?<![^\r\n]){re.escape(header)}(?![^\r\n])", "\n" * _line_breaks(header), text)

    def _parse(self, block: _Block, positions: Sequence[int]) -> tuple[_Block, pa.Table, Ints]:
        """Returns the block, its columns at `positions`, and each row's number in the block, counted from 1."""
        table, ragged = self._read_columns(block.text, positions)
        numbers = np.delete(np.arange(1, len(table) + len(ragged) + 1), [row.number - 1 for row in ragged])
        if repaired := {row.number: text for row in ragged if (text := self._repair(row, block))}:
            more, _ = self._read_columns("\n".join(repaired.values()), positions)
            numbers = np.append(numbers, list(repaired))
            return block, pa.concat_tables([table, more]).take(np.argsort(numbers)), np.sort(numbers)
        return block, table, numbers

    def _repair(self, row: InvalidRow, block: _Block) -> str | None:
        """Returns a ragged row at the header's width, or None for a comment or a blank. Refuses a broken row."""
        text, count, width = row.text, row.actual_columns, len(self.columns)
        if not text.strip(self.delimiter + ' \t\0\x1a"') or (count == 1 and text.lstrip(' "').startswith("#")):
            return None
        # Some programs end every row, or the header, with a delimiter.
        if count < width and not "".join(self.columns[count:]).strip():
            return text + self.delimiter * (width - count)
        if count > width:
            kept, *surplus = text.rsplit(self.delimiter, count - width)
            if all(cell.strip() in ("", '""') for cell in surplus):
                return kept
        cause = "is cut off" if count < width else "runs past the last column"
        raise KgdriveError(
            f"{self._place(block, row.number)}, column {self.columns[min(count, width) - 1].strip()!r}: the row "
            f"{cause}. It has {count} values and the header has {width}. Correct or remove the row."
        )

    def _read_columns(self, text: str, positions: Sequence[int]) -> tuple[pa.Table, list[InvalidRow]]:
        names = [str(position) for position in positions]  # A header's own names may repeat.
        types = dict.fromkeys(names, pa.string())
        as_text = ConvertOptions(include_columns=names, column_types=types, null_values=[""], strings_can_be_null=True)
        as_text.check_utf8 = False  # The text has been decoded already.
        return self._read_csv(text, ReadOptions(column_names=list(map(str, range(len(self.columns))))), as_text)

    def _read_csv(self, text: str, read: ReadOptions, convert: ConvertOptions) -> tuple[pa.Table, list[InvalidRow]]:
        """Parses text with pyarrow. Returns the rows that are as wide as the header, and the other rows."""
        content, ragged = text.encode() + b"\n", []

        def set_aside(row: InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        read.block_size = len(content)
        read.use_threads = False  # With threads, pyarrow does not number the rows that it sets aside.
        parse = ParseOptions(delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=set_aside)
        return read_csv(pa.BufferReader(content), read, parse, convert), ragged

    def _place(self, block: _Block, number: int) -> str:
        row = next(islice(self._rows(block.text, self.delimiter), number - 1, None))
        return f"{self.file.name}, line {block.first_line + _line_breaks(block.text[: row.start()])}"

    def _rows(self, text: str, delimiters: str) -> Iterator[re.Match[str]]:
        """Finds where each row lies in the text, which pyarrow does not report."""
        marks = re.escape(delimiters)
        return re.finditer(rf"(?:{self._quoted_cell(delimiters)}|[^{marks}\r\n]+|[{marks}])+", text)

    def _quoted_cell(self, delimiters: str) -> str:
        """Returns a pattern whose groups mark a missing closing quote, and text that follows the closing quote."""
        text = rf"[^{re.escape(delimiters)}\r\n]"
        padding = "" if self.dialect.delimiter else " *"
        return rf'(?<!{text}){padding}"[^"]*(?:""[^"]*)*(?:"(?P<after_quote>{text})?|(?P<unclosed>\Z))'


def _sniff_delimiter(header: str) -> str:
    sniffer = csv.Sniffer()
    # A column's name may hold another delimiter, as in `id;Size, TB;model`. The most frequent one is the real one.
    sniffer.preferred = sorted(_DELIMITERS, key=header.count, reverse=True)
    try:
        return sniffer.sniff(header[:_SNIFFED_CHARACTERS].replace("\n", ""), _DELIMITERS).delimiter
    except csv.Error:  # The header has one column.
        return ","


def _line_breaks(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns
