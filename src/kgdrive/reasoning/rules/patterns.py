"""Defines the outline of a SPARQL query: its triple patterns, and the limits on their variables.

`syntax` builds the outline of a rule, and `program` and `prune` use it to tell what the rule can read.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Var:
    """A variable of the query. A blank node in a pattern counts as one."""

    name: str


Node = Var | str | None  # A string is an IRI. None stands for a literal, or for any term.
Names = frozenset[str]


@dataclass(frozen=True)
class Pattern:
    """A triple pattern. Its predicate is a variable, a set of possible IRIs, or None for any predicate."""

    subject: Node
    predicate: Var | Names | None
    object: Node

    @property
    def predicates(self) -> Names | None:
        return self.predicate if isinstance(self.predicate, frozenset) else None

    @property
    def named_object(self) -> str | None:
        return self.object if isinstance(self.object, str) else None


@dataclass(frozen=True)
class AtLeast:
    """A comparison from a FILTER: `larger >= smaller`, or `larger > smaller` if it is strict."""

    larger: Var | int
    smaller: Var | int
    strict: bool


@dataclass(frozen=True)
class Match:
    """One way in which a group can match, such as one branch of a UNION.

    Attributes:
        patterns: The patterns that each such solution matches.
        limits: The comparisons that each such solution passes.
        choices: The IRIs that VALUES allows for some variables.
        inner: The nested groups (OPTIONAL, MINUS, EXISTS), each with the variables that are sure to be bound there.
    """

    patterns: tuple[Pattern, ...] = ()
    limits: tuple[AtLeast, ...] = ()
    choices: Mapping[Var, Names] = field(default_factory=dict)
    inner: tuple[tuple[frozenset[Var], "Group"], ...] = ()

    def __add__(self, other: "Match") -> "Match":
        choices = {**self.choices, **other.choices}
        return Match(self.patterns + other.patterns, self.limits + other.limits, choices, self.inner + other.inner)

    def with_inner(self, group: "Group") -> "Match":
        nodes = [node for pattern in self.patterns for node in (pattern.subject, pattern.object)]
        bound = frozenset(node for node in [*nodes, *self.choices] if isinstance(node, Var))
        return self + Match(inner=((bound, group),))


Group = list[Match]  # All the ways in which a group of patterns can match.


def all_patterns(group: Group) -> Iterator[Pattern]:
    """Yields every pattern of a group, including those of its nested groups."""
    for match in group:
        yield from match.patterns
        for _, inner in match.inner:
            yield from all_patterns(inner)
