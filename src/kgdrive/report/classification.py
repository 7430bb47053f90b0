"""Writes the text that `kgdrive classify` prints."""

from kgdrive.experiments.classification import Classification
from kgdrive.report.text import TextTable, count, printable

_SHOWN_PREDICTIONS = 10
_METRICS = {
    "auroc": ("AUROC", ".3f"),
    "average_precision": ("AP", ".3f"),
    "accuracy": ("accuracy", ".1%"),
    "mae": ("MAE", ".4g"),
}
_CELLS = {"probability": ".0%", "predicted": ".4g"}  # the format of each column, where it holds numbers


def describe_classification(result: Classification) -> str:
    noun = "row" if result.is_dated else "node"
    learnt = f"{len(result.classes)} labels" if result.classes else "a number"
    lines = [
        f"Learnt {learnt} from {count(result.train_nodes, noun)}, in a graph of {count(result.triples, 'triple')}."
    ]
    if result.validation_nodes:
        then = ", and were then learnt from too" if result.is_dated else ""
        lines.append(f"The validation {noun}s ({result.validation_nodes:,}) chose how long to train{then}.")
    for omitted in result.left_out:
        objects = f" to {', '.join(omitted.classes)}" if omitted.classes else ""
        lines.append(printable(f"Left out {omitted.predicate}{objects}: {omitted.reason}."))
    lines.append("--keep PREDICATE uses one all the same." if result.left_out else "No predicate restates the label.")
    lines += [printable(f"Did not use {predicate}: {reason}.") for predicate, reason in result.unused.items()]
    if unlabelled := len(result.predictions) - result.scored:
        lines += ["", str(_unlabelled(result)), ""]
        lines.append(f"Predicted {count(unlabelled, noun)} without a label. -o FILE.csv saves them all.")
    if result.accuracy is not None and not result.is_dated:
        lines.append(
            f"Accuracy: {result.accuracy:.1%} of {count(result.scored, 'test node')}. "
            f"Always giving the commonest label: {result.majority_accuracy:.1%}."
        )
    elif result.scores:
        lines += ["", str(_scores(result, count(result.scored, f"test {noun}")))]
        if "average_precision" in result.scores["rgcn"]:
            lines += ["", printable(f"AP is the average precision for the label {result.positive}.")]
    return "\n".join(lines)


def _unlabelled(result: Classification) -> TextTable:
    table = result.predictions.filter(result.predictions["label"].is_null())[:_SHOWN_PREDICTIONS]
    header = table.column_names[: table.column_names.index("label")]
    rows = [
        [format(cell, _CELLS[name]) if isinstance(cell, float) else str(cell) for name, cell in row.items()]
        for row in table.select(header).to_pylist()
    ]
    return TextTable(header, rows)


def _scores(result: Classification, heading: str) -> TextTable:
    constant = "Always the commonest label" if result.classes else "Always the median"
    models = {"rgcn": "RGCN", "lightgbm": "LightGBM on the pooled rows", "constant": constant}
    shown = {name: each for name, each in _METRICS.items() if name in result.scores["rgcn"]}
    rows = [
        [models[model], *(format(scores[name], spec) for name, (_, spec) in shown.items())]
        for model, scores in result.scores.items()
    ]
    return TextTable([heading, *(title for title, _ in shown.values())], rows)
