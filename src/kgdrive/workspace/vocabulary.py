"""The names that the code relies on. The ontology describes them and the rest."""

from kgdrive.mapping.prefixes import PREFIXES as STANDARD_PREFIXES

KG = "https://w3id.org/kgdrive#"
PREFIXES = {"kg": KG} | {
    name: STANDARD_PREFIXES[name] for name in ("rdf", "rdfs", "xsd", "owl", "skos", "sosa", "prov", "dcterms")
}

# Names, and what tells how a drive was read or what it says of itself: these are for people and for verdicts.
_NO_INPUTS = frozenset(
    ["rdfs:label", "serialNumber", "reportedSerial", "wwn", "devicePath", "unread", "kind", "smartPassed",
     "failingAttribute", "selfTestPassed", "criticalWarning", "mediaErrors", "availableSpare", "spareThreshold",
     "percentageUsed", "grownDefects", "uncorrectedErrors"]
)  # fmt: skip


def is_input(path: str) -> bool:
    """Whether a model of hard disks may read a path from a reading, such as `drive/model/family`."""
    step = path.rpartition("/")[2]
    return step not in _NO_INPUTS and not (step.startswith("smart") and step.endswith("Packed"))
