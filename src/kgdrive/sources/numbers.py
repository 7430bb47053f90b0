"""Whole numbers and flags, as scripts and spreadsheets write them."""

import re
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.columns import keep_where, map_distinct
from kgdrive.errors import CellError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_WORDS = {"false": 0, "true": 1}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,. '\u2019\u00a0\u202f])\d{3}((?P=mark)\d{3})*(?P<zeros>[.,]0+)?")


def whole_numbers(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """int64, with null for a missing value."""

    def read(text: str) -> int | None:
        number = _read(text, decimal_point)
        if number is not None and (abs(number) >= 2**63 or number != number.to_integral_value()):
            raise ValueError(f"{text!r} is not a whole number that fits 64 bits. Correct it, or empty the cell.")
        return None if number is None else int(number)

    exact = _cast(cells)
    return map_distinct(cells.cast(pa.string()), read, pa.int64()) if exact is None else exact


def capacities(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """Bytes. Backblaze writes -1 for unknown, and some copies hold integers misread as tiny floats."""

    def read(text: str) -> int | None:
        number = _read(text, decimal_point)
        return int(number) if number is not None and 1 <= number < 2**63 else None

    exact = _cast(cells)
    if exact is None:
        return map_distinct(cells.cast(pa.string()), read, pa.int64())
    return keep_where(pc.greater(exact, 0), exact)


def number_text(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """Any number as text with a decimal point, or null. Text that is no number stays, for its reader to refuse."""
    text = without_missing(cells)
    if decimal_point:
        return text
    return pc.replace_substring_regex(text, r"^([+-]?\d+),(\d\d?|\d{4,})$", r"\1.\2")  # 1,234 may be thousands


def without_missing(cells: pa.Array) -> pa.Array:
    text = cells.cast(pa.string())
    return keep_where(pc.invert(pc.is_in(pc.utf8_lower(text), pa.array(sorted(_MISSING)))), text)


def flags(cells: pa.Array, decimal_point: bool) -> pa.Array:
    values = whole_numbers(cells, decimal_point)
    if (row := pc.index(pc.is_in(values, pa.array([0, 1])), False).as_py()) >= 0:
        found = repr(cells[row].as_py()) if cells[row].is_valid else "an empty cell"
        raise CellError(row, f"{found} is not a failure flag. Use 1 on the day that a drive fails, and 0 otherwise.")
    return values


def rounded(cells: pa.Array) -> pa.Array:
    """Where a number has lost its last digits, as in 1.24556E+11."""
    if pa.types.is_float32(cells.type):
        return pc.greater(pc.abs(cells), 2**24).fill_null(False)
    if not pa.types.is_string(cells.type):
        return pa.repeat(False, len(cells))
    scientific = pc.match_substring_regex(cells, r"\d[eE]").fill_null(False)
    if not scientific.true_count:
        return scientific

    def lost_digits(text: str) -> bool:
        return int(Decimal(text.replace(",", ".")).as_tuple().exponent) > 0

    return map_distinct(keep_where(scientific, cells), lost_digits, pa.bool_()).fill_null(False)


def _cast(cells: pa.Array) -> pa.Array | None:
    """The fast way, for columns that hold only 34046 or 34046.0."""
    with suppress(pa.ArrowInvalid):
        if pa.types.is_floating(cells.type):
            return keep_where(pc.invert(pc.is_nan(cells)), cells).cast(pa.int64())
        if not pa.types.is_string(cells.type):
            return cells.cast(pa.int64())
        pointed = pc.ends_with(cells, ".0")
        if pointed.true_count:
            cells = pc.if_else(pointed, pc.utf8_slice_codeunits(cells, 0, -2), cells)
        return cells.cast(pa.int64())
    return None


def _read(cell: str, decimal_point: bool) -> Decimal | None:
    text = cell.strip().lower().replace("\u2212", "-")
    if text in _MISSING:
        return None
    if text in _WORDS:
        return Decimal(_WORDS[text])
    if grouped := _GROUPED.fullmatch(text):
        mark, zeros = grouped["mark"], grouped["zeros"] or ""
        sure = mark not in ",." or text.count(mark) > 1 or zeros
        if not sure and not decimal_point:
            raise ValueError(f"{cell!r} could be a fraction or thousands. Save numbers without a thousands separator.")
        if (sure or mark == ",") and not zeros.startswith(mark):
            return Decimal(text.removesuffix(zeros).replace(mark, ""))
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{cell!r} is not a number. Correct it, or empty the cell.")
    return Decimal(text.replace(",", "."))
