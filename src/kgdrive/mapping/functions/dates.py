"""Kernels of the mapping functions for dates, whose patterns are Java's, such as `dd/MM/yyyy HH:mm`.

Each distinct text is parsed by Python, since Arrow's parser turns a date such as 30 February into another day.
"""

import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import map_distinct
from kgdrive._common.errors import suggest

# The directive of `strptime` for each field of a Java pattern.
_FIELDS = {
    "yy|uu": "%y", "y+|u+": "%Y", "M{1,2}|L{1,2}": "%m", "MMM|LLL": "%b", "MMMM|LLLL": "%B", "dd?": "%d",
    "D{1,3}": "%j", "E{1,3}": "%a", "EEEE": "%A", "HH?": "%H", "hh?": "%I", "a": "%p", "mm?": "%M", "ss?": "%S",
    "S{1,6}": "%f", "X{1,3}|x{1,3}|Z{1,3}": "%z",
}  # fmt: skip
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def normalized(with_time: bool, text: pa.Array, pattern: str, language: str = "en") -> pa.Array:
    """Respells dates, or dates with times, as ISO 8601 does. A year of two digits is one from 2000 to 2099."""
    directives = _directives(pattern)
    if not language.lower().startswith("en") and re.search("%[aAbBp]", directives):
        raise ValueError(f"names of months and days are read only in English, not in {language!r}.")

    def respell(value: str) -> str:
        moment = _parse(value, directives, pattern)
        if "%y" in directives:
            moment = moment.replace(year=2000 + moment.year % 100)
        return (moment if with_time else moment.date()).isoformat()

    return map_distinct(text, respell, pa.string())


def to_date(text: pa.Array, pattern: str) -> pa.Array:
    """Reads dates or, if the pattern has hours, times. A time with an offset is moved to UTC."""
    directives = _directives(pattern)
    if not re.search("%[HI]", directives):
        return map_distinct(text, lambda value: _parse(value, directives, pattern).date(), pa.date32())
    kind = pa.timestamp("us", "UTC" if "%z" in directives else None)
    return map_distinct(text, lambda value: _parse(value, directives, pattern), kind)


def part(text: pa.Array, unit: str) -> pa.Array:
    """Returns one field, such as the year, of dates that are written as in ISO 8601."""
    name = _unit(unit, _PARTS)
    return _each_moment(text, lambda moment: getattr(moment, name))


def difference(later: pa.Array, earlier: pa.Array, unit: str) -> pa.Array:
    """Returns the number of whole units from `earlier` to `later`. A time without an offset counts as UTC."""

    def seconds(moment: datetime) -> int:
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())

    passed = pc.subtract(_each_moment(later, seconds), _each_moment(earlier, seconds))
    return pc.divide(passed, _SECONDS[_unit(unit, _SECONDS)])


def _unit(text: str, known: Collection[str]) -> str:
    if (name := text.lower().removesuffix("s")) not in known:
        raise ValueError(f"the unit {text!r} is not supported. {suggest(name, known)}")
    return name


def _each_moment(text: pa.Array, convert: Callable[[datetime], int]) -> pa.Array:
    def checked(value: str) -> int:
        try:
            return convert(datetime.fromisoformat(value))
        except ValueError:
            raise ValueError(f"{value!r} is not a date such as 2018-01-31. Read it with grel:date_toDate.") from None

    return map_distinct(text, checked, pa.int64())


def _parse(value: str, directives: str, pattern: str) -> datetime:
    try:
        return datetime.strptime(value, directives)
    except ValueError:
        raise ValueError(f"{value!r} is not a date of the form {pattern!r}. Correct it, or the pattern.") from None


def _directives(pattern: str) -> str:
    """Translates a Java date pattern for `strptime`. In Java, text in single quotes stands for itself."""

    def translate(token: re.Match[str]) -> str:
        if token[2] is None:
            return (token[0] if token[1] is None else token[1] or "'").replace("%", "%%")
        for field, directive in _FIELDS.items():
            if re.fullmatch(field, token[0]):
                return directive
        raise ValueError(f"{token[0]!r} in the date pattern {pattern!r} is not supported.")

    directives = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", translate, pattern)
    fields = re.findall("%[^%]", directives.replace("%%", ""))
    if len(set(fields)) < len(fields) or not {"%y", "%Y"} & set(fields):
        raise ValueError(f"the date pattern {pattern!r} must hold a year, and no field twice.")
    return directives
