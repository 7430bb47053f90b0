"""Saves a table of results as a CSV or Parquet file."""

import csv
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from kgdrive._common.columns import flat
from kgdrive._common.files import FORMULA_START, replacing

SUFFIXES = (".csv", ".parquet")


def write_table(table: pa.Table, path: Path) -> None:
    """Saves a table. In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            pq.write_table(table, file, compression="zstd")
            return
        # pyarrow would put quotes around every name in the header.
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(_escape_formulas(pa.array(table.column_names)).to_pylist())
        file.write(header.getvalue().encode())
        safe = pa.table([_escape_formulas(flat(column)) for column in table.columns], table.column_names)
        pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=False))


def _escape_formulas(column: pa.Array) -> pa.Array:
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    return pc.replace_substring_regex(column.cast(pa.large_string()), FORMULA_START, r"'\0")
