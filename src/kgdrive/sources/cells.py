"""Reads the columns of a drive file that need more than plain numbers: capacities, failure flags and rounded values."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import DIGITS, holds_only, keep_where, map_distinct
from kgdrive._common.errors import CellError
from kgdrive.formats.numbers import cast_whole, read_number, truth_text, whole_numbers


def capacities(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """Returns capacities in bytes, with null for Backblaze's -1 and for an integer that was misread as a tiny float."""

    def read(text: str) -> int | None:
        number = read_number(text, decimal_point)
        return int(number) if number is not None and 1 <= number < 2**63 else None

    exact = cast_whole(cells)
    if exact is None:
        return map_distinct(cells.cast(pa.string()), read, pa.int64())
    return keep_where(pc.greater(exact, 0), exact)


def failure_flags(cells: pa.Array, decimal_point: bool) -> pa.Array:
    """Returns the flags as 0 and 1. Raises `CellError` for any other value, or an empty cell."""
    values = whole_numbers(truth_text(cells), decimal_point)
    if (row := pc.index(pc.is_in(values, pa.array([0, 1])), False).as_py()) >= 0:
        found = repr(cells[row].as_py()) if cells[row].is_valid else "an empty cell"
        raise CellError(row, f"{found} is not a failure flag. Use 1 on the day that a drive fails, and 0 otherwise.")
    return values


def was_rounded(cells: pa.Array, values: pa.Array) -> pa.Array:
    """Marks the numbers whose last digits a spreadsheet has rounded away, so that their low bits are not unpacked.

    `cells` holds them as they were written, such as 1.24556E+11 or 124556000000, and `values` as integers.
    """
    if pa.types.is_float32(cells.type):
        return pc.greater(pc.abs(cells), 2**24).fill_null(False)
    numbers = values.fill_null(0).to_numpy()
    lost = numbers >= 10**11
    lost[lost] = numbers[lost] % 10**6 == 0
    if not pa.types.is_string(cells.type) or holds_only(cells, DIGITS):
        return pa.array(lost)

    def lost_digits(text: str) -> bool:
        return int(Decimal(text.replace(",", ".")).as_tuple().exponent) > 0

    scientific = keep_where(pc.match_substring_regex(cells, r"\d[eE]"), cells)
    return pc.or_(pa.array(lost), map_distinct(scientific, lost_digits, pa.bool_()).fill_null(False))
