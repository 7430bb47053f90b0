"""Reads a database's table or query as text, with each value's type, in the forms that R2RML prescribes.

The database itself writes each value as text. Left to itself, the SQLite driver would guess a column's type from its
first rows, and the PostgreSQL driver would give types such as `uuid`, `inet` and enums as raw bytes.
"""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.database import SourceDatabase
from kgdrive.formats.numbers import scientific_text
from kgdrive.formats.table import TYPE_SUFFIX, Batches, RawTable, type_names

_IDENTIFIER = re.compile(r""""(?:[^"]|"")+"|`[^`]+`|[^."`]+""")
_END = re.compile(r";[;\s]*(--[^\n']*+\s*+)*+\Z")  # a semicolon that ends a query, and any comment after it
# For each of PostgreSQL's types: its name in XML Schema, and the SQL that writes a value. All others are text.
_POSTGRESQL_TYPES = {
    **dict.fromkeys(["smallint", "integer", "bigint"], ("integer", "{}")),
    **dict.fromkeys(["real", "double precision"], ("double", "{}")),
    "numeric": ("decimal", r"regexp_replace({}::text, '[.]0*$|([.][0-9]*[1-9])0+$', E'\\1')"),
    "boolean": ("boolean", "{}"),
    "bytea": ("hexBinary", "upper(encode({}, 'hex'))"),
    "character": ("string", "{}"),  # A cast to text would drop the padding.
    "date": ("date", "to_json({}) #>> '{{}}'"),  # JSON has ISO 8601, whatever the server's DateStyle is.
    **{f"time {zone} time zone": ("time", "to_json({}) #>> '{{}}'") for zone in ("with", "without")},
    **{f"timestamp {zone} time zone": ("dateTime", "to_json({}) #>> '{{}}'") for zone in ("with", "without")},
}
_POSTGRESQL_TEXT = ("string", "CASE WHEN {0} IS NOT NULL THEN concat({0}) END")
_SQLITE_VALUE = "CASE typeof({0}) WHEN 'text' THEN 'T' || {0} ELSE quote({0}) END"
# A name in double quotes. Texts and comments are matched first, so that the quotes in them are left alone.
_QUOTED_NAME = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|("(?:[^"]|"")+")""", re.DOTALL)


def open_sql(database: SourceDatabase, table: str | None, query: str | None, place: str, label: str) -> RawTable:
    """Opens a table or a query.

    Args:
        database: The database to read.
        table: The name of a table or view, with any schema and double quotes. It is used if there is no `query`.
        query: A query that gives rows.
        place: Where the mapping names the table or query, for error messages.
        label: What error messages call the rows.

    Returns:
        A table of text, with each value's type.
    """
    if query and database.kind == "sqlite":  # SQLite takes a misspelt "name" for a text, but never a `name`.
        query = _QUOTED_NAME.sub(lambda found: _in_backticks(found[1]) if found[1] else found[0], query)
    # As a subquery, the mapping's SQL can only be a query. The line break ends any comment on its last line.
    rows = f"({_END.sub('', query)}\n) AS source" if query else _table_name(table or "", database)
    names = database.column_names(f"SELECT * FROM {rows} LIMIT 0", place)
    # SQLite renames the second of two columns `a` to `a:1`.
    repeats = Counter(re.sub(r":\d+$", "", name) if query and database.kind == "sqlite" else name for name in names)
    for name in (name for name, count in repeats.items() if count > 1):
        raise KgdriveError(f"{place}: the query has two columns named {name!r}. Rename one.")
    types = _postgresql_types(database, rows, names, place) if database.kind == "postgresql" else None

    def batches(wanted: Sequence[str]) -> Batches:
        columns = [name for name in wanted if not name.endswith(TYPE_SUFFIX)]
        written = [(types[name][1] if types else _SQLITE_VALUE).format(_quoted(name)) for name in columns]
        selected = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(written))
        for batch in database.batches(f"SELECT {selected} FROM {rows}", place):
            found = {}
            for name, cells in zip(columns, batch.columns, strict=True):
                pair = _from_postgresql(cells, types[name][0]) if types else _from_sqlite(cells.cast(pa.string()))
                found[name], found[name + TYPE_SUFFIX] = pair
            yield pa.record_batch(found).select(wanted), 0.0

    return RawTable(names, batches, lambda row: f"{label}, row {row + 1}", is_exact=True, has_types=True)


def unquoted(identifier: str) -> str | None:
    """Returns the name that an identifier in double quotes or backticks stands for, and None for any other."""
    if len(identifier) > 2 and identifier[0] == identifier[-1] and identifier[0] in '"`':
        return identifier[1:-1].replace('""', '"')
    return None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _in_backticks(identifier: str) -> str:
    return "`" + str(unquoted(identifier)).replace("`", "``") + "`"


def _table_name(table: str, database: SourceDatabase) -> str:
    """Quotes each part of a table's name, so that it stays a name. PostgreSQL reads unquoted parts in lower case."""
    fold = str.lower if database.kind == "postgresql" else str
    return ".".join(_quoted(unquoted(part) or fold(part.strip())) for part in _IDENTIFIER.findall(table)) or '""'


def _postgresql_types(
    database: SourceDatabase, rows: str, names: Sequence[str], place: str
) -> dict[str, tuple[str, str]]:
    """Asks for each column's type, on one row of nulls. COALESCE turns a domain into the type that it is based on."""
    asked = ", ".join(f"pg_typeof(COALESCE(empty.{_quoted(name)}, NULL))::text" for name in names)
    query = f"SELECT {asked} FROM (SELECT) AS one LEFT JOIN (SELECT * FROM {rows} LIMIT 0) AS empty ON true"
    [found] = (batch for batch in database.batches(query, place) if len(batch))
    kinds = (_POSTGRESQL_TYPES.get(column[0].as_py(), _POSTGRESQL_TEXT) for column in found.columns)
    return dict(zip(names, kinds, strict=True))


def _from_postgresql(cells: pa.Array, kind: str) -> tuple[pa.Array, pa.Array]:
    text = cells.cast(pa.string())
    if kind == "time":  # XML Schema wants the minutes of a time zone too.
        text = pc.replace_substring_regex(text, r"([+-]\d\d)$", r"\1:00")
    return scientific_text(text) if kind == "double" else text, type_names(pa.repeat(kind, len(cells)))


def _from_sqlite(literals: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Reads values as `_SQLITE_VALUE` writes them: Ttext, X'AB', 12, 1.5 or NULL. One column may hold them all."""
    is_text, is_blob = pc.starts_with(literals, "T"), pc.starts_with(literals, "X")
    is_null, is_integer = pc.equal(literals, "NULL"), pc.ascii_is_decimal(pc.ascii_ltrim(literals, "-"))
    is_real = pc.invert(pc.or_(pc.or_(is_text, is_blob), pc.or_(is_null, is_integer)))
    text = keep_where(pc.invert(is_null), literals)
    if is_text.true_count:
        text = pc.if_else(is_text, pc.utf8_slice_codeunits(text, 1), text)
    if is_blob.true_count:
        text = pc.if_else(is_blob, pc.utf8_slice_codeunits(text, 2, -1), text)
    if is_real.true_count:
        text = pc.if_else(is_real, scientific_text(keep_where(is_real, text)), text)
    codes = pc.case_when(pc.make_struct(is_integer, is_real, is_blob), *pa.array(range(4), pa.int8()))
    return text, pa.DictionaryArray.from_arrays(codes, ["integer", "double", "hexBinary", "string"])
