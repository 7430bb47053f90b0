"""Converts columns between text and the Arrow types that store RDF literals, by XSD datatype.

The mapping engine calls `typed` for every literal, and writers of RDF call `lexical` to get the text back. A value
that does not fit its datatype is an error. It is never rounded.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import Literal

from kgdrive._common.columns import map_distinct
from kgdrive.mapping.rules import RDF, XSD

STRING = XSD + "string"
LANG_STRING = RDF + "langString"
_INT64_MAX = 2**63 - 1
_INTEGER_RANGES = {
    "integer": (-_INT64_MAX - 1, _INT64_MAX),
    "long": (-_INT64_MAX - 1, _INT64_MAX),
    "int": (-(2**31), 2**31 - 1),
    "short": (-(2**15), 2**15 - 1),
    "byte": (-(2**7), 2**7 - 1),
    "nonNegativeInteger": (0, _INT64_MAX),
    "positiveInteger": (1, _INT64_MAX),
    "nonPositiveInteger": (-_INT64_MAX - 1, 0),
    "negativeInteger": (-_INT64_MAX - 1, -1),
    "unsignedLong": (0, _INT64_MAX),
    "unsignedInt": (0, 2**32 - 1),
    "unsignedShort": (0, 2**16 - 1),
    "unsignedByte": (0, 2**8 - 1),
}
INTEGERS = frozenset(XSD + name for name in _INTEGER_RANGES)
NUMERIC = INTEGERS | {XSD + name for name in ("decimal", "double", "float", "boolean")}
_FLOATING = r"^([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-?INF|NaN)$"
_SPELLINGS = {
    "double": _FLOATING,
    "float": _FLOATING,
    "dateTime": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$",
}
XSD_NAMES = frozenset(
    [*_INTEGER_RANGES, "decimal", "double", "float", "boolean", "date", "dateTime", "dateTimeStamp", "time", "duration",
     "dayTimeDuration", "yearMonthDuration", "gYear", "gYearMonth", "gMonth", "gMonthDay", "gDay", "string",
     "normalizedString", "token", "language", "Name", "NCName", "NMTOKEN", "anyURI", "hexBinary", "base64Binary"]
)  # fmt: skip


def language_tag(text: str) -> str:
    """Checks a language tag, and returns it in lower case.

    The syntax of tags allows a word such as "english", but no registered language has more than three letters.
    """
    if re.match(r"[A-Za-z]{2,3}(-|$)", text):
        with suppress(ValueError):
            return str(Literal("", language=text).language)
    raise ValueError(f"{text!r} is not a language tag. Use one such as en or pt-BR.")


def natural_datatype(column: pa.DataType) -> str:
    """Returns the XSD datatype that matches an Arrow type, for a column to which the mapping gives none."""
    for test, name in (
        (pa.types.is_integer, "integer"),
        (pa.types.is_floating, "double"),
        (pa.types.is_decimal, "decimal"),
        (pa.types.is_boolean, "boolean"),
        (pa.types.is_date, "date"),
        (pa.types.is_timestamp, "dateTime"),
        (pa.types.is_time, "time"),
        (pa.types.is_duration, "duration"),
        (_is_binary, "hexBinary"),
    ):
        if test(column):
            return XSD + name
    return STRING


def lexical(values: pa.Array) -> pa.Array:
    """Returns each value's lexical form, which is the text that RDF writes for it."""
    if _is_binary(values.type):
        return map_distinct(values, lambda content: content.hex().upper(), pa.string())
    if pa.types.is_time(values.type):
        return map_distinct(values, time.isoformat, pa.string())
    if pa.types.is_duration(values.type):
        return map_distinct(values.cast(pa.int64()), partial(_duration, values.type.unit), pa.string())
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        return pc.replace_substring(pc.replace_substring(text, "inf", "INF"), "nan", "NaN")
    if pa.types.is_timestamp(values.type):
        return map_distinct(text, _date_time, pa.string())
    return text


def _is_binary(column: pa.DataType) -> bool:
    return pa.types.is_binary(column) or pa.types.is_large_binary(column) or pa.types.is_fixed_size_binary(column)


def typed(values: pa.Array, datatype: str) -> pa.Array:
    """Converts values to the Arrow type that stores `datatype`, and raises `CellError` if one does not fit.

    Integers, floating-point numbers, booleans and dates have Arrow types of their own. All others are stored as text.
    """
    name = datatype.removeprefix(XSD)
    if name in _INTEGER_RANGES:
        return _integers(values, name)
    if name not in _PARSERS:
        return lexical(values)
    parse, arrow_type, example = _PARSERS[name]
    if arrow_type != pa.string():  # Arrow's cast is fast, but it accepts fewer spellings
        with suppress(pa.ArrowInvalid):
            return values if values.type == arrow_type else lexical(values).cast(arrow_type)
    return _parse_each(values, parse, arrow_type, f"xsd:{name}, such as {example}")


def spelled(values: pa.Array, datatype: str) -> pa.Array:
    """Does what `typed` does, but keeps each spelling that XSD allows for a floating-point number or a time.

    This is for writing a file, in which "1.5" and "1.50" are different terms of the same value.
    """
    checked = typed(values, datatype)
    if not (spelling := _SPELLINGS.get(datatype.removeprefix(XSD))):
        return checked
    is_valid = pc.match_substring_regex(text := lexical(values), spelling)
    return pc.if_else(is_valid, text, lexical(checked)) if is_valid.false_count else text


def _integers(values: pa.Array, name: str) -> pa.Array:
    low, high = _INTEGER_RANGES[name]
    with suppress(pa.ArrowInvalid):
        integers = (values if pa.types.is_integer(values.type) else lexical(values)).cast(pa.int64())
        bounds = pc.min_max(integers).as_py()
        if bounds["min"] is None or low <= bounds["min"] <= bounds["max"] <= high:
            return integers

    def parse(text: str) -> int:
        number = _number(text)
        if not low <= number <= high or number != number.to_integral_value():
            raise ValueError
        return int(number)

    return _parse_each(values, parse, pa.int64(), f"xsd:{name}, a whole number from {low} to {high}")


def _parse_each(values: pa.Array, parse: Callable[[str], object], arrow_type: pa.DataType, expected: str) -> pa.Array:
    """Parses each distinct value in Python. Unlike Arrow's cast, this accepts "2.0" and can name a bad value."""

    def checked(text: str) -> object:
        try:
            return parse(text.strip())
        except (ValueError, KeyError, InvalidOperation):
            raise ValueError(f"{text!r} is not an {expected}. Correct the value, or change the datatype.") from None

    return map_distinct(lexical(values), checked, arrow_type)


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", text):
        raise ValueError
    return Decimal(text)


def _date_time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if finer := re.search(r"\.\d{6}(\d*[1-9])", text):  # Python keeps only six digits of a second.
        return re.sub(r"\.\d{6}", rf"\g<0>{finer[1]}", moment.isoformat(timespec="microseconds"))
    return moment.isoformat()


def _duration(unit: str, count: int) -> str:
    seconds = Decimal(abs(count)).scaleb({"s": 0, "ms": -3, "us": -6, "ns": -9}[unit]).normalize()
    return f"{'-' if count < 0 else ''}PT{seconds:f}S"


_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
# For each datatype: the function that parses a value, the Arrow type that stores it, and an example for messages.
_PARSERS: dict[str, tuple[Callable[[str], object], pa.DataType, str]] = {
    "double": (float, pa.float64(), "1.5"),
    "float": (float, pa.float64(), "1.5"),
    "decimal": (lambda text: format(_number(text), "f"), pa.string(), "1.5"),
    "boolean": (lambda text: _BOOLEANS[text.lower()], pa.bool_(), "true"),
    "date": (date.fromisoformat, pa.date32(), "2018-01-31"),
    "dateTime": (_date_time, pa.string(), "2018-01-31T12:00:00"),
}
