"""Writes the short summaries that `kgdrive build-kg`, `remove`, `info` and `train-rgcn` print."""

import textwrap

from kgdrive.evaluation.metrics import Quality
from kgdrive.ingest.build_report import BuildReport
from kgdrive.ingest.removal import RemovalReport
from kgdrive.report.text import TextTable, count, number_cell, with_interval
from kgdrive.workspace.info import Info
from kgdrive.workspace.models import Card, PeriodScores


def describe_build(report: BuildReport) -> str:
    lines = []
    if report.tables_restored:
        lines.append(f"Repaired {count(report.tables_restored, 'damaged table')}.")
    if report.days_remapped:
        lines.append(f"Mapped {count(report.days_remapped, 'day')} anew.")
    if report.columns_to_read:
        lines.append("These columns need their files again. `kgdrive build-kg --again FILES` fills them:")
        lines += textwrap.wrap(", ".join(report.columns_to_read), 100, initial_indent="  ", subsequent_indent="  ")
    if report.files_read or report.files_known:
        lines.append(f"Read {count(report.files_read, 'file')}: {count(report.readings_added, 'new reading')}.")
    if report.files_known:
        lines.append(f"Passed over {count(report.files_known, 'file')} that had been added before. --again reads them.")
    if report.files_grown:
        lines.append(f"{count(report.files_grown, 'file')} began with rows that had been added. Only new rows counted.")
    if report.rows_without_serial:
        lines.append(f"Set aside {count(report.rows_without_serial, 'row')} with no serial number.")
    if report.conflicts:
        lines.append(
            f"{count(report.conflicts, 'reading')} came in differing rows. In each column the later value won, "
            "unless its row had been added before; failure flags were kept."
        )
    for context in report.contexts:
        when = f"dated {context.first_day} to {context.last_day}" if context.first_day else "undated, so for every day"
        state = "Stored" if context.changed else "No change to"
        lines.append(f"{state} the context {context.name!r}: {count(context.triples, 'triple')}, {when}.")
    return "\n".join(lines) or "No table is damaged, and there was nothing to add."


def describe_removal(report: RemovalReport) -> str:
    lines = [f"Removed the context {name!r}." for name in report.contexts]
    if report.readings:
        lines.append(
            f"Removed {count(report.readings, 'reading')} on {count(report.days, 'day')}. "
            "`kgdrive build-kg --again FILES` brings them back."
        )
    return "\n".join(lines) or "Nothing had to be removed."


def describe_contents(info: Info) -> str:
    """Names the workspace's mapping, context tables, rules and models."""
    lists = {"Context": info.contexts, "Rules": info.rules}
    others = "".join(f" {title}: {', '.join(names)}." for title, names in lists.items() if names)
    return f"Mapping: {info.mapping or 'none yet'}.{others} Models: {', '.join(info.models) or 'none yet'}."


def describe_workspace(info: Info) -> str:
    """Says how many drives, days, readings and triples the workspace holds."""
    if not info.days:
        return f"{info.workspace} holds no readings yet."
    drives = count(info.drives, "drive", info.simulated)
    return (
        f"{info.workspace} holds {drives} on {count(info.days, 'day')}, {info.first_day} to {info.last_day}:\n"
        f"{count(info.readings, 'reading')}, {count(info.failures, 'failure')}, {count(info.triples, 'triple')}."
    )


def describe_card(card: Card) -> str:
    """Says what a newly trained model learnt from, and how well it scored."""
    data, parts = card.data, []
    if scores := card.backtest:
        parts.append(f"Backtest: trained on the days before {scores.first_day}, scored from then to {scores.last_day}.")
    elif scores := card.held_out:
        parts.append(
            f"Held-out drives, {scores.first_day} to {scores.last_day}. These are training days: not a backtest."
        )
    if scores:
        parts.append(_describe_scores(scores, data.simulated))
    parts.append(
        f"Saved the model {card.name!r}: the risk of failure within {count(card.horizon, 'day')}.\n"
        f"Trained on {count(data.drives, 'drive', data.simulated)} with {count(data.failures, 'failure')}, "
        f"{data.first_day} to {data.last_day}.\n"
        f"Inputs: {', '.join(card.inputs) or 'none'}."
    )
    if card.neighbours:
        parts.append(f"It hears of other drives by: {', '.join(card.neighbours)}.")
    for reason in dict.fromkeys(card.unused.values()):
        parts.append(f"Not used ({reason}): {', '.join(name for name, why in card.unused.items() if why == reason)}.")
    return "\n".join(parts)


def _describe_scores(scores: PeriodScores, simulated: bool) -> str:
    def row(name: str, quality: Quality, interval: tuple[float, float] | None) -> list[str]:
        caught = (quality.caught_at_0_2_percent, quality.caught_at_1_percent)
        precision = with_interval(quality.average_precision, interval, ".3f")
        return [name, precision, *(number_cell(share, ".0%") for share in caught)]

    header = ["", "average precision (95% interval)", "caught at 0.2% false alarms", "at 1%"]
    model = scores.model
    rows = [row("RGCN", model, scores.model_interval)]
    rows += [row("sum of counters", scores.counters, scores.counters_interval)]
    kind = "simulated drive" if simulated else "drive"
    return (
        f"\n{TextTable(header, rows)}\n\n"
        f"{count(model.failing_drives, f'failing {kind}')} in {count(model.drive_days, 'drive-day')}. "
        f"Mean risk {model.mean_risk:.2%}, observed {model.observed_rate:.2%}.\n"
    )
