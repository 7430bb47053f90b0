"""Walks paths through a dated graph, such as from a removal to its node and on to that node's cage.

A walk starts at some nodes, each at a time of its own, and never enters a node that is dated later. Which paths exist
is decided by the starts that a model learns from, so later nodes cannot change it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask, ranges
from kgdrive.graph.flat import FlatGraph
from kgdrive.graph.parts import date_parts
from kgdrive.graph.spec import LITERAL
from kgdrive.graph.times import ALWAYS, to_second

_LONGEST_PATH = 4
_MOST_PATHS = 100  # that a walk continues; the shortest come first
_MOST_BRANCHES = 50  # the most nodes, on average, that a step may lead to from one node


@dataclass(frozen=True)
class Step:
    """A predicate's edges in one direction, sorted by source. `since` is the time from which each may be taken."""

    predicate: str
    inverse: bool
    source: Ints
    target: Ints
    since: Ints


@dataclass(frozen=True)
class Walked:
    """The nodes that one path reaches.

    Attributes:
        steps: The path.
        starts: For each node reached, the place of its start among the walk's. They are ascending.
        ends: The nodes reached.
        to_literals: Whether those nodes are literals.
        enters_dated: Whether any step led to dated nodes.
    """

    steps: tuple[Step, ...]
    starts: Ints
    ends: Ints
    to_literals: bool = False
    enters_dated: bool = False

    @property
    def name(self) -> str:
        """The path as SPARQL writes it, with ^ for an inverse step."""
        return "/".join(f"{'^' * step.inverse}<{step.predicate}>" for step in self.steps)

    def select(self, keep: Mask) -> "Walked":
        return replace(self, starts=self.starts[keep], ends=self.ends[keep])


class DatedGraph:
    """A graph whose times are in seconds, ready to be walked.

    Args:
        flat: The graph.
        cutoff: No node that is dated after this has a say in any choice.
        listed: The node of each of the task's rows.

    Attributes:
        time: Each node's time, or `ALWAYS`. A part of a dated node, such as a result of a race, has that node's time.
        date: The time that each literal states, or `ALWAYS` if it states none.
        has_facts: Marks the nodes that are the subject of an edge.
        walked: The predicates that walks have followed so far.
    """

    def __init__(self, flat: FlatGraph, cutoff: int, listed: Ints) -> None:
        self.flat, self.cutoff = flat, cutoff
        self.is_literal, self.date = np.zeros(len(flat), bool), np.full(len(flat), ALWAYS)
        if LITERAL in flat.type_names:
            self.is_literal[flat.span(LITERAL)] = True
            self._read_dates(np.flatnonzero(self.is_literal))
        edges = {name: flat.edges(name) for name in sorted(flat.predicates)}
        self._pairs = {name: (found.source, found.target) for name, found in edges.items()}
        self.time = date_parts(flat.time, list(self._pairs.values()), self.is_literal, listed, cutoff)
        self.has_facts, self.walked = np.zeros(len(flat), bool), set[str]()
        for source, _ in self._pairs.values():
            self.has_facts[source] = True
        self._steps = [step for step in self._all_steps() if len(step.source)]

    def walk(self, nodes: Ints, times: Ints, learnt: Mask, from_rows: bool = False) -> list[Walked]:
        """Returns the empty path and then every path from `nodes`, shortest first.

        Only a path's first step, and a last step to literals, may lead to several nodes.

        Args:
            nodes: Where the walk starts. -1 is a node that has no triples.
            times: The time of each start.
            learnt: Marks the starts that decide which paths there are.
            from_rows: Whether to leave out steps to several dated nodes, because those are the start's history.
        """
        paths = [Walked((), np.arange(len(nodes)), nodes).select((nodes >= 0) & (self.time[nodes] <= times))]
        seen, continued = {self._fingerprint(paths[0], learnt)}, 0
        for path in paths:  # The list grows while it is read.
            if path.to_literals or len(path.steps) == _LONGEST_PATH or (continued := continued + 1) > _MOST_PATHS:
                continue
            for longer, branches in self._extend(path, times, learnt):
                if longer.to_literals:
                    paths.append(longer)
                    continue
                if branches > 1 and (path.steps or (from_rows and longer.enters_dated)):
                    continue
                longer = longer.select(longer.ends != nodes[longer.starts])
                if learnt[longer.starts].any() and (mark := self._fingerprint(longer, learnt)) not in seen:
                    seen.add(mark)
                    paths.append(longer)
        self.walked |= {step.predicate for path in paths for step in path.steps}
        return paths

    def _extend(self, path: Walked, times: Ints, learnt: Mask) -> Iterator[tuple[Walked, float]]:
        """Yields each path that is one step longer, with the mean number of nodes to which that step leads."""
        is_reached = np.zeros(len(self.time), bool)
        is_reached[path.ends[learnt[path.starts]]] = True
        for step in self._steps:
            known = step.source[is_reached[step.source] & (step.since <= self.cutoff)]
            if not len(known) or any(step.predicate == s.predicate and step.inverse != s.inverse for s in path.steps):
                continue
            branches = len(known) / len(np.unique(known))
            if branches > (1 if step.inverse else _MOST_BRANCHES):
                continue
            first = np.searchsorted(step.source, np.arange(len(self.time) + 1))
            count = np.diff(first)[path.ends]
            edges, starts = ranges(first[path.ends], count), np.repeat(path.starts, count)
            to_literals = bool(self.is_literal[step.target[0]])
            longer = Walked((*path.steps, step), starts, step.target[edges], to_literals)
            longer = longer.select(step.since[edges] <= times[starts])
            if len(ends := longer.ends[learnt[longer.starts]]):
                enters_dated = path.enters_dated or bool((self.time[ends] != ALWAYS).any())
                yield replace(longer, enters_dated=enters_dated), branches

    def _all_steps(self) -> Iterator[Step]:
        """Yields each predicate's steps: to literals, to other nodes, and back to undated nodes."""
        newest_date = np.full(len(self.time), ALWAYS)
        for source, target in self._pairs.values():
            np.maximum.at(newest_date, source, self.date[target])
        for name, (source, target) in self._pairs.items():
            is_link = ~self.is_literal[target]
            for inverse, keep, tails, heads, since in (
                (False, ~is_link, source, target, self.date[target]),
                (False, is_link, source, target, self.time[target]),
                # That a record exists is itself a fact, and is not known before the dates which the record states.
                (True, is_link & (self.time[source] == ALWAYS), target, source, newest_date[source]),
            ):
                order = np.flatnonzero(keep)[np.argsort(tails[keep], kind="stable")]
                yield Step(name, inverse, tails[order], heads[order], since[order])

    def _read_dates(self, literals: Ints) -> None:
        texts = self.flat.terms(literals)
        is_date = pc.match_substring_regex(texts, r'^"\d{4}-\d\d-\d\d.*"$')
        for node, text in zip(literals[np.asarray(is_date)], texts.filter(is_date).to_pylist(), strict=True):
            with suppress(ValueError):
                self.date[node] = to_second(text[1:-1])

    @staticmethod
    def _fingerprint(path: Walked, learnt: Mask) -> bytes:
        """Returns the same for two paths that lead the learnt starts to the same nodes."""
        keep = learnt[path.starts]
        return np.stack([path.starts[keep], path.ends[keep]], dtype=np.int32).tobytes()
