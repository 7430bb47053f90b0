"""Gives undated nodes the time of the dated node that they belong to, such as a result the time of its race.

A mistake either way leaks. A result without its race's time is seen too early. A machine that takes the time of the
outage in which it failed is hidden until then, and its absence foretells the failure.
"""

from collections.abc import Sequence

import numpy as np

from kgdrive._common.arrays import Ints, Mask
from kgdrive.graph.times import ALWAYS

_Pairs = Sequence[tuple[Ints, Ints]]
_DEEPEST_PART = 4  # A lap of a result of a race is two deep.


def date_parts(stated: Ints, pairs: _Pairs, is_literal: Mask, listed: Ints, cutoff: int) -> Ints:
    """Finds each node's time.

    A predicate means "belongs to" if it leads to one dated node from each of several undated ones, and if no dated
    node describes any of those in turn. A record belongs to the dated nodes that it points to, by any predicate.

    Args:
        stated: The time that the graph gives each node, or `ALWAYS`.
        pairs: Each predicate's edges, as sources and targets.
        is_literal: Marks the nodes that are literals.
        listed: The node of each of the task's rows.
        cutoff: No node that is dated after this has a say in what a predicate means.

    Returns:
        Each node's time, or `ALWAYS`.
    """
    time, is_record = stated.copy(), _records(pairs, is_literal, listed, stated > cutoff)
    eligible = [_may_be_parts(source, listed) for source, _ in pairs]
    for _ in range(_DEEPEST_PART):
        is_known = (time != ALWAYS) & (time <= cutoff)
        is_described = np.zeros(len(time), bool)
        for source, target in pairs:
            is_described[target[is_known[source]]] = True
        for (source, target), may_be_parts in zip(pairs, eligible, strict=True):
            is_undated = stated[source] == ALWAYS
            parts, wholes = (ends[is_undated & is_known[target]] for ends in (source, target))
            is_grouping = len(np.unique(wholes)) < len(parts) == len(np.unique(parts))
            if may_be_parts and is_grouping and not is_described[parts].any():
                np.maximum.at(time, source[is_undated], time[target[is_undated]])
    for source, target in pairs:
        is_dating = is_record[source] & (stated[source] == ALWAYS)
        np.maximum.at(time, source[is_dating], time[target[is_dating]])
    return time


def _may_be_parts(sources: Ints, listed: Ints) -> bool:
    """Says whether a predicate's sources may be parts. The rows' nodes may if all are sources, and each has one row."""
    is_source = np.isin(listed, sources)
    return not is_source.any() or (bool(is_source.all()) and len(np.unique(listed)) == len(listed))


def _records(pairs: _Pairs, is_literal: Mask, listed: Ints, is_later: Mask) -> Mask:
    """Marks the nodes that no row lists and nothing points to, and that point to at most one node by each predicate."""
    is_record = np.ones(len(is_literal), bool)
    is_record[listed] = False
    for source, target in pairs:
        is_record[target[~is_later[source]]] = False  # A node from after the cutoff has no say.
        is_record &= np.bincount(source[~is_literal[target]], minlength=len(is_record)) < 2
    return is_record
