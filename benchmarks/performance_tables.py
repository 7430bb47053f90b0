"""Turns the saved figures into the Markdown tables of docs/performance.md."""

from collections.abc import Mapping

from fleets import FLEETS
from measuring import table_header, table_row
from runner import Results
from steps import BUILD, PAGES, STEPS
from targets import TARGETS, TENFOLD, Target

COLUMNS = ("csv", "smartctl", "tenth", "2018", "paper")
_MISSING = "not measured"
_SIZES = {
    "Drives": "{drives:,}",
    "Readings": "{readings:,}",
    "Triples": "{triples:,}",
    "Tables on disk": "{megabytes:,.1f} MB, {files:,} files",
}


def targets_table(results: Results) -> str:
    """Lists the targets, beginning with the one that is furthest from being reached."""
    worst_tenfold = max(TENFOLD.values(), key=lambda target: target.gap(results))
    rows = [table_header("Work", "Measured", "Must reach", "Goal", "Reached")]
    for target in sorted([*TARGETS, worst_tenfold], key=lambda target: -target.gap(results)):
        must, goal = (_bound(target, limit) for limit in (target.must, target.goal))
        rows.append(table_row(target.title, _measured(target, results), must, goal, _reached(target, results)))
    return "\n".join(rows)


def commands_table(results: Results) -> str:
    """Lists every command and page on every fleet, after a few rows that describe the fleets."""
    rows = [table_header("Work", *(FLEETS[fleet].title for fleet in COLUMNS), "2018 against its tenth")]
    built = [results.get(fleet, BUILD) or {} for fleet in COLUMNS]
    for label, cell in _SIZES.items():
        rows.append(table_row(label, *(cell.format(**each) if "files" in each else _MISSING for each in built), ""))
    for name in (name for name, step in STEPS.items() if step.is_shown):
        command, comma, remark = name.partition(",")
        growth = TENFOLD[name].value(results) if name in TENFOLD else None
        cells = (_command_cell(results, fleet, name) for fleet in COLUMNS)
        rows.append(table_row(f"`{command}`{comma}{remark}", *cells, f"{growth:.1f}x" if growth else ""))
    for page in PAGES:
        cells = (_page_cell(results, fleet, page) for fleet in COLUMNS)
        rows.append(table_row(f"`{page.format(serial='S', other_serial='S', query='Q')}`", *cells, ""))
    return "\n".join(rows)


def filled_in(page: str, parts: Mapping[str, str]) -> str:
    """Returns a Markdown page with each of the `parts` between the comment that names it and the next end comment."""
    for name, text in parts.items():
        before, start, rest = page.partition(f"<!-- {name}: written by benchmarks/performance.py -->")
        page = f"{before}{start}\n\n{text}\n\n{rest[rest.index('<!-- end -->') :]}"
    return page


def _page_cell(results: Results, fleet: str, page: str) -> str:
    times = (results.get(fleet, "serve") or {}).get("pages", {}).get(page)
    return f"{1000 * times['seconds']:,.0f} to {1000 * times['slowest']:,.0f} ms" if times else _MISSING


def _command_cell(results: Results, fleet: str, name: str) -> str:
    step, figures = STEPS[name], results.get(fleet, name)
    if not step.runs_on(fleet):
        return step.skipped.get(fleet, "")
    if not figures or "error" in figures:
        return "**failed**" if figures else _MISSING
    function = f" ({_number(figures['function_seconds'])})" if "function_seconds" in figures else ""
    options = f", with `{step.shortened[fleet]}`" if fleet in step.shortened else ""
    return f"{_number(figures['seconds'])}{function} s, {_number(figures['gb'])} GB{options}"


def _measured(target: Target, results: Results) -> str:
    if (value := target.value(results)) is None:
        return _MISSING
    if not target.against:
        return f"{_number(value)} {target.unit}"
    own, other = (
        f"{_number(work.amount(results, target.unit))} {target.unit}" for work in (target.work, target.against)
    )
    torch = (", with torch" if target.loads_torch(results) else ", no torch") if target.without_torch else ""
    return f"{value:.{1 if value >= 3 else 2}f}x ({own} against {other}){torch}"


def _bound(target: Target, limit: float | None) -> str:
    if limit is None:
        return ""
    return f"{'' if target.is_gain else 'at most '}{limit:g}{'x' if target.against else ' ' + target.unit}"


def _reached(target: Target, results: Results) -> str:
    if (value := target.value(results)) is None:
        return ""
    if target.gap(results) > 1:
        return "**No**"
    at_goal = target.goal and (value >= target.goal if target.is_gain else value <= target.goal)
    return "Yes, and the goal" if at_goal else "Yes"


def _number(value: float) -> str:
    return f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f}"
