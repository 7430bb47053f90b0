"""The kernel of `idlab-fn:lookup`, which replaces each value by the one that a CSV file gives for it."""

import csv
import io
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.files import read_text
from kgdrive.mapping.functions.text import position


def lookup(keys: pa.Array, file: Path, from_column: str, to_column: str, delimiter: str = ",") -> pa.Array:
    """Finds each key's first row in the file, and returns that row's value. Columns are counted from 0."""
    if not file.is_file():
        raise ValueError(f"there is no file {file}. Its path is relative to the mapping.")
    if len(delimiter) != 1:
        raise ValueError("the delimiter must be one character.")
    known, values = _columns(
        file.resolve(), file.stat().st_mtime_ns, position(from_column), position(to_column), delimiter
    )
    return values.take(pc.index_in(keys, known))


@lru_cache(maxsize=8)
def _columns(file: Path, changed_at: int, key: int, value: int, delimiter: str) -> tuple[pa.Array, pa.Array]:
    """Reads two columns of a file. `changed_at` is there so that the cache forgets a file that has changed."""
    try:
        rows = [
            (row[key], row[value] or None)
            for row in csv.reader(io.StringIO(read_text(file)), delimiter=delimiter, strict=True)
            if row
        ]
    except IndexError:
        raise ValueError(f"a row of {file} lacks column {key} or {value}. Columns are counted from 0.") from None
    except csv.Error as error:
        raise ValueError(f"{file} is not valid CSV: {error}.") from None
    return pa.array([row[0] for row in rows], pa.string()), pa.array([row[1] for row in rows], pa.string())
