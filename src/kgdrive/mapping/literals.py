"""Text to typed columns, by XSD datatype. A value that does not fit is an error, never rounded."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import Literal

from kgdrive._common.columns import map_distinct
from kgdrive.mapping.rules import RDF, XSD

STRING = XSD + "string"
LANG_STRING = RDF + "langString"
_MAX = 2**63 - 1
_INTEGER_RANGES = {
    "integer": (-_MAX - 1, _MAX),
    "long": (-_MAX - 1, _MAX),
    "int": (-(2**31), 2**31 - 1),
    "short": (-(2**15), 2**15 - 1),
    "byte": (-(2**7), 2**7 - 1),
    "nonNegativeInteger": (0, _MAX),
    "positiveInteger": (1, _MAX),
    "nonPositiveInteger": (-_MAX - 1, 0),
    "negativeInteger": (-_MAX - 1, -1),
    "unsignedLong": (0, _MAX),
    "unsignedInt": (0, 2**32 - 1),
    "unsignedShort": (0, 2**16 - 1),
    "unsignedByte": (0, 2**8 - 1),
}
INTEGERS = frozenset(XSD + name for name in _INTEGER_RANGES)
NUMERIC = INTEGERS | {XSD + name for name in ("decimal", "double", "float", "boolean")}
XSD_NAMES = frozenset(
    [*_INTEGER_RANGES, "decimal", "double", "float", "boolean", "date", "dateTime", "dateTimeStamp", "time", "duration",
     "dayTimeDuration", "yearMonthDuration", "gYear", "gYearMonth", "gMonth", "gMonthDay", "gDay", "string",
     "normalizedString", "token", "language", "Name", "NCName", "NMTOKEN", "anyURI", "hexBinary", "base64Binary"]
)  # fmt: skip


def language_tag(text: str) -> str:
    """A checked tag in lower case. No registered language has more than three letters."""
    if re.match(r"[A-Za-z]{2,3}(-|$)", text):
        with suppress(ValueError):
            return str(Literal("", language=text).language)
    raise ValueError(f"{text!r} is not a language tag. Use one such as en or pt-BR.")


def natural_datatype(column: pa.DataType) -> str:
    """The datatype of a column that the mapping gives none: text, unless the source is typed."""
    for test, name in (
        (pa.types.is_integer, "integer"),
        (pa.types.is_floating, "double"),
        (pa.types.is_decimal, "decimal"),
        (pa.types.is_boolean, "boolean"),
        (pa.types.is_date, "date"),
        (pa.types.is_timestamp, "dateTime"),
    ):
        if test(column):
            return XSD + name
    return STRING


def lexical(values: pa.Array) -> pa.Array:
    """A column as the text that RDF writes for it."""
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        return pc.replace_substring(pc.replace_substring(text, "inf", "INF"), "nan", "NaN")
    if pa.types.is_timestamp(values.type):
        return map_distinct(text, _date_time, pa.string())
    return text


def typed(values: pa.Array, datatype: str) -> pa.Array:
    """Integers, doubles, booleans and dates in their Arrow types; all else as text."""
    name = datatype.removeprefix(XSD)
    if name in _INTEGER_RANGES:
        return _integers(values, name)
    if name not in _READERS:
        return lexical(values)
    read, arrow_type, example = _READERS[name]
    if arrow_type != pa.string():
        if values.type == arrow_type:
            return values
        with suppress(pa.ArrowInvalid):
            return lexical(values).cast(arrow_type)
    return _read_each(values, read, arrow_type, f"xsd:{name}, such as {example}")


def _integers(values: pa.Array, name: str) -> pa.Array:
    low, high = _INTEGER_RANGES[name]
    with suppress(pa.ArrowInvalid):
        whole = (values if pa.types.is_integer(values.type) else lexical(values)).cast(pa.int64())
        bounds = pc.min_max(whole).as_py()
        if bounds["min"] is None or low <= bounds["min"] <= bounds["max"] <= high:
            return whole

    def read(text: str) -> int:
        number = _number(text)
        if not low <= number <= high or number != number.to_integral_value():
            raise ValueError
        return int(number)

    return _read_each(values, read, pa.int64(), f"xsd:{name}, a whole number from {low} to {high}")


def _read_each(values: pa.Array, read: Callable[[str], object], arrow_type: pa.DataType, wanted: str) -> pa.Array:
    def checked(text: str) -> object:
        try:
            return read(text.strip())
        except (ValueError, KeyError, InvalidOperation):
            raise ValueError(f"{text!r} is not an {wanted}. Correct the value, or change the datatype.") from None

    return map_distinct(lexical(values), checked, arrow_type)


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", text):
        raise ValueError
    return Decimal(text)


def _date_time(text: str) -> str:
    return datetime.fromisoformat(text).isoformat()


_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_READERS: dict[str, tuple[Callable[[str], object], pa.DataType, str]] = {
    "double": (float, pa.float64(), "1.5"),
    "float": (float, pa.float64(), "1.5"),
    "decimal": (lambda text: format(_number(text), "f"), pa.string(), "1.5"),
    "boolean": (lambda text: _BOOLEANS[text.lower()], pa.bool_(), "true"),
    "date": (date.fromisoformat, pa.date32(), "2018-01-31"),
    "dateTime": (_date_time, pa.string(), "2018-01-31T12:00:00"),
}
