"""Reads columns of numbers and yes/no flags in the spellings that scripts and spreadsheets use.

`_plain_number` is the one place that tells a decimal mark from a thousands separator. Where a function takes
`decimal_point`, that says whether the file's format implies a decimal point, as a comma-separated file does.
"""

import math
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import DIGITS, holds_only, keep_where, map_distinct

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "<na>", "-", "\u2013", "\u2014"}
_TRUE_FALSE = {"false": "0", "true": "1"}
_YES_NO = {"no": "0", "n": "0", "f": "0", "yes": "1", "y": "1", "t": "1"}
_GROUP_MARK = "[,. '\u2019\u00a0\u202f]"
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# For each decimal mark, the spellings that prove that it is the one in use.
_SURELY_DECIMAL = {
    mark: rf"^[^{mark}]*[{mark}](\d\d?|\d{{4,}}|\d+[eE].*)$"  # 1,5
    rf"|^([+-]?0?|[^{mark}]*(\d{{4}}|\d[^\d{mark}]\d{{3}}))[{mark}]\d+$"  # 0,125 and 1.234,125
    rf"|^[+-]?\d+([{other}]\d{{3}}){{2,}}$"  # 1.234.567
    for mark, other in ((".", ","), (",", "."))
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")


def whole_numbers(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """Returns the cells as int64, with null for a missing value. Raises `CellError` for anything else."""

    def read(text: str) -> int | None:
        number = read_number(text, decimal_point)
        if number is None or 0 < number < sys.float_info.min:  # R misreads a 64-bit integer as such a tiny float.
            return None
        if abs(number) >= 2**63 or number != number.to_integral_value():
            raise ValueError(f"{text!r} is not a whole number that fits 64 bits. Correct it, or empty the cell.")
        return int(number)

    exact = cast_whole(cells)
    return map_distinct(cells.cast(pa.string()), read, pa.int64()) if exact is None else exact


def cast_whole(cells: pa.Array) -> pa.Array | None:
    """Casts a column that holds only numbers like 34046 or 34046.0 to int64, quickly. Returns None for any other."""
    with suppress(pa.ArrowInvalid):
        if pa.types.is_floating(cells.type):
            cells = keep_where(pc.invert(pc.is_nan(cells)), cells)
        elif pa.types.is_string(cells.type) and not holds_only(cells, DIGITS):
            cells = pc.if_else(pc.ends_with(cells, ".0"), pc.utf8_slice_codeunits(cells, 0, -2), cells)
        return cells.cast(pa.int64())
    return None


def read_number(cell: str, decimal_point: bool) -> Decimal | None:
    """Returns the value of a cell that should hold a whole number, or None if the value is missing."""
    text = _plain_number(_TRUE_FALSE.get(cell.strip().lower(), cell), decimal_point, whole=True)
    if text is None:
        return None
    if not _NUMBER.fullmatch(text.strip()):
        raise ValueError(f"{cell!r} is not a number. Correct it, or empty the cell.")
    return Decimal(text.replace(",", "."))


def number_text(
    cells: pa.Array, decimal_point: bool, whole: bool = False, all_marks: Callable[[], set[str]] = set
) -> pa.Array:
    """Respells numbers like 1234.5, and missing values as null. `whole` says that the column should hold integers.

    If `cells` are only a part of their column, `all_marks` returns the `decimal_marks` of all of it. It is called only
    if these cells leave a number ambiguous.
    """
    if not pa.types.is_string(cells.type) or holds_only(cells, DIGITS):
        return cells
    unusual = pc.invert(pc.match_substring_regex(cells, r"^[+-]?\d+(\.(\d\d?|\d{4,}))?$")).fill_null(False)
    if not unusual.true_count:
        return cells
    marks = decimal_marks(cells)
    if not marks and pc.match_substring_regex(cells, f"^{_AMBIGUOUS.pattern}$").true_count:
        marks = all_marks()
    respell = partial(_plain_number, decimal_point=decimal_point, whole=whole, column_marks=marks)
    return pc.if_else(unusual, map_distinct(keep_where(unusual, cells), respell, pa.string()), cells)


def decimal_marks(cells: pa.Array) -> set[str]:
    """Returns those of the point and the comma that some cell surely uses as its decimal mark."""
    return {mark for mark, proof in _SURELY_DECIMAL.items() if pc.match_substring_regex(cells, proof).true_count}


def _plain_number(cell: str, decimal_point: bool, whole: bool, column_marks: Collection[str] = ()) -> str | None:
    """Respells one number like 1234.5. Text that is no number is returned as it is, for the caller to refuse.

    In 1,234 and 1.234 the mark could be of either kind. `column_marks`, the decimal marks that the column's other
    values surely use, can settle that.
    """
    text = cell.strip().replace("\u2212", "-")
    if text.lower() in _MISSING:
        return None
    marks = {mark for mark, proof in _SURELY_DECIMAL.items() if re.search(proof, text)} or column_marks
    if len(marks) != 1 and _AMBIGUOUS.fullmatch(text) and (not decimal_point if whole else "," in text):
        raise ValueError(f"{cell!r} could be a fraction or thousands. Save numbers without a thousands separator.")
    mark = max(marks, default=".")  # The point, unless only the comma is proved.
    grouped = rf"([+-]?(?:\d*|\d{{1,3}}(?:(?![{mark}]){_GROUP_MARK}\d{{3}})+))(?:[{mark}](\d+))?([eE][+-]?\d+)?"
    if not (found := re.fullmatch(grouped, text)):
        return cell
    digits, fraction, exponent = found.groups("")
    return re.sub(_GROUP_MARK, "", digits) + (f".{fraction}" if fraction else "") + exponent


def without_missing(cells: pa.Array) -> pa.Array:
    """Returns the cells as text, with null for "N/A" and the other spellings of a missing value."""
    return map_distinct(cells.cast(pa.string()), lambda text: None if text.lower() in _MISSING else text, pa.string())


def truth_text(cells: pa.Array) -> pa.Array:
    """Respells yes and no as 1 and 0, and leaves other text as it is."""
    if not pa.types.is_string(cells.type):
        return cells
    return map_distinct(without_missing(cells), lambda text: _YES_NO.get(text.lower(), text), pa.string())


def scientific_text(numbers: pa.Array) -> pa.Array:
    """Writes numbers as XML Schema's canonical doubles, such as 3.0E1, with the fewest digits that keep their value."""

    def written(number: float) -> str:
        if not math.isfinite(number):
            return {math.inf: "INF", -math.inf: "-INF"}.get(number, "NaN")
        digits, exponent = np.format_float_scientific(number, trim="0").split("e")
        return f"{digits}E{int(exponent)}"

    return map_distinct(numbers.cast(pa.float64()), written, pa.string())
