"""Runs rules to a fixed point. Each run gets a store of its own, which holds only what the rule may and can read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pyoxigraph import QueryTriples, RdfFormat, Store, parse

from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.reasoning.rules.patterns import Pattern
from kgdrive.reasoning.rules.program import STATUS, Program, Sight
from kgdrive.reasoning.rules.prune import needed
from kgdrive.reasoning.rules.rule import Rule
from kgdrive.reasoning.triples import TYPE, Triples, entailed, from_terms, merged, minus, n_triples, nodes, size, where
from kgdrive.workspace.vocabulary import KG, PREFIXES

_MOST_IN_MEMORY = 3_000_000
# Rules that only recombine terms must settle. Those that compute new ones from their own conclusions need not.
_MOST_ROUNDS, _SPARE_BYTES = 50, 200_000
# The models take their labels, their order of time and their drives from these.
_RESERVED = {STATUS, KG + "date", KG + "drive", KG + "serialNumber"}


@dataclass(frozen=True)
class View:
    """What one rule sees, besides the conclusions of this run."""

    present: list[Triples]
    earlier: list[Triples]  # the days before. Conclusions about their readings are not kept.


@dataclass(frozen=True)
class RuleRunner:
    program: Program
    scratch: Path
    view: Callable[[Rule], View]
    keep: Callable[[Triples], Triples]

    def fixed_point(self, rules: Sequence[Rule]) -> dict[Rule, Triples]:
        """Each rule's conclusions. A rule runs after those that it reads, so it can rely on what they did not find."""
        found: dict[Rule, Triples] = {rule: {} for rule in rules}
        for stage in self.program.stages:
            if stage[0] in found:
                self._settle(stage, found)
        return found

    def _settle(self, stage: list[Rule], found: dict[Rule, Triples]) -> None:
        is_recursive, budget = stage[0] in self.program.recursive, None
        for round_ in count(1):
            new = {rule: minus(self._once(rule, found, budget), [found[rule]]) for rule in stage}
            found.update({rule: merged([found[rule], new[rule]]) for rule in stage})
            if not is_recursive or not any(new.values()):
                return
            if any(rule.computes for rule in stage):
                used = sum(rows.nbytes for rule in stage for rows in found[rule].values())
                budget = budget or _MOST_ROUNDS * used + _SPARE_BYTES
                if round_ == _MOST_ROUNDS or used > budget:
                    raise _endless(next(rule for rule in stage if rule.computes))

    def _once(self, rule: Rule, found: dict[Rule, Triples], budget: int | None) -> Triples:
        sight, view = self.program.sight[rule], self.view(rule)
        present = view.present + [triples for other, triples in found.items() if self.program.sight[other] <= sight]

        @cache
        def candidates(pattern: Pattern, with_earlier: bool = True) -> Triples:
            parts = present + view.earlier * with_earlier
            return entailed(parts, pattern.predicates, pattern.named_object)

        def outermost(pattern: Pattern) -> Triples:
            return candidates(pattern, rule.about is None or pattern.subject != rule.about)

        with _loaded(merged(needed(rule.where, outermost, candidates)), self.scratch) as store:
            result = store.query(rule.text, prefixes=PREFIXES)
            assert isinstance(result, QueryTriples)
            try:
                concluded = from_terms(islice(result, budget))
            except CellError as error:
                raise KgdriveError(f"The rule {rule.name} concludes a bad value: {error}") from None
        if size(concluded) == budget:
            raise _endless(rule)
        if sight == Sight.INPUTS:
            _check_inputs(rule, concluded)
        return self.keep(concluded)


@contextmanager
def _loaded(triples: Triples, scratch: Path) -> Iterator[Store]:
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        store = Store(folder if size(triples) > _MOST_IN_MEMORY else None)
        for kind, rows in triples.items():  # `load` would rename blank nodes
            store.bulk_extend(parse(n_triples({kind: rows}), RdfFormat.N_TRIPLES, lenient=True))
        yield store


def _check_inputs(rule: Rule, concluded: Triples) -> None:
    names = sorted(_RESERVED.intersection(kind.predicate for kind in concluded))
    if TYPE in concluded and where({TYPE: concluded[TYPE]}, "o", nodes(KG + "Reading")):
        names.append(f"a {KG}Reading")
    if names:
        raise KgdriveError(
            f"The rule {rule.name} concludes `{names[0].replace(KG, 'kg:')}`, which models take only from the files. "
            "Use a name of your own, or add the line `# Feeds models: no`."
        )


def _endless(rule: Rule) -> KgdriveError:
    return KgdriveError(
        f"The rule {rule.name} does not settle: it keeps computing new values from its own conclusions. "
        f"Bound it with a FILTER, so that it needs fewer than {_MOST_ROUNDS} rounds."
    )
