"""Turns the records of a JSON or XML file into a table of text, with a column for each path that is asked for.

A path may select several values in one record. The record then takes several rows, which hold the combinations of its
values. `json_records` and `xml_records` select the values.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kgdrive._common import limits
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.formats.table import TYPE_SUFFIX, Batches, RawTable, type_names

RECORD_NUMBER = "\0record"  # the column that tells which rows come from the same record
LIST_SUFFIX = "\0list"  # After a path, this names a column that holds all of the record's values, as a list.
SAMPLED_RECORDS = 1000  # the records in which to look for columns that no path names
_ROWS_AT_ONCE = 50_000
_NULL = type(None)


class JsonNumber(float):
    """A number with a fraction or an exponent. It keeps its text, so that it is never rounded."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


_TYPES = {str: "string", _NULL: "string", int: "integer", JsonNumber: "double", bool: "boolean"}


class RecordChunk(NamedTuple):
    """Some consecutive records.

    Attributes:
        lines: Each record's line in the file.
        cells: For each path, what each record holds there: None, one value, or a list of values.
    """

    lines: Sequence[int]
    cells: dict[str, list[Any]]


@dataclass(frozen=True)
class Records:
    """The records of one file.

    Attributes:
        name: The file's name.
        chunks: Reads the file anew, and yields the values at the paths that it is given.
        paths: The paths, which name the table's columns.
        together: The sets of paths whose values are used together. Only within these is every combination needed.
        typed: Whether each column comes with another, named with `TYPE_SUFFIX`, that holds its values' types.
    """

    name: str
    chunks: Callable[[Sequence[str]], Iterator[RecordChunk]]
    paths: Sequence[str]
    together: Collection[frozenset[str]]
    typed: bool = False

    def table(self) -> RawTable:
        limits.check_columns(self.name, len(self.paths))
        return RawTable([RECORD_NUMBER, *self.paths], self._selected, self._locate, is_exact=True, has_types=self.typed)

    def _selected(self, wanted: Sequence[str]) -> Batches:
        return ((batch.select(wanted), 0.0) for batch, _ in self._batches(wanted))

    def _locate(self, row: int) -> str:
        for batch, line_of in self._batches():
            if row < len(batch):
                record = batch[RECORD_NUMBER][row].as_py()
                return f"{self.name}, line {line_of(record)}, record {record + 1}"
            row -= len(batch)
        return self.name

    def _batches(self, wanted: Sequence[str] = ()) -> Iterator[tuple[pa.RecordBatch, Callable[[int], int]]]:
        """Yields each batch of rows, with a function from the number of one of its records to that record's line."""
        first = 0
        for chunk in self.chunks(self.paths):

            def line_of(record: int, lines: Sequence[int] = chunk.lines, first: int = first) -> int:
                return lines[record - first]

            for records, cells in self._rows(chunk):
                columns = {RECORD_NUMBER: pa.array(np.asarray(records, np.int64) + first)}
                for path, values in cells.items():
                    try:
                        columns[path] = _text_column(values)
                        if path + LIST_SUFFIX in wanted:
                            columns[path + LIST_SUFFIX] = _list_column([chunk.cells[path][i] for i in records])
                    except CellError as error:
                        raise KgdriveError(f"{self.name}, line {chunk.lines[records[error.row]]}: {error}") from None
                    if self.typed:
                        columns[path + TYPE_SUFFIX] = type_names(pa.array([_TYPES[type(value)] for value in values]))
                yield pa.record_batch(columns), line_of
            first += len(chunk.lines)

    def _rows(self, chunk: RecordChunk) -> Iterator[tuple[Sequence[int], dict[str, list[Any]]]]:
        """Yields batches of rows with one value in each cell, and for each row the index of its record in `chunk`."""
        several = [path for path, cells in chunk.cells.items() if list in set(map(type, cells))]
        if not several:
            yield np.arange(len(chunk.lines)), chunk.cells  # type: ignore[misc]
            return
        groups = {frozenset(several) & group for group in self.together} | {frozenset([path]) for path in several}
        widest = [group for group in groups if not any(group < other for other in groups)]
        records: list[int] = []
        rows: list[tuple[Any, ...]] = []
        for record, line in enumerate(chunk.lines):
            cells = [chunk.cells[path][record] for path in several]
            choices = [(cell or [None]) if isinstance(cell, list) else [cell] for cell in cells]
            for group in widest:  # Outside the group, any one value will do.
                varied = [each if path in group else each[:1] for path, each in zip(several, choices, strict=True)]
                if (count := math.prod(map(len, varied))) > limits.RECORD_COMBINATIONS:
                    raise KgdriveError(
                        f"{self.name}, line {line}: the values of one record combine in over "
                        f"{limits.RECORD_COMBINATIONS:,} ways. Give each list a source of its own, with an `iterator`."
                    )
                records += [record] * count
                rows += product(*varied)
            if len(rows) >= _ROWS_AT_ONCE or record == len(chunk.lines) - 1:
                spread = dict(zip(several, map(list, zip(*rows, strict=True)), strict=True))
                yield (
                    records,
                    {path: spread.get(path) or [old[i] for i in records] for path, old in chunk.cells.items()},
                )
                records, rows = [], []


def _text_column(values: list[Any]) -> pa.Array:
    """Returns the values as text. A column of only text or only integers needs no step in Python for each value."""
    kinds = set(map(type, values)) - {_NULL}
    try:
        if kinds <= {str}:
            return pa.array(values, pa.string())
        if kinds == {int}:
            return pa.array(values, pa.int64()).cast(pa.string())
    except (OverflowError, UnicodeError):
        pass  # The loop below writes an integer of any size, and names the text that is at fault.
    return pa.array([_text(value, row) for row, value in enumerate(values)], pa.string())


def _list_column(cells: list[Any]) -> pa.Array:
    lists = (cell if isinstance(cell, list) else [cell] for cell in cells)
    texts = [[_text(value, row) for value in values if value is not None] for row, values in enumerate(lists)]
    return pa.array(texts, pa.list_(pa.string()))


def _text(value: Any, row: int) -> str | None:
    if isinstance(value, JsonNumber):
        return value.text
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, dict | list):
        raise CellError(
            row, "a reference leads to an object or to nested arrays. Name a value inside, as in disk.name."
        )
    if value and not value.isascii() and re.search("[\\ud800-\\udfff]", value):
        raise CellError(row, f"{value!r} holds half a character. Correct it.")
    return value
