"""An explanation as a page, with pictures of its facts and its history."""

import math
from textwrap import fill

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kgdrive.fleet.explain import Explanation
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.words import figure, name_of
from kgdrive.report import explanation as words
from kgdrive.report.figures import BLUE, GREEN, INK, RED, new_figure, styled
from kgdrive.report.page import Block, Chart, Heading, Page

_MAX_PANELS = 6


def page(found: Explanation) -> Page:
    blocks: list[Block] = [words.summary(found), *found.notes]
    heading, facts = words.facts_section(found)
    if words.main_facts(found):
        caption = "How much each fact raises (red) or lowers (green) the model's figure."
        blocks += [Heading(heading), Chart("facts", facts_figure(found), caption), *facts]
    elif facts:
        blocks += [Heading(heading), *facts]
    if len(found.history.dates) > 1 and (found.risk is not None or words.plotted_values(found)):
        caption = f"From {found.history.dates[0]} to {found.date}. Each day's figure rests on no later day."
        blocks += [Heading("Over time"), Chart("history", history_figure(found), caption)]
    for heading, section in (words.rules_section(found), words.similar_section(found)):
        blocks += [Heading(heading), *section] * bool(section)
    return Page(f"Drive {found.serial_number}", blocks, found.simulated)


@styled()
def facts_figure(found: Explanation) -> Figure:
    facts = words.main_facts(found)[::-1]
    picture = new_figure(height=0.7 + 0.38 * len(facts))
    axes = picture.subplots()
    effects = [fact.effect for fact in facts]
    bars = axes.barh(range(len(facts)), effects, 0.6, color=[RED if effect > 0 else GREEN for effect in effects])
    axes.bar_label(bars, [words.effect(found, fact) for fact in facts], padding=3)
    axes.set_yticks(range(len(facts)), [fill(fact.text, 46, max_lines=2) for fact in facts])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.margins(x=0.2)
    axes.grid(False, axis="y")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if found.is_probability:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return picture


@styled()
def history_figure(found: Explanation) -> Figure:
    past, measure = found.history, "risk" if found.is_probability else "score"
    panels = [(measure, past.risk)] * (found.risk is not None)
    panels = [*panels, *((name_of(name), past.values[name]) for name in words.plotted_values(found))][:_MAX_PANELS]
    columns = min(len(panels), 2)
    picture = new_figure(height=0.3 + 1.5 * math.ceil(len(panels) / columns))
    for place, (title, values) in enumerate(panels):
        axes = picture.add_subplot(math.ceil(len(panels) / columns), columns, place + 1)
        is_risk = place == 0 and found.risk is not None
        # Dots, so that a lone reading shows, and a gap in the history too.
        days, amounts = np.array(past.dates, "datetime64[D]"), np.array(values, float)
        axes.plot(days, amounts, ".-", color=RED if is_risk else BLUE, markersize=3, linewidth=1.2)
        axes.set_title(title)
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=min(len(days) - 1, 2), maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=not is_risk))
        is_share = is_risk and found.is_probability
        axes.yaxis.set_major_formatter(PercentFormatter(1) if is_share else lambda value, _: figure(value))
        if is_risk or title in map(name_of, COUNTERS):
            axes.set_ylim(bottom=0)
    return picture
