"""Writes the output of `kgdrive predict --check`, which follows the plugin format of Nagios, Icinga and Checkmk."""

import pandas as pd

from kgdrive.report.ranking import (
    absence_counts,
    describe_empty,
    describe_verdicts,
    format_risk,
    verdict_counts,
    worst_first,
)
from kgdrive.report.text import count, printable

# Each verdict's exit status and state name, as the Nagios plugin guidelines define them.
_STATES = {"replace": (2, "CRITICAL"), "watch": (1, "WARNING"), "unknown": (3, "UNKNOWN"), "ok": (0, "OK")}
_STATES["acknowledged"] = _STATES["ok"]


def check_result(ranked: pd.DataFrame, top: int) -> tuple[int, str]:
    """Returns the exit status and the output: a summary with performance data, the drives that are not ok, notices."""
    notices = [_escape(f"Note: {text}") for text in [*ranked.attrs["notices"], *ranked.attrs["notes"]]]
    if ranked.empty:
        status, line = check_error(describe_empty(ranked))
        return status, "\n".join([line, *notices])
    counts = verdict_counts(ranked)
    status, state = next(_STATES[verdict] for verdict, number in counts.items() if number)
    summary = describe_verdicts(ranked)
    if degraded := sum(group["is_degraded"] for group in ranked.attrs["groups"]):
        summary += f"; {count(degraded, 'degraded group')}"
        if state != "CRITICAL":  # A disk that its pool has thrown out may still report good SMART values.
            status, state = _STATES["watch"]
    if not status and not ranked.attrs["is_collecting"]:
        (status, state), summary = _STATES["unknown"], f"no drive has been read lately: {summary}"
    performance_data = " ".join(f"{verdict}={number};;;0;{len(ranked)}" for verdict, number in counts.items())
    performance_data += "".join(f" {state}={number};;;0" for state, number in absence_counts(ranked).items())
    drives = "simulated drives: " if ranked.attrs["simulated"] else ""
    lines = [f"KGDRIVE {state} - {drives}{summary} | {performance_data}"]
    not_ok = ranked[ranked["verdict"] != "ok"]
    for row in worst_first(not_ok, top).to_dict("records"):
        details = [row[name] for name in ("model", "pod", "host", "device") if isinstance(row.get(name), str)]
        details += [f"{name} {row[name]}" for name in ("bay", "group") if not pd.isna(row.get(name))]
        if ranked.attrs["is_probability"] and not pd.isna(row["risk"]):
            details.append(f"risk {format_risk(row['risk'], is_probability=True)}")
        brackets = f" ({', '.join(details)})" if details else ""
        lines.append(_escape(f"{row['verdict']} {row['serial_number']}{brackets}: {row['reason']}"))
    if 0 < top < len(not_ok):
        lines.append(f"And {len(not_ok) - top:,} more. To see all, add --top 0.")
    return status, "\n".join([*lines, *notices])


def check_error(problem: str) -> tuple[int, str]:
    """Returns the exit status and the output of a check that could not be made."""
    status, state = _STATES["unknown"]
    return status, f"KGDRIVE {state} - {_escape(problem)}"


def _escape(text: str) -> str:
    """Escapes control characters and "|", which a monitoring system takes as the start of the performance data."""
    return printable(text).replace("|", "\\x7c")
