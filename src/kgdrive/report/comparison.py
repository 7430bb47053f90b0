"""Presents the result of `kgdrive compare` as text and as an HTML report.

This module covers the forward protocol, which trains on earlier days and scores later ones. `paper_comparison.py`
covers the RGCN paper's protocol.
"""

from kgdrive.experiments.compare_paper import PaperComparison
from kgdrive.experiments.comparison import Comparison, ForwardScores
from kgdrive.report import paper_comparison
from kgdrive.report.comparison_parts import differences, leaderboard, left_out, with_interval
from kgdrive.report.figures.forecast_quality import calibration, catch_rate, precision_recall, warning_time
from kgdrive.report.page import Block, Chart, Heading, Page, as_text
from kgdrive.report.text import TextTable, count, number_cell


def describe_comparison(result: Comparison | PaperComparison) -> str:
    """Returns the text that the command prints, under either protocol."""
    return as_text(_summary(result) if isinstance(result, Comparison) else paper_comparison.summary(result))


def page(result: Comparison) -> Page:
    curves = {name: model.curves for name, model in result.models.items()}
    days = count(result.horizon, "day")
    caption = f"Precision is the share of flagged drive-days that a failure follows within {days}."
    caption += " AP is the area below."
    charts = [Chart("precision-recall", precision_recall(curves, result.observed_rate), caption)]
    caption = f"A drive is caught if it has an alarm in the {days} before it fails. The table reads the upright lines."
    charts.append(Chart("caught", catch_rate(curves), caption))
    if any(len(curve.mean_risk) for curve in curves.values()):
        caption = "Drive-days grouped by risk. Above the line, the risk was too low. On the floor, none failed."
        charts.append(Chart("calibration", calibration(curves), caption))
    if any(len(curve.warning_days) for curve in curves.values()):
        figure = warning_time(curves, result.failing_drives, result.horizon)
        charts.append(Chart("warning", figure, f"From a drive's first alarm in its last {days} to its failure."))
    blocks = [*_summary(result), *left_out(result.skipped), Heading("Figures")]
    if any(len(model.seeds) > 1 for model in result.models.values()):
        blocks.append("These show each predictor's first seed.")
    return Page("Predictors compared, forward in time", [*blocks, *charts], result.simulated)


def _summary(result: Comparison) -> list[Block]:
    drives = count(result.failing_drives, "failing drive", result.simulated)
    header = ["", "AP (95% interval)", "caught at 0.2%", "at 1%", "days of warning", "training", "saved as"]
    return [
        f"Trained up to {result.trained_until}, scored from {result.first_day} to {result.last_day}: failure within "
        f"{count(result.horizon, 'day')}. {drives} in {count(result.drive_days, 'drive-day')}.",
        TextTable(header, [_row(name, model) for name, model in result.models.items()]),
        *differences(result.models, result.best, "AP"),
        *_seeds_note(result),
        *_given_note(result),
        *_rule_note(result.models.get("rule")),
        f"AP: average precision over drive-days, where chance gets {result.observed_rate:.2g}; its intervals resample "
        "drives. Caught: failing drives with an alarm, when 0.2% or 1% of healthy ones get a false alarm. "
        "Days of warning: the median, at 1%.",
        *leaderboard(result.leaderboard),
    ]


def _row(name: str, model: ForwardScores) -> list[str]:
    return [
        name,
        with_interval(model.average_precision, model),
        number_cell(model.caught_at_0_2_percent, ".1%"),
        number_cell(model.caught_at_1_percent, ".1%"),
        number_cell(model.median_warning_days, ".0f"),
        "-" if model.training_seconds is None else f"{model.training_seconds:,.1f} s",
        model.saved_as or "-",
    ]


def _seeds_note(result: Comparison) -> list[Block]:
    """Gives the range of average precision of each model that was trained with several seeds."""
    seeds = {name: [run.average_precision for run in model.seeds] for name, model in result.models.items()}
    ranges = ", ".join(f"{name} {min(aps):.3f} to {max(aps):.3f}" for name, aps in seeds.items() if len(aps) > 1)
    return [f"Figures are means of {max(map(len, seeds.values()))} seeds. AP by seed: {ranges}."] if ranges else []


def _given_note(result: Comparison) -> list[Block]:
    """Says which risks came from outside, and how many rows each predictor left without a risk."""
    notes: list[Block] = [
        f"{name} has no risk for {model.missing_rows:,} of the {result.drive_days:,} drive-days, which rank last."
        for name, model in result.models.items()
        if model.missing_rows
    ]
    if given := [name for name, model in result.models.items() if model.saved_as is None]:
        notes.append(
            f"Given by --scores: {', '.join(given)}. Such a model must learn from no day after {result.trained_until}."
        )
    return notes


def _rule_note(rule: ForwardScores | None) -> list[Block]:
    """Explains the rule's row when it raises too many false alarms for the table, which then shows 0% caught."""
    if not rule or not 0.002 < (flagged := rule.curves.false_alarms[0]) < 1:
        return []
    caught = rule.curves.caught[0]
    return [f"The rule has no threshold to raise: it flags {flagged:.1%} of healthy drives, and catches {caught:.1%}."]
