"""A workspace's rules together: what each may see, and the order in which they run."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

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
    """What a rule's store holds. It also has the conclusions of the rules that see no more than it does."""

    INPUTS = 0  # a day and those before it, without statuses
    PAST = 1  # the same, with statuses
    ALL = 2  # every day at once, and stored risks


class Program:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = sorted(rules, key=lambda rule: rule.name)
        self.sight = {rule: _beyond_inputs(rule) if rule.feeds is False else Sight.INPUTS for rule in self.rules}
        for rule in self.rules * len(self.rules):  # enough passes for the longest chain
            self._widen_sight(rule)
        uses = nx.DiGraph()
        uses.add_nodes_from(self.rules)
        uses.add_edges_from((one, other) for one in self.rules for other in self.rules if self._feeds_into(one, other))
        self.is_read = {rule for rule in self.rules if uses.out_degree(rule)}
        cycles = nx.condensation(uses)
        members = [cycles.nodes[cycle]["members"] for cycle in nx.topological_sort(cycles)]
        self.stages = [[rule for rule in self.rules if rule in stage] for stage in members]
        self.recursive = {
            rule for stage in self.stages for rule in stage if len(stage) > 1 or uses.has_edge(rule, rule)
        }

    @classmethod
    def of(cls, stored: Sequence[StoredRule]) -> "Program":
        return cls(parse_rule(rule.name, rule.text, f"The rule {rule.name}") for rule in stored)

    def stored(self, rule: Rule) -> StoredRule:
        feeds = self.sight[rule] == Sight.INPUTS
        return StoredRule(name=rule.name, text=rule.text, description=rule.description, feeds=feeds)

    def up_to(self, sight: Sight) -> list[Rule]:
        return [rule for rule in self.rules if self.sight[rule] <= sight]

    def _feeds_into(self, one: Rule, other: Rule) -> bool:
        pairs = ((concluded, read) for concluded in one.concludes for read in other.reads)
        return self.sight[one] <= self.sight[other] and any(_can_fit(*pair) for pair in pairs)

    def _widen_sight(self, rule: Rule) -> None:
        """A rule that asks by name for what models may not see would match nothing, so it stops feeding them."""
        for read in rule.reads:
            for name in _names(read):
                sources = [
                    s
                    for other, s in self.sight.items()
                    if any(name in _names(c) and _can_fit(c, read) for c in other.concludes)
                ]
                least = (
                    Sight.PAST if name == STATUS else Sight.ALL if name in _STORED_RISKS else min(sources, default=0)
                )
                if least <= self.sight[rule]:
                    continue
                problem = f"The rule {rule.name} reads {name.replace(KG, 'kg:')}"
                if rule.feeds:
                    raise KgdriveError(f"{problem}, which models may not see. Write `# Feeds models: no`.")
                if least > _beyond_inputs(rule):
                    raise KgdriveError(f"{problem}, which only a rule over all days sees. Remove `# Days before`.")
                self.sight[rule] = _beyond_inputs(rule)


def stated_predicates(patterns: Iterable[Pattern]) -> set[str] | None:
    """All that can entail a match of one of the patterns. None is every predicate."""
    names: set[str] = set()
    for pattern in patterns:
        if pattern.predicates is None:
            return None
        names.update(*map(narrower, pattern.predicates))
    return names


def _beyond_inputs(rule: Rule) -> Sight:
    return Sight.ALL if rule.days_before is None else Sight.PAST


def _names(pattern: Pattern) -> list[str]:
    """Its predicates or, for `a`, its class."""
    named = (pattern.object if name == RDF_TYPE else name for name in sorted(pattern.predicates or ()))
    return [name for name in named if isinstance(name, str)]


def _can_fit(concluded: Pattern, read: Pattern) -> bool:
    if concluded.predicates and read.predicates and not any(broader(p) & read.predicates for p in concluded.predicates):
        return False
    return not (concluded.named_object and read.named_object) or read.named_object in broader(concluded.named_object)
