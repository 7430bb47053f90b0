"""Writes the output of `kgdrive predict --check`, which follows the plugin format of Nagios, Icinga and Checkmk."""

import pandas as pd

from kgdrive.report.ranking import describe_verdicts, format_risk, verdict_counts, worst_first
from kgdrive.report.text import printable

# Each verdict's exit status and state name, as the Nagios plugin guidelines define them.
_STATES = {"replace": (2, "CRITICAL"), "watch": (1, "WARNING"), "unknown": (3, "UNKNOWN"), "ok": (0, "OK")}


def check_result(ranked: pd.DataFrame, top: int) -> tuple[int, str]:
    """Returns the exit status and the output: a summary with performance data, then the drives that are not ok."""
    if ranked.empty:
        return check_error("No working drive reported on the newest day.")
    counts = verdict_counts(ranked)
    status, state = next(_STATES[verdict] for verdict, number in counts.items() if number)
    performance_data = " ".join(f"{verdict}={number};;;0;{len(ranked)}" for verdict, number in counts.items())
    drives = "simulated drives: " if ranked.attrs["simulated"] else ""
    lines = [f"KGDRIVE {state} - {drives}{describe_verdicts(ranked)} | {performance_data}"]
    for row in worst_first(ranked[ranked["verdict"] != "ok"], top).to_dict("records"):
        details = [row[name] for name in ("model", "pod", "host", "device") if isinstance(row.get(name), str)]
        if ranked.attrs["is_probability"] and not pd.isna(row["risk"]):
            details.append(f"risk {format_risk(row['risk'], is_probability=True)}")
        brackets = f" ({', '.join(details)})" if details else ""
        lines.append(_escape(f"{row['verdict']} {row['serial_number']}{brackets}: {row['reason']}"))
    return status, "\n".join(lines)


def check_error(problem: str) -> tuple[int, str]:
    """Returns the exit status and the output of a check that could not be made."""
    status, state = _STATES["unknown"]
    return status, f"KGDRIVE {state} - {_escape(problem)}"


def _escape(text: str) -> str:
    """Escapes control characters and "|", which a monitoring system takes as the start of the performance data."""
    return printable(text).replace("|", "\\x7c")
