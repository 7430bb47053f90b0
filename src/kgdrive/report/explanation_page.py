"""Builds the HTML report of `kgdrive explain -o`: the sections of `explanation.py`, with two charts."""

import math
from textwrap import fill

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kgdrive.fleet.explain import Explanation
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.words import figure, name_of
from kgdrive.report import explanation
from kgdrive.report.figures.style import BLUE, GREEN, INK, RED, new_figure, styled
from kgdrive.report.page import Block, Chart, Heading, Page

_MAX_PANELS = 6
_LAST_SECTIONS = (
    explanation.context_section,
    explanation.groups_section,
    explanation.values_section,
    explanation.rules_section,
    explanation.similar_section,
)


def page(result: Explanation) -> Page:
    blocks: list[Block] = [explanation.summary(result), *result.notices, *result.notes]
    heading, facts = explanation.facts_section(result)
    if explanation.main_facts(result):
        caption = "How much each fact raises (red) or lowers (green) the model's figure."
        blocks += [Heading(heading), Chart("facts", _facts_figure(result), caption), *facts]
    elif facts:
        blocks += [Heading(heading), *facts]
    if len(result.history.dates) > 1 and (result.risk is not None or explanation.plotted_values(result)):
        caption = f"From {result.history.dates[0]} to {result.date}. Each day's figure rests on no later day."
        blocks += [Heading("Over time"), Chart("history", _history_figure(result), caption)]
    for heading, section in (part(result) for part in _LAST_SECTIONS):
        if section:
            blocks += [Heading(heading), *section]
    return Page(f"Drive {result.serial_number}", blocks, result.simulated)


@styled()
def _facts_figure(result: Explanation) -> Figure:
    """Draws a bar for each main fact's effect on the risk."""
    facts = explanation.main_facts(result)[::-1]
    picture = new_figure(height=0.7 + 0.38 * len(facts))
    axes = picture.subplots()
    effects = [fact.effect for fact in facts]
    bars = axes.barh(range(len(facts)), effects, 0.6, color=[RED if effect > 0 else GREEN for effect in effects])
    axes.bar_label(bars, [explanation.format_effect(result, fact) for fact in facts], padding=3)
    axes.set_yticks(range(len(facts)), [fill(fact.text, 46, max_lines=2) for fact in facts])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.margins(x=0.2)
    axes.grid(False, axis="y")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if result.is_probability:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return picture


@styled()
def _history_figure(result: Explanation) -> Figure:
    """Draws a small plot over time for the risk and for each value that matters."""
    history = result.history
    panels = [(name_of(name), history.values[name]) for name in explanation.plotted_values(result)]
    if result.risk is not None:
        panels.insert(0, (explanation.measure_name(result), history.risk))
    panels = panels[:_MAX_PANELS]
    columns = min(len(panels), 2)
    picture = new_figure(height=0.3 + 1.5 * math.ceil(len(panels) / columns))
    for position, (title, values) in enumerate(panels):
        axes = picture.add_subplot(math.ceil(len(panels) / columns), columns, position + 1)
        is_risk = position == 0 and result.risk is not None
        days, amounts = np.array(history.dates, "datetime64[D]"), np.array(values, float)
        # The dots make a lone reading visible, and a gap in the history too.
        axes.plot(days, amounts, ".-", color=RED if is_risk else BLUE, markersize=3, linewidth=1.2)
        axes.set_title(title)
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=min(len(days) - 1, 2), maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=not is_risk))
        is_percent = is_risk and result.is_probability
        axes.yaxis.set_major_formatter(PercentFormatter(1) if is_percent else lambda value, _: figure(value))
        if is_risk or title in map(name_of, COUNTERS):
            axes.set_ylim(bottom=0)
    return picture
