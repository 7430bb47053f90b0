"""The DuckDB connection that runs translated queries, and the error that hands a query over to Oxigraph.

No text of a user's becomes part of the SQL: values are bound parameters, and all columns have generated names.
"""

import os
import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count
from typing import Any

import duckdb
import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive.sparql.columns.spill import spill_folder

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1200MB",  # DuckDB keeps what does not fit in a temporary folder.
    "max_temp_directory_size": "32GB",
    # This optimiser skips arithmetic whose result is only tested for NULL, so an overflow would go unnoticed.
    "disabled_optimizers": "statistics_propagation",
}
_ROWS_AT_ONCE = 10_000


class UnsupportedQueryError(KgdriveError):
    """The column engine is not sure to give Oxigraph's answer. `part` names what it cannot do."""

    def __init__(self, part: str) -> None:
        super().__init__(f"The column engine cannot run this query, because of {part}. Oxigraph can run it.")
        self.part = part


def decline(part: str) -> str:
    """Returns SQL that raises `UnsupportedQueryError` if a row reaches it. `part` is never a user's text."""
    return f"error('Declined: {part}')"


class _Instance:
    """A running DuckDB that can load no extension, and can read no file but `files`."""

    def __init__(self, files: Sequence[str]) -> None:
        resources = ExitStack()
        # This also runs when the process ends, or when an answer is dropped before its last row.
        self.stop = weakref.finalize(self, resources.close)
        spill = str(resources.enter_context(spill_folder()))
        # Each thread needs a share of the memory. Tables in memory are mostly too small to gain from a second one.
        threads = min(os.cpu_count() or 1, 8) if files else 1
        self.connection = duckdb.connect(config={**_SETTINGS, "threads": threads, "temp_directory": spill})
        resources.callback(self.connection.close)
        self.connection.execute("SET allowed_paths = $files", {"files": files})
        self.connection.execute("SET enable_external_access = false; SET lock_configuration = true")


@cache
def _instance_without_files() -> _Instance:
    """Returns the one instance for all queries on tables in memory. Starting one takes longer than most of those."""
    return _Instance([])


class Database:
    """One query's connection to DuckDB, with its parameters and temporary tables."""

    def __init__(self, files: Sequence[str] = ()) -> None:
        self._instance = _Instance(files) if files else _instance_without_files()
        self._connection = self._instance.connection.cursor()
        self._has_files = bool(files)
        self._numbers = count()
        self._parameters: dict[str, object] = {}
        self._registered: dict[tuple[int, ...], str] = {}

    def close(self) -> None:
        self._connection.close()
        if self._has_files:
            self._instance.stop()

    def new_name(self) -> str:
        """Returns a name that no other column, table or parameter has."""
        return f"n{next(self._numbers)}"

    def parameter(self, value: object, sql_type: str) -> str:
        """Returns the SQL that stands for a value."""
        self._parameters[name := self.new_name()] = value
        return f"CAST(${name} AS {sql_type})"

    def register(self, tables: Sequence[pa.Table]) -> str:
        """Makes Arrow tables readable as one, and returns the SQL that reads it. They must outlive the query."""
        if (key := tuple(map(id, tables))) not in self._registered:
            self._registered[key] = self.new_name()
            self._connection.register(self._registered[key], pa.concat_tables(tables))
        return f"{self._registered[key]} AS {self.new_name()}"

    def store(self, select: str) -> str:
        """Runs a SELECT statement to its end, and returns the name of a table with its rows, in their order."""
        with _declining():
            self._connection.execute(
                f"CREATE TEMPORARY TABLE {(name := self.new_name())} AS {select}", self._used(select)
            )
        return name

    def has_rows(self, source: str) -> bool:
        """Returns whether the SQL that follows a FROM gives any row."""
        return bool(self.rows(f"SELECT 1 FROM {source} LIMIT 1"))

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        """Runs a SELECT statement to its end, and returns its rows."""
        with _declining():
            return self._connection.execute(select, self._used(select)).fetchall()

    def batches(self, select: str) -> pa.RecordBatchReader:
        """Starts a SELECT statement that cannot fail, whose rows are computed as they are read."""
        with _declining():
            return self._connection.sql(select, params=self._used(select)).to_arrow_reader(_ROWS_AT_ONCE)

    def _used(self, sql: str) -> dict[str, object]:
        return {name: self._parameters[name] for name in re.findall(r"\$(n\d+)", sql)}


@contextmanager
def _declining() -> Iterator[None]:
    """Turns DuckDB's errors, such as an overflow, into `UnsupportedQueryError`."""
    try:
        yield
    except duckdb.Error as error:
        if declined := re.match(r"[\w ]+: Declined: (.*)", str(error)):
            raise UnsupportedQueryError(declined[1]) from None
        if isinstance(error, duckdb.OutOfRangeException | duckdb.ConversionException):
            raise UnsupportedQueryError(
                "a sum, product or cast that is out of range (xsd:double has more room)"
            ) from error
        raise UnsupportedQueryError(f"an error in DuckDB ({str(error).splitlines()[0]})") from error
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps Ctrl-C in an error of its own.
            raise error.__cause__ from None
        raise
