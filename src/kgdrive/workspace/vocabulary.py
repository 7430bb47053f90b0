"""The RDF namespaces of the drive graph, and the properties that models must not read.

The ontology in `ontology/` describes every term.
"""

from kgdrive.mapping.prefixes import PREFIXES as STANDARD_PREFIXES

KG = "https://w3id.org/kgdrive#"
PREFIXES = {"kg": KG} | {
    name: STANDARD_PREFIXES[name] for name in ("rdf", "rdfs", "xsd", "owl", "skos", "sosa", "prov", "dcterms")
}

# Identifiers, details of how a drive was read, and a drive's own health reports. Only people and verdicts use them.
_NOT_MODEL_INPUTS = frozenset(
    ["rdfs:label", "serialNumber", "reportedSerial", "wwn", "devicePath", "unread", "kind", "smartPassed",
     "failingAttribute", "selfTestPassed", "criticalWarning", "mediaErrors", "availableSpare", "spareThreshold",
     "percentageUsed", "grownDefects", "uncorrectedErrors", "anyStatusFailed", "failedSelfTests", "failingAttributes",
     "errorLogEntries", "pendingDefects", "temperatureLimit", "bay", "droppedFrom", "redundancy", "groupSize",
     "lostDrives", "enclosureSlot"]
)  # fmt: skip


def is_input(path: str) -> bool:
    """Tells whether a model may use the value at the end of a path from a reading, such as `drive/model/family`.

    A packed number holds several counters in its bits, so only its decoded value is an input. `kg:status` is the
    label, which the conversion to tensors keeps apart.
    """
    step = path.rpartition("/")[2]
    return step not in _NOT_MODEL_INPUTS and not (step.startswith("smart") and step.endswith("Packed"))
