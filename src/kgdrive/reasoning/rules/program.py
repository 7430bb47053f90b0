"""Works out, for all of a workspace's rules together, what each may see and the order in which they run.

This is what keeps labels and later days away from the rules whose conclusions are inputs of the models.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import product

import networkx as nx

from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.reasoning.rules.patterns import Pattern
from kgdrive.reasoning.rules.rule import Rule, parse_rule
from kgdrive.reasoning.triples import broader, narrower
from kgdrive.workspace.derived import StoredRule
from kgdrive.workspace.vocabulary import KG

STATUS = KG + "status"
_STORED_RISKS = {KG + name for name in ("risk", "Prediction", "Predictor", "PredictionRun")}


class Sight(IntEnum):
    """How much of the graph a rule may see. It also sees the conclusions of the rules that see no more than it does."""

    INPUTS = 0  # One day and the days before it, without statuses. Only these rules feed the models.
    PAST = 1  # The same days, with statuses.
    ALL = 2  # Every day at once, and the stored risks.


class Program:
    """A set of rules, with the dependencies among them.

    Attributes:
        rules: The rules, sorted by name.
        sight: What each rule may see.
        stages: Groups of rules, in the order in which they run. Rules that read each other share a stage.
        recursive: The rules that read their own conclusions, directly or through other rules.
        reads_conclusions: Whether any rule reads what a rule concludes.
    """

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = sorted(rules, key=lambda rule: rule.name)
        self.sight = {rule: _widest_sight(rule) if rule.feeds is False else Sight.INPUTS for rule in self.rules}
        for _ in self.rules:  # A wider sight passes along a chain of rules, by at least one rule in each round.
            for rule in self.rules:
                self._widen_sight(rule)
        uses = nx.DiGraph({one: [other for other in self.rules if self._is_read_by(one, other)] for one in self.rules})
        self.reads_conclusions = uses.number_of_edges() > 0
        cycles = nx.condensation(uses)
        members = [cycles.nodes[cycle]["members"] for cycle in nx.topological_sort(cycles)]
        self.stages = [[rule for rule in self.rules if rule in stage] for stage in members]
        self.recursive = {rule for stage in members for rule in stage if len(stage) > 1 or uses.has_edge(rule, rule)}

    @classmethod
    def of(cls, stored: Sequence[StoredRule]) -> "Program":
        """Parses the rules that a manifest holds."""
        return cls(parse_rule(rule.name, rule.text, f"The rule {rule.name}") for rule in stored)

    def stored_rules(self) -> list[StoredRule]:
        """Returns the rules in the form in which the manifest holds them."""
        return [
            StoredRule(name=rule.name, text=rule.text, description=rule.description, feeds=sight == Sight.INPUTS)
            for rule, sight in self.sight.items()
        ]

    def up_to(self, sight: Sight) -> list[Rule]:
        """Returns the rules that see no more than `sight`."""
        return [rule for rule in self.rules if self.sight[rule] <= sight]

    def _is_read_by(self, one: Rule, other: Rule) -> bool:
        pairs = product(one.concludes, other.reads)
        return self.sight[one] <= self.sight[other] and any(_can_fit(*pair) for pair in pairs)

    def _widen_sight(self, rule: Rule) -> None:
        """Lets a rule see more if it names something that models may not see, since it would otherwise match nothing.

        The rule then no longer feeds the models. If its settings forbid the change, this raises an error.
        """
        for read in rule.reads:
            for name in _names(read):
                if (needed := self._sight_needed(name, read)) <= self.sight[rule]:
                    continue
                problem = f"The rule {rule.name} reads {name.replace(KG, 'kg:')}"
                if rule.feeds:
                    raise KgdriveError(f"{problem}, which models may not see. Write `# Feeds models: no`.")
                if needed > _widest_sight(rule):
                    raise KgdriveError(f"{problem}, which only a rule over all days sees. Remove `# Days before`.")
                self.sight[rule] = _widest_sight(rule)

    def _sight_needed(self, name: str, read: Pattern) -> Sight:
        """Returns the least sight with which the pattern `read` can find the predicate or class `name`."""
        if name == STATUS:
            return Sight.PAST
        if name in _STORED_RISKS:
            return Sight.ALL
        concluding = (r for r in self.rules if any(name in _names(c) and _can_fit(c, read) for c in r.concludes))
        return min((self.sight[rule] for rule in concluding), default=Sight.INPUTS)


def stated_predicates(rules: Iterable[Rule]) -> set[str] | None:
    """Returns the predicates that the rules read or conclude, with their subproperties. None means every predicate."""
    names: set[str] = set()
    for pattern in (pattern for rule in rules for pattern in (*rule.reads, *rule.concludes)):
        if pattern.predicates is None:
            return None
        names.update(*map(narrower, pattern.predicates))
    return names


def _widest_sight(rule: Rule) -> Sight:
    """Returns what a rule sees if it does not feed the models."""
    return Sight.ALL if rule.days_before is None else Sight.PAST


def _names(pattern: Pattern) -> list[str]:
    """Returns the predicates that a pattern names, with the class in place of rdf:type."""
    named = (pattern.object if name == RDF_TYPE else name for name in sorted(pattern.predicates or ()))
    return [name for name in named if isinstance(name, str)]


def _can_fit(concluded: Pattern, read: Pattern) -> bool:
    """Returns whether a triple that one pattern concludes, or one that it entails, could match the other."""
    if concluded.predicates and read.predicates and not any(broader(p) & read.predicates for p in concluded.predicates):
        return False
    return not (concluded.named_object and read.named_object) or read.named_object in broader(concluded.named_object)
