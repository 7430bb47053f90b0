"""Gathers what each row of a dated task may know: its node's facts and history, and its neighbours' histories.

A row is a node at a time. Its paths start at that node, and at the newest dated node of each type that points to it.
The nodes at their ends are its neighbourhoods.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kgdrive._common.arrays import Ints, Mask
from kgdrive.graph.histories import History, find_histories
from kgdrive.graph.path_columns import DAY, Columns, categories, informative, path_columns
from kgdrive.graph.row_inputs import NeighbourMessages, RowInputs
from kgdrive.graph.times import ALWAYS
from kgdrive.graph.walks import DatedGraph, Walked

_HALF_LIVES = (20, 120, 500)  # in days; if the graph spans less than the last, all shrink in proportion
_MOST_NEIGHBOURHOODS = 24
_SAME_ENDS = 0.9  # A path that shares this much of its ends with an earlier one adds nothing.
_FEWEST_LINKS = 5  # A category that fewer different nodes reach gets no code, as it would only name those nodes.
_YEAR = 365.2425 * DAY
_SEASONAL_YEARS, _SEASONAL_TIMES = 3, 36  # With fewer of either, a season cannot be told from a trend.


def gather_inputs(graph: DatedGraph, nodes: Ints, times: Ints, learnt: Mask, hops: int) -> RowInputs:
    """Returns the inputs of some rows. None of a row's depends on a node that is dated after the row's time.

    Args:
        graph: The graph. Some of its nodes must be dated at or before its cutoff.
        nodes: Each row's node.
        times: Each row's time, in seconds.
        learnt: Marks the rows that decide which columns there are.
        hops: 0 gives a node's own facts, 1 adds its history, and 2 or more its neighbours' histories.
    """
    moments = np.unique(graph.time[graph.time != ALWAYS])
    # Ages are counted from the newest dated node, so that a graph which ends early still serves later rows.
    place = np.searchsorted(moments, times, side="right") - 1
    clock = np.where(place >= 0, moments[place], times)
    scale = min(1, max(graph.cutoff - int(moments[0]), 1) / DAY / _HALF_LIVES[-1])
    half_lives = [days * scale for days in _HALF_LIVES]

    paths = {path.name: path for path in graph.walk(nodes, times, learnt, from_rows=True)}
    histories, own = list(find_histories(graph)) if hops else [], Columns()
    for history in histories:
        if len(history.path.steps) == 1 and history.reaches(nodes[learnt], graph.cutoff):
            own |= history.pooled(nodes, clock, half_lives)
            paths |= _through_newest(graph, history, nodes, times, learnt)
    facts = {"days since the newest dated node": (times - clock) / DAY} | _seasons(times, learnt)
    for name, path in paths.items():
        numbers, flags = path_columns(graph, path, times, learnt)
        facts |= {name + key.removeprefix(path.name): column for key, column in (numbers | flags).items()}
        if len((dated := path.select(graph.time[path.ends] != ALWAYS)).starts):
            facts[f"{name} age"] = ages = np.full(len(nodes), np.nan)
            np.fmin.at(ages, dated.starts, (clock[dated.starts] - graph.time[dated.ends]) / DAY)

    distinct, neighbourhoods = dict(_distinct(paths, learnt)) if hops > 1 else {}, dict[str, NeighbourMessages]()
    for name, path in distinct.items():
        if len(neighbourhoods) == _MOST_NEIGHBOURHOODS:
            break
        ends = path.ends[learnt[path.starts]]
        # The empty path, whose name is "", ends at the row's node. What reaches that in one step is its own history.
        heard = [each for each in histories if (name or len(each.path.steps) > 1) and each.reaches(ends, graph.cutoff)]
        if heard and (found := _neighbourhood(path, heard, clock, learnt, half_lives)).columns:
            neighbourhoods[name] = found
    links = dict(_links(graph, distinct, nodes, learnt))
    return RowInputs(learnt, informative(facts, learnt), informative(own, learnt), neighbourhoods, links)


def unused_predicates(graph: DatedGraph, inputs: RowInputs, hops: int) -> dict[str, str]:
    """Returns the predicates that gave no input, each with the reason."""
    names, unused = "\n".join(inputs.names), {}
    for predicate in sorted(graph.flat.predicates):
        if f"<{predicate}>" in names:
            continue
        edges = graph.flat.edges(predicate)
        if (
            np.maximum.reduce([graph.time[edges.source], graph.time[edges.target], graph.date[edges.target]])
            > graph.cutoff
        ).all():
            unused[predicate] = "it is stated only after the last row that was learnt from"
        elif hops < 2:
            unused[predicate] = f"it adds nothing within --layers {hops}"
        elif predicate in graph.walked:
            unused[predicate] = "it is too far from the rows, or its values are all alike, too rare or repeated"
        else:
            unused[predicate] = "it is not on a path from the rows' nodes, or from a dated node"
    return unused


def _seasons(times: Ints, learnt: Mask) -> Columns:
    if np.ptp(times[learnt]) < _SEASONAL_YEARS * _YEAR or len(np.unique(times[learnt])) < _SEASONAL_TIMES:
        return {}
    return {"season's sine": np.sin(2 * np.pi * times / _YEAR), "season's cosine": np.cos(2 * np.pi * times / _YEAR)}


def _through_newest(graph: DatedGraph, history: History, nodes: Ints, times: Ints, learnt: Mask) -> dict[str, Walked]:
    """Returns the paths from each row's newest dated node in `history`, except those back through the row's node.

    Another dated node, such as the race of a driver's last result, gives its literals. What lies beyond it says too
    little about the row.
    """
    newest = history.newest(nodes, times)
    rows = np.flatnonzero(newest >= 0)
    return {
        f"newest {history.name}: {path.name}": replace(path, starts=rows[path.starts])
        for path in graph.walk(newest[rows], times[rows], learnt[rows], from_rows=True)
        if not path.steps or path.steps[0] is not history.path.steps[0]
        if not path.enters_dated or (path.to_literals and len(path.steps) == 2)
    }


def _distinct(paths: dict[str, Walked], learnt: Mask) -> Iterator[tuple[str, Walked]]:
    """Yields the paths, shortest first, without those that mostly repeat an earlier one."""
    earlier: list[Ints] = []
    for name, path in sorted(paths.items(), key=lambda item: len(item[1].steps)):
        pairs = (path.ends.astype(np.int64) * 2**32 + path.starts)[learnt[path.starts]]
        pairs = np.sort(pairs)
        shares = ((other[np.searchsorted(other[:-1], pairs)] == pairs).mean() for other in earlier)
        if len(pairs) and all(share < _SAME_ENDS for share in shares):
            earlier.append(pairs)
            yield name, path


def _neighbourhood(
    path: Walked, heard: Sequence[History], clock: Ints, learnt: Mask, half_lives: Sequence[float]
) -> NeighbourMessages:
    """Pools the histories once for each distinct node and time. A row that reaches several nodes gets their mean."""
    moments, moment = np.unique(clock[path.starts], return_inverse=True)
    keys, line = np.unique(path.ends.astype(np.int64) * len(moments) + moment, return_inverse=True)
    columns = Columns()
    for history in heard:
        columns |= history.pooled(keys // len(moments), moments[keys % len(moments)], half_lives)
    rows, first, count = np.unique(path.starts, return_index=True, return_counts=True)
    lines = np.full(len(clock), -1)
    lines[rows] = line[first]
    if (several := count > 1).any():  # These rows get lines of their own, after the shared ones.
        lines[rows[several]] = len(keys) + np.arange(several.sum())
        for name, column in columns.items():
            columns[name] = np.append(
                column, (np.add.reduceat(column[line], first) / count)[several].astype(np.float32)
            )
    found = NeighbourMessages(lines, columns)
    return replace(found, columns=informative(columns, found.lines_of(learnt)))


def _links(
    graph: DatedGraph, paths: dict[str, Walked], nodes: Ints, learnt: Mask
) -> Iterator[tuple[str, tuple[Ints, Ints]]]:
    """Yields, for each path, the rows that reach a category which enough learnt nodes share, and its code."""
    first_code = 0
    for name, path in paths.items():
        path = categories(graph, path)
        pairs = np.unique((path.ends.astype(np.int64) * 2**32 + nodes[path.starts])[learnt[path.starts]])
        ends, sharers = np.unique(pairs >> 32, return_counts=True)
        if len(ends := ends[sharers >= _FEWEST_LINKS]) > 1:
            path = path.select(np.isin(path.ends, ends))
            yield name, (path.starts, first_code + np.searchsorted(ends, path.ends))
            first_code += len(ends)
