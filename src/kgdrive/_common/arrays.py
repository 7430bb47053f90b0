"""Short names for the types of NumPy arrays, and two helpers for indexing them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenates `range(start, start + length)` for each pair of start and length."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def side_by_side(rows: Ints, items: Ints, count: int, blank: int) -> Ints:
    """Returns a line for each of `count` rows, with the `items` of that row and then `blank`. `rows` must be sorted."""
    slot = np.arange(len(rows)) - np.searchsorted(rows, rows) if (rows[1:] == rows[:-1]).any() else np.zeros_like(rows)
    lines = np.full((count, slot.max(initial=0) + 1), blank, items.dtype)
    lines[rows, slot] = items
    return lines
