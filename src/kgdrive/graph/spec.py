"""What the converter needs to be told about a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kgdrive.mapping.prefixes import PREFIXES

LITERAL, RESOURCE = "rdfs:Literal", "rdfs:Resource"


@dataclass(frozen=True)
class GraphSpec:
    """Tells the converter which nodes to predict for, and which of their predicates have a special role.

    Attributes:
        target: The full IRI of the class of the nodes to predict for.
        label: The predicate whose object becomes `y`. It is never an edge or a feature.
        time: The predicate whose date becomes `time`.
        entity: The predicate from a target to the thing that it describes, such as from a reading to its sensor.
        prefixes: Namespaces by prefix, to shorten the names of types. The prefix "" drops its namespace.
    """

    target: str
    label: str | None = None
    time: str | None = None
    entity: str | None = None
    prefixes: Mapping[str, str] = field(default_factory=dict)

    def short(self, iri: str) -> str:
        for prefix, namespace in (*self.prefixes.items(), ("rdf", PREFIXES["rdf"]), ("rdfs", PREFIXES["rdfs"])):
            if iri.startswith(namespace):
                return f"{prefix}:" * bool(prefix) + iri.removeprefix(namespace)
        return iri
