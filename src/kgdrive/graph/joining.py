"""The converter's second step: gives the targets and all other terms one numbering each, and sorts the targets."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.errors import KgdriveError
from kgdrive.graph.numbering import Edges, as_mask, encode, number_terms
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.targets import Targets, exact_floats
from kgdrive.graph.terms import pack, unpack
from kgdrive.graph.times import ALWAYS
from kgdrive.mapping.rules import RDF_TYPE

_NONE = np.zeros(0, np.int32)


class NumberedGraph:
    """All the triples as numbers. The targets are numbered in the order in which they came, and terms in sorted order.

    A target is also among the terms if it is an object, or if a table describes it without its class and time.

    Attributes:
        terms: IRIs, `_:blank` nodes, "quoted text", and bare numbers.
        is_literal: Marks the terms that are text or numbers.
        term_time: Each term's time, or `ALWAYS`.
        target_of: The target that each term names, or -1.
        target_count: How many targets there are.
        edges: Each predicate's triples whose subjects are not targets.
    """

    def __init__(self, groups: list[Targets], spec: GraphSpec, may_repeat: bool) -> None:
        self._groups, self._spec = groups, spec
        rest = number_terms([table for group in groups for table in group.rest], spec)
        parts = [rest.terms, *(group.objects for group in groups)]
        terms, codes = encode([pa.concat_arrays(parts)] if any(map(len, parts)) else [])
        order = pc.sort_indices(terms).to_numpy()
        self.terms: pa.Array = terms.take(order)
        ranks = np.argsort(order).astype(np.int32)[codes[0] if codes else _NONE]
        own, *self._nodes = np.split(ranks, np.cumsum(list(map(len, parts[:-1]))))
        self.is_literal = as_mask(pc.match_substring_regex(self.terms, '^"|^[^:]*$'))
        self.is_literal[own[: len(rest.time)]] = False
        self.term_time = np.full(len(terms), ALWAYS)
        self.term_time[own[: len(rest.time)]] = rest.time
        edges = {name: Edges(own[found.source], own[found.target], found.since) for name, found in rest.edges.items()}

        self._number_targets(may_repeat)
        if spec.target and (typing := edges.get(RDF_TYPE)):
            is_target_class = typing.target == pc.index(self.terms, spec.target).as_py()
            self._add_targets(typing.source[is_target_class])
            edges[RDF_TYPE] = typing.select(~is_target_class)
        if spec.target and not self.target_count:
            raise KgdriveError(f"The graph has no node of the class {spec.target}. Check the mapping's `a` lines.")

        self.edges: dict[str, Edges] = {}
        self._more_links: dict[str, tuple[Ints, Ints]] = {}  # what the other tables say of the targets
        self._more_values: dict[str, tuple[Ints, Floats]] = {}
        is_number = self.is_literal & ~as_mask(pc.starts_with(self.terms, '"'))
        for predicate, found in edges.items():
            targets = self.target_of[found.source]
            self.edges[predicate] = found.select(targets < 0)
            is_value = (targets >= 0) & is_number[found.target] & (predicate != spec.label)
            if (is_link := (targets >= 0) & ~is_value).any():
                self._more_links[predicate] = targets[is_link], found.target[is_link]
            if is_value.any():
                self._more_values[predicate] = targets[is_value], exact_floats(self.terms.take(found.target[is_value]))

    @property
    def names(self) -> Callable[[], pa.Array]:
        """A function that returns each target's IRI. It holds only the compressed names, and not this graph."""
        return partial(unpack, self._packed)

    @property
    def value_predicates(self) -> list[str]:
        return sorted({*self._more_values, *(predicate for group in self._groups for predicate in group.values)})

    @property
    def link_predicates(self) -> list[str]:
        return sorted({*self._more_links, *(predicate for group in self._groups for predicate in group.links)})

    def in_order(self) -> tuple[Ints, Ints]:
        """Returns the order that sorts the targets by entity, time and name, and their times in that order."""
        time = np.full(self.target_count, ALWAYS)
        for group, numbers in zip(self._groups, self._numbers, strict=True):
            np.maximum.at(time, numbers, np.concatenate([_NONE, *group.times]))
            group.times.clear()
        np.maximum.at(time, self.target_of[named := self.target_of >= 0], self.term_time[named])
        key = np.zeros(self.target_count, np.int64)
        if self._spec.entity:
            key -= 1
            targets, entities = self._links(self._spec.entity)
            np.maximum.at(key, targets, entities.astype(np.int64))
            self._refuse(np.flatnonzero(key < 0), self._spec.entity)
        if self._spec.time:
            self._refuse(np.flatnonzero(time == ALWAYS), self._spec.time)
            key *= np.ptp(time) + 1
            key += time
        order = np.argsort(key, kind="stable").astype(np.int32)
        if (np.diff(key[order]) == 0).any():
            keys = pa.table({"key": key, "name": self.names()})
            order = pc.sort_indices(keys, [("key", "ascending"), ("name", "ascending")]).to_numpy().astype(np.int32)
        return order, time[order]

    def pop_values(self, predicate: str) -> list[tuple[Ints, Floats]]:
        """Hands over a numeric predicate's values, in parts of (targets, numbers). A target may come several times."""
        parts = [self._more_values.pop(predicate)] if predicate in self._more_values else []
        for group, numbers in zip(self._groups, self._numbers, strict=True):
            if predicate in group.values:
                parts.append((numbers, group.values.pop(predicate)[: len(numbers)]))
        return parts

    def pop_links(self, predicate: str) -> tuple[Ints, Ints]:
        """Hands over the targets' other triples of a predicate, as (targets, terms)."""
        found = self._links(predicate)
        self._more_links.pop(predicate, None)
        for group in self._groups:
            group.links.pop(predicate, None)
        return found

    def _links(self, predicate: str) -> tuple[Ints, Ints]:
        parts = [self._more_links.get(predicate, (_NONE, _NONE))]
        for group, numbers, nodes in zip(self._groups, self._numbers, self._nodes, strict=True):
            parts += [(numbers[targets], nodes[objects]) for targets, objects in group.links.get(predicate, [])]
        targets, terms = map(np.concatenate, zip(*parts, strict=True))
        return targets, terms

    def _number_targets(self, may_repeat: bool) -> None:
        """Numbers the groups' targets, and finds those that terms name. The names are unpacked only if needed."""
        self._packed = [names for group in self._groups for names in group.names]
        sizes = [len(group) for group in self._groups]
        self.target_count = sum(sizes)
        numbers: Ints = np.arange(self.target_count, dtype=np.int32)
        if may_repeat and self.target_count:
            names, (numbers,) = encode([self.names()])
            self._packed, self.target_count = [pack(names)], len(names)
        self._numbers = np.split(numbers, np.cumsum(sizes[:-1], dtype=np.int64))
        self.target_of = np.full(len(self.terms), -1, np.int32)
        if bounds := [name for group in self._groups for name in group.bounds]:
            start, end = bisect_left(self.terms, min(bounds), key=str), bisect_right(self.terms, max(bounds), key=str)
            if start < end:
                places = pc.index_in(self.names(), self.terms[start:end]).fill_null(-1).to_numpy()
                self.target_of[start + places[places >= 0]] = np.flatnonzero(places >= 0)

    def _add_targets(self, terms: Ints) -> None:
        """Makes targets of the terms that have the target class, but whose class and time came in different rows."""
        new = np.unique(terms[self.target_of[terms] < 0])
        self.target_of[new] = self.target_count + np.arange(len(new))
        self.target_count += len(new)
        self._packed.append(pack(self.terms.take(new)))

    def _refuse(self, lacking: Ints, predicate: str) -> None:
        if len(lacking):
            name, kind = self.names()[lacking[0]].as_py(), self._spec.target
            raise KgdriveError(f"{name} has no {predicate}. The mapping must give one to every {kind}.")
