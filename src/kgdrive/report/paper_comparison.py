"""Presents the result of `kgdrive compare --protocol paper` as text and as an HTML report."""

from dataclasses import astuple

from kgdrive.experiments.compare_paper import PaperComparison
from kgdrive.experiments.status_task import ALWAYS_GOOD, WEIGHTED
from kgdrive.report.comparison_parts import differences, leaderboard, left_out, with_interval
from kgdrive.report.figures.training import confusion_matrices, loss_curves
from kgdrive.report.page import Block, Chart, Heading, Page
from kgdrive.report.text import TextTable, count

_WEIGHTED_NOTE = (
    f"rgcn is the paper's network, whose threshold is one half. {WEIGHTED} also reads each reading's own values, gives "
    "failed readings more weight and, like H2O, takes its threshold from the validation readings."
)


def summary(result: PaperComparison) -> list[Block]:
    """Returns the paragraphs and tables that both the terminal and the report show."""
    models = {_label(name): model for name, model in result.models.items()}
    readings = count(result.readings, "reading", result.simulated)
    good, failed = map(sum, result.models[ALWAYS_GOOD].test.matrix)
    header = [
        "failed class",
        "found",
        "false alarms",
        "precision",
        "recall",
        "F1 (95% interval)",
        "AGF",
        "AP",
        "training",
    ]
    failed_class, weighted = [], []
    for name, model in models.items():
        found, false_alarms = model.test.true_positives, model.test.false_positives
        precision, recall, f1, agf = astuple(model.test.failed)
        scores = (
            f"{precision:.3f}",
            f"{recall:.3f}",
            with_interval(f1, model),
            f"{agf:.3f}",
            f"{model.average_precision:.3f}",
        )
        failed_class.append([name, f"{found:,}", f"{false_alarms:,}", *scores, f"{model.training_seconds:,.1f} s"])
        weighted.append([name, *(f"{score:.3%}" for score in (model.test.accuracy, *astuple(model.test.weighted)))])
    verdict = differences(models, _label(result.best), "F1 for the failed class")
    splits = f", in {len(result.seeds)} splits added up" if len(result.seeds) > 1 else ""
    missing = f"Of the paper's nine attributes, the readings lack {', '.join(result.missing)}."
    return [
        f"The paper's protocol: the status on the day, of {readings} split at random. "
        f"Tested on {good + failed:,}, of which {failed:,} failed{splits}.",
        *([missing] if result.missing else []),
        TextTable(["both classes, by size", "accuracy", "precision", "recall", "F1", "AGF"], weighted),
        TextTable(header, failed_class),
        *(verdict if result.models[result.best].test.true_positives else ["No predictor found a failed reading."]),
        *([_WEIGHTED_NOTE] if WEIGHTED in models else []),
        'The scores of both classes follow the good readings, so answering "good" to everything gets nearly the same. '
        "AP needs no threshold. No score here is a forecast: the forward protocol gives those.",
        *leaderboard(result.leaderboard),
    ]


def page(result: PaperComparison) -> Page:
    matrices = confusion_matrices({_label(name): model.test for name, model in result.models.items()})
    charts = [Chart("confusion", matrices, "Test readings. A cell's shade is its share of its row.")]
    if history := result.history:
        losses = {"training": history.train_loss, "validation": history.validation_loss}
        charts.append(Chart("loss", loss_curves(losses, "Cross-entropy", history.best_epoch), "The paper's RGCN."))
    blocks = [*summary(result), *left_out(result.skipped), Heading("Figures"), *charts]
    return Page("Predictors compared, the RGCN paper's way", blocks, result.simulated)


def _label(name: str) -> str:
    return 'always "good"' if name == ALWAYS_GOOD else name
