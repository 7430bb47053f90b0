"""The ranked drives as text."""

from typing import Any

import pandas as pd

from kgdrive.api.predict import GROWTH_DAYS
from kgdrive.report.text import count, table

_HEADINGS = {
    "smart5": "reallocated",
    "smart187": "uncorrected",
    "smart188": "timeouts",
    "smart197": "pending",
    "smart198": "offline",
}


def describe_ranking(ranked: pd.DataFrame, top: int, by_reading: bool) -> str:
    """The `top` riskiest rows, or all for 0."""
    if ranked.empty:
        return "No working drive reported on the newest day."
    shown = ranked.sort_values("risk", ascending=False, kind="stable").head(top or len(ranked))
    counters = [name for name in _HEADINGS if name in ranked]
    header = ["date"] * by_reading + ["serial", "model", "risk", *(_HEADINGS[name] for name in counters)]
    rows = (
        [f"{row['date']:%Y-%m-%d}"] * by_reading
        + [row["serial_number"], "-" if pd.isna(row["model"]) else row["model"], _percent(row["risk"])]
        + [_counter(row[name], row[f"{name}_growth_{GROWTH_DAYS}d"]) for name in counters]
        for row in shown.to_dict("records")
    )
    simulated, days = "simulated " * ranked.attrs["simulated"], count(ranked.attrs["horizon"], "day")
    if by_reading:
        title = f"{count(len(ranked), f'{simulated}reading')} from {ranked['date'].min():%Y-%m-%d} on."
    else:
        title = f"{count(len(ranked), f'{simulated}drive')} at work on {ranked['date'].max():%Y-%m-%d}."
        title += f" Expected to fail within {days}: {ranked['risk'].sum():,.1f}."
    legend = f"risk: the chance of failure within {days}. In brackets: growth over the last {GROWTH_DAYS} days."
    return f"{title}\n\n{table(header, rows)}\n\n{legend}"


def _percent(risk: float) -> str:
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def _counter(value: Any, growth: Any) -> str:
    if pd.isna(value):
        return "-"
    return f"{value:,}" if pd.isna(growth) or not growth else f"{value:,} ({growth:+,})"
