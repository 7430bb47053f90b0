"""The outline of a SPARQL query: its triple patterns, and the limits on their variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Var:
    name: str


Node = Var | str | None  # text is an IRI; None is a literal, or anything
Names = frozenset[str]


@dataclass(frozen=True)
class Pattern:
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
    """`larger >= smaller`, or `>` if strict."""

    larger: Var | int
    smaller: Var | int
    strict: bool


@dataclass(frozen=True)
class Match:
    """One way for a group to match: each solution of that kind fits all of these patterns and limits."""

    patterns: tuple[Pattern, ...] = ()
    limits: tuple[AtLeast, ...] = ()
    choices: Mapping[Var, Names] = field(default_factory=dict)  # from VALUES
    inner: tuple[tuple[frozenset[Var], "Group"], ...] = ()  # OPTIONAL and the like, with the variables sure to be bound

    def __add__(self, other: "Match") -> "Match":
        choices = {**self.choices, **other.choices}
        return Match(self.patterns + other.patterns, self.limits + other.limits, choices, self.inner + other.inner)

    def with_inner(self, group: "Group") -> "Match":
        nodes = [node for pattern in self.patterns for node in (pattern.subject, pattern.object)]
        bound = frozenset(node for node in [*nodes, *self.choices] if isinstance(node, Var))
        return self + Match(inner=((bound, group),))


Group = list[Match]


def all_patterns(group: Group) -> Iterator[Pattern]:
    for match in group:
        yield from match.patterns
        for _, inner in match.inner:
            yield from all_patterns(inner)
