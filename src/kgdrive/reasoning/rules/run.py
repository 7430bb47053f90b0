"""Runs rules in their order, and repeats the recursive ones until they conclude nothing new.

`daily` and `hindsight` supply the triples that each rule is allowed to see, and store the conclusions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from kgdrive._common.errors import KgdriveError
from kgdrive.reasoning.rules.evaluate import evaluate
from kgdrive.reasoning.rules.program import STATUS, Program, Sight
from kgdrive.reasoning.rules.rule import Rule
from kgdrive.reasoning.triples import TYPE, Triples
from kgdrive.sparql.columns.tables import MemoryTable
from kgdrive.workspace.vocabulary import KG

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

    present: list[MemoryTable]
    earlier: list[MemoryTable]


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
        sight, view = self.program.sight[rule], self.view(rule)
        drawn = as_tables(Triples.merged(new for other, new in found.items() if self.program.sight[other] <= sight))
        concluded = evaluate(rule, view.present + drawn, view.earlier, budget, self.scratch)
        if concluded.size == budget:
            raise _does_not_settle(rule)
        if sight == Sight.INPUTS:
            _refuse_reserved(rule, concluded)
        return self.keep(concluded)


def as_tables(triples: Triples) -> list[MemoryTable]:
    return [MemoryTable(table) for table in triples.to_tables()]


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
