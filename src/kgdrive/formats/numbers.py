"""Numbers and flags, as scripts and spreadsheets write them."""

import re
import sys
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import DIGITS, holds_only, keep_where, map_distinct

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "<na>", "-", "\u2013", "\u2014"}
_WORDS = {"false": 0, "true": 1}
_ANSWERS = {"no": "0", "n": "0", "f": "0", "yes": "1", "y": "1", "t": "1"}
_GROUP_MARK = "[,. '\u2019\u00a0\u202f]"
_UNSURE = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SURELY_DECIMAL = {
    mark: rf"^[^{mark}]*[{mark}](\d\d?|\d{{4,}}|\d+[eE].*)$"  # 1,5
    rf"|^([+-]?0?|[^{mark}]*(\d{{4}}|\d[^\d{mark}]\d{{3}}))[{mark}]\d+$"  # 0,125 and 1.234,125
    rf"|^[+-]?\d+([{other}]\d{{3}}){{2,}}$"  # 1.234.567
    for mark, other in ((".", ","), (",", "."))
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?")
_GROUPED = re.compile(rf"[+-]?[1-9]\d{{0,2}}(?P<mark>{_GROUP_MARK})\d{{3}}((?P=mark)\d{{3}})*(?P<zeros>[.,]0+)?")


def whole_numbers(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """int64, with null for a missing value."""

    def read(text: str) -> int | None:
        number = read_number(text, decimal_point)
        if number is not None and 0 < number < sys.float_info.min:
            return None  # an integer's bits, misread as a float by R or the like
        if number is not None and (abs(number) >= 2**63 or number != number.to_integral_value()):
            raise ValueError(f"{text!r} is not a whole number that fits 64 bits. Correct it, or empty the cell.")
        return None if number is None else int(number)

    exact = cast_whole(cells)
    return map_distinct(cells.cast(pa.string()), read, pa.int64()) if exact is None else exact


def number_text(cells: pa.Array, decimal_point: bool, whole: bool = False) -> pa.Array:
    """Any number as plain text with a decimal point, or null. Other text stays, for its reader to refuse."""
    if not pa.types.is_string(cells.type) or holds_only(cells, DIGITS):
        return cells
    odd = pc.invert(pc.match_substring_regex(cells, r"^[+-]?\d+(\.(\d\d?|\d{4,}))?$")).fill_null(False)
    if not odd.true_count:
        return cells
    # In 1,234 and 1.234 the mark could be either kind. The column's other values may tell which is the decimal one.
    marks = {mark for mark, sure in _SURELY_DECIMAL.items() if pc.match_substring_regex(cells, sure).true_count}

    def read(cell: str) -> str | None:
        text = cell.strip().replace("\u2212", "-")
        if text.lower() in _MISSING:
            return None
        own = {mark for mark, sure in _SURELY_DECIMAL.items() if re.search(sure, text)} or marks
        if len(own) != 1 and _UNSURE.fullmatch(text):
            if (whole and not decimal_point) or (not whole and "," in text):
                raise _unsure(cell)
            own = {"."}
        mark = max(own, default=".")
        grouped = rf"([+-]?(?:\d*|\d{{1,3}}(?:(?![{mark}]){_GROUP_MARK}\d{{3}})+))(?:[{mark}](\d+))?([eE][+-]?\d+)?"
        if not (found := re.fullmatch(grouped, text)):
            return cell
        return re.sub(_GROUP_MARK, "", found[1]) + (f".{found[2]}" if found[2] else "") + (found[3] or "")

    return pc.if_else(odd, map_distinct(keep_where(odd, cells), read, pa.string()), cells)


def without_missing(cells: pa.Array) -> pa.Array:
    def unless_missing(text: str) -> str | None:
        return None if text.lower() in _MISSING else text

    return map_distinct(cells.cast(pa.string()), unless_missing, pa.string())


def truth_text(cells: pa.Array) -> pa.Array:
    """Yes and no as 1 and 0. Other text stays."""
    if not pa.types.is_string(cells.type):
        return cells
    return map_distinct(without_missing(cells), lambda text: _ANSWERS.get(text.lower(), text), pa.string())


def cast_whole(cells: pa.Array) -> pa.Array | None:
    """The fast way, for columns that hold only 34046 or 34046.0."""
    with suppress(pa.ArrowInvalid):
        if pa.types.is_floating(cells.type):
            return keep_where(pc.invert(pc.is_nan(cells)), cells).cast(pa.int64())
        if not pa.types.is_string(cells.type):
            return cells.cast(pa.int64())
        if not holds_only(cells, DIGITS):
            pointed = pc.ends_with(cells, ".0")
            cells = pc.if_else(pointed, pc.utf8_slice_codeunits(cells, 0, -2), cells)
        return cells.cast(pa.int64())
    return None


def _unsure(cell: str) -> ValueError:
    return ValueError(f"{cell!r} could be a fraction or thousands. Save numbers without a thousands separator.")


def read_number(cell: str, decimal_point: bool) -> Decimal | None:
    text = cell.strip().lower().replace("\u2212", "-")
    if text in _MISSING:
        return None
    if text in _WORDS:
        return Decimal(_WORDS[text])
    if grouped := _GROUPED.fullmatch(text):
        mark, zeros = grouped["mark"], grouped["zeros"] or ""
        sure = mark not in ",." or text.count(mark) > 1 or zeros
        if not sure and not decimal_point:
            raise _unsure(cell)
        if (sure or mark == ",") and not zeros.startswith(mark):
            return Decimal(text.removesuffix(zeros).replace(mark, ""))
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{cell!r} is not a number. Correct it, or empty the cell.")
    return Decimal(text.replace(",", "."))
