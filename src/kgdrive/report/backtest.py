"""Presents the result of `kgdrive backtest` as text and as an HTML report. The /model web page reuses the parts."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgdrive.evaluation.replay import ALARM_SHARE, PeriodResult
from kgdrive.experiments.backtest import Backtest
from kgdrive.report.figures.style import BLUE, GREEN, MUTED, ORANGE, new_figure, styled
from kgdrive.report.page import Block, Chart, Heading, Page
from kgdrive.report.text import TextTable, count, number_cell

_MAX_DATE_LABELS = 6


def describe_backtest(result: Backtest) -> str:
    return "\n\n".join(["\n".join(summary(result)), str(table(result)), "\n".join(legend(result))])


def page(result: Backtest) -> Page:
    blocks: list[Block] = [*summary(result), table(result), *charts(result), Heading("How to read it"), *legend(result)]
    return Page("Backtest", blocks, result.simulated)


def charts(result: Backtest) -> list[Chart]:
    caught = "Failures in each period, those with an alarm before, and those that the weekly plan prevented."
    drawn = [Chart("caught", _bars(result.periods, {"failures": MUTED, "caught": BLUE, "prevented": GREEN}), caught)]
    if with_outcome := [period for period in result.periods if period.expected is not None]:
        caption = f"Failures within {count(result.horizon, 'day')} of the period's average day: forecast and real."
        drawn.append(Chart("expected", _bars(with_outcome, {"actual": MUTED, "expected": ORANGE}), caption))
    return drawn


def summary(result: Backtest) -> list[str]:
    """Returns the opening sentences: what was replayed, and how many failures were caught."""
    total = result.total
    lines = [
        f"Replayed {total.first_day} to {total.last_day} on {count(total.drives, 'drive', result.simulated)}, "
        f"with the model {result.model!r} trained anew every {count(result.every, 'day')}."
    ]
    if not total.failures:
        return [*lines, "No drive failed on those days, so there was nothing to catch."]
    alarms = "" if total.false_alarms is None else f", with false alarms for {count(total.false_alarms, 'drive')}"
    return [
        *lines,
        f"Alarms caught {total.caught:,} of {count(total.failures, 'failure')}{alarms}.",
        f"Replacing the top {result.top:,} each week, {count(total.replaced, 'drive')} in all, "
        f"would have prevented {total.prevented:,} ({total.prevented / total.failures:.0%}).",
    ]


def table(result: Backtest) -> TextTable:
    def row(name: str, period: PeriodResult) -> list[str]:
        return [
            name,
            *(number_cell(number, ",") for number in (period.failures, period.caught, period.false_alarms)),
            *(number_cell(number, ",.1f") for number in (period.expected, period.actual)),
            *(number_cell(number, ",") for number in (period.replaced, period.prevented)),
            number_cell(period.average_precision, ".3f"),
        ]

    header = ["period", "failures", "caught", "false alarms", "expected", "actual", "replaced", "prevented", "AP"]
    rows = [row(f"{period.first_day} to {period.last_day}", period) for period in result.periods]
    return TextTable(header, [*rows, row("all", result.total), row("all, by sum of counters", result.counters)])


def legend(result: Backtest) -> list[str]:
    """Returns the sentences that explain the table's columns."""
    days = count(result.horizon, "day")
    return [
        f"caught: had an alarm in the {days} before. An alarm is a risk that {ALARM_SHARE:.0%} of healthy drives "
        "reached before the period.",
        "false alarms: drives that had an alarm, and never failed.",
        f"expected, actual: failures within {days} of the period's average day.",
        "AP: average precision, which is 1 for a perfect ranking, and about actual ÷ drives for guessing.",
        f"prevented: had been replaced in the {days} before, as one of a week's top {result.top:,}.",
        f"False alarms, expected, actual and AP leave out the last {days}, whose outcome is not known yet.",
    ]


@styled()
def _bars(periods: list[PeriodResult], colours: dict[str, str]) -> Figure:
    """Draws a group of bars for each period. `colours` maps each field of `PeriodResult` to draw to its colour."""
    figure = new_figure(6.5, 2.6)
    positions, width = np.arange(len(periods)), 0.75 / len(colours)
    axes = figure.subplots()
    for number, (name, colour) in enumerate(colours.items()):
        heights = [getattr(period, name) for period in periods]
        axes.bar(positions + (number - (len(colours) - 1) / 2) * width, heights, width, color=colour, label=name)
    step = math.ceil(len(periods) / _MAX_DATE_LABELS)
    axes.set_xticks(positions[::step], [str(period.first_day) for period in periods[::step]])
    axes.set(xlabel="First day of the period", ylabel="Drives", ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(False, axis="x")
    figure.legend(loc="outside upper right", ncols=len(colours))
    return figure
