"""The ranked drives as text."""

from typing import Any

import pandas as pd

from kgdrive.fleet.verdicts import VERDICTS
from kgdrive.report.text import count, table


def describe_ranking(ranked: pd.DataFrame, top: int, by_reading: bool) -> str:
    """The `top` worst rows, or all for 0."""
    if ranked.empty:
        return "No working drive reported on the newest day."
    about = ranked.attrs
    shown = worst_first(ranked.sort_values("risk", ascending=False, kind="stable") if by_reading else ranked, top)
    places = [name for name in ("pod", "host", "device") if name in shown and shown[name].notna().any()]
    measure = "risk" if about["is_probability"] else "score"
    header = ["date"] * by_reading + ["serial", "model", *places, measure, "verdict", "reason"]
    rows = (
        [f"{row['date']:%Y-%m-%d}"] * by_reading
        + [_text(row[name]) for name in ("serial_number", "model", *places)]
        + [amount(row["risk"], about["is_probability"]), row["verdict"], row["reason"]]
        for row in shown.to_dict("records")
    )
    simulated, days = "simulated " * about["simulated"], count(about["horizon"], "day")
    if by_reading:
        title = f"{count(len(ranked), f'{simulated}reading')} from {ranked['date'].min():%Y-%m-%d} on."
    else:
        title = f"{count(len(ranked), f'{simulated}drive')} at work on {about['day']}: {tally(ranked)}."
        if about["is_probability"] and ranked["risk"].notna().any():
            title += f" Expected to fail within {days}: {ranked['risk'].sum():,.1f}."
    meaning = f"the chance of failure within {days}" if about["is_probability"] else "it ranks, but is no probability"
    legend = f"{measure}: {meaning}." + " Only ATA hard disks have one." * bool(shown["risk"].isna().any())
    return f"{title}\n\n{table(header, rows)}\n\n{legend} For more on a drive: kgdrive explain SERIAL"


def percent(risk: float | None) -> str:
    if risk is None or pd.isna(risk):
        return "-"
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def amount(risk: float | None, is_probability: bool) -> str:
    return percent(risk) if is_probability or pd.isna(risk) else f"{risk:.2f}"


def worst_first(ranked: pd.DataFrame, top: int) -> pd.DataFrame:
    """Whatever needs attention goes before what is ok, however low its risk."""
    by_verdict = ranked.sort_values("verdict", key=lambda column: column.map(VERDICTS.index), kind="stable")
    return by_verdict.head(top or len(ranked))


def tally(ranked: pd.DataFrame) -> str:
    counts = ranked["verdict"].value_counts()
    words = zip(VERDICTS, ("to replace", "to watch", "unknown", "ok"), strict=True)
    return ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in words if verdict in counts)


def _text(value: Any) -> str:
    return "-" if pd.isna(value) else value
