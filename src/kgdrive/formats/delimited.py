"""Reads a CSV file as a stream of Arrow batches of text.

`csv.Sniffer` finds the delimiter, and pyarrow parses the rows a block at a time. pyarrow knows nothing of lines, so the
csv module reads the header below a title, finds the line for an error, and checks cells that span several lines.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from kgdrive._common import limits
from kgdrive._common.arrays import Ints
from kgdrive._common.columns import arrow_reader
from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.formats.table import HEADER_WITHIN_ROWS, Batches, RawTable, TableFile, header_score, lines_of, open_text

_DELIMITERS = "\t;,|"
_END = "(the end of the block)"
_SNIFFED_CHARACTERS = 4_000  # The sniffer's time grows with the square of its sample.

csv.field_size_limit(max(csv.field_size_limit(), HEADER_WITHIN_ROWS * limits.LINE_BYTES))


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
    best, best_rank = _CsvReader(file, dialect, ",", [], "", 0), (-1, 0)
    for start in (number for number, line in enumerate(lines) if line.strip()):
        delimiter = dialect.delimiter or _sniff_delimiter(lines[start : start + 2])
        rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=not dialect.delimiter)
        names, end = next(rows), start + rows.line_num
        if end > start + 1 and not _is_well_quoted(lines[start:end], delimiter):  # A quote was left open.
            names, end = lines[start].rstrip("\r\n").replace('"', "").split(delimiter), start + 1
        limits.check_columns(f"{file.name}, line {end}", len(names))
        if (rank := (header_score(names, wanted), len(names))) > best_rank:
            header = "".join(lines[start:end]).rstrip("\r\n")
            best, best_rank = _CsvReader(file, dialect, delimiter, names, header, end), rank
        if dialect.delimiter or (best_rank[0] == len(wanted) > 0 and best_rank[1] > 1):
            break
    return RawTable(best.columns, best.batches, best.locate, best.delimiter == ",", bool(dialect.delimiter))


def _sniff_delimiter(lines: Sequence[str]) -> str:
    """Finds the first line's delimiter. Where several fit, as in `id;Size, TB`, the next line decides."""
    sniffer, both = csv.Sniffer(), "".join(lines)
    sniffer.preferred = sorted(_DELIMITERS, key=lambda mark: (mark not in lines[-1], -both.count(mark)))
    header = both if lines[0].count('"') % 2 else lines[0]  # A quoted name may go on in the next line.
    with suppress(csv.Error):  # A header of one column has no delimiter.
        return sniffer.sniff(header[:_SNIFFED_CHARACTERS].replace("\n", ""), _DELIMITERS).delimiter
    return ","


@dataclass(frozen=True)
class _CsvReader:
    file: TableFile
    dialect: Dialect
    delimiter: str
    columns: list[str]
    header: str  # as it is written in the file
    header_end: int  # the header's last line

    def batches(self, wanted: Sequence[str]) -> Batches:
        positions = [self.columns.index(name) for name in wanted]
        for table, _, size in in_threads(lambda block: self._parse(*block, positions), self._blocks()):
            for batch in table.combine_chunks().rename_columns(list(wanted)).to_batches():
                yield batch, size / max(self.file.size, 1)

    def locate(self, row: int) -> str:
        """Reads the file again to find a row's line, which is needed only for an error message."""
        for text, line in self._blocks():
            if row < len(numbers := self._parse(text, line, [0])[1]):
                return self._place(text, line, numbers[row])
            row -= len(numbers)
        return f"{self.file.name}, line ?"

    def _blocks(self) -> Iterator[tuple[str, int]]:
        """Cuts the text below the header into blocks of whole rows, and yields each with its first line."""
        line, unfinished = self.header_end + 1, ""
        with open_text(self.file, self.dialect.encoding, self.dialect.advice) as stream:
            for _ in range(self.header_end):
                stream.readline()
            while start := stream.read(limits.LINE_BYTES):
                text = unfinished + start + stream.readline(2 * limits.LINE_BYTES)
                last_line = len(unfinished) + max(start.rfind("\n"), start.rfind("\r")) + 1
                if len(text) - last_line > limits.LINE_BYTES:
                    raise limits.line_too_long(f"{self.file.name}, line {line + _line_breaks(text[:last_line])}")
                text, unfinished = self._check_quotes(self._tidy(text), line)
                yield text, line
                line += _line_breaks(text)
        if unfinished:
            raise self._stray_quote(line)

    def _tidy(self, text: str) -> str:
        """Removes spaces before opening quotes, and empties the lines that repeat the header, as in joined files."""
        if self.dialect.delimiter:
            return text
        if len(self.columns) > 1 and self.header in text:
            text = re.sub(
                rf"(?<![^\r\n]){re.escape(self.header)}(?![^\r\n])", " \n" * _line_breaks(self.header) + " ", text
            )
        if '"' in text and ' "' in text:
            text = re.sub(rf'(?<![^{self.delimiter}\r\n]) *("[^"]*(?:""[^"]*)*"?)', r"\1", text)
        return text

    def _check_quotes(self, text: str, line: int) -> tuple[str, str]:
        """Refuses a stray quote that would swallow rows. Returns the whole rows, and the row that the text cuts off."""
        line_ends_in_quotes = rf'(^|[{re.escape(self.delimiter)}\r\n])"([^"\r\n]|"")*([\r\n]|$)'
        if '"' not in text or not pc.match_substring_regex(text, line_ends_in_quotes).as_py():
            return text, ""
        delimiters = len(self.columns) - 1
        for start, lines in self._rows(f"{text}\n{_END}"):
            if len(lines) > 1 and lines[-1] == _END and len(row := "".join(lines[:-1])[:-1]) <= limits.LINE_BYTES:
                return text.removesuffix(row), row
            # Two stray quotes can pair up. The lines between them are then as wide as rows, which prose seldom is.
            holds_rows = delimiters > 2 and all(part.count(self.delimiter) == delimiters for part in lines)
            if len(lines) > 1 and (holds_rows or not _is_well_quoted(lines, self.delimiter)):
                raise self._stray_quote(line + start)
        return text, ""

    def _stray_quote(self, line: int) -> KgdriveError:
        return KgdriveError(
            f"{self.file.name}, line {line}: a quote opens here and runs into later rows. Close or remove it."
        )

    def _parse(self, text: str, line: int, positions: Sequence[int]) -> tuple[pa.Table, Ints, int]:
        """Returns a block's columns at `positions`, each row's number in the block (from 1), and the block's size."""
        table, ragged = self._read(text, positions)
        numbers = np.delete(np.arange(1, len(table) + len(ragged) + 1), [row.number - 1 for row in ragged])
        if repaired := {row.number: cells for row in ragged if (cells := self._repair(row, text, line))}:
            numbers = np.append(numbers, list(repaired))
            more, _ = self._read("\n".join(repaired.values()), positions)
            table = pa.concat_tables([table, more]).take(np.argsort(numbers))
        return table, np.sort(numbers), len(text)

    def _read(self, text: str, positions: Sequence[int]) -> tuple[pa.Table, list[InvalidRow]]:
        """Returns the rows that are as wide as the header, and the other rows."""
        content, ragged = text.encode() + b"\n", []

        def set_aside(row: InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        names = list(map(str, range(len(self.columns))))  # A header's own names may repeat.
        types = {names[position]: pa.string() for position in positions}
        return read_csv(
            arrow_reader(content),
            ReadOptions(column_names=names, block_size=len(content), use_threads=False),  # Threads lose row numbers.
            ParseOptions(delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
            ConvertOptions(include_columns=list(types), column_types=types, null_values=[""], strings_can_be_null=True),
        ), ragged

    def _repair(self, row: InvalidRow, block: str, line: int) -> str | None:
        """Returns a ragged row at the header's width, or None for a comment or a blank. Refuses a broken row."""
        text, count, width = row.text, row.actual_columns, len(self.columns)
        if not text.strip(self.delimiter + ' \t\0\x1a"') or (count == 1 and text.lstrip(' "').startswith("#")):
            return None
        # Some programs end every row, or the header, with a delimiter.
        if count < width and not "".join(self.columns[count:]).strip():
            return text + self.delimiter * (width - count)
        kept, *surplus = text.rsplit(self.delimiter, max(count - width, 0))
        if surplus and all(cell.strip() in ("", '""') for cell in surplus):
            return kept
        cause = "is cut off" if count < width else "runs past the last column"
        raise KgdriveError(
            f"{self._place(block, line, row.number)}, column {self.columns[min(count, width) - 1].strip()!r}: the row "
            f"{cause}. It has {count} values and the header has {width}. Correct or remove the row."
        )

    def _place(self, text: str, line: int, number: int) -> str:
        start, _ = next(islice(self._rows(text), number - 1, None))
        return f"{self.file.name}, line {line + start}"

    def _rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Yields the lines of each row that is not empty, after the number of lines above it."""
        lines, start = io.StringIO(text, newline="").readlines(), 0
        for cells in (rows := csv.reader(lines, delimiter=self.delimiter)):
            if cells:
                yield start, lines[start : rows.line_num]
            start = rows.line_num


def _is_well_quoted(lines: list[str], delimiter: str) -> bool:
    with suppress(csv.Error):
        return bool(list(csv.reader(lines, delimiter=delimiter, strict=True)))
    return False


def _line_breaks(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns
