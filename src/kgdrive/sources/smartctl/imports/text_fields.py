"""Finds values in the text of one smartctl report, in which every run of spaces has been made one space."""

import re


def field(report: str, labels: str) -> str | None:
    """Returns the text after the first label that fits the pattern `labels`, or None if there is none."""
    found = re.search(rf"^(?:{labels}) ?: ?(.+)", report, re.MULTILINE)
    return found[1] if found else None


def count(report: str, labels: str) -> int | None:
    """Returns the whole number after a label. Its digits are grouped as the locale does, as in "1.234" or "1 234"."""
    digits = re.match(r"-?\d{1,40}(?:\W\d{2,3}(?!\d)){0,14}", field(report, labels) or "")
    return int(re.sub(r"(?!^-)\D", "", digits[0])) if digits else None


def section(report: str, heading: str) -> str | None:
    """Returns the lines from a heading that fits the pattern to the next empty line, or None if there is no heading."""
    found = re.search(rf"^(?:{heading}).*(?:\n.+)*", report, re.MULTILINE)
    return found[0] if found else None


def code_of(words: str, codes: dict[str, int], otherwise: int) -> int:
    """Returns the code of the first of the patterns in `codes` that `words` begin with."""
    return next((code for pattern, code in codes.items() if re.match(pattern, words)), otherwise)
