"""What the converter needs to be told about a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.prefixes import PREFIXES

LITERAL, RESOURCE = "rdfs:Literal", "rdfs:Resource"


@dataclass(frozen=True)
class GraphSpec:
    """Tells the converter which nodes to predict for, and which of their predicates have a special role.

    Attributes:
        target: The full IRI of the class of the nodes to predict for. Without one there are no targets, and every
            number is an edge to a literal.
        label: The predicate whose object becomes `y`. It is never an edge or a feature.
        time: The predicate whose date becomes `time`, on any node. It is never an edge.
        entity: The predicate from a target to the thing that it describes, such as from a reading to its sensor.
        prefixes: Namespaces by prefix, to shorten the names of types. The prefix "" drops its namespace.
        time_unit: Whether `time` and `since` count days or seconds since 1970. In seconds, times of day and zone
            offsets count, and a plain date is its midnight. A time without a zone is taken as UTC.
    """

    target: str | None = None
    label: str | None = None
    time: str | None = None
    entity: str | None = None
    prefixes: Mapping[str, str] = field(default_factory=dict)
    time_unit: Literal["day", "second"] = "day"

    def __post_init__(self) -> None:
        if self.time_unit not in ("day", "second"):
            raise KgdriveError(f"time_unit must be 'day' or 'second', not {self.time_unit!r}.")

    @property
    def units_per_day(self) -> int:
        return 1 if self.time_unit == "day" else 86_400

    def short(self, iri: str) -> str:
        for prefix, namespace in (*self.prefixes.items(), ("rdf", PREFIXES["rdf"]), ("rdfs", PREFIXES["rdfs"])):
            if iri.startswith(namespace):
                return f"{prefix}:" * bool(prefix) + iri.removeprefix(namespace)
        return iri
