"""Opens the SQLite or PostgreSQL database that the user names, read-only, and streams query results through ADBC.

A URL may hold a password. So no message repeats the URL, and the drivers' own errors are never chained.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote

import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike

_ROWS_AT_ONCE = 100_000
_WAIT_FOR_WRITER_MS = 30_000  # SQLite cannot be read while another program commits.
# The last two make a table give its rows in the same order each time. Blank nodes are named by their row's number.
_POSTGRESQL_SETTINGS = (
    "TRANSACTION READ ONLY",
    "LOCAL synchronize_seqscans = off",
    "LOCAL max_parallel_workers_per_gather = 0",
)
# SQLAlchemy's URLs, which Morph-KGC takes, may name a driver after a plus sign.
_SCHEME = re.compile(r"(?:jdbc:)?(sqlite|postgres(?:ql)?)(?:\+\w+)?://", re.IGNORECASE)
_PASSWORD_OPTION = re.compile(r"(?<=[?&])((?:ssl)?password=)(.*?)(?=&\w+=|$)", re.DOTALL)
_PASSWORD_AFTER_USER = re.compile(r"^([^:/?]*:)(.*)(?=@)", re.DOTALL)


@dataclass(frozen=True)
class SourceDatabase:
    """A database that can be read.

    Attributes:
        kind: Which driver reads it.
        uri: What the driver is given. It may hold a password.
        file: The file of a SQLite database.
    """

    kind: Literal["sqlite", "postgresql"]
    uri: str = field(repr=False)
    file: Path | None = None

    @classmethod
    def at(cls, url: PathLike) -> "SourceDatabase":
        """Reads `postgresql://USER:PASSWORD@HOST/NAME`, `sqlite:///FILE` or a SQLite file's path."""
        scheme = _SCHEME.match(text := str(url))
        rest = text[scheme.end() :] if scheme else text
        if scheme and scheme[1].lower() != "sqlite":
            return cls("postgresql", "postgresql://" + _with_encoded_passwords(rest))
        file = Path(rest.removeprefix("/") if scheme else rest)
        if not file.is_file():
            if not scheme and re.search("[:=@]", text):
                raise KgdriveError("--database takes postgresql://USER@HOST/NAME, sqlite:///FILE or a SQLite file.")
            hint = " An absolute path takes four slashes: sqlite:////var/inventory.db." if scheme else ""
            raise KgdriveError(f"There is no SQLite file {str(file).rpartition('@')[2].partition('?')[0]}.{hint}")
        return cls("sqlite", file.resolve().as_uri() + "?mode=ro", file.resolve())

    def batches(self, query: str, place: str) -> Iterator[pa.RecordBatch]:
        """Runs a query, and yields its rows. An error's message starts with `place`."""
        with self._result(query, place) as reader:
            for batch in reader:
                batch.validate(full=True)  # SQLite stores text that is not UTF-8 without complaint.
                yield batch

    def column_names(self, query: str, place: str) -> list[str]:
        """Returns the names of a query's columns."""
        with self._result(query, place) as reader:
            return reader.schema.names

    @contextmanager
    def _result(self, query: str, place: str) -> Iterator[pa.RecordBatchReader]:
        try:
            driver: Any = import_module(f"adbc_driver_{self.kind}.dbapi")
        except ImportError:
            raise KgdriveError(
                "--database needs ADBC. In kgdrive's checkout, run `pip install '.[database]'`."
            ) from None
        failure = "cannot open the database"
        try:
            with driver.connect(self.uri) as connection, connection.cursor() as cursor:
                if self.kind == "sqlite":  # Its file is opened read-only.
                    cursor.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_WRITER_MS}")
                    cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_ROWS_AT_ONCE)})
                else:  # The connection has begun a transaction, which it never commits.
                    for setting in _POSTGRESQL_SETTINGS:
                        cursor.execute(f"SET {setting}")
                failure = "the database refused"
                cursor.execute(query)
                with cursor.fetch_record_batch() as reader:
                    yield reader
        except (driver.Error, pa.ArrowException, OSError) as error:
            raise KgdriveError(f"{place}: {failure} ({_reason(error)}).") from None


def _with_encoded_passwords(rest: str) -> str:
    """Percent-encodes the passwords in what follows a URL's scheme.

    libpq would take the end of a password such as `p@ss/word` for a host's name, and repeat it in its error.
    """

    def encoded(found: re.Match[str]) -> str:
        return found[1] + quote(unquote(found[2], errors="surrogateescape"), safe="", errors="surrogateescape")

    return _PASSWORD_AFTER_USER.sub(encoded, _PASSWORD_OPTION.sub(encoded, rest))


def _reason(error: Exception) -> str:
    """Returns the database's own words from a driver's error. libpq quotes a malformed URL, so that is cut out."""
    first_line = str(error).strip().splitlines()[0]
    reason = re.split(r"ERROR: +|Failed to (?:connect|prepare query|step query): ", first_line)[-1]
    return re.sub(r"postgresql://.*", "...", reason).rstrip(". ")
