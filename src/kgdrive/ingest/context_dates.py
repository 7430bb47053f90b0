"""Finds the column that dates a side table's rows, and reads it.

Other dates, such as a warranty's end, are values. Taking the rows' date for a value would leak later rows to earlier
days, and taking a value for the rows' date would hide the rows. So a table that could mean either is refused.
"""

import re
from datetime import date, timedelta
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.formats.dates import DateOrder, DateReader, looks_like_date
from kgdrive.mapping.rules import MappingRules, Source
from kgdrive.mapping.term_rules import Template, Term, references_in
from kgdrive.mapping.terms import Rows
from kgdrive.sources.discover import column_key
from kgdrive.workspace.vocabulary import KG

DATE_PREDICATE = Template((KG + "date",))

_SAMPLED_CELLS = 10_000
_EARLIEST = date(1990, 1, 1)  # A clock that was reset says 1970 or 1980.
_DATE_NAME = re.compile(r"(.*_)?(date|day|datetime|timestamp|since)")

# These are searched for in a column's name, written as lower-case words with spaces between them.
_EVENT = re.compile(r"claim|rma|return|replac|fail|check|updat|chang|record|renew|ticket|case|call|request|open|sent")
_VALUE = re.compile(
    r"warrant|guarant|expir|contract|support|\b(lease|eol|eos|due|built|bought)\b|end of (life|service|sale)"
    r"|purchas|manufactur|invoice|\border"
)
_END = re.compile(r"\b(ends?|until|till|to|thru|through|next|planned|scheduled|deadline)\b")
_ROW_DATE = re.compile(
    r"\b(date|day|time|datetime|timestamp|ts|when|since|from|start|effective|seen|on|at)\b|as ?of|ed\b"
)

Role = Literal["row", "value", "unclear"]


def date_column(rules: MappingRules, source: Source, table: pa.Table, source_name: str, was_dated: bool) -> str | None:
    """Returns the column that is mapped to kg:date, or named `date`, or else the one whose dates are not values.

    Columns that the mapping does not use count too. `was_dated` says that earlier tables of this context had dates.
    """
    maps = [rule for rule in rules.maps.values() if source in rule.sources]
    mapped = {
        reference.column
        for rule in maps
        for line in rule.statements
        if line.predicate.value == DATE_PREDICATE and isinstance(line.object, Term)
        for reference in references_in(line.object.value)
    }
    names = [name for name in table.column_names if "\0" not in name]  # The reader's own columns have a NUL.
    roles: dict[str, Role] = dict.fromkeys(mapped or [name for name in names if _plain(name) == "date"], "row")
    if not roles:
        keys = {use.column for rule in maps for subject in rule.subjects for use in references_in(subject)}
        with_dates = [name for name in names if _holds_dates(name, flat(table[name]))]
        roles = {name: _role(name, table, keys, was_dated) for name in with_dates}
    found = sorted(name for name, role in roles.items() if role != "value")
    if len(found) > 1 or "unclear" in roles.values():
        raise KgdriveError(
            f"{source_name} has dates in the column{'s' * (len(roles) > 1)} {' and '.join(map(repr, sorted(roles)))}. "
            f"It is unclear whether {' or '.join(map(repr, found))} is the day on which a row became known, or a "
            "value such as a warranty's end. Name the column with that day `date`, adding one if there is none, and "
            "map no other to kg:date. All other dates are then values."
        )
    return next((name for name in found if name in table.column_names), None)


def row_dates(rows: Rows, column: str, source_name: str, date_order: DateOrder | None) -> pa.Array:
    """Reads the column that dates the rows. A date that cannot be true is an error."""
    try:
        days = _read(flat(rows.table[column]), source_name, date_order)
        if (row := pc.index(pc.or_(pc.less(days, _EARLIEST), _is_future(days)), True).as_py()) >= 0:
            raise CellError(row, f"{days[row]} is after tomorrow or before {_EARLIEST.year}. Correct the row.")
    except CellError as error:
        raise KgdriveError(f"{rows.locate(error.row)}, column {column!r}: {error}") from None
    return days


def _plain(name: str) -> str:
    """Returns the name in a reference such as `$.date`, `@date` or `"Date"`, in lower case."""
    return column_key(name.strip('$@./"'))


def _role(name: str, table: pa.Table, keys: set[str], was_dated: bool) -> Role:
    """Judges a column of dates by its name and by its rows. `keys` are the columns that name the rows' subjects."""
    words = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    others = {f"key{n}": table[key] for n, key in enumerate(keys - {name})}  # Arrow would read "./id" as a nested name.
    things = pa.table({**others, "dates": table[name]}).group_by(list(others))
    is_series = pc.max(things.aggregate([("dates", "count_distinct")])[-1]).as_py() > 1  # one thing has several dates
    if _VALUE.search(words) and not _EVENT.search(words):
        return "unclear" if is_series else "value"
    if is_series or name in keys or (_ROW_DATE.search(words) and not _END.search(words)):
        return "row"
    if _is_mostly_future(flat(table[name]).drop_null()):
        return "value"
    return "row" if was_dated else "unclear"


def _is_mostly_future(cells: pa.Array) -> bool:
    try:
        future = _is_future(_read(cells, "", None))
    except CellError:
        return False
    return bool(future.true_count > future.false_count)


def _is_future(days: pa.Array) -> pa.Array:
    return pc.greater(days, date.today() + timedelta(1))


def _read(cells: pa.Array, file_name: str, date_order: DateOrder | None) -> pa.Array:
    return DateReader(file_name, lambda: cells.cast(pa.string()).drop_null().unique().to_pylist(), date_order).read(
        cells
    )


def _holds_dates(name: str, cells: pa.Array) -> bool:
    if pa.types.is_nested(cells.type) or cells.null_count == len(cells):
        return False
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return True
    filled = cells.drop_null().cast(pa.string())
    like_dates = map_distinct(filled[:: 1 + len(filled) // _SAMPLED_CELLS], looks_like_date, pa.bool_())
    return like_dates.true_count > like_dates.false_count or _DATE_NAME.fullmatch(_plain(name)) is not None
