"""A forward comparison as text, and as a page."""

from kgdrive.experiments.compare_forward import Comparison, ForwardScores
from kgdrive.experiments.compare_paper import PaperComparison
from kgdrive.report import paper_comparison, standings
from kgdrive.report.figures import ranking
from kgdrive.report.page import Block, Chart, Heading, Page, as_text
from kgdrive.report.text import TextTable, count


def describe_comparison(result: Comparison | PaperComparison) -> str:
    return as_text(_summary(result) if isinstance(result, Comparison) else paper_comparison.summary(result))


def page(result: Comparison) -> Page:
    curves, days = {name: model.curves for name, model in result.models.items()}, count(result.horizon, "day")
    charts = [
        Chart(
            "precision-recall",
            ranking.precision_recall(curves, result.observed_rate),
            f"Precision is the share of flagged drive-days that a failure follows within {days}. AP is the area below.",
        ),
        Chart(
            "caught",
            ranking.catch_rate(curves),
            f"A drive is caught if it has an alarm in the {days} before it fails. The table reads the upright lines.",
        ),
    ]
    if probabilities := {name: curve for name, curve in curves.items() if len(curve.mean_risk)}:
        caption = "Drive-days grouped by risk. Above the line, the risk was too low. On the floor, none failed."
        charts.append(Chart("calibration", ranking.calibration(probabilities), caption))
    if any(len(curve.warning_days) for curve in curves.values()):
        figure = ranking.warning_time(curves, result.failing_drives, result.horizon)
        charts.append(Chart("warning", figure, f"From a drive's first alarm in its last {days} to its failure."))
    blocks = [*_summary(result), *standings.left_out(result.skipped), Heading("Figures")]
    if any(len(model.seeds) > 1 for model in result.models.values()):
        blocks.append("These show each predictor's first seed.")
    return Page("Predictors compared, forward in time", [*blocks, *charts], result.simulated)


def _summary(result: Comparison) -> list[Block]:
    drives = count(result.failing_drives, "simulated failing drive" if result.simulated else "failing drive")
    header = ["", "AP (95% interval)", "caught at 0.2%", "at 1%", "days of warning", "training", "saved as"]
    seeds = {name: [run.average_precision for run in model.seeds] for name, model in result.models.items()}
    spread = ", ".join(f"{name} {min(aps):.3f} to {max(aps):.3f}" for name, aps in seeds.items() if len(aps) > 1)
    return [
        f"Trained up to {result.trained_until}, scored from {result.first_day} to {result.last_day}: failure within "
        f"{count(result.horizon, 'day')}. {drives} in {count(result.drive_days, 'drive-day')}.",
        TextTable(header, [_row(name, model) for name, model in result.models.items()]),
        *standings.noise(result.models, result.best, "AP"),
        *[f"Figures are means of {max(map(len, seeds.values()))} seeds. AP by seed: {spread}."] * bool(spread),
        *_rule_note(result.models.get("rule")),
        f"AP: average precision over drive-days, where chance gets {result.observed_rate:.2g}; its intervals resample "
        "drives. Caught: failing drives with an alarm, when 0.2% or 1% of healthy ones get a false alarm. "
        "Days of warning: the median, at 1%.",
        *standings.leaderboard(result.leaderboard),
    ]


def _row(name: str, model: ForwardScores) -> list[str]:
    return [
        name,
        standings.with_interval(model.average_precision, model),
        *(
            "-" if share is None else f"{share:.1%}"
            for share in (model.caught_at_0_2_percent, model.caught_at_1_percent)
        ),
        "-" if model.median_warning_days is None else f"{model.median_warning_days:.0f}",
        f"{model.training_seconds:,.1f} s",
        model.saved_as,
    ]


def _rule_note(rule: ForwardScores | None) -> list[Block]:
    """Its zeros would otherwise read as if it caught nothing."""
    if not rule or not 0.002 < (flagged := rule.curves.false_alarms[0]) < 1:
        return []
    caught = rule.curves.caught[0]
    return [f"The rule has no threshold to raise: it flags {flagged:.1%} of healthy drives, and catches {caught:.1%}."]
