"""Writes the text that `kgdrive validate` prints: the places where the graph breaks its SHACL shapes."""

from collections import Counter

from kgdrive.reasoning.validate import Validation
from kgdrive.report.text import TextTable, count

_MAX_ROWS = 100


def describe_validation(result: Validation) -> str:
    # Violations come first, so that a flood of warnings hides none.
    problems = sorted(result.problems, key=lambda problem: problem.severity != "violation")
    rows = [
        (p.serial_number or p.node, str(p.date or "-"), p.severity, p.property, p.value or "-", p.message)
        for p in problems[:_MAX_ROWS]
    ]
    lines = [str(TextTable(("drive", "date", "severity", "property", "value", "expected"), rows)), ""] if rows else []
    if len(problems) > _MAX_ROWS:
        kinds = Counter(problem.message for problem in problems).most_common()
        lines += [f"Those are the first {_MAX_ROWS}; --json lists all. In all:"]
        lines += [str(TextTable(("times", "expected"), [(f"{times:,}", message) for message, times in kinds])), ""]
    severities = Counter(problem.severity for problem in problems)
    outcome = ", ".join(count(times, severity) for severity, times in severities.items()) or "Nothing is wrong"
    days = f"{result.first_day} to {result.last_day}" if result.days > 1 else str(result.first_day)
    readings = count(result.readings, "reading", result.simulated)
    lines.append(f"{outcome} in the {readings} of {days}, and what they link to.")
    if unchecked := result.readings_in_workspace - result.readings:
        lines.append(f"Not checked: {count(unchecked, 'reading')} of other days. Choose days with --since and --until.")
    return "\n".join(lines)
