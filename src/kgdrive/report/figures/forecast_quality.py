"""Draws how well predictors forecast failures, for the report of `kgdrive compare`.

Each function takes a mapping from a predictor's name to its `Curves`, and draws a line for each.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from kgdrive.evaluation.curves import Curves
from kgdrive.report.figures.style import BLUE, GREEN, INK, MUTED, ORANGE, PALETTE, new_figure, styled

# The dashes tell the lines apart in grey print.
_LINE_STYLES = {
    "rule": (PALETTE[3], "-"),
    "counters": (PALETTE[4], (0, (1, 1))),
    "lightgbm": (GREEN, (0, (4, 1.5))),
    "automl": (ORANGE, (0, (4, 1, 1, 1))),
    "rgcn": (BLUE, "-"),
}
_MIN_FALSE_ALARMS = 2e-4  # the left end of a logarithmic axis
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:g}%")


@styled()
def precision_recall(curves: Mapping[str, Curves], chance: float) -> Figure:
    """Draws precision against recall. `chance` is the precision of guessing."""
    figure, axes = _start("Precision and recall", "Recall: drive-days before a failure that are flagged", "Precision")
    for name, curve in curves.items():
        _line(axes, curves, name, curve.recall, curve.precision, "steps-pre")
    axes.axhline(chance, color=INK, linewidth=0.6, label="chance")
    axes.set(xlim=(0, 1), ylim=(0, None))
    return _finish(figure, axes)


@styled()
def catch_rate(curves: Mapping[str, Curves]) -> Figure:
    """Draws the share of failing drives caught against the share of healthy drives with a false alarm."""
    figure, axes = _start("Caught against false alarms", "Healthy drives with an alarm", "Failing drives caught")
    for name, curve in curves.items():
        _line(axes, curves, name, np.maximum(curve.false_alarms, _MIN_FALSE_ALARMS), curve.caught, "steps-post")
    for share in (0.002, 0.01):
        axes.axvline(share, color=MUTED, linewidth=0.6)
    axes.set(xscale="log", xlim=(_MIN_FALSE_ALARMS, 1), ylim=(0, 1.02), xticks=[0.0005, 0.002, 0.01, 0.05, 0.2, 1])
    return _finish(figure, axes)


@styled()
def calibration(curves: Mapping[str, Curves]) -> Figure:
    """Draws the observed failure rate against the predicted risk."""
    figure, axes = _start("Calibration", "Predicted risk", "Share that failed")
    shares = np.concatenate([part for curve in curves.values() for part in (curve.mean_risk, curve.observed_rate)])
    low = 10 ** np.floor(np.log10(shares[shares > 0].min(initial=0.01)))
    for name, curve in curves.items():
        if not len(curve.mean_risk):
            continue
        colour, dashes = _style(curves, name)
        points = np.maximum(curve.mean_risk, low), np.maximum(curve.observed_rate, low)
        axes.plot(*points, color=colour, linestyle=dashes, marker="o", markersize=4, label=name, clip_on=False)
    axes.plot([low, 1], [low, 1], color=INK, linewidth=0.6, label="exact")
    axes.set(xscale="log", yscale="log", xlim=(low, 1), ylim=(low, 1))
    return _finish(figure, axes)


@styled()
def warning_time(curves: Mapping[str, Curves], failing_drives: int, horizon: int) -> Figure:
    """Draws the share of failing drives that had an alarm at least so many days ahead."""
    figure, axes = _start("Warning time, at 1% false alarms", "At least this many days before", "Failing drives warned")
    days = np.arange(1, horizon + 1)
    for name, curve in curves.items():
        if len(curve.warning_days):
            _line(axes, curves, name, days, (curve.warning_days >= days[:, None]).sum(1) / failing_drives, "default")
    axes.set(xlim=(0, horizon + 0.5), ylim=(0, None))
    return _finish(figure, axes, x_is_days=True)


def _start(title: str, xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    """Returns a new figure, and its titled and labelled axes."""
    figure = new_figure(6.5, 3.3)
    return figure, figure.add_subplot(title=title, xlabel=xlabel, ylabel=ylabel)


def _style(curves: Mapping[str, Curves], name: str) -> tuple[str, Any]:
    """Returns a line's colour and dashes. Risks from `--scores` take the spare styles in turn."""
    if name in _LINE_STYLES:
        return _LINE_STYLES[name]
    place = [other for other in curves if other not in _LINE_STYLES].index(name)
    return PALETTE[5 + place % 3], (0, (7, 1.5, *[1, 1.5] * place))


def _line(axes: Axes, curves: Mapping[str, Curves], name: str, x: np.ndarray, y: np.ndarray, drawstyle: str) -> None:
    colour, dashes = _style(curves, name)
    if name == "rule" and drawstyle != "default":  # The rule answers yes or no, so it is a point, not a curve.
        axes.plot(x[:1], y[:1], "D", color=colour, markersize=6, label=name, clip_on=False, zorder=3)
    else:
        axes.plot(x, y, color=colour, linestyle=dashes, drawstyle=drawstyle, label=name)


def _finish(figure: Figure, axes: Axes, x_is_days: bool = False) -> Figure:
    """Labels the axes in percent, and adds the legend."""
    for axis in (axes.yaxis,) if x_is_days else (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PERCENT)
        axis.set_minor_formatter(NullFormatter())
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), handlelength=2.6)
    return figure
