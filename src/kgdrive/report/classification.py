"""Writes the text that `kgdrive classify` prints."""

from kgdrive.experiments.classify import Classification
from kgdrive.report.text import TextTable, count, printable

_SHOWN_PREDICTIONS = 10


def describe_classification(result: "Classification") -> str:
    lines = [
        f"Learnt {len(result.classes)} labels from {count(result.train_nodes, 'node')}, "
        f"in a graph of {count(result.triples, 'triple')}."
    ]
    for omitted in result.left_out:
        objects = f" to {', '.join(omitted.classes)}" if omitted.classes else ""
        lines.append(printable(f"Left out {omitted.predicate}{objects}: {omitted.reason}."))
    lines.append("--keep PREDICATE uses one all the same." if result.left_out else "No predicate restates the label.")
    if unlabelled := [row for row in result.predictions.to_pylist() if row["label"] is None]:
        rows = [[row["node"], row["predicted"], f"{row['probability']:.0%}"] for row in unlabelled[:_SHOWN_PREDICTIONS]]
        lines += ["", str(TextTable(["node", "predicted", "probability"], rows)), ""]
        lines.append(f"Predicted {count(len(unlabelled), 'node')} without a label. -o FILE.csv saves them all.")
    if result.accuracy is not None:
        lines.append(
            f"Accuracy: {result.accuracy:.1%} of {count(result.scored, 'test node')}. "
            f"Always giving the commonest label: {result.majority_accuracy:.1%}."
        )
    return "\n".join(lines)
