"""Reads the files that a mapping names."""

import csv
import io
import re
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from kgdrive.errors import KgdriveError
from kgdrive.mapping.rules import Source
from kgdrive.mapping.terms import Rows


def read_source(source: Source, folder: Path) -> Rows:
    path = folder / source.access
    if not path.is_file():
        raise KgdriveError(f"{source.place}: there is no file {path}. Source paths are relative to the mapping.")
    try:
        if source.format == "parquet":
            return Rows(pq.read_table(path), lambda row: f"{path}, row {row + 1}")
        return _read_csv(source, path)
    except UnicodeError as error:
        raise KgdriveError(
            f"{path} is not {source.encoding} text. Declare its `encoding` at {source.place}."
        ) from error
    except (pa.ArrowException, csv.Error, OSError) as error:
        cure = f"Correct the file, or how it is declared at {source.place}."
        raise KgdriveError(f"{path} cannot be read as {source.format}: {error}. {cure}") from error


def _read_csv(source: Source, path: Path) -> Rows:
    def text() -> io.TextIOWrapper:
        encoding = "utf-8-sig" if source.encoding == "utf-8" else source.encoding
        return io.TextIOWrapper(pa.input_stream(str(path)), encoding=encoding, newline="")

    def locate(row: int) -> str:
        with text() as file:
            records = csv.reader(file, delimiter=source.delimiter)
            next(islice(filter(None, records), row + 1, None), None)
            return f"{path}, line {records.line_num}"

    with text() as file:
        records = csv.reader(file, delimiter=source.delimiter)
        names = next(filter(None, records), [])
        header_lines, has_rows = records.line_num, any(records)
    if not names:
        raise KgdriveError(f"{path} is empty. Its first line must name the columns.")
    if len(names) == 1 and (other := re.search("[,;\t]", names[0].replace(source.delimiter, ""))):
        raise KgdriveError(f"{path} seems to be separated by {other[0]!r}. Declare its `delimiter` at {source.place}.")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise KgdriveError(f"{path}, line {header_lines}: two columns are named {repeated[0]!r}. Rename one.")
    if not has_rows:
        return Rows(pa.table({name: pa.array([], pa.string()) for name in names}), locate)
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=header_lines, encoding=source.encoding, use_threads=False
        ),
        pyarrow.csv.ParseOptions(delimiter=source.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=["", *source.nulls], strings_can_be_null=True
        ),
    )
    if any(pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py() for column in table.columns):
        with text() as file:
            _refuse_stray_quote(csv.reader(file, delimiter=source.delimiter, strict=True), path)
    return Rows(table, locate)


def _refuse_stray_quote(records: Any, path: Path) -> None:
    """pyarrow lets a quote that is never closed swallow the rest of the file."""
    line = 1
    try:
        for _ in records:
            line = records.line_num + 1
    except csv.Error as error:
        raise KgdriveError(
            f"{path}, line {line}: a quote opens here and is not closed ({error}). Correct it."
        ) from None
