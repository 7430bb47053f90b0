"""Dates in any common spelling. Day against month is settled for a whole file, never guessed."""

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
_ORNAMENTS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(?<=\d)(st|nd|rd|th)\b|[\u65e5]$")
_BETWEEN_PARTS = re.compile(r"[\u5e74\u6708]|(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d)")
_SPREADSHEET_DAY = re.compile(r"([3-9]\d{4})([.,]\d+)?")  # from 1982, clear of any count of days since 1970
_UNIX_TIME = re.compile(r"(1\d{9})(\d{3})?(\.\d+)?")
_PARTS = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{1,4})\.?")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-_]?(\d\d)[-_]?(\d\d)(?!\d)")
_FIRST, _LAST = date(1970, 1, 1), date(2199, 12, 31)


def checked_order(option: str | None) -> DateOrder | None:
    if option is not None and option not in DATE_ORDERS:
        raise KgdriveError(f"--date-order {option!r} is unknown. {suggest(option, DATE_ORDERS)}")
    return option


@dataclass
class DateReader:
    """Reads one file's date column. `all_dates` makes a pass over the file, if that is ever needed."""

    file_name: str
    all_dates: Callable[[], Iterable[str]]
    order: DateOrder | None = None

    def read(self, cells: pa.Array) -> pa.Array:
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
        """Dates as 2018-01-31, with any time of day if that is wanted. Other text stays."""

        def respell(text: str) -> str:
            if not _readings(text):
                return text
            day, clock = str(self._read(text)), _TIME.search(text.lower())
            if not with_time:
                return day
            if counted := _SPREADSHEET_DAY.fullmatch(text):
                seconds = min(round(float((counted[2] or "0").replace(",", ".")) * 86_400), 86_399)
                return f"{day}T{str(timedelta(seconds=seconds)).zfill(8)}"
            if not clock or not clock[1] or text.startswith(f"{day}T"):
                return day if _PARTS.fullmatch(text.lower()) else text
            hour, rest = int(clock[1]), clock[2].upper()
            if rest.endswith(("AM", "PM")):
                hour, rest = hour % 12 + 12 * rest.endswith("PM"), rest[:-2].strip()
            return f"{day}T{hour:02}:{rest}"

        return map_distinct(cells, respell, pa.string())

    def _read(self, text: str) -> date:
        readings = _readings(text)
        if not readings:
            raise ValueError(f"{text!r} is not a date. Write dates as 2018-01-31.")
        if len(readings) < len(DATE_ORDERS) or len(set(readings.values())) > 1:
            readings = {order: day for order, day in readings.items() if order in self._possible_orders}
        days = sorted(set(readings.values()))
        if not days:
            source = f"--date-order {self.order}" if self.order else "the file's other dates"
            raise ValueError(f"{text!r} does not fit {source}. Write all dates one way, best as 2018-01-31.")
        if len(days) > 1:
            raise ValueError(
                f"{text!r} could be {' or '.join(map(str, days))}, and neither the other rows nor the file's name "
                f"settle day against month. Add --date-order {' or --date-order '.join(readings)}."
            )
        return days[0]

    @cached_property
    def _possible_orders(self) -> set[DateOrder]:
        if self.order:
            return {self.order}
        readings = [found for text in self.all_dates() if (found := _readings(text))]
        orders = set(DATE_ORDERS).intersection(*readings)
        named = [_date(*parts) for parts in _YEAR_FIRST.findall(PurePath(self.file_name).name)]
        # A name settles a file of one day. On a longer one it may be no more than the day of the export.
        return {order for order in orders if all(found[order] in named for found in readings)} or orders


@lru_cache(maxsize=20_000)
def _readings(cell: str) -> dict[DateOrder, date]:
    """What the text means under each order in which it means anything."""
    if len(cell) > 80:
        return {}
    text = _BETWEEN_PARTS.sub(" ", _ORNAMENTS.sub("", _TIME.sub("", cell.strip().lower())))
    if counted := _SPREADSHEET_DAY.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, date(1899, 12, 30) + timedelta(int(counted[1])))
    if counted := _UNIX_TIME.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, _FIRST + timedelta(seconds=int(counted[1])))
    if not (found := _YEAR_FIRST.fullmatch(text) or _PARTS.fullmatch(text)):
        return {}
    a, b, c = found.groups()
    if a.isalpha() or b.isalpha() or len(a) == 4:  # these say which part is the month
        day = _date(c, a, b) if a.isalpha() else _date(a, b, c) if len(a) == 4 else _date(c, b, a)
        return dict.fromkeys(DATE_ORDERS, day) if day else {}
    options: dict[DateOrder, date | None] = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
    return {order: day for order, day in options.items() if day}


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) in (2, 4):
        with suppress(ValueError):
            number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
            return date(int(year) + (2000 if len(year) == 2 else 0), number, int(day))
    return None
