"""Opens a file of drive readings as a table, and gives its columns Backblaze's names however the file spells them."""

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.opening import open_file
from kgdrive.formats.table import RawTable, TableFile
from kgdrive.sources.discover import column_key
from kgdrive.sources.readings import KEY_COLUMNS


def open_table(file: TableFile) -> RawTable:
    table = open_file(file, KEY_COLUMNS, Dialect()).renamed(column_key)
    if "serial_number" not in table.columns:
        raise KgdriveError(
            f"{file.name}, line 1: there is no header with a serial_number column. "
            "A drive file needs the columns date and serial_number."
        )
    return table
