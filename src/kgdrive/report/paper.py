"""Presents the RGCN paper's experiment, `kgdrive train-rgcn --preset paper`, as text and as an HTML report."""

from dataclasses import astuple

from kgdrive.evaluation.confusion import Confusion
from kgdrive.experiments.paper import PaperResult
from kgdrive.experiments.status_task import ALWAYS_GOOD, WEIGHTED
from kgdrive.report.figures.training import confusion_matrices, loss_curves
from kgdrive.report.page import Chart, Page
from kgdrive.report.text import TextTable, count

_NAMES = {"rgcn": "RGCN", WEIGHTED: "weighted RGCN", ALWAYS_GOOD: 'always "good"'}


def describe_paper(result: PaperResult) -> str:
    rows = [
        [name, status, *(f"{cell:,}" for cell in cells)]
        for name, confusion in _confusions(result).items()
        for status, cells in zip(("good", "failed"), confusion.matrix, strict=True)
    ]
    matrices = TextTable(["", "true status", "answered good", "answered failed"], rows)
    ending = [*_conclusion(result), f"The weights of the paper's network are in {result.weights}."]
    return "\n".join([*_method(result), "", str(matrices), "", str(_scores_table(result)), "", *ending])


def page(result: PaperResult) -> Page:
    losses = {"training": result.train_loss, "validation": result.validation_loss}
    blocks = (
        " ".join(_method(result)),
        " ".join(_conclusion(result)),
        _scores_table(result),
        Chart("confusion", confusion_matrices(_confusions(result)), "The test readings, by true status and answer."),
        Chart("loss", loss_curves(losses, "Cross-entropy", result.best_epoch), "The paper's network."),
    )
    return Page("The RGCN paper's experiment", blocks, result.simulated)


def _confusions(result: PaperResult) -> dict[str, Confusion]:
    return {_NAMES[kind]: test for kind, test in result.tests.items()}


def _scores_table(result: PaperResult) -> TextTable:
    rows = []
    for kind, shown in (("failed", "failed"), ("weighted", "both, by size")):
        for name, test in result.tests.items():
            scores = (f"{score:.3%}" for score in (test.accuracy, *astuple(getattr(test, kind))))
            precision = result.average_precision[name] if kind == "failed" else None
            rows.append([_NAMES[name], shown, *scores, "" if precision is None else f"{precision:.3f}"])
    return TextTable(["", "class", "accuracy", "precision", "recall", "F1", "AGF", "AP"], rows)


def _method(result: PaperResult) -> list[str]:
    absent = f" No reading has {', '.join(result.missing)}." if result.missing else ""
    return [
        "The RGCN paper's experiment: a reading's status on its own day, with rows split 70/30 at random.",
        f"{count(result.readings, 'reading', result.simulated)} ({result.distinct_readings:,} nodes), "
        f"{result.failures:,} of them failed, {result.first_day} to {result.last_day}.",
        f"Attributes: {', '.join(result.attributes)}.{absent}",
        f"The paper's network ran for {count(len(result.train_loss), 'epoch')}, and kept epoch {result.best_epoch}.",
        "The weighted RGCN also reads each reading's own values, and gives failed readings more weight.",
        f'It answers "failed" from a score of {result.threshold:.3f}, which the validation readings chose.',
    ]


def _conclusion(result: PaperResult) -> list[str]:
    """Says how the networks did against the baseline that always answers "good"."""
    test, weighted, failed = result.test, result.weighted_test, sum(result.test.matrix[1])
    gain = test.true_positives - test.false_positives
    against = f"{abs(gain):,} {'more' if gain > 0 else 'fewer'} right than" if gain else "as many right as"
    return [
        f"The paper's network found {test.true_positives:,} of {count(failed, 'failed test reading')}, "
        f'with {count(test.false_positives, "false alarm")}: {against} by always answering "good".',
        f"The weighted RGCN found {weighted.true_positives:,}, with {count(weighted.false_positives, 'false alarm')}.",
        "These networks forecast nothing, so `predict` does not use them.",
    ]
