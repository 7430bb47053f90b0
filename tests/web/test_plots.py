from datetime import date
from types import SimpleNamespace

from kgdrive.web.plots import history_plots, zero_counters


def test_a_plot_spans_the_days_skips_gaps_and_leaves_out_counters_at_zero():
    days = [date(2018, 1, day) for day in (1, 2, 4, 5)]
    values = {"smart5": [0, 2, None, 8], "smart197": [0, 0, 0, 0]}
    history = SimpleNamespace(dates=days, risk=[None] * 4, values=values)
    drive = SimpleNamespace(history=history, facts=[], risk=None, is_probability=True)
    (plot,) = history_plots(drive)
    assert (plot.title, plot.bottom, plot.top) == ("reallocated sectors", "0", "8")
    assert [(point.x, point.y, point.text) for point in plot.points] == [(0, 100, "0"), (25, 75, "2"), (100, 0, "8")]
    assert zero_counters(drive) == ["pending sectors"]
