"""Draws the charts for the report of `kgdrive regress`: the regressors' scores, predictions and main inputs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kgdrive._common.arrays import Floats
from kgdrive.report.figures.style import BLUE, GREEN, INK, ORANGE, new_figure, styled

_COLOURS = (BLUE, ORANGE, GREEN)
_MAX_POINTS, _MAX_INPUTS = 2500, 10


@styled()
def score_bars(names: Sequence[str], scores: Mapping[str, Sequence[float]], title: str, spec: str) -> Figure:
    """Draws a group of bars for each model, with one bar for each way of splitting. `spec` formats the labels."""
    figure = new_figure(6.5, 3.6)
    axes = figure.add_subplot(title=title)
    _bars(axes, names, scores)
    for bars, values in zip(axes.containers, scores.values(), strict=True):
        axes.bar_label(bars, [format(value, spec) for value in values], padding=3, fontsize=8)  # type: ignore[arg-type]
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.margins(x=0.12)
    figure.legend(loc="outside lower center", ncols=len(scores))
    return figure


@styled()
def actual_against_predicted(actual: Floats, predicted: Mapping[str, Mapping[str, Floats]]) -> Figure:
    """Draws a scatter plot for each model and way of splitting, four to a row. `predicted` is keyed in that order."""
    panels = [(name, number, days) for name, splits in predicted.items() for number, days in enumerate(splits.values())]
    rows = math.ceil(len(panels) / 4)
    shown = np.random.default_rng(0).permutation(len(actual))[:_MAX_POINTS]
    figure = new_figure(6.5, 1.65 * rows + 0.6)
    limits = (-0.03 * actual.max(), 1.03 * actual.max())
    for position, (name, number, days) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, 4, position, xlim=limits, ylim=limits)
        axes.scatter(actual[shown], days[shown], s=2, color=_COLOURS[number], alpha=0.3, linewidths=0, rasterized=True)
        axes.plot(limits, limits, color=INK, linewidth=0.6)
        axes.set_title(name, fontsize=8.5, fontweight="normal")
        axes.tick_params(labelsize=8, labelleft=position % 4 == 1, labelbottom=position > len(panels) - 4)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, integer=True))
    for colour, split in zip(_COLOURS, next(iter(predicted.values())), strict=False):
        axes.plot([], [], "o", color=colour, markersize=5, label=split)
    figure.legend(loc="outside upper center", ncols=2)
    figure.supxlabel("Actual days to failure", fontsize=9)
    figure.supylabel("Predicted days to failure", fontsize=9)
    return figure


@styled()
def importance(inputs: Sequence[str], shares: Mapping[str, Floats]) -> Figure:
    """Draws the inputs that the tree models rely on most. `shares` holds each model's importance of every input."""
    top = np.argsort(-np.mean(list(shares.values()), axis=0))[:_MAX_INPUTS]
    figure = new_figure(6.5, 1.2 + 0.3 * len(top))
    axes = figure.add_subplot(title="Feature importance", xlabel="Share of the error that its splits remove")
    _bars(axes, [inputs[position] for position in top], {name: list(values[top]) for name, values in shares.items()})
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right")
    return figure


def _bars(axes: Axes, names: Sequence[str], series: Mapping[str, Sequence[float]]) -> None:
    positions, height = np.arange(len(names)), 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        offset = (number - (len(series) - 1) / 2) * height
        axes.barh(positions + offset, values, height, color=_COLOURS[number], label=label)
    axes.set_yticks(positions, names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(False, axis="y")
