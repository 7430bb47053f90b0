"""What `train-rgcn --preset paper` and `classify` say."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING

from kgdrive.evaluation.confusion import Confusion
from kgdrive.report.text import TextTable, count, printable

if TYPE_CHECKING:
    from kgdrive.experiments.classify import Classification
    from kgdrive.experiments.paper import PaperResult

_SHOWN_PREDICTIONS = 10


def scores_table(predictors: Mapping[str, Confusion]) -> TextTable:
    rows = [
        [name, kind, *(f"{score:.3%}" for score in (confusion.accuracy, *astuple(scores)))]
        for kind in ("failed", "weighted")
        for name, confusion in predictors.items()
        for scores in [getattr(confusion, kind)]
    ]
    return TextTable(["", "class", "accuracy", "precision", "recall", "F1", "AGF"], rows)


def paper_predictors(result: "PaperResult") -> dict[str, Confusion]:
    return {"RGCN": result.test, 'always "good"': result.baseline}


def paper_method(result: "PaperResult") -> list[str]:
    absent = f" No reading has {', '.join(result.missing)}." if result.missing else ""
    return [
        "The RGCN paper's experiment: a reading's status on its own day, with rows split 70/30 at random.",
        f"{count(result.readings, 'simulated reading' if result.simulated else 'reading')} "
        f"({result.distinct_readings:,} nodes), {result.failures:,} of them failed, "
        f"{result.first_day} to {result.last_day}.",
        f"Attributes: {', '.join(result.attributes)}.{absent}",
        f"Trained for {count(len(result.train_loss), 'epoch')}, and kept epoch {result.best_epoch}.",
    ]


def paper_verdict(result: "PaperResult") -> list[str]:
    test, failed = result.test, sum(result.test.matrix[1])
    gain = test.true_positives - test.false_positives
    against = f"{abs(gain):,} {'more' if gain > 0 else 'fewer'} right than" if gain else "as many right as"
    return [
        f"It found {test.true_positives:,} of {count(failed, 'failed test reading')}, "
        f'with {count(test.false_positives, "false alarm")}: {against} by always answering "good".',
        "This network forecasts nothing, so `predict` does not use it.",
    ]


def describe_paper(result: "PaperResult") -> str:
    predictors = paper_predictors(result)
    rows = [
        [name, status, *(f"{cell:,}" for cell in cells)]
        for name, confusion in predictors.items()
        for status, cells in zip(("good", "failed"), confusion.matrix, strict=True)
    ]
    matrices = TextTable(["", "true status", "answered good", "answered failed"], rows)
    ending = [*paper_verdict(result), f"Its weights are in {result.weights}."]
    return "\n".join([*paper_method(result), "", str(matrices), "", str(scores_table(predictors)), "", *ending])


def describe_classification(result: "Classification") -> str:
    lines = [
        f"Learnt {len(result.classes)} labels from {count(result.train_nodes, 'node')}, "
        f"in a graph of {count(result.triples, 'triple')}."
    ]
    for each in result.left_out:
        objects = f" to {', '.join(each.classes)}" if each.classes else ""
        lines.append(printable(f"Left out {each.predicate}{objects}: {each.reason}."))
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
