"""The RGCN paper's experiment as a page."""

from kgdrive.experiments.paper import PaperResult
from kgdrive.report.experiments import paper_method, paper_predictors, paper_verdict, scores_table
from kgdrive.report.figures.learning import confusion_matrices, loss_curves
from kgdrive.report.page import Chart, Page


def page(result: PaperResult) -> Page:
    predictors, losses = paper_predictors(result), {"training": result.train_loss, "validation": result.validation_loss}
    blocks = (
        " ".join(paper_method(result)),
        " ".join(paper_verdict(result)),
        scores_table(predictors),
        Chart("confusion", confusion_matrices(predictors), "The test readings, by true status and answer."),
        Chart("loss", loss_curves(losses, "Cross-entropy", result.best_epoch), "Measured without dropout."),
    )
    return Page("The RGCN paper's experiment", blocks, result.simulated)
