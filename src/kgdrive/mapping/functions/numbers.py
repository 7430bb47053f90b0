"""Kernels of the mapping functions that compare or round numbers. A value that is not a number is an error."""

from decimal import Decimal
from math import ceil, floor

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import map_distinct
from kgdrive.mapping.literals import typed
from kgdrive.mapping.rules import XSD

_ROUNDINGS = {"floor": floor, "ceil": ceil, "round": lambda number: floor(number + Decimal("0.5"))}


def in_range(values: pa.Array, low: pa.Array | None = None, high: pa.Array | None = None) -> pa.Array:
    """Tests that `low <= value < high`. A bound that is missing sets no limit."""
    numbers = typed(values, XSD + "double")
    inside = numbers.is_valid()
    for bound, compare in ((low, pc.greater_equal), (high, pc.less)):
        if bound is not None:
            inside = pc.and_(inside, compare(numbers, typed(bound, XSD + "double")).fill_null(True))
    return inside


def rounded(way: str, values: pa.Array) -> pa.Array:
    """Rounds to a whole number by "floor", "ceil" or "round", which takes a half up. No digit is lost on the way."""
    whole = map_distinct(typed(values, XSD + "decimal"), lambda text: str(_ROUNDINGS[way](Decimal(text))), pa.string())
    return typed(whole, XSD + "integer")
