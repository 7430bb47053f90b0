"""Evaluates rules with Oxigraph, repeating the recursive ones until they conclude nothing new.

Each evaluation gets a fresh store, which holds only the triples that the rule is allowed to see and is able to use.
`daily` and `hindsight` supply those triples, and store the conclusions.
"""

from collections.abc import Callable, Sequence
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
from kgdrive.reasoning.triples import TYPE, Triples, entailed
from kgdrive.workspace.vocabulary import KG, PREFIXES

_MOST_IN_MEMORY = 3_000_000  # A store with more triples than this is kept on disk.
# Recursive rules that compute new values may never settle. They are stopped after this many rounds, or when their
# conclusions have grown by that factor plus the spare bytes. Rules that only recombine existing terms always settle.
_MOST_ROUNDS, _SPARE_BYTES = 50, 200_000
# The models take their labels, days and drives from these predicates, so a rule that feeds them may not conclude one.
_RESERVED = {STATUS, KG + "date", KG + "drive", KG + "serialNumber"}


@dataclass(frozen=True)
class View:
    """The triples that one rule sees, besides the conclusions of the current run.

    Attributes:
        present: The triples that it may draw conclusions about.
        earlier: The triples of earlier days. It may read them, but conclusions about their readings are dropped.
    """

    present: list[Triples]
    earlier: list[Triples]


@dataclass(frozen=True)
class RuleRunner:
    """Runs a program's rules on one day, or on the whole graph.

    Attributes:
        program: The rules, their order and their sights.
        scratch: A folder for the stores that are too large for memory.
        view: Returns the triples that a rule sees.
        keep: Filters a rule's conclusions before any rule reads them. By default, all are kept.
    """

    program: Program
    scratch: Path
    view: Callable[[Rule], View]
    keep: Callable[[Triples], Triples] = lambda triples: triples

    def fixed_point(self, rules: Sequence[Rule]) -> dict[Rule, Triples]:
        """Returns each rule's conclusions. A rule runs after those that it reads, so NOT EXISTS can rely on them."""
        found = {rule: Triples() for rule in rules}
        for stage in self.program.stages:
            if stage[0] in found:
                self._run_stage(stage, found)
        return found

    def _run_stage(self, stage: list[Rule], found: dict[Rule, Triples]) -> None:
        """Runs the rules of one stage until they conclude nothing new, and adds their conclusions to `found`."""
        budget = None
        for round_ in count(1):
            new = {rule: self._run_once(rule, found, budget).minus(found[rule]) for rule in stage}
            found.update({rule: Triples.merged([found[rule], new[rule]]) for rule in stage})
            if stage[0] not in self.program.recursive or not any(new.values()):
                return
            if computing := [rule for rule in stage if rule.computes]:
                used = sum(rows.nbytes for rule in stage for rows in found[rule].values())
                budget = budget or _MOST_ROUNDS * used + _SPARE_BYTES
                if round_ == _MOST_ROUNDS or used > budget:
                    raise _does_not_settle(computing[0])

    def _run_once(self, rule: Rule, found: dict[Rule, Triples], budget: int | None) -> Triples:
        """Evaluates a rule once. A triple takes at least a byte, so `budget` also limits the number of conclusions."""
        triples = self._triples_for(rule, found)
        with TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder:
            store = Store(folder if triples.size > _MOST_IN_MEMORY else None)
            for table in triples.items():  # `Store.load` would rename blank nodes.
                store.bulk_extend(parse(Triples([table]).to_ntriples(), RdfFormat.N_TRIPLES, lenient=True))
            result = store.query(rule.text, prefixes=PREFIXES)
            assert isinstance(result, QueryTriples)
            try:
                concluded = Triples.from_terms(islice(result, budget))
            except CellError as error:
                raise KgdriveError(f"The rule {rule.name} concludes a bad value: {error}") from None
        if concluded.size == budget:
            raise _does_not_settle(rule)
        if self.program.sight[rule] == Sight.INPUTS:
            _refuse_reserved(rule, concluded)
        return self.keep(concluded)

    def _triples_for(self, rule: Rule, found: dict[Rule, Triples]) -> Triples:
        """Returns the triples that a rule may see and that can be part of one of its solutions."""
        sight, view = self.program.sight[rule], self.view(rule)
        present = view.present + [triples for other, triples in found.items() if self.program.sight[other] <= sight]

        @cache
        def candidates(pattern: Pattern, with_earlier: bool = True) -> Triples:
            parts = present + view.earlier if with_earlier else present
            return entailed(parts, pattern.predicates, pattern.named_object)

        def top_level_candidates(pattern: Pattern) -> Triples:
            # Conclusions about earlier readings are dropped anyway, so their subject need not be sought there.
            return candidates(pattern, rule.subject is None or pattern.subject != rule.subject)

        return Triples.merged(needed(rule.where, top_level_candidates, candidates))


def _refuse_reserved(rule: Rule, concluded: Triples) -> None:
    """Raises an error if a rule that feeds the models concluded a reserved predicate, or made up a reading."""
    names = sorted(_RESERVED.intersection(kind.predicate for kind in concluded))
    if concluded.with_predicates([TYPE.predicate]).where("o", [KG + "Reading"]):
        names.append(f"a {KG}Reading")
    if names:
        raise KgdriveError(
            f"The rule {rule.name} concludes `{names[0].replace(KG, 'kg:')}`, which models take only from the files. "
            "Use a name of your own, or add the line `# Feeds models: no`."
        )


def _does_not_settle(rule: Rule) -> KgdriveError:
    return KgdriveError(
        f"The rule {rule.name} does not settle: it keeps computing new values from its own conclusions. "
        f"Bound it with a FILTER, so that it needs fewer than {_MOST_ROUNDS} rounds."
    )
