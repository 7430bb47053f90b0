"""Recognises and reads dates in any common spelling.

Whether 01/02/2018 is in January or February is never guessed. It is settled once for a whole file, by `--date-order`,
by the file's other dates or by its name.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Literal, get_args

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import map_distinct
from kgdrive._common.errors import CellError, KgdriveError, suggest

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(r"(?:t|,?\s+(?:at )?)(\d{1,2}):(\d\d.*)$|(?<=\d{8})t\d{4,6}z?$")
_EXTRA_WORDS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(?<=\d)(st|nd|rd|th)\b|[\u65e5]$")
# The Chinese and Japanese signs for year and month, and the places where 25FEB2018 has no separator.
_BETWEEN_PARTS = re.compile(r"[\u5e74\u6708]|(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d)")
# Days since 1899-12-30. Numbers below 30000, which is in 1982, are refused because they could count from 1970.
_SPREADSHEET_DAY = re.compile(r"([3-9]\d{4})([.,]\d+)?")
UNIX_TIME = re.compile(r"(1\d{9})(\d{3})?(\.\d+)?")
_PARTS = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{1,4})\.?")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-_]?(\d\d)[-_]?(\d\d)(?!\d)")
_YEAR = r"(19|20)\d\d"
_FIRST, _LAST = date(1970, 1, 1), date(2199, 12, 31)


def checked_order(option: str | None) -> DateOrder | None:
    """Returns the value of --date-order, after checking it."""
    if option is not None and option not in DATE_ORDERS:
        raise KgdriveError(f"--date-order {option!r} is unknown. {suggest(option, DATE_ORDERS)}")
    return option


def looks_like_date(cell: str) -> bool:
    """Tells whether a cell in a column of unknown meaning is meant as a date, even one that cannot be read.

    A bare number or a version such as 1.2.18 does not count, although a date column may hold them.
    """
    text = _simplified(cell[:80])
    if re.fullmatch(rf"{_YEAR}(-[01]\d|-?w\d\d|-?q\d)", text):  # a month, a week or a quarter
        return True
    parts = _PARTS.match(text)
    if not parts or text[parts.end() : parts.end() + 1] not in ("", "t", ",", " "):
        return False
    first, _, last = parts.groups()
    year = first if len(last) <= 2 else last
    return bool(re.fullmatch(_YEAR, year) or re.fullmatch(r"\d\d?/\d\d?/\d\d", parts[0]))


@dataclass
class DateReader:
    """Reads one file's date column, a batch at a time.

    Attributes:
        file_name: A date in this name can settle the order of day and month.
        all_dates: Returns the column's values in the whole file. It is called only if a date is ambiguous.
        order: The value of --date-order, if it was given.
    """

    file_name: str
    all_dates: Callable[[], Iterable[str]]
    order: DateOrder | None = None

    def read(self, cells: pa.Array) -> pa.Array:
        """Returns the cells as dates. Raises `CellError` for one that is empty, unreadable or out of range."""
        if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
            days = cells.cast(pa.date32())
        else:
            days = map_distinct(cells.cast(pa.string()), self._read, pa.date32())
        plausible = pc.and_(pc.greater_equal(days, _FIRST), pc.less_equal(days, _LAST)).fill_null(False)
        if (row := pc.index(plausible, False).as_py()) >= 0:
            found = days[row].cast(pa.string()).as_py()
            problem = f"{found} is outside {_FIRST.year} to {_LAST.year}" if found else "the date is empty"
            raise CellError(row, f"{problem}. Correct the row.")
        return days

    def iso_text(self, cells: pa.Array, with_time: bool) -> pa.Array:
        """Respells dates like 2018-01-31, with their time of day if `with_time` is set. Other text is left as it is."""

        def respell(text: str) -> str:
            if not _interpretations(text):
                return text
            day = str(self._read(text))
            if not with_time:
                return day
            if counted := _SPREADSHEET_DAY.fullmatch(text):
                seconds = min(round(float((counted[2] or "0").replace(",", ".")) * 86_400), 86_399)
                return f"{day}T{str(timedelta(seconds=seconds)).zfill(8)}"
            clock = _TIME.search(text.lower())
            if not clock or not clock[1] or text.startswith(f"{day}T"):
                return day if _PARTS.fullmatch(text.lower()) else text
            hour, rest = int(clock[1]), clock[2].upper()
            if rest.endswith(("AM", "PM")):
                hour = hour % 12 + (12 if rest.endswith("PM") else 0)
                rest = rest[:-2].strip()
            return f"{day}T{hour:02}:{rest}"

        return map_distinct(cells, respell, pa.string())

    def _read(self, text: str) -> date:
        meanings = _interpretations(text)
        if not meanings:
            raise ValueError(f"{text!r} is not a date. Write dates as 2018-01-31.")
        if len(meanings) < len(DATE_ORDERS) or len(set(meanings.values())) > 1:
            meanings = {order: day for order, day in meanings.items() if order in self._possible_orders}
        days = sorted(set(meanings.values()))
        if not days:
            source = f"--date-order {self.order}" if self.order else "the file's other dates"
            raise ValueError(f"{text!r} does not fit {source}. Write all dates one way, best as 2018-01-31.")
        if len(days) > 1:
            raise ValueError(
                f"{text!r} could be {' or '.join(map(str, days))}, and neither the other rows nor the file's name "
                f"settle day against month. Add --date-order {' or --date-order '.join(meanings)}."
            )
        return days[0]

    @cached_property
    def _possible_orders(self) -> set[DateOrder]:
        if self.order:
            return {self.order}
        meanings = [found for text in self.all_dates() if (found := _interpretations(text))]
        orders = set(DATE_ORDERS).intersection(*meanings)
        named = [_date(*parts) for parts in _YEAR_FIRST.findall(PurePath(self.file_name).name)]
        # The name counts only if every date matches it. In a file of many days it may just be the day of the export.
        return {order for order in orders if all(found[order] in named for found in meanings)} or orders


def _simplified(cell: str) -> str:
    """Returns a date in lower case, without its time, weekday or ordinal ending, and with its parts separated."""
    return _BETWEEN_PARTS.sub(" ", _EXTRA_WORDS.sub("", _TIME.sub("", cell.strip().lower())))


@lru_cache(maxsize=20_000)
def _interpretations(cell: str) -> dict[DateOrder, date]:
    """Returns the date that a cell means under each order of day, month and year that gives a valid one."""
    if len(cell) > 80:
        return {}
    text = _simplified(cell)
    if counted := _SPREADSHEET_DAY.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, date(1899, 12, 30) + timedelta(int(counted[1])))
    if counted := UNIX_TIME.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, _FIRST + timedelta(seconds=int(counted[1])))
    if not (found := _YEAR_FIRST.fullmatch(text) or _PARTS.fullmatch(text)):
        return {}
    a, b, c = found.groups()
    options: dict[DateOrder, date | None] = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
    if a.isalpha() or b.isalpha() or len(a) == 4:  # A month's name or a leading year leaves only one order.
        only: DateOrder = "mdy" if a.isalpha() else "ymd" if len(a) == 4 else "dmy"
        options = dict.fromkeys(DATE_ORDERS, options[only])
    return {order: day for order, day in options.items() if day}


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) in (2, 4):
        with suppress(ValueError):
            number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
            return date(int(year) + (2000 if len(year) == 2 else 0), number, int(day))
    return None
