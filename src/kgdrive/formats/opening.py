"""Picks the reader for a table by its file's name: Parquet, Excel, or else CSV."""

from collections.abc import Collection

from kgdrive.formats import workbook
from kgdrive.formats.delimited import Dialect, open_csv
from kgdrive.formats.parquet import open_parquet
from kgdrive.formats.table import RawTable, TableFile


def is_text(file: TableFile) -> bool:
    return not file.name.lower().endswith((".parquet", *workbook.SUFFIXES))


def open_file(file: TableFile, wanted: Collection[str], dialect: Dialect) -> RawTable:
    """Opens a table. `wanted` names some of its columns, which helps to find a header below a title."""
    if file.name.lower().endswith(".parquet"):
        return open_parquet(file)
    if file.name.lower().endswith(workbook.SUFFIXES):
        return workbook.open_workbook(file, wanted)
    return open_csv(file, wanted, dialect)
