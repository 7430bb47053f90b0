"""Works out the points of the small plots on a drive's page and on the plan's. A template draws them as SVG.

Drawing them with matplotlib would take a second per page.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

from matplotlib.ticker import MaxNLocator

from kgdrive.fleet.explain import Explanation
from kgdrive.fleet.survival import SurvivalCurve
from kgdrive.forecast.words import figure, name_of
from kgdrive.report.explanation import has_left, measure_name, plotted_values
from kgdrive.report.plan import UNKNOWN_MODEL, years
from kgdrive.report.ranking import format_risk
from kgdrive.report.text import with_interval

_Corner = tuple[float, float]


@dataclass(frozen=True)
class PlotPoint:
    x: float  # in percent of the width, from the left
    y: float  # in percent of the height, from the top
    when: str
    text: str


@dataclass(frozen=True)
class LinePlot:
    """A plot. `line` and `area` are the corners of its line and of its shading, as SVG lists them."""

    title: str
    points: list[PlotPoint]
    line: str
    area: str
    y_labels: tuple[str, str]  # at the top and at the bottom
    x_labels: tuple[str, str]  # at the left and at the right


def history_plots(drive: Explanation) -> Iterator[LinePlot]:
    """Yields a plot of the risk, and one of each value that matters for this drive."""
    history = drive.history
    if any(risk is not None for risk in history.risk):
        title = f"{'past ' if has_left(drive) else ''}{measure_name(drive)}"
        tick = (lambda risk: f"{100 * risk:g}%") if drive.is_probability else figure
        text = partial(format_risk, is_probability=drive.is_probability)
        yield _plot(title, history.dates, history.risk, text, tick, 0.01)
    for name in plotted_values(drive):
        yield _plot(name_of(name), history.dates, history.values[name], figure, figure, 1)


def survival_plot(curve: SurvivalCurve) -> LinePlot:
    """Draws a curve that has at least one step, with its confidence interval as the shading."""
    bottom = math.floor(20 * min(step.interval[0] for step in curve.steps)) / 20

    def place(age: int, share: float) -> _Corner:
        return 100 * (age - curve.first_age) / (curve.last_age - curve.first_age), 100 * (1 - share) / (1 - bottom)

    def stairs(shares: Iterable[float]) -> list[_Corner]:
        ages = [curve.first_age, *(step.age for step in curve.steps), curve.last_age]
        return [place(age, share) for n, share in enumerate([1, *shares]) for age in ages[n : n + 2]]

    low, high = (stairs(step.interval[end] for step in curve.steps) for end in (0, 1))
    points = [
        PlotPoint(
            *place(age, step.surviving), f"{years(age)} years", with_interval(step.surviving, step.interval, ".1%")
        )
        for age, step in [*((step.age, step) for step in curve.steps), (curve.last_age, curve.steps[-1])]
    ]
    line, area = _listed(stairs(step.surviving for step in curve.steps)), _listed([*high, *reversed(low)])
    x_labels = years(curve.first_age), f"{years(curve.last_age)} years"
    return LinePlot(curve.model or UNKNOWN_MODEL, points, line, area, ("100%", f"{bottom:.0%}"), x_labels)


def _plot(
    title: str,
    days: list[date],
    values: list[float | None],
    text: Callable[[float], str],
    tick: Callable[[float], str],
    min_span: float,
) -> LinePlot:
    """Scales values to a plot whose y axis covers at least `min_span`. `text` labels points, and `tick` the axis."""
    known = {day: value for day, value in zip(days, values, strict=True) if value is not None}
    low, high = min(known.values()), max(known.values())
    low = 0 if 0 <= low <= max(high / 2, min_span) else low
    bottom, *_, top = MaxNLocator(4, integer=min_span >= 1).tick_values(low, max(high, low + min_span))
    width = (days[-1] - days[0]).days or 1
    points = [
        PlotPoint(
            100 - 100 * (days[-1] - day).days / width, 100 * (top - value) / (top - bottom), str(day), text(value)
        )
        for day, value in known.items()
    ]
    line = [(point.x, point.y) for point in points]
    area = [(points[0].x, 100), *line, (points[-1].x, 100)]
    return LinePlot(
        title, points, _listed(line), _listed(area), (tick(top), tick(bottom)), (str(days[0]), str(days[-1]))
    )


def _listed(corners: list[_Corner]) -> str:
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in corners)
