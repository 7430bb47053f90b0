"""Works out the points of the small plots on a drive's page. The template draws them as SVG paths.

Drawing them with matplotlib would take a second per page.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

from matplotlib.ticker import MaxNLocator

from kgdrive.fleet.explain import Explanation
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.words import figure, name_of
from kgdrive.report.explanation import plotted_values
from kgdrive.report.ranking import format_risk


@dataclass(frozen=True)
class PlotPoint:
    x: float  # in percent of the width, from the left
    y: float  # in percent of the height, from the top
    day: date
    text: str


@dataclass(frozen=True)
class HistoryPlot:
    title: str
    points: list[PlotPoint]
    top: str  # the label at the top of the y axis
    bottom: str


def history_plots(drive: Explanation) -> Iterator[HistoryPlot]:
    """Yields a plot of the risk, and one of each value that matters for this drive."""
    history = drive.history
    if any(risk is not None for risk in history.risk):
        title, tick = ("risk", lambda risk: f"{100 * risk:g}%") if drive.is_probability else ("score", figure)
        text = partial(format_risk, is_probability=drive.is_probability)
        yield _plot(title, history.dates, history.risk, text, tick, 0.01)
    for name in plotted_values(drive):
        yield _plot(name_of(name), history.dates, history.values[name], figure, figure, 1)


def zero_counters(drive: Explanation) -> list[str]:
    """Names the counters that stayed at zero, and so need no plot."""
    values = drive.history.values
    return [name_of(name) for name in COUNTERS if name in values and not any(values[name])]


def _plot(
    title: str,
    days: list[date],
    values: list[float | None],
    text: Callable[[float], str],
    tick: Callable[[float], str],
    min_span: float,
) -> HistoryPlot:
    """Scales values to a plot whose y axis covers at least `min_span`. `text` labels points, and `tick` the axis."""
    known = {day: value for day, value in zip(days, values, strict=True) if value is not None}
    low, high = min(known.values()), max(known.values())
    low = 0 if 0 <= low <= max(high / 2, min_span) else low
    bottom, *_, top = MaxNLocator(4, integer=min_span >= 1).tick_values(low, max(high, low + min_span))
    width = (days[-1] - days[0]).days or 1
    points = [
        PlotPoint(100 - 100 * (days[-1] - day).days / width, 100 * (top - value) / (top - bottom), day, text(value))
        for day, value in known.items()
    ]
    return HistoryPlot(title, points, tick(top), tick(bottom))
