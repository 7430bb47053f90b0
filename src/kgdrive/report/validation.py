"""What `validate` found, as text."""

from collections import Counter

from kgdrive.reasoning.validate import Validation
from kgdrive.report.text import count, table

_MOST_ROWS = 100


def describe_validation(found: Validation) -> str:
    # Violations come first, so that a flood of warnings hides none.
    problems = sorted(found.problems, key=lambda problem: problem.severity != "violation")
    rows = [
        (p.serial_number or p.node, str(p.date or "-"), p.severity, p.property, p.value or "-", p.message)
        for p in problems[:_MOST_ROWS]
    ]
    lines = [table(("drive", "date", "severity", "property", "value", "expected"), rows), ""] if rows else []
    if len(problems) > _MOST_ROWS:
        kinds = Counter(problem.message for problem in problems).most_common()
        lines += [f"Those are the first {_MOST_ROWS}; --json lists all. In all:"]
        lines += [table(("times", "expected"), [(f"{times:,}", message) for message, times in kinds]), ""]
    severities = Counter(problem.severity for problem in problems)
    outcome = ", ".join(count(times, severity) for severity, times in severities.items()) or "Nothing is wrong"
    days = f"{found.first_day} to {found.last_day}" if found.days > 1 else str(found.first_day)
    readings = count(found.readings, "simulated reading" if found.simulated else "reading")
    lines.append(f"{outcome} in the {readings} of {days}, and what they link to.")
    if left := found.readings_in_workspace - found.readings:
        lines.append(f"Not checked: {count(left, 'reading')} of other days. Choose days with --since and --until.")
    return "\n".join(lines)
