"""Kernels of the mapping functions that make or take lists. A column of lists holds one list of texts for each row."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgdrive.mapping.functions.text import is_true, position, regex_in

TEXT_LIST = pa.list_(pa.string())
_CUT = "\uffff\x1f"  # Marks where a text is to be split. U+FFFF is reserved for such use, and is not a character.


def gathered(columns: Sequence[pa.Array]) -> pa.Array:
    """Makes one list for each row out of several columns, each of which holds texts or lists."""
    if len(columns) == 1 and pa.types.is_list(columns[0].type):
        return columns[0]
    parts = [items(each) for each in columns]
    rows = np.concatenate([rows for rows, _ in parts])
    values = pa.concat_arrays([values for _, values in parts]).take(np.argsort(rows, kind="stable"))
    offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=len(columns[0]))))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)


def items(lists: pa.Array) -> tuple[NDArray[np.int64], pa.Array]:
    """Returns the row of each item in a column of lists, and the items.

    A list that is missing or empty counts as one missing item, so every row has an item.
    """
    if not pa.types.is_list(lists.type):  # a column of single values
        return np.arange(len(lists)), lists
    lists = _filled(lists)
    return pc.list_parent_indices(lists).to_numpy(), lists.flatten()


def _filled(lists: pa.Array) -> pa.Array:
    has_items = pc.greater(pc.list_value_length(lists), 0).fill_null(False)
    return pc.if_else(has_items, lists, pa.scalar([None], lists.type))


def split(text: pa.Array, separator: str) -> pa.Array:
    """Splits at a text or at a `/regular expression/`. An empty separator gives the single characters."""
    if not separator:
        marked = pc.replace_substring_regex(text, "(?s).", "\\0" + _CUT)
    elif regex := regex_in(separator):
        marked = pc.replace_substring_regex(text, regex, _CUT)
    else:
        marked = pc.replace_substring(text, separator, _CUT)
    # As in Java, separators at the end give no empty items.
    return pc.split_pattern(pc.utf8_rtrim(marked, _CUT), _CUT)


def match(text: pa.Array, pattern: str) -> pa.Array:
    """Returns the groups of a regular expression, on the rows whose whole text matches it."""
    regex = f"^(?:{regex_in(pattern) or pattern})$"
    matches = pc.match_substring_regex(text, regex)
    groups = []
    for number in range(1, 10):
        try:
            groups.append(pc.replace_substring_regex(text, regex, f"\\{number}"))
        except pa.ArrowInvalid:  # the expression has no group of this number
            break
    if not groups:
        raise ValueError(f"{pattern!r} has no group. Put brackets around the part to keep.")
    return pc.if_else(matches, gathered(groups), pa.scalar(None, TEXT_LIST))


def join(lists: pa.Array, separator: pa.Array | None = None) -> pa.Array:
    """Joins each list's items. A list that is empty, or that lacks a value, gives none."""
    return pc.binary_join(_filled(lists), "" if separator is None else separator)


def length(lists: pa.Array) -> pa.Array:
    """Counts the items that have a value."""
    return pa.array(_count(lists, lambda rows, values: values.is_valid()))


def has_item(lists: pa.Array, item: pa.Array) -> pa.Array:
    return pa.array(_count(lists, lambda rows, values: pc.equal(values, item.take(rows))) > 0)


def all_true(lists: pa.Array) -> pa.Array:
    return pa.array(_count(lists, lambda rows, values: pc.invert(is_true(values))) == 0)


def any_true(lists: pa.Array) -> pa.Array:
    return pa.array(_count(lists, lambda rows, values: is_true(values)) > 0)


def one_true(lists: pa.Array) -> pa.Array:
    return pa.array(_count(lists, lambda rows, values: is_true(values)) == 1)


def _count(lists: pa.Array, test: Callable[[NDArray[np.int64], pa.Array], pa.Array]) -> NDArray[np.int64]:
    """Counts the items of each list that pass `test`, which takes the result of `items`."""
    rows, values = items(lists)
    return np.bincount(rows[np.asarray(test(rows, values).fill_null(False))], minlength=len(lists))


def item_at(lists: pa.Array, index: str) -> pa.Array:
    """Returns each list's item at a position, or null if the list is too short."""
    at, offsets = position(index), lists.offsets.to_numpy()
    starts, stops = offsets[:-1], offsets[1:]
    chosen = (stops if at < 0 else starts) + np.int64(at)
    return lists.values.take(pa.array(chosen, mask=(chosen < starts) | (chosen >= stops) | np.asarray(lists.is_null())))


def sliced(lists: pa.Array, start: str, stop: str | None = None) -> pa.Array:
    part = slice(position(start), None if stop is None else position(stop))
    return rearranged(lambda values: values[part], lists)


def rearranged(change: Callable[[list[str]], Sequence[str]], lists: pa.Array) -> pa.Array:
    """Applies `change` to each list that lacks no value."""
    return pa.array([None if each is None or None in each else change(each) for each in lists.to_pylist()], TEXT_LIST)
