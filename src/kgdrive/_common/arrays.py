"""Short names for the types of NumPy arrays, and one helper for indexing them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenates `range(start, start + length)` for each pair of start and length."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
