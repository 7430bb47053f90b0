from datetime import date
from types import SimpleNamespace

import numpy as np

from kgdrive.fleet.survival import kaplan_meier
from kgdrive.web.plots import history_plots, survival_plot


def test_a_plot_spans_the_days_skips_gaps_and_leaves_out_counters_at_zero():
    days = [date(2018, 1, day) for day in (1, 2, 4, 5)]
    values = {"smart5": [0, 2, None, 8], "smart197": [0, 0, 0, 0]}
    history = SimpleNamespace(dates=days, risk=[None] * 4, values=values)
    drive = SimpleNamespace(history=history, facts=[], risk=None, is_probability=True)
    (plot,) = history_plots(drive)
    assert (plot.title, plot.y_labels) == ("reallocated sectors", ("8", "0"))
    assert [(point.x, point.y, point.text) for point in plot.points] == [(0, 100, "0"), (25, 75, "2"), (100, 0, "8")]


def test_a_survival_curve_falls_in_steps():
    plot = survival_plot(kaplan_meier("M", np.array([0, 0]), np.array([365, 730]), np.array([True, False])))
    assert plot.line == "0.00,0.00 50.00,0.00 50.00,50.00 100.00,50.00"
    assert (plot.x_labels, plot.points[0].when) == (("0.0", "2.0 years"), "1.0 years")
