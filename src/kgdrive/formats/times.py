"""Reads the time of day that a table gives with its dates, as seconds since 1970.

The times only put one day's rows in order. So a time without a zone is taken as UTC, which gives the same result on
every machine, and text that is no time gives null instead of an error.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where, map_distinct
from kgdrive._common.errors import CellError
from kgdrive.formats.dates import UNIX_TIME, DateReader

_CLOCK = r"^\d\d?:\d\d"
_HAS_TIME = r"\d:\d\d|\d[tT]\d{4}|^\d{5}[.,]\d|^\d{10}"  # a clock, a fraction of a spreadsheet's day, or Unix time
_ZONE_NAME = re.compile(r" ?[A-Z]{3,5}$")


def seconds_of(cells: pa.Array, days: pa.Array, dates: DateReader) -> pa.Array:
    """Returns the time in each cell, or null where a cell has no time of day.

    Args:
        cells: Dates with times, or times of day alone.
        days: Each row's date, for the cells that have only a time of day.
        dates: The reader of the file's dates.
    """
    none = pa.nulls(len(cells), pa.int64())
    if pa.types.is_timestamp(cells.type):
        if pc.all(pc.equal(pc.floor_temporal(cells, unit="day"), cells)).as_py():
            return none  # pandas saves plain dates as timestamps at midnight
        return cells.cast(pa.timestamp("s", cells.type.tz), safe=False).cast(pa.int64())
    # A column beside the dates may hold anything, such as lists or ambiguous dates.
    with suppress(CellError, pa.ArrowException):
        if pc.match_substring_regex(cells.unique().cast(pa.string()), _HAS_TIME).true_count:
            text = cells.cast(pa.string())
            with_day = pc.binary_join_element_wise(days.cast(pa.string()), text, " ")
            text = pc.if_else(pc.match_substring_regex(text, _CLOCK), with_day, text)
            text = keep_where(pc.match_substring_regex(text, _HAS_TIME), text)
            return map_distinct(dates.iso_text(text, with_time=True), _seconds, pa.int64())
    return none


def _seconds(text: str) -> int | None:
    if counted := UNIX_TIME.fullmatch(text):
        return int(counted[1])
    with suppress(ValueError):
        moment = datetime.fromisoformat(_ZONE_NAME.sub("", text.upper()).replace(" ", ""))
        return max(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()), 0)
    return None
