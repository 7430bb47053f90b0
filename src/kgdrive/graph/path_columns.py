"""Turns what paths reach into columns of numbers, and scales such columns for a network."""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtri

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.graph.times import ALWAYS
from kgdrive.graph.walks import DatedGraph, Walked

DAY = 86_400
_FEW_CATEGORIES = 16  # If a path has no more different ends than this, each gets a flag.
_COMMON_SHARE = (
    0.03  # Otherwise an end needs this share of the path, and must be a plain value with no facts of its own.
)
_QUANTILES = 256
_LEAST_SPREAD = 0.1
_LARGEST_SCORE = 4

Columns = dict[str, Floats]


def path_columns(graph: DatedGraph, path: Walked, times: Ints, learnt: Mask) -> tuple[Columns, Columns]:
    """Describes each start of a walk by what one path reaches from it.

    Args:
        graph: The graph that was walked.
        path: The path.
        times: The time of each start.
        learnt: Marks the starts that decide which columns there are.

    Returns:
        The numbers: the mean of the numbers reached and the age of the dates, in days, with NaN where there is none.
        And the flags, each 0 or 1: for reaching anything, for each type, and for each common category.
    """
    value, date, count = graph.flat.number[path.ends], graph.date[path.ends], len(times)
    numbers = {
        path.name: _mean(path.starts, np.where(np.isfinite(value), value, np.nan), count),
        f"{path.name} age": _mean(
            path.starts, np.where(date != ALWAYS, (times[path.starts] - date) / DAY, np.nan), count
        ),
    }
    numbers = {name: column for name, column in numbers.items() if not np.isnan(column[learnt]).all()}
    flags = {f"{path.name} present": _flags(path.starts, count)}
    kinds = graph.flat.node_type[path.ends]
    for kind in np.unique(kinds[learnt[path.starts]]):
        flags[f"{path.name} a <{graph.flat.type_names[kind]}>"] = _flags(path.starts[kinds == kind], count)
    # A number with few values, such as a slot, may be a code whose order means nothing.
    is_code = path.name in numbers and len(np.unique(path.ends[learnt[path.starts]])) <= _FEW_CATEGORIES
    found = path if is_code else categories(graph, path)
    ends, uses = np.unique(found.ends[learnt[found.starts]], return_counts=True)
    is_common = (uses >= _COMMON_SHARE * uses.sum()) & ~graph.has_facts[ends]
    ends = ends[(uses > 1) & (is_common | (len(ends) <= _FEW_CATEGORIES))]
    for end, term in zip(ends, graph.flat.terms(ends).to_pylist(), strict=True):
        flags[f"{path.name} = {term}"] = _flags(path.starts[path.ends == end], count)
    return numbers, flags


def categories(graph: DatedGraph, path: Walked) -> Walked:
    """Returns the part of a path that ends at undated nodes, or at literals which are neither numbers nor dates."""
    is_undated = (graph.date[path.ends] == ALWAYS) & (graph.time[path.ends] == ALWAYS)
    return path.select(is_undated & np.isnan(graph.flat.number[path.ends]))


def informative(columns: Columns, learnt: Mask | Ints) -> Columns:
    """Drops each column that is constant on the `learnt` rows, or equal there to an earlier column."""
    first: dict[bytes, str] = {}
    for name, column in columns.items():
        if (values := np.nan_to_num(column[learnt], nan=np.inf)).size and (values != values[0]).any():
            first.setdefault(values.tobytes(), name)
    return {name: columns[name] for name in first.values()}


def normal_scores(column: Floats, learnt: Mask | Ints) -> Floats:
    """Replaces each number with the normal quantile of its rank among the `learnt` rows. NaN stays NaN.

    Outliers and units then do not matter, and a number beyond all learnt ones counts as the nearest of those.
    """
    known = np.sort(column[learnt])
    known = known[~np.isnan(known)]
    if not len(known):
        return np.full(len(column), np.nan, np.float32)
    knots = np.unique(known[np.linspace(0, len(known) - 1, _QUANTILES).astype(int)])
    ranks = (np.searchsorted(known, knots) + np.searchsorted(known, knots, side="right")) / (2 * len(known))
    return np.where(np.isnan(column), np.nan, np.interp(column, knots, ndtri(ranks).clip(-3, 3))).astype(np.float32)


def standard_scores(column: Floats, learnt: Mask | Ints) -> Floats:
    """Centres and scales a column on the `learnt` rows. A rare flag is not blown up, and outliers are cut off."""
    spread = max(float(column[learnt].std()), _LEAST_SPREAD)
    return ((column - column[learnt].mean()) / spread).clip(-_LARGEST_SCORE, _LARGEST_SCORE)


def side_by_side(columns: Iterable[Floats], rows: int) -> Floats:
    return np.column_stack([np.zeros((rows, 0), np.float32), *columns]).astype(np.float32, copy=False)


def _mean(starts: Ints, values: Floats, count: int) -> Floats:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(starts[known], values[known], count) / np.bincount(starts[known], minlength=count)


def _flags(starts: Ints, count: int) -> Floats:
    flags = np.zeros(count, np.float32)
    flags[starts] = 1
    return flags
