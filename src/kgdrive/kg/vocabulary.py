"""The names that the code relies on. The ontology describes them and the rest."""

from kgdrive.mapping.parse import PREFIXES as STANDARD_PREFIXES

KG = "https://w3id.org/kgdrive#"
PREFIXES = {"kg": KG} | {
    name: STANDARD_PREFIXES[name] for name in ("rdf", "rdfs", "xsd", "owl", "skos", "sosa", "prov", "dcterms")
}
