"""A drive's history as small plots. They are plain SVG paths, as matplotlib would take a second over them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

from matplotlib.ticker import MaxNLocator

from kgdrive.fleet.explain import Explanation
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.words import figure, name_of
from kgdrive.report.explanation import plotted_values
from kgdrive.report.ranking import amount


@dataclass(frozen=True)
class Point:
    x: float  # in percent, from the left
    y: float  # and from the top
    day: date
    text: str


@dataclass(frozen=True)
class Plot:
    title: str
    points: list[Point]
    top: str
    bottom: str


def plots(drive: Explanation) -> Iterator[Plot]:
    """The risk, and the values worth following."""
    past = drive.history
    if any(risk is not None for risk in past.risk):
        title, tick = ("risk", lambda risk: f"{100 * risk:g}%") if drive.is_probability else ("score", figure)
        yield _plot(title, past.dates, past.risk, partial(amount, is_probability=drive.is_probability), tick, 0.01)
    for name in plotted_values(drive):
        yield _plot(name_of(name), past.dates, past.values[name], figure, figure, 1)


def zeros(drive: Explanation) -> list[str]:
    """The counters that need no plot."""
    values = drive.history.values
    return [name_of(name) for name in COUNTERS if name in values and not any(values[name])]


def _plot(
    title: str,
    days: list[date],
    values: list[float | None],
    text: Callable[[float], str],
    tick: Callable[[float], str],
    least_span: float,
) -> Plot:
    known = {day: value for day, value in zip(days, values, strict=True) if value is not None}
    low, high = min(known.values()), max(known.values())
    low = 0 if 0 <= low <= max(high / 2, least_span) else low
    bottom, *_, top = MaxNLocator(4, integer=least_span >= 1).tick_values(low, max(high, low + least_span))
    width = (days[-1] - days[0]).days or 1
    points = [
        Point(100 - 100 * (days[-1] - day).days / width, 100 * (top - value) / (top - bottom), day, text(value))
        for day, value in known.items()
    ]
    return Plot(title, points, tick(top), tick(bottom))
