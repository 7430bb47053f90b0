"""A ranking as a monitoring plugin reports it, for Nagios, Icinga, Checkmk and their kin."""

import pandas as pd

from kgdrive.fleet.verdicts import VERDICTS
from kgdrive.report.ranking import percent, tally, worst_first
from kgdrive.report.text import printable

_STATES = {"replace": (2, "CRITICAL"), "watch": (1, "WARNING"), "unknown": (3, "UNKNOWN"), "ok": (0, "OK")}


def result(ranked: pd.DataFrame, top: int) -> tuple[int, str]:
    """A monitoring plugin's exit status and output: a line with performance data, then the drives that are not ok."""
    if ranked.empty:
        return failure("No working drive reported on the newest day.")
    counts = {verdict: int((ranked["verdict"] == verdict).sum()) for verdict in VERDICTS}
    status, state = next(_STATES[verdict] for verdict in VERDICTS if counts[verdict])
    data = " ".join(f"{verdict}={number};;;0;{len(ranked)}" for verdict, number in counts.items())
    drives = "simulated drives: " * ranked.attrs["simulated"]
    lines = [f"KGDRIVE {state} - {drives}{tally(ranked)} | {data}"]
    for row in worst_first(ranked[ranked["verdict"] != "ok"], top).to_dict("records"):
        about = [row[name] for name in ("model", "pod", "host", "device") if isinstance(row.get(name), str)]
        if ranked.attrs["is_probability"] and not pd.isna(row["risk"]):
            about.append(f"risk {percent(row['risk'])}")
        details = f" ({', '.join(about)})" * bool(about)
        lines.append(_plugin_text(f"{row['verdict']} {row['serial_number']}{details}: {row['reason']}"))
    return status, "\n".join(lines)


def failure(problem: str) -> tuple[int, str]:
    status, state = _STATES["unknown"]
    return status, f"KGDRIVE {state} - {_plugin_text(problem)}"


def _plugin_text(text: str) -> str:
    """To a monitoring system, a bar starts the performance data."""
    return printable(text).replace("|", "\\x7c")
