"""Writes the list of drives that `kgdrive predict` prints, and the totals that the web pages also show.

Throughout, `ranked` is the data frame that `kgdrive.predict` returns.
"""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import pandas as pd

from kgdrive.report.groups import groups_legend, groups_table
from kgdrive.report.text import TextTable, count

# The verdicts, from the worst to the best, each with the words that follow a number of drives.
VERDICT_WORDS = {
    "replace": "to replace",
    "watch": "to watch",
    "unknown": "unknown",
    "acknowledged": "acknowledged",
    "ok": "ok",
}
VERDICT_ORDER = tuple(VERDICT_WORDS)

_MOST_GROUPS = 5


def describe_ranking(ranked: pd.DataFrame, top: int, by_reading: bool) -> str:
    """Lists the `top` worst rows, or all for 0. With `by_reading`, a row is one day of a drive, as with --since."""
    if ranked.empty:
        return f"No drive matches {words!r}." if (words := ranked.attrs.get("search")) else describe_empty(ranked)
    is_probability, days = ranked.attrs["is_probability"], count(ranked.attrs["horizon"], "day")
    shown = worst_first(ranked.sort_values("risk", ascending=False, kind="stable") if by_reading else ranked, top)
    places = [
        name
        for name in ("pod", "host", "device", *ranked.attrs["context"])
        if name in shown and shown[name].notna().any() and name != "group_redundancy"
    ]
    measure = "risk" if is_probability else "score"
    cells = shown[["serial_number", "model", *places]].astype("string").fillna("-")
    cells[measure] = [format_risk(risk, is_probability) for risk in shown["risk"]]
    cells = cells.rename(columns={"serial_number": "serial"}).assign(verdict=shown["verdict"], reason=shown["reason"])
    size = count(len(ranked), "reading" if by_reading else "drive", ranked.attrs["simulated"])
    if words := ranked.attrs.get("search"):
        size += f" with {words!r}"
    if by_reading:
        cells.insert(0, "date", shown["date"].dt.strftime("%Y-%m-%d"))
        title = f"{size} from {ranked['date'].min():%Y-%m-%d} on."
    else:
        title = f"{size} at work on {ranked.attrs['today']}: {describe_verdicts(ranked)}."
        if (expected := expected_failures(ranked)) is not None:
            title += f" Expected to fail within {days}: {expected:,.1f}."
    meaning = f"the chance of failure within {days}" if is_probability else "it ranks, but is no probability"
    note = " Only ATA hard disks have one." if shown["risk"].isna().any() else ""
    if "unseen" in shown and shown["unseen"].notna().any():
        cells.loc[shown["unseen"].notna(), "model"] += " *"
        note += " *: a make or size that the model has not seen."
    table = TextTable(list(cells.columns), cells.to_numpy().tolist())
    text = f"{title}\n\n{table}\n\n{measure}: {meaning}.{note} For more on a drive: kgdrive explain SERIAL"
    return f"{text}\n\n{describe_groups(ranked.attrs, top and _MOST_GROUPS)}" if ranked.attrs["groups"] else text


def describe_groups(about: Mapping[Any, Any], top: int) -> str:
    """Lists the `top` most endangered pools and arrays, or all for 0. `about` is the list's `attrs`."""
    if not (groups := about["groups"]):
        return "No group was found. `kgdrive collect` or `build-kg --context groups` adds groups."
    title = f"{count(len(groups), 'group')}, the most endangered first."
    if 0 < top < len(groups):
        title += " For all: kgdrive predict --groups --top 0"
    legend = fill(groups_legend(about["horizon"], about["group_assumption"]), 100)
    return f"{title}\n\n{groups_table(groups[: top or None])}\n\n{legend}"


def format_risk(risk: float | None, is_probability: bool) -> str:
    """Formats a probability as a percentage that never claims certainty, and any other score as a plain number."""
    if risk is None or pd.isna(risk):
        return "-"
    if not is_probability:
        return f"{risk:.2f}"
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def worst_first(ranked: pd.DataFrame, top: int) -> pd.DataFrame:
    """Returns the first `top` rows, or all for 0, with worse verdicts first however low their risk."""
    by_verdict = ranked.sort_values("verdict", key=lambda column: column.map(VERDICT_ORDER.index), kind="stable")
    return by_verdict.head(top or len(ranked))


def verdict_counts(ranked: pd.DataFrame) -> dict[str, int]:
    """Counts the drives of each verdict, from the worst verdict to the best. Acknowledged drives count only if any."""
    counts = {verdict: int((ranked["verdict"] == verdict).sum()) for verdict in VERDICT_ORDER}
    return {verdict: number for verdict, number in counts.items() if number or verdict != "acknowledged"}


def absence_counts(ranked: pd.DataFrame) -> dict[str, int]:
    """Counts the silent drives, which are listed, and the gone ones, which are not. A count of zero is left out."""
    if ranked.attrs.get("search"):  # The counts are those of the whole fleet.
        return {}
    return {state: number for state in ("silent", "gone") if (number := ranked.attrs["states"][state])}


def describe_empty(ranked: pd.DataFrame) -> str:
    counts = ", ".join(f"{number:,} {state}" for state, number in ranked.attrs["states"].items() if number)
    return f"No drive is in service{': ' if counts else ''}{counts}."


def describe_verdicts(ranked: pd.DataFrame) -> str:
    """Returns a phrase such as "2 to replace, 98 ok; 1 silent, 3 gone"."""
    verdicts = [f"{number:,} {VERDICT_WORDS[name]}" for name, number in verdict_counts(ranked).items() if number]
    absences = [f"{number:,} {state}" for state, number in absence_counts(ranked).items()]
    return "; ".join(", ".join(part) for part in (verdicts, absences) if part)


def expected_failures(ranked: pd.DataFrame) -> float | None:
    """Sums the drives' risks. Returns None if no drive has one, or if the model's scores are not probabilities."""
    is_known = ranked.attrs["is_probability"] and ranked["risk"].notna().any()
    return float(ranked["risk"].sum()) if is_known else None
