"""Writes the table of pools and arrays, for `predict` and `explain`."""

from collections.abc import Iterable, Mapping
from typing import Any

from kgdrive.report.text import TextTable, number_cell


def groups_table(groups: Iterable[Mapping[str, Any]]) -> TextTable:
    """Each of `groups` has the fields of a `GroupRisk`."""
    rows = [
        [
            group["group"],
            *(number_cell(group[name], ",") for name in ("drives", "lost", "redundancy", "alarms")),
            _chance(group["risk"]),
            _chance(group["data_loss_risk"]),
        ]
        for group in groups
    ]
    return TextTable(["group", "drives", "lost", "survives", "alarms", "no redundancy", "data loss"], rows)


def groups_legend(horizon: int, assumption: str) -> str:
    return (
        f"No redundancy: the chance that within {horizon} days it has lost as many drives as it survives. "
        f"Data loss: the chance that it has lost more. {assumption}"
    )


def _chance(risk: float | None) -> str:
    """Formats a chance. It is exactly 1 only for what has happened already."""
    if risk is None or risk == 1:
        return "-" if risk is None else "100%"
    return "<0.01%" if risk < 0.0001 else ">99.99%" if risk > 0.9999 else f"{risk:.2%}"
